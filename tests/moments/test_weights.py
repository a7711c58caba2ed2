"""Noise whose size varies, on paths that are simulated here."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import linalg, stats

from ouslope import OULasso, OULassoCV, PathWarning
from ouslope._fit import _filtering
from ouslope.datasets import make_sparse_drift

D, N, DT = 8, 5000, 0.1
DRIFT = make_sparse_drift(D, random_state=0)


def path(shocks):
    """The first shock is the start; the others land at the ends of their steps."""
    X, transition = np.sqrt(DT) * shocks, linalg.expm(-DRIFT * DT)
    for k in range(1, len(X)):
        X[k] += transition @ X[k - 1]
    return X


def crisis(rng, n_times=N, length=N // 10):
    shocks = rng.standard_normal((n_times, D))
    shocks[n_times // 2 :][:length] *= 5
    return shocks


def far_start(rng):
    shocks = rng.standard_normal((N, D))
    shocks[0] *= 1e5
    return shocks


def stable(rng):
    return stats.levy_stable.rvs(1.5, 0, size=(N, D), random_state=rng)


@pytest.mark.parametrize(
    ("draw", "cuts"),
    [(crisis, []), (crisis, range(2200, 3400, 200)), (far_start, []), (stable, [])],
)
def test_intervals_cover_the_zeros_and_the_others(draw, cuts):
    covered = []
    for seed in range(10):
        model = OULasso(dt=DT)
        for piece in np.split(path(draw(np.random.default_rng(seed))), cuts):
            model.partial_fit(piece)
        lower, upper = model.conf_int()
        covered.append((lower <= DRIFT) & (upper >= DRIFT))
    shares = np.mean(covered, axis=0)
    assert min(shares[DRIFT == 0].mean(), shares[DRIFT != 0].mean()) > 0.9


@pytest.mark.parametrize("cls", [OULasso, OULassoCV])
@pytest.mark.parametrize(("n_times", "length"), [(N, 500), (100_000, 200)])
def test_a_crisis_is_noise_and_counts_in_full(cls, n_times, length):
    shocks = crisis(np.random.default_rng(0), n_times, length)
    X = path(shocks) + 3
    model = cls(dt=DT).fit(X)
    assert model.jump_covariance_.trace() < 0.03 * model.noise_covariance_.trace()
    mean, _, upper = model.forecast(X, 1)
    deviations = np.sqrt(DT) * shocks.std(axis=0)
    assert_allclose((upper - mean)[0], 1.96 * deviations, rtol=0.05)
    assert_allclose(model.mean_, 3, atol=0.3)


def test_a_far_start_leaves_no_trace_in_the_mean_or_the_noise():
    model = OULasso(dt=DT).fit(path(far_start(np.random.default_rng(0))))
    assert_allclose(model.mean_, 0, atol=0.2)
    assert_allclose(model.noise_covariance_.diagonal(), np.exp(DT), rtol=0.1)
    assert model.jump_covariance_.max() < 0.05


@pytest.mark.parametrize("value", [-999, 1e12, 9.97e36])
def test_a_huge_reading_does_not_reach_the_drift(value):
    X = path(np.random.default_rng(0).standard_normal((N, D)))
    clean = OULasso(dt=DT).fit(X)
    X[100, 2] = value
    with pytest.warns(PathWarning, match="outliers"):
        assert_allclose(OULasso(dt=DT).fit(X).drift_, clean.drift_, atol=0.03)


@pytest.mark.parametrize("unit", [1e-100, 1e100])
def test_the_errors_do_not_depend_on_the_unit(unit):
    X = path(crisis(np.random.default_rng(0)))
    models = OULasso(dt=DT).fit(X), OULasso(dt=DT).fit(unit * X)
    assert_allclose(*(model.conf_int() for model in models), atol=1e-6)


def test_noise_that_grows_with_the_level_does_not_bias_the_rate():
    rng, decay = np.random.default_rng(0), np.exp(-DT)
    X, scale = np.ones((20_000, D)), (1 - decay) / 2
    for k in range(1, len(X)):  # Cox, Ingersoll and Ross
        X[k] = scale * rng.noncentral_chisquare(2, X[k - 1] * decay / scale)
    model = OULasso(dt=DT).fit(X)
    assert model.drift_.diagonal().mean() == pytest.approx(1, abs=0.04)
    assert_allclose(model.mean_, 1, atol=0.1)


def test_a_dask_array_gives_the_same_fit():
    da = pytest.importorskip("dask.array")
    X = path(crisis(np.random.default_rng(0)))
    lazy = OULasso(dt=DT).fit(da.from_array(X, chunks=((100, 2450, 1, 2449), D)))
    assert_allclose(lazy.drift_, OULasso(dt=DT).fit(X).drift_, atol=1e-7)


@pytest.mark.parametrize("correlation", [0, 0.9])
def test_steady_noise_needs_no_weights(correlation):
    rng, noise = np.random.default_rng(0), correlation + (1 - correlation) * np.eye(D)
    for shocks in rng.multivariate_normal(np.zeros(D), noise, (10, 2000)):
        assert not OULasso(dt=DT).fit(path(shocks))._fit.summary.is_weighted


def test_a_filter_that_does_not_settle_says_so(monkeypatch):
    monkeypatch.setattr(_filtering, "_MAX_PASSES", 1)
    shocks = stats.cauchy.rvs(size=(N, D), random_state=0)
    with pytest.warns(PathWarning, match="did not settle"):
        OULasso(dt=DT).fit(path(shocks))
