"""Quantiles of forecast errors, against a full sort and a Poisson mixture."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import linalg, stats

from ouslope._process import Process
from ouslope._process._quantiles import _draw_jumps, _order_statistics, error_quantiles
from ouslope._units import Units


def make_process(drift, rate, sizes):
    d, sizes = len(drift), np.array(sizes, dtype=float)
    units = Units(np.zeros(d), np.ones(d, dtype=bool), np.ones(d))
    jump_noise = rate * sizes.T @ sizes / len(sizes)
    return Process(units, "exact", 1.0, drift, np.eye(d), jump_noise, rate, sizes)


@pytest.mark.parametrize(("rate", "size"), [(0.1, 5), (0.9, -2), (0.002, 900)])
def test_a_random_walk_has_the_quantiles_of_a_poisson_mixture(rate, size):
    process = make_process(np.zeros((1, 1)), rate, [[size]])
    levels, counts = np.array([0.025, 0.975]), np.arange(100)
    quantiles = error_quantiles(process, 1.0, np.full((30, 1), 0.5), levels)
    for k in 1, 4, 30:
        means = size * (counts - k * rate)
        below = stats.norm.cdf(quantiles[:, k - 1], means, np.sqrt(k + 0.5))
        # Four standard errors of 8,192 draws.
        assert_allclose(below @ stats.poisson(k * rate).pmf(counts), levels, atol=0.007)


@pytest.mark.parametrize("ranks", [(0, 8191), (204, 7987), (4095, 4096)])
def test_order_statistics_are_those_of_a_full_sort(ranks):
    """Deviations that fall make the last step's band a misleading guess."""
    rng, n_steps, d = np.random.default_rng(0), 6, 5
    sizes = rng.standard_t(2, (40, d)) * (rng.random((40, d)) < 0.3)
    process = make_process(np.eye(d) - 0.5 * np.eye(d, k=1), 0.4, sizes)
    deviations = rng.choice([0, 0.1, 1, 30], (n_steps, d))
    found = _order_statistics(process, 1.0, deviations, np.array(ranks))

    rng, totals = np.random.default_rng(0), np.zeros((8192, d))
    normal = stats.norm.ppf((np.arange(8192) + 0.5) / 8192)
    for k in range(n_steps):
        effects = sizes @ linalg.expm(-process.drift * (k + 0.5)).T
        draws, kinds = _draw_jumps(0.4, len(sizes), rng)
        np.add.at(totals, draws, effects[kinds])
        totals -= 0.4 * effects.mean(axis=0)
        errors = np.sort(totals + np.outer(normal, deviations[k]), axis=0)
        assert_allclose(found[:, k], errors[list(ranks)], atol=1e-11)
