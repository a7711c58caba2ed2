import numpy as np
import pytest
from scipy import stats

from ouslope.simulation._random import standard_normal


@pytest.mark.parametrize("bits", [np.random.PCG64, np.random.MT19937])
def test_normals_have_the_normal_density_far_into_the_tails(bits):
    normals = standard_normal((4_000_000,), np.random.Generator(bits(0)))
    edges = np.r_[-9, np.linspace(-4.2, 4.2, 169), 9]
    cells = np.clip(np.floor((normals + 4.25) * 20), 0, 169).astype(int)
    expected = len(normals) * np.diff(stats.norm.cdf(edges))
    assert stats.chisquare(np.bincount(cells), expected).pvalue > 1e-3
    assert abs(normals[1:] @ normals[:-1]) < 4 * np.sqrt(len(normals))


def test_an_empty_shape_draws_nothing():
    rng = np.random.default_rng(0)
    assert standard_normal((0, 3), rng).shape == (0, 3)
    assert rng.random() == np.random.default_rng(0).random()
