import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import linalg, stats
from sklearn.linear_model import LassoCV

from ouslope import OUMLE, OULasso, OUSimulator, OUSlope
from ouslope.datasets import make_sparse_drift
from ouslope.simulation import CompoundPoisson


@pytest.mark.parametrize(
    ("options", "share"),
    [
        ({"dt": 0.05}, 0.8),
        ({"dt": 0.05, "noise_covariance": 0.6 + 0.4 * np.eye(20)}, 0.5),
        ({"dt": 0.5}, 0.15),
        ({"dt": 0.05, "jumps": CompoundPoisson(0.5, stats.laplace(scale=2))}, 0.35),
    ],
)
def test_the_defaults_beat_a_lasso_cv_per_row(error, options, share):
    drift, dt = make_sparse_drift(20, random_state=0), options["dt"]
    X = OUSimulator(drift, random_state=0, **options).sample(5000)
    peer = [LassoCV(alphas=20).fit(X[:-1], -v).coef_ for v in np.diff(X, axis=0).T / dt]
    lasso, slope, adaptive = (
        error(model.fit(X).drift_, drift)
        for model in (OULasso(dt=dt), OUSlope(dt=dt), OULasso(dt=dt, adaptive=True))
    )
    assert adaptive < lasso < share * error(np.array(peer), drift)
    assert slope < 1.5 * lasso


@pytest.mark.parametrize(("dt", "uneven"), [(0.02, False), (0.5, False), (0.5, True)])
def test_a_long_path_gives_back_the_model(drift, noise, dt, uneven):
    mean = np.arange(6.0)
    simulator = OUSimulator(drift, noise_covariance=noise, mean=mean, random_state=0)
    times = np.random.default_rng(0).gamma(2, dt / 2, 150_000).cumsum()
    if not uneven:
        times = dt * np.arange(len(times))
    X = simulator.sample(len(times), times=times)
    for model in OUMLE(), OULasso():
        model.fit(X, times=times)
        slack = 15 / np.sqrt(times[-1]) + 0.03
        assert_allclose(model.drift_, drift, atol=slack)
        assert_allclose(model.mean_, mean, atol=slack)
        assert_allclose(model.noise_covariance_, noise, rtol=0.05, atol=0.02)
        assert np.abs(model.jump_covariance_).max() < 0.02


def test_upward_jumps_are_told_from_the_noise_and_leave_the_mean(drift):
    jumps = CompoundPoisson(0.3, stats.uniform(4, 2))
    X = OUSimulator(drift, mean=2, jumps=jumps, dt=0.02, random_state=0).sample(200_000)
    model = OULasso(dt=0.02).fit(X)
    variance = 0.3 * (25 + 1 / 3)
    assert model.n_jumps_ == pytest.approx(0.3 * 6 * 4000, rel=0.05)
    assert_allclose(model.drift_, drift, atol=0.03)
    assert_allclose(model.mean_, 2, atol=0.15)
    assert_allclose(model.noise_covariance_, np.eye(6), atol=0.03)
    assert_allclose(model.jump_covariance_, variance * np.eye(6), atol=0.8)
    covariance = linalg.solve_continuous_lyapunov(drift, (1 + variance) * np.eye(6))
    assert_allclose(model.stationary_covariance_, covariance, atol=0.4)
    rates = np.sort(np.linalg.eigvals(drift).real)
    assert_allclose(model.half_lives_, np.log(2) / rates, rtol=0.1)


def test_the_filter_leaves_gaussian_paths_alone(X):
    filtered, plain = (OULasso(dt=0.1, jump_threshold=t).fit(X) for t in (4, None))
    assert filtered.n_jumps_ < 8
    assert_allclose(filtered.drift_, plain.drift_, atol=0.05)


def test_many_short_paths_serve_as_well_as_a_long_one(drift, error):
    X = OUSimulator(drift, dt=0.1, random_state=0).sample(3, n_paths=10_000)
    model = OULasso(dt=0.1).fit(X)
    assert model.n_transitions_ == 20_000
    assert error(model.drift_, drift) < 0.01


def test_a_fast_rotation_has_a_real_drift(estimator):
    drift = [[0.1, 1], [-1, 0.1]]
    X = OUSimulator(drift, random_state=0).sample(5000)
    assert_allclose(estimator.set_params(dt=1).fit(X).drift_, drift, atol=0.03)
