import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from sklearn.base import clone

from ouslope import OUMLE, OULasso, OUSimulator
from ouslope.simulation import CompoundPoisson

JUMPY = OUSimulator(
    [[1, 0], [-1, 1]], jumps=CompoundPoisson(0.3, stats.expon(scale=4)), dt=0.2
)


def assert_agree(model, X, n_steps, **inputs):
    futures = model.scenarios(X, n_steps, n_paths=4000, random_state=0, **inputs)
    mean, lower, upper = model.forecast(X, n_steps, level=0.9, **inputs)
    assert futures.shape == (4000, *mean.shape)
    assert_allclose((futures.mean(axis=0) - mean) / (upper - lower), 0, atol=0.03)
    for missed in futures < lower, futures > upper:
        assert_allclose(missed.mean(axis=0), 0.05, atol=0.02)
    return futures


def test_scenarios_fill_the_bands_of_an_adjusted_forecast(case):
    model = case.fit()
    X = case.X[0] if case.X.ndim == 3 else case.X[:-12]
    assert_agree(pickle.loads(pickle.dumps(model)), X, 12, **case.inputs)


@pytest.mark.filterwarnings("ignore::ouslope.PathWarning")
@pytest.mark.parametrize("discretization", ["exact", "euler"])
def test_scenarios_allow_for_the_error_of_a_short_fit(discretization):
    X = OUSimulator(0.05 * np.eye(3), random_state=0).sample(60)
    assert_agree(OUMLE(discretization=discretization).fit(X), X, 30)


@pytest.mark.parametrize("dt", [0.4, 2.5])
def test_steps_need_not_be_those_of_the_rows(make, dt):
    X = pd.DataFrame(make("moving_mean").X[:, :4], pd.date_range("2000", periods=6000))
    model = OULasso(time_unit="1D", dt=dt, adjust=["moving_mean"]).fit(X)
    assert_agree(model, X, 6)


def test_scenarios_have_the_joint_law_of_the_process():
    truth = clone(JUMPY).set_params(random_state=0)
    X = truth.sample(50_000)
    futures = assert_agree(OULasso(dt=0.2).fit(X), X, 5)
    true = truth.set_params(initial=X[-1]).sample(6, n_paths=20_000)[:, 1:]
    flat = [paths.reshape(len(paths), -1).T for paths in (futures, true)]
    assert_allclose(*map(np.corrcoef, flat), atol=0.08)


def test_a_moving_mean_keeps_the_jumps_and_the_variance():
    X = clone(JUMPY).set_params(random_state=0).sample(20_000)
    model = OULasso(dt=0.2, adjust=["moving_mean"]).fit(X)
    first = model.scenarios(X, 1, n_paths=50_000, random_state=0)[:, 0]
    residuals = X[1:] - model.predict(X)[:-1]
    assert_allclose(first.std(axis=0), residuals.std(axis=0), rtol=0.1)
    assert_allclose(stats.skew(first), stats.skew(residuals), rtol=0.25)


def test_constant_columns_stay_and_a_seed_repeats(make):
    X = np.pad(make("clean").X[:, :2], [(0, 0), (1, 0)], constant_values=7)
    model = OULasso().fit(X)
    futures = model.scenarios(X, 3, n_paths=5, random_state=1)
    assert (futures[..., 0] == 7).all()
    assert_array_equal(futures, model.scenarios(X, 3, n_paths=5, random_state=1))
    assert (futures != model.scenarios(X, 3, n_paths=5))[..., 1:].all()
    for arguments, message in [
        ({"n_paths": 0}, "n_paths must be"),
        ({"n_paths": 10**9}, "Lower n_paths"),
        ({"random_state": "a"}, "random_state must be"),
        ({"exog": np.ones(len(X) + 3)}, "no column"),
        ({"X": [X, X]}, "one path"),
    ]:
        with pytest.raises(ValueError, match=message):
            model.scenarios(**{"X": X, "n_steps": 3} | arguments)
