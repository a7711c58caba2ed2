import numpy as np
import pytest
from scipy import stats

from ouslope.simulation import (
    CompoundPoisson,
    NormalInverseGaussian,
    OUSimulator,
    VarianceGamma,
)


def pure_jumps(jumps, drift=1.0, **parameters):
    return OUSimulator(
        drift, noise_covariance=0, jumps=jumps, random_state=0, **parameters
    )


@pytest.mark.parametrize("dt", [0.05, 2.0, 1e6])
def test_exponential_jumps_give_a_gamma_law_from_the_first_row(dt):
    jumps = CompoundPoisson(0.7, stats.expon(scale=0.5))
    X = pure_jumps(jumps, np.eye(2), mean=0.35, dt=dt).sample(3, n_paths=2000)
    assert X.min() > 0
    for row in (0, 2):
        law = stats.gamma(0.7, scale=0.5)
        assert stats.kstest(X[:, row].ravel(), law.cdf).pvalue > 1e-3


def test_a_long_memory_starts_with_the_right_variance():
    simulator = pure_jumps(CompoundPoisson(1.0, stats.expon()), 1e-5)
    assert simulator.sample(1, n_paths=200).var() == pytest.approx(1e5, rel=0.35)


def test_series_jump_alone_at_the_rate_or_all_together():
    def moves(sizes):
        simulator = pure_jumps(CompoundPoisson(0.1, sizes), np.zeros((3, 3)), initial=0)
        return np.abs(np.diff(simulator.sample(20_000), axis=0)) > 1e-9

    chance = 1 - np.exp(-0.1)
    alone = moves(stats.norm())
    assert alone.mean(axis=0) == pytest.approx(chance, rel=0.1)
    assert (alone[:, 0] & alone[:, 1]).mean() == pytest.approx(chance**2, rel=0.3)
    together = moves(stats.multivariate_normal(np.zeros(3)))
    assert together.mean() == pytest.approx(chance, rel=0.1)
    assert (together == together[:, :1]).all()


@pytest.mark.parametrize("sizes", [stats.poisson(2), np.empty((0, 1))])
def test_a_zero_rate_adds_nothing(sizes):
    assert (pure_jumps(CompoundPoisson(0, sizes), mean=3).sample(5) == 3).all()


@pytest.mark.parametrize("dt", [1e-9, 0.3])
def test_normal_inverse_gaussian_increments_are_scipys(dt):
    simulator = pure_jumps(NormalInverseGaussian(2, 1, 3), 0.0, dt=dt, initial=0)
    law = stats.norminvgauss(6 * dt, 3 * dt, scale=3 * dt)
    increments = simulator.sample(2, n_paths=20_000)[:, 1, 0] + law.mean()
    # On so short a step the law is Cauchy's, and SciPy's own sampler breaks down.
    peer = law if dt > 0.1 else stats.cauchy(scale=3 * dt)
    assert stats.kstest(increments, peer.rvs(20_000, random_state=1)).pvalue > 1e-3


def test_variance_gamma_increments_over_nu_are_laplaces():
    simulator = pure_jumps(VarianceGamma(2, 0.5), 0.0, dt=0.5, initial=0)
    increments = np.diff(simulator.sample(20_000)[:, 0])
    assert stats.kstest(increments, stats.laplace.cdf).pvalue > 1e-3


@pytest.mark.parametrize(
    ("jumps", "cumulants"),
    [
        (VarianceGamma(1.0, 0.5, -1.0), [1.5, -2.0, 5.25]),
        (NormalInverseGaussian(2.5, 1.5, 1.28), [1.0, 1.125, 2.859375]),
    ],
)
def test_stationary_cumulants_are_those_of_the_noise_over_their_order(jumps, cumulants):
    batches = pure_jumps(jumps, dt=2.0).sample(100_000).reshape(50, -1)
    for order, cumulant in enumerate(cumulants, start=2):
        estimates = stats.kstat(batches, order, axis=1)
        assert abs(estimates.mean() - cumulant / order) < 4 * stats.sem(estimates)


@pytest.mark.parametrize(
    ("law", "arguments", "message"),
    [
        (CompoundPoisson, (-1, stats.norm()), "rate must be"),
        (CompoundPoisson, (1, stats.cauchy()), "finite variance"),
        (CompoundPoisson, (1, stats.t(2)), "finite variance"),
        (CompoundPoisson, (1, stats.gamma), "frozen univariate"),
        (CompoundPoisson, (1, stats.norm([0, 1])), "frozen univariate"),
        (CompoundPoisson, (1, stats.wishart(3, np.eye(2))), "frozen univariate"),
        (CompoundPoisson, (1, [1.0, 2.0]), r"shape \(2,\)"),
        (CompoundPoisson, (1, np.empty((0, 2))), "a row for each jump"),
        (CompoundPoisson, (1, [[np.nan]]), "finite array"),
        (VarianceGamma, (-1, 1), "sigma must be"),
        (VarianceGamma, (1, 0), "nu must be"),
        (NormalInverseGaussian, (1, 1, 1), "beta must be .* > -1 and < 1"),
        (NormalInverseGaussian, (1, 0, 0), "delta must be"),
    ],
)
def test_a_wrong_law_is_refused_at_once(law, arguments, message):
    with pytest.raises(ValueError, match=message):
        law(*arguments)
