"""Intervals and posteriors among persistent series that all but repeat one another."""

from functools import cache

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import linalg

from ouslope import OUBayes
from ouslope._fit._least_squares import _hedge

D = 9
TERMS = np.linspace(0, 1, D)

pytestmark = pytest.mark.filterwarnings("ignore::ouslope.PathWarning")


def sample(drift, noise, rng, n=5000):
    transition = linalg.expm(-drift)
    spread = linalg.solve_continuous_lyapunov(drift, noise)
    step = spread - transition @ spread @ transition.T
    X = rng.standard_normal((n, len(drift))) @ np.linalg.cholesky(step).T
    X[0] = np.linalg.cholesky(spread) @ rng.standard_normal(len(drift))
    for k in range(1, n):
        X[k] += transition @ X[k - 1]
    return X


@cache
def driven_curve(seed, *, is_chain):
    """A hidden level and slope move a curve whose neighbours share their noise."""
    rng = np.random.default_rng(seed)
    drift = np.diag(rng.uniform(0.02, 0.08, D))
    loadings = np.column_stack([np.ones(D), 1 - 2 * TERMS])
    if is_chain:
        pulls = rng.uniform(0.01, 0.04, (D, D)) * (np.eye(D, k=1) + np.eye(D, k=-1))
        drift = np.diag(pulls.sum(axis=1) + 0.002) - pulls
        rates, loadings = [0.02, 0.1], loadings * [0.02, 0.06]
    else:
        rates, loadings = [0.001, 0.01], -drift @ loadings
    whole = np.block([[drift, loadings], [np.zeros((2, D)), np.diag(rates)]])
    noise = linalg.block_diag(np.exp(-np.abs(TERMS[:, None] - TERMS) / 2), np.eye(2))
    return drift, sample(whole, noise, rng)[:, :D]


def covered(model, drift):
    lower, upper = model.conf_int()
    return (lower <= drift) & (drift <= upper)


def error(model, drift):
    return np.sum((model.drift_ - drift) ** 2) / np.sum(drift**2)


def test_intervals_cover_the_rates_and_the_edges_that_drivers_hide():
    rates, edges = [], []
    for seed in range(5):
        drift, X = driven_curve(seed, is_chain=True)
        model = OUBayes(adjust=["drivers"]).fit(X)
        assert model.n_drivers_
        is_covered = covered(model, drift)
        rates.append(is_covered.diagonal())
        edges.append(is_covered[drift < 0])
    assert np.mean(rates) > 0.9
    assert np.mean(edges) > 0.85


@pytest.mark.parametrize("seed", range(2))
def test_holes_do_not_throw_the_posterior_of_a_driven_curve(seed):
    drift, X = driven_curve(seed, is_chain=False)
    X = np.where(np.random.default_rng(seed).random(X.shape) < 0.15, np.nan, X)
    model = OUBayes().fit(X)
    assert model.adjustments_ == ("drivers", "holes")
    assert np.count_nonzero(model.drift_) == D * D  # a mean, and no Lasso in its place
    assert error(model, drift) < 0.1


@pytest.mark.parametrize("seed", range(6))
def test_the_posterior_finds_butterflies_that_revert_on_a_wandering_curve(seed):
    rng, drift = np.random.default_rng(seed), 0.0005 * np.eye(D)
    for i in range(1, D - 1):
        drift[i, i - 1 : i + 2] += rng.uniform(0.025, 0.05) * np.array([-1, 2, -1])
    noise = np.exp(-((TERMS[:, None] - TERMS) ** 2) / 2) + 0.01 * np.eye(D)
    assert error(OUBayes(adjust=None).fit(sample(drift, noise, rng)), drift) < 0.1


def test_a_hedge_against_one_even_driver_takes_the_mean_of_the_others():
    move = np.random.default_rng(0).standard_normal((D, D))
    hedged, rows = _hedge(move, np.eye(D), np.ones((D, 1)))
    assert_allclose(hedged, move - (move.sum(axis=0) - move) / (D - 1))
    assert_allclose(rows.diagonal(), 1 + 2 / (D - 1))  # their noise, and their doubt
