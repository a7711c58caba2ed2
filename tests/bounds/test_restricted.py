"""The certified restricted eigenvalue, against its definition solved by CVXPY."""

import itertools

import cvxpy as cp
import numpy as np
import pytest
from scipy import linalg
from sklearn.linear_model import Lasso

from ouslope.bounds import _restricted, regression_lasso_bound, restricted_eigenvalue


def least_in_cones(X, directions):
    """Return the least ``‖X v‖² / n`` over vectors in the cone with each ``v_S``.

    That is an upper bound on the restricted eigenvalue, and equals it for unit vectors.
    """
    n, p = X.shape
    fixed, off, radius = cp.Parameter(n), cp.Parameter(p), cp.Parameter()
    rest = cp.Variable(p)
    problem = cp.Problem(
        cp.Minimize(cp.sum_squares(fixed + X @ rest) / n),
        [cp.norm1(rest) <= radius, cp.multiply(off, rest) == 0],
    )
    values = []
    for v in directions:
        fixed.value, off.value, radius.value = X @ v, 1.0 * (v != 0), 3 * abs(v).sum()
        values.append(problem.solve(cp.CLARABEL) / (v @ v))
    return min(values)


def nearly_square(seed, p):
    """Return a design whose one null vector is too spread out to lie in a cone."""
    rng = np.random.default_rng(seed)
    null = rng.choice([-1, 1], (1, p)) * rng.uniform(0.9, 1.1, p)
    mixing = np.eye(p - 1) + 0.05 * rng.standard_normal((p - 1, p - 1))
    return mixing @ linalg.null_space(null).T * np.sqrt(p)


@pytest.mark.parametrize("shape", [(40, 50), (30, 10)])
def test_one_non_zero_gives_the_exact_value(shape):
    rng = np.random.default_rng(0)
    X = rng.standard_normal(shape) * rng.uniform(0.8, 1.25, shape[1])
    exact = least_in_cones(X, np.eye(shape[1]))
    assert 0.985 * exact < restricted_eigenvalue(X, 1, assume_centered=True) <= exact


@pytest.mark.parametrize("seed", range(2))
def test_two_non_zeros_give_a_positive_bound_below_every_direction(seed, monkeypatch):
    X = nearly_square(seed, 12)
    pairs = itertools.combinations(np.eye(12), 2)
    least = least_in_cones(X, [a + s * b for a, b in pairs for s in (-1, 1)])
    assert least / 2 < restricted_eigenvalue(X, 2, assume_centered=True) <= least
    monkeypatch.setattr(_restricted, "_MAX_STEPS", 1)
    monkeypatch.setattr(_restricted, "_CHECK_EVERY", 1)
    assert restricted_eigenvalue(X, 2, assume_centered=True) <= least


@pytest.mark.parametrize("n_nonzero", [None, 1, 2])
@pytest.mark.parametrize("flaw", ["twin", "sum", "constant"])
def test_a_null_vector_in_the_cone_gives_exactly_zero(flaw, n_nonzero):
    X = np.random.default_rng(0).standard_normal((200, 8))
    X[:, 0] = {"twin": X[:, 1], "sum": X[:, 1] - X[:, 2], "constant": 0.1}[flaw]
    assert restricted_eigenvalue(X, n_nonzero) == 0


def test_the_bound_follows_the_units_and_not_the_mean():
    X = np.random.default_rng(0).standard_normal((60, 70))
    expected = 1e-12 * restricted_eigenvalue(X, 1)
    assert restricted_eigenvalue(1e-6 * X + 1, 1) / expected == pytest.approx(1, 1e-3)


def test_the_lasso_stays_within_its_bound_with_more_columns_than_rows():
    rng = np.random.default_rng(0)
    X, coef = rng.standard_normal((200, 300)), np.r_[3, -3, np.zeros(298)]
    kappa = restricted_eigenvalue(X, 2, assume_centered=True)
    given = {"sigma": 0.01, "max_abs": np.sqrt((X**2).mean(axis=0).max())}
    lam, error = regression_lasso_bound(200, 300, 2, 0.5, kappa_min=kappa, **given)
    y = X @ coef + rng.normal(0, 0.01, 200)
    fit = Lasso(lam / 2, fit_intercept=False).fit(X, y)
    assert abs(fit.coef_ - coef).sum() < error < abs(coef).sum()
    with pytest.raises(ValueError, match=r"restricted_eigenvalue\(X, n_nonzero\)"):
        regression_lasso_bound(200, 300, 2, 0.5, kappa_min=restricted_eigenvalue(X))


@pytest.mark.parametrize("n_nonzero", [0, 4, 1.5, "2"])
def test_a_bad_number_of_non_zeros_is_refused(n_nonzero):
    with pytest.raises(ValueError, match="n_nonzero must be"):
        restricted_eigenvalue(np.eye(3), n_nonzero)
