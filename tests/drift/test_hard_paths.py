"""Paths whose steps, jumps or columns are far from the textbook's."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from sklearn import config_context
from sklearn.exceptions import ConvergenceWarning
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from ouslope import OUMLE, OULasso, OUSimulator, OUSlope, PathWarning
from ouslope.datasets import make_sparse_drift
from ouslope.simulation import CompoundPoisson

GAPS = {
    "sessions": lambda rng: np.where(np.arange(20_000) % 5, 0.02, 3),
    "mostly long": lambda rng: np.where(rng.random(20_000) < 0.45, 0.1, 5),
    "mostly tiny": lambda rng: np.where(rng.random(6000) < 0.6, 0.001, 0.5),
    "lognormal": lambda rng: rng.lognormal(-2, 3, 10_000),
    "outages": lambda rng: np.where(np.arange(6000) % 1000 == 500, 1000, 0.1),
}


def coverage(model, drift):
    lower, upper = model.conf_int()
    return np.mean((lower <= drift) & (drift <= upper))


@pytest.mark.parametrize("gaps", GAPS)
def test_intervals_cover_however_uneven_the_steps(gaps):
    covered = []
    for seed in range(5):
        drift = make_sparse_drift(12, random_state=seed)
        times = GAPS[gaps](np.random.default_rng(seed)).cumsum()
        noise = 0.4 * np.eye(12) + 0.6
        simulator = OUSimulator(drift, noise_covariance=noise, random_state=seed)
        model = OULasso().fit(simulator.sample(len(times), times=times), times=times)
        assert_allclose(model.noise_covariance_, noise, atol=0.1)
        covered.append(coverage(model, drift))
    assert np.mean(covered) > 0.92


@pytest.mark.parametrize("gaps", ["lognormal", "outages"])
def test_a_stream_takes_no_long_gap_for_a_jump(drift, gaps):
    times = GAPS[gaps](np.random.default_rng(1)).cumsum()
    X = OUSimulator(drift, random_state=1).sample(len(times), times=times)
    model = OULasso()
    for rows in np.array_split(np.arange(len(X)), 6):
        model.partial_fit(X[rows], times=times[rows])
    assert model.n_jumps_ < 15
    assert_allclose(model.noise_covariance_, np.eye(6), atol=0.1)


def test_the_way_back_from_a_huge_jump_is_not_taken_for_more_jumps(drift):
    jumps = CompoundPoisson(0.05, stats.norm(0, 100))
    models = [
        OULasso(dt=0.1).fit(
            OUSimulator(drift, jumps=jumps, dt=0.1, random_state=seed).sample(6000)
        )
        for seed in range(10)
    ]
    assert np.mean([coverage(model, drift) for model in models]) > 0.93


@pytest.mark.parametrize(("value", "n_cells"), [(999, 1), (30, 1), (-99, 20)])
def test_faulty_readings_are_named(X, value, n_cells):
    frame = pd.DataFrame(X, columns=list("abcdef"), copy=True)
    rows = 100 + 131 * np.arange(n_cells)
    frame.loc[rows, "b"] = value
    with pytest.warns(PathWarning, match=f"'b' leaps from .* to {value} and back"):
        OULasso(dt=0.1, adjust=None).fit(frame)
    with pytest.warns(PathWarning, match=f"{value} in column 'b'"):
        assert OULasso(dt=0.1).fit(frame).n_faults_ == n_cells
    frame.loc[rows, "b"] = np.nan
    assert OULasso(dt=0.1).fit(frame).n_transitions_ == len(X) - 1


def test_bands_match_the_residuals_where_no_noise_can_explain_them():
    drift = make_sparse_drift(20, random_state=0)
    X = OUSimulator(drift, dt=2, random_state=0).sample(500)
    with pytest.warns(PathWarning, match="no memory"):
        model = OUMLE(dt=2).fit(X)
    mean, _, upper = model.forecast(X, 1)
    # Those of a prediction from a regression with 21 coefficients.
    deviations = (X[1:] - model.predict(X[:-1])).std(axis=0, ddof=21)
    deviations *= np.sqrt(1 + 21 / len(X))
    assert_allclose((upper - mean)[0], 1.96 * deviations, rtol=0.05)


@pytest.mark.parametrize("seed", range(4))
def test_a_column_that_sums_two_others_converges(seed):
    drift = make_sparse_drift(5, random_state=1)
    X = OUSimulator(drift, dt=0.1, random_state=seed).sample(1500)
    X[:, 1] = X[:, 0] + X[:, 2]
    assert OULasso().fit(X).dual_gap_ <= 1e-6


def test_a_stalled_solver_blames_the_scales_and_the_caller(X):
    model = OUSlope(0.01, dt=0.1, standardize=False, max_iter=1)
    with pytest.warns(ConvergenceWarning, match="standardize=True") as caught:
        model.fit(X * np.logspace(-2, 2, 6))
    assert caught[0].filename == __file__


def test_a_pipeline_routes_the_horizon(X):
    with config_context(enable_metadata_routing=True):
        pipeline = make_pipeline(StandardScaler(), OULasso(dt=0.1)).fit(X)
        assert_allclose(pipeline.predict(X, horizon=0), pipeline[0].transform(X))


@pytest.mark.parametrize("n_rows", [2, 10])
def test_a_run_of_codes_for_missing_values_is_named(X, n_rows):
    X = X + 10
    X[500 : 500 + n_rows, 1] = -999
    with pytest.warns(PathWarning, match="-999 in column 1"):
        OULasso(dt=0.1).fit(X)


@pytest.mark.parametrize("rate", [30, 10_000])
@pytest.mark.filterwarnings("ignore:The rows show no memory")
def test_a_fast_series_leaves_the_long_steps_to_the_others(rate):
    drift, errors = np.diag([1, 1, 1, 1, rate]), np.zeros(2)
    for seed in range(6):
        times = np.random.default_rng(seed).exponential(0.2, 3000).cumsum()
        X = OUSimulator(drift, random_state=seed).sample(3000, times=times)
        fits = (OULasso().fit(X[:, :d], times=times).drift_ for d in (4, 5))
        errors += [((fit.diagonal()[:4] - 1) ** 2).sum() for fit in fits]
    assert errors[1] < 1.5 * errors[0]
