import pickle
import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import linalg, special, stats
from sklearn.exceptions import ConvergenceWarning

from ouslope.simulation import (
    CompoundPoisson,
    OUSimulator,
    VarianceGamma,
    WeightedChains,
    invariant_measure,
)

DRIFT = np.array([[1.0, -0.8], [0.3, 2.0]])
LOADINGS = np.array([[1.0, 0.5, 0.0], [0.0, 1.0, -1.0]])
COVARIANCE = linalg.solve_continuous_lyapunov(DRIFT, LOADINGS @ LOADINGS.T)
UPWARD = CompoundPoisson(3.0, stats.expon(scale=0.5))


def run(*args, **kwargs):
    return invariant_measure(*args, **{"n_steps": 4000, "random_state": 0} | kwargs)


def assert_near(estimate, truth, bias=0.0):
    assert np.all(abs(estimate.value - truth) <= 4 * estimate.std_error + bias)
    assert np.all(estimate.std_error < 0.05 * np.max(np.abs(truth)))


def double_well(x):
    return x - x**3


@pytest.fixture(scope="module")
def normal():
    return run(OUSimulator(2.0, noise_covariance=4.0, mean=1.0))


def test_every_summary_of_a_normal_law_is_its_closed_form(normal):
    z = stats.norm.ppf(0.99)
    assert_near(normal.mean(), 1)
    assert_near(normal.covariance(), 1)
    assert_near(normal.quantile([0.01, 0.5]), [[1 - z], [1]])
    assert_near(normal.value_at_risk(0.99), z - 1)
    assert_near(normal.expected_shortfall(0.99), stats.norm.pdf(z) / 0.01 - 1)
    assert_near(normal.expect(np.cos), np.cos(1) * np.exp(-0.5))
    assert_near(normal.expect(lambda x: x[:, 0] < 0), stats.norm.cdf(-1))
    assert_near(normal.map(lambda x: np.exp(x[:, 0])).quantile(0.5), np.e)


def test_standard_errors_match_the_spread_of_independent_series():
    law = run(OUSimulator(np.eye(150)), n_steps=500, n_chains=32)
    variance = [np.diag(part) for part in law.covariance()]
    others = law.mean(), law.quantile(0.1), law.expected_shortfall(0.9)
    for value, std_error in variance, *others:
        assert value.std() == pytest.approx(std_error.mean(), rel=0.2)


def test_summaries_equal_numpys_weighted_ones():
    rng = np.random.default_rng(0)
    states, weights = rng.normal(size=(4, 50, 3)), rng.uniform(1, 5, 50)
    law = WeightedChains(states, weights)
    rows, weights = states.reshape(-1, 3), np.tile(weights, 4)
    quantile = np.quantile(rows, 0.3, axis=0, weights=weights, method="inverted_cdf")
    assert_allclose(law.mean().value, np.average(rows, axis=0, weights=weights))
    assert_allclose(law.covariance().value, np.cov(rows.T, aweights=weights, ddof=0))
    assert_allclose(law.quantile(0.3).value, quantile)


def test_weights_are_the_decreasing_steps():
    steps = (np.arange(401, 4001) + 100) ** -0.4
    law = run(OUSimulator(), step_exponent=0.4)
    assert_allclose(law.weights, steps / steps.sum(), rtol=1e-6)


@pytest.mark.parametrize("unit", [1e-6, 1.0, 1e6])
def test_exact_steps_work_in_any_unit_of_time(unit):
    noise = unit * LOADINGS @ LOADINGS.T
    simulator = OUSimulator(unit * DRIFT, noise_covariance=noise, mean=[5.0, -3.0])
    law = run(simulator, x0=[1e4, 0.0])
    assert_near(law.mean(), [5, -3])
    assert_near(law.covariance(), COVARIANCE)


def test_euler_steps_take_shared_brownian_motions():
    loadings = np.broadcast_to(LOADINGS, (64, 2, 3))
    law = run(lambda x: -x @ DRIFT.T, lambda _: loadings, x0=[0, 0])
    assert_near(law.covariance(), COVARIANCE, bias=0.015)


def test_a_double_well_has_its_gibbs_variance():
    assert_near(run(double_well, np.ones_like, n_steps=20_000).covariance(), 0.8935)


@pytest.mark.parametrize(
    ("drift", "jumps"),
    [
        (OUSimulator(noise_covariance=0, mean=1.5, jumps=UPWARD), None),
        (np.negative, UPWARD),
    ],
)
def test_exponential_jumps_give_a_gamma_law(drift, jumps):
    levels = np.array([0.05, 0.5, 0.95])
    truth = stats.gamma(3, scale=0.5).ppf(levels)[:, None]
    assert_near(run(drift, jumps=jumps).quantile(levels), truth, bias=0.01)


def test_infinitely_many_jumps_have_their_mean_and_variance():
    law = run(np.negative, jumps=VarianceGamma(1.0, 0.25, theta=-2.0))
    assert_near(law.mean(), -2)
    assert_near(law.covariance(), 1, bias=0.01)


def test_chains_start_at_x0_when_its_neighbourhood_is_out_of_bounds():
    law = run(lambda x: x * (1 - x), lambda x: 0.5 * x, x0=1.0)
    assert_near(law.mean(), 1 - 0.5**2 / 2, bias=0.005)


def test_a_series_without_noise_settles_without_a_warning():
    law = run(lambda x: [0, 0, 3] - 2 * x, lambda x: 0 * x + [1, 0, 0], x0=np.zeros(3))
    assert_allclose(law.quantile(0.1).value[1:], [0, 1.5], atol=1e-9)


def test_a_callable_may_overwrite_its_argument():
    law = run(lambda x: np.negative(x, out=x), 1.0)
    law.expect(lambda x: np.square(x, out=x))
    assert_array_equal(law.states, run(np.negative, 1.0).states)


