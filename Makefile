# Each target sets up what it needs in .venv. Only Python and a C compiler are assumed.

PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin
SOURCES := ouslope setup.py pyproject.toml README.rst LICENSE
KERNELS := $(wildcard ouslope/_core/*.pyx ouslope/_core/*.pxd)

.PHONY: demo test lint doc bench asan lowest newest dist clean

demo: $(VENV)/.built
	$(BIN)/python -m examples.demo

test: $(VENV)/.built $(VENV)/.test
	$(BIN)/pytest -n 2

lint: $(VENV)/.built $(VENV)/.test $(VENV)/.lint
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	PATH="$(BIN):$$PATH" cython-lint ouslope
	$(BIN)/mypy

doc: $(VENV)/.built $(VENV)/.doc
	$(BIN)/sphinx-build --fail-on-warning doc doc/_build

# These two variables, where set, keep OpenBLAS from its best kernels.
bench: $(VENV)/.built $(VENV)/.bench
	env -u OPENBLAS_CORETYPE -u OPENBLAS_L2_SIZE $(BIN)/python -m benchmarks $(ONLY)

# Builds in a copy, to keep the instrumented kernels out of the checkout.
asan: $(VENV)/.test $(VENV)/.built
	rm -rf build/asan && mkdir -p build/asan
	cp -r $(SOURCES) build/asan && rm build/asan/ouslope/_core/*.so
	CFLAGS=-fsanitize=address LDFLAGS=-fsanitize=address \
	$(BIN)/pip install --quiet --no-deps --target build/asan/site ./build/asan
	cd build/asan/site && ASAN_OPTIONS=detect_leaks=0 PYTHONMALLOC=malloc \
	LD_PRELOAD="$$(gcc -print-file-name=libasan.so) $$(gcc -print-file-name=libstdc++.so)" \
	$(CURDIR)/$(BIN)/python -c "import ouslope, pytest, sys; sys.exit(pytest.main())" \
	--capture=sys $(addprefix $(CURDIR)/tests/,moments solvers simulation monitor)

lowest: $(VENV)/.release
	$(BIN)/uv venv --clear --python $(BIN)/python $(VENV)-lowest
	$(BIN)/uv pip install --python $(VENV)-lowest --resolution lowest-direct \
	--editable . --group test
	$(VENV)-lowest/bin/pytest -n 2

# The newest Python for which all the tests' dependencies have wheels. Set NEWEST to
# an interpreter of your own to do without micromamba.
NEWEST ?= $(VENV)-python/bin/python
newest: $(VENV)/.release | $(NEWEST)
	$(BIN)/uv venv --quiet --clear --python $(NEWEST) $(VENV)-newest
	$(BIN)/uv pip install --quiet --python $(VENV)-newest --upgrade --editable . --group test
	$(VENV)-newest/bin/pytest -n 2

$(VENV)-python/bin/python:
	micromamba create --quiet --yes --prefix $(CURDIR)/$(VENV)-python -c conda-forge python=3.14

# The wheel is built from the sdist, so that this tries both.
dist: $(VENV)/.release
	rm -rf dist && $(BIN)/uv build --quiet
	$(BIN)/uv run --isolated --no-project --with dist/*.whl python -I examples/demo.py

clean:
	rm -rf $(VENV)* build dist doc/_build doc/auto_examples doc/generated ouslope/_core/*.so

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

$(VENV)/.test $(VENV)/.lint $(VENV)/.doc $(VENV)/.release: $(VENV)/.%: $(VENV)/.pip pyproject.toml
	$(BIN)/pip install --quiet --group $*
	touch $@
