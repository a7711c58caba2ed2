"""What users stored with a release opens, whole, in every later one."""

import copy
import gzip
import io
import pickle
import pickletools
import subprocess
import sys
from functools import cache
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import pytest
import skops.io
from numpy.testing import assert_allclose, assert_array_equal
from record import (
    N_ASKED,
    answers_now_and_later,
    ask,
    go_on,
    make_models,
    make_tables,
    read,
)

import ouslope
from ouslope import OULasso, OUSimulator
from ouslope._state import FORMAT

pytestmark = pytest.mark.filterwarnings("ignore::ouslope.PathWarning")
HERE = Path(__file__).parent
PICKLES = sorted(HERE.glob("format_*/*.pkl.gz"))
MIGRATED = [path for path in PICKLES if path.parent.name != f"format_{FORMAT}"]


@cache
def arrays(path):
    with np.load(path) as archive:
        return dict(archive)


def assert_same(answer, expected, key, **tolerances):
    if expected.dtype.kind == "f":
        assert_allclose(answer, expected, err_msg=key, **tolerances)
    else:
        assert_array_equal(answer, expected, err_msg=key)


def assert_same_intervals(answer, expected):
    """They are worked out from the stored sums, by the release that opens them."""
    width = np.diff(expected, axis=0)
    assert (np.abs(answer - expected) <= 0.15 * width).all()


@pytest.mark.parametrize(
    ("path", "stored_again"),
    [(path, False) for path in PICKLES] + [(path, True) for path in MIGRATED],
    ids=lambda p: f"{p.parent.name}/{p.name}" if isinstance(p, Path) else None,
)
def test_a_stored_object_gives_its_answers_and_carries_on(path, stored_again):
    model = pickle.loads(gzip.decompress(path.read_bytes()))
    if stored_again:
        model = pickle.loads(pickle.dumps(model))
    name = path.name.removesuffix(".pkl.gz")
    tables, kind = arrays(path.parent / "tables.npz"), name.split("-")[1]
    if kind == "unfitted":
        X = tables["calm"]
        assert model.fit(X, X if "cross" in name else None).n_features_in_ == 3
        return

    expected = {
        key.removeprefix(f"{name}/"): value
        for key, value in arrays(path.parent / "answers.npz").items()
        if key.startswith(f"{name}/")
    }
    assert expected
    data = read(tables, kind)
    answers = ask(model, data)
    for key, value in expected.items():
        if key == "conf_int" and path in MIGRATED:
            assert_same_intervals(answers[key], value)
        elif (key, kind) == ("simulated", "constant"):
            pass  # the root of a singular noise, and so the draw, depends on LAPACK
        elif "/" not in key:
            assert_same(answers[key], value, key, rtol=1e-7, atol=1e-9)

    if "later/n_transitions_" not in expected:
        return
    model = go_on(model, data)
    assert model.n_transitions_ == expected["later/n_transitions_"]
    if isinstance(model, ouslope.DriftMonitor):
        # The evidence so far stays. Later blocks are weighed a little more warily.
        n_blocks, later = (
            len(expected["log_evidence_"]),
            expected["later/log_evidence_"],
        )
        assert_allclose(model.log_evidence_[:n_blocks], later[:n_blocks], atol=1e-7)
        assert_allclose(model.log_evidence_, later, atol=0.25)
    else:  # within a standard error, which is a quarter of an interval
        error = np.diff(expected["later/conf_int"], axis=0)[0] / 4
        assert (np.abs(model.drift_ - expected["later/drift_"]) <= error).all()


@pytest.mark.parametrize("name", ["RIECovariance", "ThresholdedCovariance"])
def test_a_rule_that_format_0_had_solved_is_not_solved_again(name, monkeypatch):
    monkeypatch.delattr("ouslope.covariance._regression.nnls")
    folder, name = HERE / "format_0", f"used{name}-calm"
    model = pickle.loads(gzip.decompress((folder / f"{name}.pkl.gz").read_bytes()))
    X = arrays(folder / "tables.npz")["calm"][-N_ASKED:]
    assert_allclose(model.predict(X), arrays(folder / "answers.npz")[f"{name}/predict"])


