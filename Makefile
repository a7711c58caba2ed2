# Each target sets up what it needs in .venv. Only Python and a C compiler are assumed.

PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin
KERNELS := $(wildcard ouslope/_core/*.pyx ouslope/_core/*.pxd)

.PHONY: demo test lint doc bench clean

demo: $(VENV)/.built
	$(BIN)/python -m examples.demo

test: $(VENV)/.built $(VENV)/.test
	$(BIN)/pytest -n 2

lint: $(VENV)/.built $(VENV)/.test $(VENV)/.lint
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/cython-lint ouslope
	$(BIN)/mypy

doc: $(VENV)/.built $(VENV)/.doc
	$(BIN)/sphinx-build --fail-on-warning doc doc/_build

# These two variables, where set, keep OpenBLAS from its best kernels.
bench: $(VENV)/.built $(VENV)/.bench
	env -u OPENBLAS_CORETYPE -u OPENBLAS_L2_SIZE $(BIN)/python -m benchmarks $(ONLY)

clean:
	rm -rf $(VENV) build dist doc/_build doc/auto_examples doc/generated ouslope/_core/*.so

$(VENV)/.pip:
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet "pip>=25.1"
	touch $@

$(VENV)/.built: $(VENV)/.pip pyproject.toml setup.py $(KERNELS)
	$(BIN)/pip install --quiet --editable .
	touch $@

# adelie asks for NumPy 1, but runs with NumPy 2.
$(VENV)/.bench: $(VENV)/.pip pyproject.toml
	$(BIN)/pip install --quiet --group bench
	$(BIN)/pip install --quiet --no-deps adelie
	touch $@

$(VENV)/.test $(VENV)/.lint $(VENV)/.doc: $(VENV)/.%: $(VENV)/.pip pyproject.toml
	$(BIN)/pip install --quiet --group $*
	touch $@