def test_memory_does_not_grow_with_the_steps():
    tracemalloc.start()
    law = run(OUSimulator(DRIFT), n_steps=10**9)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert law.states.nbytes <= 2**25
    assert peak < 2**28


def test_thinning_keeps_states_of_the_same_euler_chains(monkeypatch):
    full = run(np.negative, 1.0)
    monkeypatch.setattr("ouslope.simulation._schedule._MAX_NUMBERS", 64 * 400)
    thinned = run(np.negative, 1.0)
    assert_array_equal(thinned.states, full.states[:, ::9])
    assert_allclose(thinned.weights, full.weights.reshape(-1, 9).sum(axis=1))


def test_the_law_survives_pickling(normal):
    assert_array_equal(pickle.loads(pickle.dumps(normal)).mean(), normal.mean())


@pytest.mark.parametrize(
    ("drift", "diffusion", "x0"),
    [(double_well, 0.2, None), (double_well, 0.2, 1.0), (np.zeros_like, 1.0, None)],
)
def test_chains_that_do_not_mix_warn(drift, diffusion, x0):
    with pytest.warns(ConvergenceWarning, match="do not mix") as caught:
        run(drift, diffusion, x0=x0)
    assert caught[0].filename == __file__


def test_chains_that_start_in_one_well_give_its_law():
    assert_near(run(double_well, 0.2, x0=np.ones((64, 1))).mean(), 1, bias=0.02)


def test_long_euler_steps_warn_and_the_remedy_works():
    with pytest.warns(ConvergenceWarning, match="steps are too long"):
        run(np.negative, 1.0, step_exponent=0.05)
    assert_near(run(np.negative, 1.0, step_exponent=0.3).covariance(), 0.5, bias=0.01)


@pytest.mark.parametrize(
    "drift",
    [
        [[1, 10], [-10, 1]],
        [[0.05, 2], [-2, 0.05]],
        [[0, -1], [25, 0.5]],
        [[1, 0], [-20, 20]],
        1e6 * DRIFT,
        1e-6 * DRIFT,
    ],
    ids=["oscillator", "lightly damped", "spring", "stiff", "fast", "slow"],
)
def test_the_steps_suit_the_rates_of_the_drift(drift):
    law = run(lambda x: -x @ np.transpose(drift), 1.0, x0=[0, 0], n_steps=10_000)
    assert_near(law.covariance(), linalg.solve_continuous_lyapunov(drift, np.eye(2)))


def test_the_steps_suit_a_drift_that_is_steep_only_far_from_the_starts():
    variance = 30 * np.sqrt(2) * special.gamma(0.75) / special.gamma(0.25)
    assert_near(run(lambda x: -(x**3), 30.0).covariance(), variance)


def test_chains_that_start_far_away_run_until_they_arrive():
    law = run(lambda x: -np.tanh(x - 30), 1.0)
    assert_near(law.covariance(), np.pi**2 / 12, bias=0.01)


def test_more_steps_mend_chains_whose_rates_are_far_apart():
    arguments = lambda x: -x * [1, 50], 1.0
    with pytest.warns(ConvergenceWarning, match="do not mix"):
        run(*arguments, x0=[0, 0], n_steps=1000)
    assert_near(
        run(*arguments, x0=[0, 0], n_steps=20_000).covariance(), np.diag([0.5, 0.01])
    )


@pytest.mark.parametrize(
    ("args", "kwargs", "message"),
    [
        ((lambda x: x, 1.0), {}, "diverged"),
        ((lambda x: x**3 - x**2, 1.0), {"x0": 0.0}, "diverged"),
        ((lambda x: x * np.nan, 1.0), {}, "drift returned NaN"),
        ((np.negative, np.sqrt), {"x0": 1.0}, "diffusion returned NaN"),
        ((lambda x: -x[:, 0], 1.0), {}, r"drift must return.*\(64, 1\)"),
        ((lambda x: None, 1.0), {}, "drift must return"),
        ((np.negative, lambda x: np.eye(2)), {"x0": [0, 0]}, "diffusion must return"),
        ((np.negative, "1"), {}, "diffusion must be"),
        ((np.negative,), {}, "no noise"),
        ((DRIFT,), {}, "to_simulator"),
        ((OUSimulator(), 1.0), {}, "its own noise"),
        ((OUSimulator(-1.0, initial=0.0),), {}, "not stable"),
        ((OUSimulator(DRIFT),), {"x0": [0, 0, 0]}, "x0 must"),
        ((np.negative, 1.0), {"x0": np.zeros((3, 2))}, "x0 must"),
        ((np.negative,), {"x0": 0, "jumps": CompoundPoisson(1, DRIFT)}, "2 series"),
        ((OUSimulator(),), {"n_chains": 1}, "n_chains"),
        ((OUSimulator(),), {"n_steps": 5}, "n_steps"),
        ((OUSimulator(),), {"step_exponent": 1.5}, "step_exponent"),
    ],
)
def test_bad_equations_are_refused(args, kwargs, message):
    with pytest.raises(ValueError, match=message):
        run(*args, **kwargs)


@pytest.mark.parametrize("method", ["quantile", "value_at_risk", "expected_shortfall"])
@pytest.mark.parametrize("level", [0, 1, 95, np.nan, 1e-9])
def test_bad_levels_are_refused(normal, method, level):
    with pytest.raises(ValueError, match=r"^(q|level)\b"):
        getattr(normal, method)(level)


@pytest.mark.parametrize("f", [np.sum, np.transpose, lambda x: x * np.nan, 3])
def test_bad_functions_are_refused(normal, f):
    with pytest.raises(ValueError, match="f must"):
        normal.expect(f)
