import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

from ouslope.simulation import CompoundPoisson, OUSimulator

POINTS = np.random.default_rng(0).normal(1, 2, (2, 50))
LAWS = {
    "frozen": stats.expon(scale=2),
    "not frozen": stats.norm,
    "discrete": stats.poisson(2),
    "listed": stats.rv_discrete(values=([-1, 3], [0.7, 0.3])),
    "histogram": stats.rv_histogram(np.histogram(POINTS), density=False),
    "kernel": stats.gaussian_kde(POINTS[0]),
    "new": stats.Normal(mu=1, sigma=2),
    "transformed": 2 * abs(stats.Normal()) - 3,
    "mixture": stats.Mixture([stats.Normal(mu=-2), stats.Uniform(a=0, b=3)]),
    "vector normal": stats.multivariate_normal([1, 0], [[2, 1], [1, 2]]),
    "vector t": stats.multivariate_t([1, 0], [[2, 1], [1, 2]], df=8),
    "vector kernel": stats.gaussian_kde(POINTS),
    "dirichlet": stats.dirichlet([1, 2]),
    "multinomial": stats.multinomial(3, [0.2, 0.8]),
    "table": pd.DataFrame(POINTS.T),
}


@pytest.mark.parametrize("name", LAWS)
def test_any_law_gives_centred_jumps_of_its_covariance(name):
    jumps = CompoundPoisson(1, LAWS[name])
    simulator = OUSimulator(np.eye(2), noise_covariance=0, jumps=jumps, random_state=0)
    X, expected = simulator.sample(30_000), jumps._covariance(2) / 2
    assert_allclose(X.mean(axis=0) / X.std(axis=0), 0, atol=0.04)
    assert_allclose(np.cov(X.T), expected, atol=0.06 * expected.max())
    for n_times in range(1, 4):  # a single jump has a shape of its own
        assert_array_equal(simulator.sample(n_times), simulator.sample(n_times))


@pytest.mark.parametrize("law", [stats.Normal(mu=[0, 1]), stats.ortho_group(2)])
def test_what_is_not_one_law_of_numbers_or_vectors_is_refused(law):
    with pytest.raises(ValueError, match="one frozen univariate"):
        CompoundPoisson(1, law)


def test_draws_stand_in_for_a_law_without_a_variance():
    law = stats.multivariate_t([0, 0], df=2, seed=0)
    with pytest.raises(ValueError, match=r"(?s)finite variance.* array of draws"):
        CompoundPoisson(1, law)
    assert OUSimulator(jumps=CompoundPoisson(1, law.rvs(99))).sample(5).shape == (5, 2)
