"""Paths on which a linearisation, or a first-order solver, goes astray."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import linalg

from ouslope import OUMLE, OULasso, OULassoCV, OUSimulator, OUSlope
from ouslope.datasets import make_sparse_drift

pytestmark = pytest.mark.filterwarnings("ignore::ouslope.PathWarning")


def over_random_walk(model, X):
    moves = np.diff(X, axis=0)
    return np.mean(((model.predict(X[:-1]) - X[1:]) / moves.std(axis=0)) ** 2)


@pytest.mark.parametrize("model", [OULasso(), OUSlope(), OULassoCV(alphas=8)])
@pytest.mark.parametrize("digits", [3, 5])
def test_a_curve_of_three_factors_is_fitted(model, digits):
    factors = OUSimulator(np.diag([0.05, 0.2, 0.5]), dt=0.02, random_state=0)
    terms = np.geomspace(0.15, 18, 20)
    slope = -np.expm1(-terms) / terms
    X = factors.sample(2000) @ [np.ones(20), slope, slope - np.exp(-terms)]
    assert over_random_walk(model.fit(X.round(digits)), X.round(digits)) < 1.01


def test_levels_with_their_spreads_converge():
    X = OUSimulator(make_sparse_drift(30, random_state=0), dt=0.05, random_state=0)
    X = X.sample(200).cumsum(axis=0)
    X = np.c_[X, X[:, 1:9] - X[:, :1]]
    assert over_random_walk(OULasso().fit(X), X) < 0.5


@pytest.mark.parametrize("turn", [1.3, 2, 2.8])
@pytest.mark.parametrize("is_mixed", [False, True])
def test_a_fast_rotation_is_found(turn, is_mixed, error):
    pair = [[0.2, 2 * turn], [-2 * turn, 0.2]]
    drift = linalg.block_diag(make_sparse_drift(8, random_state=0), pair)
    if is_mixed:
        basis = np.eye(10) + 0.5 * np.eye(10, k=2)
        drift = basis @ drift @ np.linalg.inv(basis)
    X = OUSimulator(drift, dt=0.5, random_state=0).sample(4000)
    lasso, mle = (kind(dt=0.5).fit(X) for kind in (OULasso, OUMLE))
    assert error(lasso.drift_, drift) < 1.3 * error(mle.drift_, drift)
    assert_allclose(np.linalg.eigvals(lasso.drift_).imag.max(), 2 * turn, rtol=0.02)


def test_calendar_dummies_are_driven_by_no_series():
    paths = OUSimulator(0.3 * np.eye(108), random_state=0).sample(24, n_paths=2)
    for X in paths:
        X = np.c_[X, np.tile(np.eye(4)[:, :3], (6, 1))]
        model = OULasso().fit(X)
        edges = model.edges()
        assert not ((edges["source"] < 108) & (edges["target"] >= 108)).any()
        assert over_random_walk(model, X) < 1
