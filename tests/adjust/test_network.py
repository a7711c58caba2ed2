"""The network, where something else moves the series."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import signal, stats

from ouslope import (
    OUMLE,
    OUDantzig,
    OULasso,
    OULassoCV,
    OUSimulator,
    OUSlope,
    OUSlopeCV,
)
from ouslope.datasets import make_sparse_drift
from ouslope.simulation import CompoundPoisson


def count_edges(model, drift):
    """Return how many of the reported edges are false, and how many true."""
    edges = model.edges(fdr=0.1)
    return np.bincount(drift[edges["target"], edges["source"]] != 0, minlength=2)


@pytest.mark.parametrize(
    "cause", ["seasons", "moving_mean", "drivers", "path_means", "exog"]
)
def test_edges_keep_their_rate_and_intervals_their_cover(make, cause):
    figures = []
    for case in (make(cause, seed) for seed in range(10)):
        model = case.fit()
        assert model.adjustments_ == case.names
        assert bool(model.n_drivers_) == (cause == "drivers")
        (lower, upper), (false, true) = model.conf_int(), count_edges(model, case.drift)
        covered = ((lower <= 0) & (upper >= 0))[case.drift == 0].mean()
        figures.append([false / (false + true), true / 24, covered])
    false, found, covered = np.mean(figures, axis=0)
    assert false <= 0.14
    assert found >= 0.85
    assert covered >= 0.9


@pytest.mark.parametrize("kind", [OUMLE, OUSlope, OUDantzig, OULassoCV, OUSlopeCV])
def test_every_estimator_gains(case, kind):
    params = case.params | ({"alphas": 5} if hasattr(kind(), "cv") else {})
    model = kind(**params).fit(case.X, **case.inputs)
    plain = kind(**params, adjust=None).fit(case.X)
    errors = [np.sum((fit.drift_ - case.drift) ** 2) for fit in (model, plain)]
    assert model.adjustments_ == case.names
    assert errors[0] < 0.7 * errors[1]


def test_independent_series_with_long_memory_have_no_edges():
    n_edges = {"auto": 0, None: 0}
    for seed in range(5):
        shocks = np.random.default_rng(seed).standard_normal((3, 2500, 20))
        X = sum(
            signal.lfilter([np.sqrt(1 - root**2)], [1, -root], part, axis=0)
            for root, part in zip([0.3, 0.95, 0.997], shocks, strict=True)
        )
        for adjust in n_edges:
            n_edges[adjust] += len(OULasso(adjust=adjust).fit(X).edges()["source"])
    assert n_edges["auto"] <= 5
    assert n_edges[None] >= 100


@pytest.mark.filterwarnings("ignore:The rows show no memory")
def test_a_clean_path_is_fitted_as_it_is():
    n_plain = 0
    for seed in range(100):
        d, dt = [1, 3, 8, 20][seed % 4], [0.05, 0.3, 1][seed % 3]
        X = OUSimulator(
            make_sparse_drift(d, n_nonzero_per_row=min(d, 3), random_state=seed),
            noise_covariance=np.eye(d) + seed % 5 / 2,
            jumps=CompoundPoisson(0.2, stats.laplace(scale=3))
            if seed % 7 < 3
            else None,
            dt=dt,
            random_state=seed,
        ).sample(2000)
        model = OULasso(dt=dt).fit(X)
        n_plain += not model.adjustments_
        if seed < 24 and not model.adjustments_:  # each size at each step, twice
            assert_array_equal(model.drift_, OULasso(dt=dt, adjust=None).fit(X).drift_)
    assert n_plain >= 98


def test_known_inputs_equal_least_squares(make):
    case = make("exog")
    X, exog = case.X, case.inputs["exog"]
    model = OUMLE(**case.params, adjust=None, jump_threshold=None).fit(X, exog=exog)
    design = np.column_stack([X, exog, np.ones(len(X))])
    expected = design @ np.linalg.lstsq(design[:-1], X[1:])[0]
    assert_allclose(model.predict(X, exog=exog), expected, atol=2e-3)
    assert_allclose(model.exog_effect_, case.effect, atol=0.2)


def test_dates_bring_their_own_seasons(make):
    case = make("seasons")
    frame = pd.DataFrame(case.X, pd.date_range("2020", periods=len(case.X), freq="h"))
    dated = OULasso(time_unit="5h").fit(frame)
    assert dated.adjustments_ == ("seasons",)
    assert_allclose(dated.drift_, case.fit().drift_, atol=0.02)


@pytest.mark.parametrize("name", ["seasons", "moving_mean", "drivers", "path_means"])
def test_a_named_adjustment_is_made_and_does_little_harm(make, name):
    case = make("clean")
    model = OULasso(**case.params, adjust=[name], periods=[7])
    model.fit(case.X.reshape(4, -1, 12))
    assert model.adjustments_ == (name,)
    assert np.sum((model.drift_ - case.drift) ** 2) < 0.06 * np.sum(case.drift**2)


@settings(max_examples=8)
@given(
    cause=st.sampled_from(["seasons", "moving_mean", "drivers", "path_means"]),
    seed=st.integers(0, 2**16),
)
def test_units_origins_and_order_do_not_matter(make, cause, seed):
    case, rng = make(cause), np.random.default_rng(seed)
    order, scale = rng.permutation(12), 10 ** rng.uniform(-4, 4, 12)
    shift = scale * rng.normal(0, 1000, 12)
    model = case.fit()
    other = OULasso(**case.params).fit(Y := case.X[..., order] * scale + shift)
    drift = other.drift_ * scale / scale[:, None]
    assert_allclose(drift, model.drift_[np.ix_(order, order)], atol=5e-3)
    expected = model.predict(case.X)[..., order]
    assert_allclose((other.predict(Y) - shift) / scale, expected, atol=5e-3)


def test_a_constant_column_changes_nothing(case):
    wide = np.insert(case.X, 2, 7.0, axis=-1)
    model = case.fit()
    other = OULasso(**case.params).fit(wide, **case.inputs)
    predicted = other.predict(wide, **case.inputs)
    assert_array_equal(predicted[..., 2], 7)
    expected = model.predict(case.X, **case.inputs)
    assert_allclose(np.delete(predicted, 2, axis=-1), expected, atol=0.02)


def test_a_weekly_pattern_that_changes_makes_few_edges():
    n_edges = 0
    for seed in range(5):
        shocks = np.random.default_rng(seed).standard_normal((3, 4000, 20))
        X = signal.lfilter([1], [1, -0.5], shocks[0], axis=0)
        X += signal.lfilter([0.1], [1, -0.998], shocks[1], axis=0)
        X += signal.lfilter([0.3], [1, *6 * [0], -0.9], shocks[2], axis=0)
        n_edges += len(OULasso().fit(X).edges()["source"])
    assert n_edges <= 5


@pytest.mark.filterwarnings("ignore::ouslope.PathWarning")
def test_prices_are_forecast_as_random_walks():
    errors = []
    for seed in range(8):
        rng = np.random.default_rng(seed)
        volatility = np.exp(
            signal.lfilter([0.1], [1, -0.98], rng.standard_normal(2000))
        )
        X = np.cumsum(volatility[:, None] * rng.standard_normal((2000, 6)), axis=0)
        predicted = OULasso().fit(X[:1400]).predict(X, horizon=20)
        errors.append([np.mean((p[1400:-20] - X[1420:]) ** 2) for p in (predicted, X)])
    assert np.mean(np.divide(*np.transpose(errors))) < 1.1
