import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.linear_model import Lasso

from ouslope import OULasso, OUSimulator, OUSlope, bounds
from ouslope.datasets import make_sparse_drift


def test_the_restricted_eigenvalue_is_the_least_of_the_covariance():
    X = np.random.default_rng(0).standard_normal((50, 4)) + 3
    expected = np.linalg.eigvalsh(np.cov(X.T, bias=True))[0]
    holed = np.insert(X, 7, np.nan, axis=0)
    assert bounds.restricted_eigenvalue(holed + 1e9) == pytest.approx(
        expected, rel=1e-5
    )
    uncentred = bounds.restricted_eigenvalue(X, assume_centered=True)
    assert uncentred == pytest.approx(np.linalg.eigvalsh(X.T @ X / 50)[0])
    assert bounds.restricted_eigenvalue(X[:3]) == 0


def test_the_minimax_horizon_inverts_the_rate():
    horizons = np.array([10, 1e4])
    rates = bounds.minimax_rate(10, 25, horizons, constant=3)
    assert_allclose(rates, 3 * np.sqrt(25 * np.log(4 * np.e) / horizons))
    assert_allclose(bounds.minimax_horizon(10, 25, rates, constant=3), horizons)


@pytest.mark.parametrize("alpha", [0.1, 1e-200])
def test_the_drift_bounds_are_the_corollaries_as_printed(alpha):
    d, s, T, c, kappa, noise = 10, 30, 500, 1.5, 0.2, 3
    given = {"constant": c, "kappa_min": kappa, "noise_max": noise}
    log = np.log(2 * np.e * d**2 / s)
    level = max(1, np.log(4 / alpha) / (s * log))

    lam, error = bounds.lasso_bound(d, s, T, alpha, **given)
    assert lam == pytest.approx(2 * c * np.sqrt(log / T))
    assert error**2 == pytest.approx(16 * s * (noise * lam / kappa) ** 2 * level)
    lam, error = bounds.slope_bound(d, s, T, alpha, **given)
    assert lam == pytest.approx(2 * c / np.sqrt(T))
    assert error**2 == pytest.approx(
        64 * (noise * c / kappa) ** 2 * s * log / T * level
    )


@pytest.mark.parametrize(
    ("estimator", "bound"),
    [(OULasso, bounds.lasso_bound), (OUSlope, bounds.slope_bound)],
)
def test_the_papers_estimators_stay_within_their_bounds(estimator, bound):
    drift = make_sparse_drift(4, n_nonzero_per_row=1, random_state=0)
    X = OUSimulator(drift, dt=0.05, random_state=0).sample(200_001)
    kappa = bounds.restricted_eigenvalue(X)
    lam, error = bound(4, 8, 10_000, 0.05, constant=0.5, kappa_min=kappa)
    fit = estimator(
        lam,
        dt=0.05,
        noise_covariance=np.eye(4),
        standardize=False,
        penalize_diagonal=True,
    ).fit(X)
    assert np.linalg.norm(fit.drift_ - drift) < error < np.linalg.norm(drift) / 2


def test_the_regression_lasso_stays_within_its_bound():
    rng = np.random.default_rng(0)
    X, coef = rng.choice([-1.0, 1.0], (5000, 20)), np.r_[3, -3, np.zeros(18)]
    kappa = bounds.restricted_eigenvalue(X, assume_centered=True)
    lam, error = bounds.regression_lasso_bound(5000, 20, 2, 0.5, kappa_min=kappa)
    assert lam == pytest.approx(8 * np.sqrt(2 * np.log(40) / 5000))
    fit = Lasso(lam / 2, fit_intercept=False).fit(X, X @ coef + rng.normal(size=5000))
    assert abs(fit.coef_ - coef).sum() < error < abs(coef).sum()


def test_more_non_zeros_than_entries_are_refused():
    with pytest.raises(ValueError, match="n_nonzero must be at most"):
        bounds.minimax_rate(3, 10, 1)