def test_a_new_process_opens_format_0_and_leaves_matplotlib_alone():
    path = HERE / "format_0" / "OULasso-days.pkl.gz"
    code = (
        f"import gzip, pickle; assert pickle.load(gzip.open({str(path)!r})).is_stable_"
        "; import ouslope, sys; ouslope.plot; assert 'matplotlib' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def copies_of(model, name):
    """Store a model in every way, none of which may name anything private."""
    found = []

    class Watcher(pickle.Unpickler):
        def find_class(self, module, name):
            found.append(f"{module}.{name}")
            return super().find_class(module, name)

    yield Watcher(io.BytesIO(pickle.dumps(model))).load()
    assert not [path for path in found if "ouslope" in path and "._" in path], name
    joblib.dump(copy.deepcopy(model), file := io.BytesIO())
    yield joblib.load(io.BytesIO(file.getvalue()))
    if not name.startswith("poisson"):  # SciPy's frozen laws are beyond skops
        stored = skops.io.dumps(model)
        untrusted = skops.io.get_untrusted_types(data=stored)
        assert not [path for path in untrusted if "._" in path], name
        yield skops.io.loads(stored, trusted=untrusted)


def test_new_models_name_nothing_private_and_their_copies_answer_alike():
    tables, adjusted = make_tables(), set()
    for name, model in make_models(tables):
        # Copies with the same state are asked once. The hash sees the strides of empty
        # arrays, which a deep copy makes alike.
        copies = {joblib.hash(copy.deepcopy(x)): x for x in copies_of(model, name)}
        if name.endswith("unfitted"):
            continue
        data = read(tables, name.split("-")[1])
        expected = answers_now_and_later(model, data)
        if names := getattr(model, "adjustments_", ()):
            adjusted.update(names)
            assert {"predict", "score", "conf_int"} <= {
                key.removeprefix("later/") for key in expected
            }, name
        for each in copies.values():
            answers = answers_now_and_later(each, data)
            assert answers.keys() == expected.keys(), name
            for key, value in expected.items():
                assert_same(answers[key], value, f"{name} {key}", rtol=1e-9, atol=1e-12)
    assert adjusted >= {"path_means", "seasons", "moving_mean", "drivers"}


def count_in(stored, values):
    """Count the floats whose bytes occur in ``stored``, at any offset."""
    words = np.ndarray(len(stored) - 7, np.uint64, stored, strides=1)
    return np.isin(values.view(np.uint64), words).sum()


def stored_bytes(model):
    return b"".join(
        arg
        for _, arg, _ in pickletools.genops(pickle.dumps(model, 4))
        if type(arg) is bytes
    )


@pytest.mark.parametrize(
    "make",
    [
        OULasso,
        ouslope.OULassoCV,
        ouslope.RIECovariance,
        ouslope.ThresholdedCovariance,
        ouslope.RIECrossCovariance,
        ouslope.DriftMonitor,
    ],
)
def test_a_fit_stores_no_rows_but_the_last_hundred(make):
    X = OUSimulator(np.eye(8), dt=0.1, random_state=0).sample(8000)
    sizes = []
    for n in 500, 2000, 8000:
        y = X[:n, :4] if make is ouslope.RIECrossCovariance else None
        stored = stored_bytes(make().fit(X[:n], y))
        assert count_in(stored, X[: n - 100, 0]) <= 1  # a median
        sizes.append(len(stored))
    # A few false jumps, or one more size of the monitor's bets.
    assert max(sizes) < min(1.5 * min(sizes), X[:500].nbytes)


@pytest.mark.parametrize("how", ["fit", "cv", "stream", "panel"])
def test_an_adjusted_fit_stores_no_rows_or_inputs_but_the_last_hundred(how):
    sizes = []
    for n in 8000, 24000:  # either is long enough for every running mean
        X = OUSimulator(np.eye(4), dt=0.5, random_state=0).sample(n)
        exog = np.random.default_rng(0).normal(size=(n, 2))
        frame = pd.DataFrame(X, pd.date_range("1900", periods=n))
        make = ouslope.OULassoCV if how == "cv" else OULasso
        model = make(adjust=["seasons", "moving_mean", "drivers"])
        if how == "panel":
            model.set_params(adjust=["path_means"])
            model.fit(X.reshape(-1, 40, 4), exog=exog.reshape(-1, 40, 2))
        elif how == "stream":
            for piece in np.split(np.arange(n), n // 2000):
                model.partial_fit(frame.iloc[piece], exog=exog[piece])
        else:
            model.fit(frame, exog=exog)
        stored = stored_bytes(model)
        earlier = np.append(X[:-100, 0], exog[:-100, 0])
        assert count_in(stored, earlier) == 0
        sizes.append(len(stored))
    # Adjusted rows would escape that search. A few false jumps take less than a number
    # for each of the further paths.
    assert sizes[1] - sizes[0] < 8 * 16000 / 40


def test_a_later_format_is_refused():
    state = OULasso().__getstate__() | {"ouslope_format": 99}
    with pytest.raises(ValueError, match="Upgrade ouslope"):
        OULasso.__new__(OULasso).__setstate__(state)
