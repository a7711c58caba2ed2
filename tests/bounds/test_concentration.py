import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

from ouslope import bounds


@pytest.mark.parametrize(
    ("psi", "law"),
    [
        (bounds.SubGaussian(), stats.norm(0, 4)),
        (bounds.SubPoisson(1), stats.poisson(16)),
        (bounds.SubExponential(1), stats.gamma(16)),
        (bounds.SubGamma(1), stats.gamma(16)),
        (bounds.SubBernoulli(0.2, 0.8), stats.binom(100, 0.2)),
    ],
)
def test_chernoff_lies_above_the_exact_tail_with_a_like_exponent(psi, law):
    t = np.arange(1, 41)
    tail = law.sf(law.mean() + t - 1e-9)
    bound = bounds.chernoff_bound(t, law.var(), psi=psi)
    assert (tail <= bound).all()
    assert np.log(bound[-1]) < 0.6 * np.log(tail[-1])


def test_chernoff_is_a_probability_even_without_variance():
    bound = bounds.chernoff_bound(
        [-1, 0, 1], [[0], [1]], psi=bounds.SubGaussian(), dim=2
    )
    assert_array_equal(bound, [[1, 1, 0], [1, 1, 1]])
    assert bounds.chernoff_bound(4, 0, psi=bounds.SubGamma(2)) == pytest.approx(
        np.exp(-2)
    )


def test_hoeffding_bounds_a_fair_coin():
    t = np.arange(1, 51)
    bound = bounds.hoeffding_bound(t, 0, np.ones(100))
    assert_allclose(bound, np.exp(-2 * t**2 / 100))
    assert (stats.binom(100, 0.5).sf(49 + t) <= bound).all()


def test_mcdiarmid_bounds_the_number_of_occupied_bins():
    balls = np.sort(np.random.default_rng(0).integers(50, size=(5000, 50)))
    excess = 1 + np.count_nonzero(np.diff(balls), axis=1) - 50 * (1 - 0.98**50)
    t = np.arange(1, 10)
    bound = bounds.mcdiarmid_bound(t, np.ones(50))
    assert_allclose(bound, np.exp(-2 * t**2 / 50))
    assert ((excess[:, None] >= t).mean(axis=0) <= bound).all()


@pytest.mark.parametrize("n", [1, 30, 1000])
def test_the_gaussian_maximum_is_bounded_in_the_mean(n):
    largest = abs(np.random.default_rng(0).normal(0, 3, (500, n))).max(axis=1).mean()
    assert 0.6 < largest / bounds.gaussian_maximum_bound(n, sigma=3) < 1


def test_the_top_eigenvalue_of_independent_rows_is_bounded():
    X = np.random.default_rng(0).standard_normal((200, 200, 40))
    top = np.linalg.eigvalsh(X.mT @ X / 200)[:, -1]
    bound = bounds.top_eigenvalue_bound(200, 40, 0.1)
    assert np.mean(top > bound) <= 0.1
    assert np.median(top) > 0.75 * bound


def test_reversed_ranges_are_refused():
    with pytest.raises(ValueError, match="upper must be >= lower"):
        bounds.hoeffding_bound(1, [0, 2], 1)
