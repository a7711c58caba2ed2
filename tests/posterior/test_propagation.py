"""Each part of the posterior beside a plain, slow way to the same numbers."""

from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import stats

from ouslope._core._mixture import Mixture
from ouslope._posterior import edge_probabilities
from ouslope._posterior._kronecker import Factor, solve, solve_evenly

seeds, few = st.integers(0, 2**32), settings(max_examples=10)


def correlation(d, rng):
    return np.corrcoef(rng.standard_normal((d, 3 * d + 3)) + rng.normal(size=3 * d + 3))


@few
@given(seed=seeds)
def test_the_kernel_agrees_with_a_sum_over_every_configuration(seed):
    rng, sizes, width = np.random.default_rng(seed), np.array([2.0, 5.0]), 0.3
    weights, classes = rng.dirichlet([1, 1], 2), rng.dirichlet([1, 1, 1], 4).T.copy()
    shares, tested = rng.dirichlet(np.ones(4)), np.c_[[1, 1, 0, 1]].astype(np.uint8)
    centre, variance = rng.normal(0, 3, (4, 1)), rng.uniform(0.3, 3, (4, 1))
    result = Mixture(sizes, width, weights, classes, shares).weigh(
        centre, variance, tested, 0 * centre, np.zeros(1), np.ones(1)
    )

    means = np.r_[sizes, -sizes, 0]
    priors = np.vstack(
        [*(np.outer(weights[s], classes[s]) for s in (0, 1)), classes[2]]
    )
    picks = np.array(list(product(range(5), repeat=3)))
    r, v, spread = centre[tested > 0], variance[tested > 0], (width * means[picks]) ** 2
    chances = priors[picks].prod(axis=1) @ shares
    chances *= stats.norm.pdf(r, means[picks], np.sqrt(spread + v)).prod(axis=1)
    chances /= chances.sum()
    given = (spread * r + v * means[picks]) / (spread + v)
    mean = chances @ given
    left = chances @ (spread * v / (spread + v) + (given - mean) ** 2)
    assert_allclose(
        result[:, tested > 0], [mean, left, chances @ (picks < 4)], atol=1e-3
    )
    assert not result[:, tested == 0].any()


@pytest.mark.parametrize(("d", "tolerance"), [(2, 1e-9), (13, 1e-9), (40, 0.05)])
def test_cavities_are_those_of_the_inverse(d, tolerance):
    rng = np.random.default_rng(0)
    matrix = correlation(d, rng)
    sites = np.where(rng.random((d, d)) < 0.1, 0.01, rng.uniform(5, 50, (d, d)))
    inverses = np.linalg.inv(matrix + sites[:, None] * np.eye(d))
    expected = 1 / inverses.diagonal(axis1=1, axis2=2) - sites
    assert_allclose(Factor.of(matrix).cavities(sites, expected), expected, tolerance)


@few
@given(seed=seeds, d=st.integers(2, 6))
def test_both_solvers_invert_the_kronecker_product(seed, d):
    rng = np.random.default_rng(seed)
    left, right = correlation(d, rng), correlation(d, rng)
    sites, target = rng.uniform(0.1, 9, (2, d, d))
    x = np.zeros((d, d))
    for _ in range(4):
        x = solve(left, Factor.of(right), sites, target, x)
    whole = np.kron(left, right)
    assert_allclose((whole + np.diag(sites.ravel())) @ x.ravel(), target.ravel(), 0.01)
    x = solve_evenly(Factor.of(left), Factor.of(right), 0.5, target)
    assert_allclose(whole @ x.ravel() + 0.5 * x.ravel(), target.ravel())


def test_learnt_probabilities_are_nearly_as_good_as_the_true_priors():
    rng = np.random.default_rng(0)
    sizes = rng.choice([0, -1, 1], (100, 100), p=[0.9, 0.05, 0.05])
    sizes = sizes * rng.normal(5, 1.5, sizes.shape)
    scores = sizes + rng.standard_normal(sizes.shape)
    edge = 0.05 * sum(stats.norm.pdf(scores, m, np.hypot(1, 1.5)) for m in (-5, 5))
    truth = edge / (edge + 0.9 * stats.norm.pdf(scores))
    learnt = edge_probabilities(scores, np.ones(sizes.shape, dtype=bool))
    brier = [np.mean((chances - (sizes != 0)) ** 2) for chances in (learnt, truth)]
    assert brier[0] < 1.1 * brier[1]
