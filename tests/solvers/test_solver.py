import signal
import time

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from ouslope import prox_sorted_l1
from ouslope._solvers import Penalty, Problem, Solution, Solver


def make_problem(rng, d, condition, full):
    def spread(top):
        basis = np.linalg.qr(rng.standard_normal((d, d)))[0]
        return basis * np.geomspace(1, top, d) @ basis.T

    gram = spread(condition)
    precision = spread(condition**0.5) if full else rng.uniform(0.5, 2, d)
    drift = np.eye(d) + rng.standard_normal((d, d)) * (rng.random((d, d)) < 0.2)
    return Problem(precision, gram, (drift + 0.1 * rng.random((d, d))) @ gram, 1.0)


def make_penalty(rng, d, slope):
    factors = rng.choice([0, 1, np.inf], (d, d), p=[0.1, 0.8, 0.1])
    factors[0, 0] = 1
    size = np.count_nonzero(factors == 1)
    return Penalty(factors, np.linspace(2, 1, size) if slope else None)


def make_case(seed, d, condition, full, slope):
    rng = np.random.default_rng(seed)
    return make_problem(rng, d, condition, full), make_penalty(rng, d, slope)


def make_nearly_singular(seed, full, slope):
    problem, penalty = make_case(seed, 12, 1e10, full, slope)
    alpha = 1e-3 * np.abs(problem.score(np.zeros((12, 12))) / problem.scales).max()
    return problem, penalty, alpha


def objective(problem, penalty, alpha, drift):
    sizes = np.sort(np.abs(problem.scales * drift)[penalty.penalised])[::-1]
    weights = np.ones(len(sizes)) if penalty.weights is None else penalty.weights
    return problem.loss(drift) + alpha * sizes @ weights


cases = given(
    seed=st.integers(0, 2**32),
    d=st.sampled_from([1, 2, 3, 7, 12, 67]),
    condition=st.sampled_from([2, 100, 1e4]),
    full=st.booleans(),
    slope=st.booleans(),
    alpha=st.sampled_from([0.003, 0.1, 3]),
)


@cases
def test_the_solution_is_a_fixed_point_of_the_prox(
    seed, d, condition, full, slope, alpha
):
    problem, penalty = make_case(seed, d, condition, full, slope)
    fit = Solver(problem, penalty).solve(alpha, Solution(np.zeros((d, d))), 1e-11, 1000)
    assert fit.gap <= 1e-11

    x, score = fit.drift * problem.scales, problem.score(fit.drift) / problem.scales
    on, slack = penalty.penalised, 1e-6 * np.abs(x).max() + 1e-9
    weights = penalty.weights if slope else np.ones(on.sum())
    assert_allclose(prox_sorted_l1((x + score)[on], alpha * weights), x[on], atol=slack)
    assert_allclose(score[penalty.factors == 0], 0, atol=slack)
    assert not x[penalty.factors == np.inf].any()


@cases
def test_the_gap_bounds_the_excess_of_the_objective(
    seed, d, condition, full, slope, alpha
):
    problem, penalty = make_case(seed, d, condition, full, slope)
    solver, start = Solver(problem, penalty), Solution(np.zeros((d, d)))
    rough, exact = (solver.solve(alpha, start, tol, 1000) for tol in (1e-2, 1e-11))
    linear = problem.weigh(problem.target)
    unit = abs(np.vdot(linear, rough.drift)) + ((linear / problem.scales) ** 2).max()
    values = [objective(problem, penalty, alpha, fit.drift) for fit in (rough, exact)]
    assert values[0] - values[1] <= (rough.gap + 1e-12) * unit


@pytest.mark.parametrize("full", [False, True])
@pytest.mark.parametrize("slope", [False, True])
@pytest.mark.parametrize("seed", range(3))
def test_nearly_singular_problems_are_solved(seed, full, slope):
    problem, penalty, alpha = make_nearly_singular(seed, full, slope)
    solver, start = Solver(problem, penalty), Solution(np.zeros((12, 12)))
    fit = solver.solve(alpha, start, 1e-6, 200)
    assert fit.gap <= 1e-6

    x, score = fit.drift * problem.scales, problem.score(fit.drift) / problem.scales
    on = penalty.penalised
    weights = alpha * (penalty.weights if slope else np.ones(on.sum()))
    assert_allclose(prox_sorted_l1((x + score)[on], weights), x[on], atol=0.01 * alpha)

    assert solver.solve(alpha, fit, 1e-6, 200).gap <= 1e-6


@pytest.mark.parametrize("full", [False, True])
@pytest.mark.parametrize("slope", [False, True])
def test_a_solve_that_is_stopped_early_has_lost_nothing(full, slope):
    problem, penalty, alpha = make_nearly_singular(0, full, slope)
    solver, start = Solver(problem, penalty), Solution(np.zeros((12, 12)))
    stopped = [solver.solve(alpha, start, 1e-6, n).drift for n in range(15)]
    values = [objective(problem, penalty, alpha, drift) for drift in stopped]
    assert (np.diff(values) <= 1e-9 * abs(values[-1])).all()


@pytest.mark.parametrize("full", [False, True])
@pytest.mark.parametrize("n_factors", [1, 3])
@pytest.mark.parametrize("seed", range(3))
def test_strong_factors_do_not_slow_the_gradient_steps(seed, n_factors, full):
    rng, d = np.random.default_rng(seed), 60
    loadings = rng.normal(0, 5, (d, n_factors))
    gram = loadings @ loadings.T + np.diag(rng.uniform(0.5, 2, d))
    noise = np.outer(loadings[:, 0], loadings[:, 0]) + np.eye(d)
    precision = np.linalg.inv(noise) if full else 1 / noise.diagonal()
    drift = np.eye(d) + rng.standard_normal((d, d)) * (rng.random((d, d)) < 0.05)
    problem = Problem(precision, gram, drift @ gram, 1.0)
    penalty, alpha = Penalty(1 - np.eye(d)), 0.01
    fit = Solver(problem, penalty).solve(alpha, Solution(np.eye(d)), 1e-10, 20)
    assert fit.gap <= 1e-10
    assert fit.stage == 0

    score, on = problem.score(fit.drift) / problem.scales, fit.drift != 0
    bounds = alpha * penalty.factors
    assert_allclose(score[on], (bounds * np.sign(fit.drift))[on], atol=1e-5)
    assert (np.abs(score) <= bounds + 1e-5).all()


@pytest.mark.parametrize("full", [False, True])
@pytest.mark.parametrize("seed", range(5))
def test_collinear_series_are_solved_by_one_round_of_pivots(seed, full):
    rng = np.random.default_rng(seed)
    mixing = rng.standard_normal((10, 4))
    mixing[1] = mixing[0]
    gram = mixing @ mixing.T
    precision = np.linalg.inv(gram + 1e-3 * np.eye(10)) if full else np.ones(10)
    problem = Problem(precision, gram, rng.standard_normal((10, 10)) @ gram, 1.0)
    start, alpha = Solution(np.zeros((10, 10)), stage=1), 0.01
    fit = Solver(problem, Penalty(np.ones((10, 10)))).solve(alpha, start, 1e-6, 1)

    score, on = problem.score(fit.drift) / problem.scales, fit.drift != 0
    assert_allclose(score[on], alpha * np.sign(fit.drift[on]), atol=1e-8)
    assert np.abs(score).max() <= alpha + 1e-8


@given(
    seed=st.integers(0, 2**32),
    d=st.sampled_from([1, 2, 5, 20]),
    condition=st.sampled_from([2, 1e8]),
    full=st.booleans(),
    share=st.sampled_from([0, 0.5, 1]),
)
def test_pivots_reach_the_optimum_from_any_start(seed, d, condition, full, share):
    problem, penalty = make_case(seed, d, condition, full, slope=False)
    rng = np.random.default_rng(seed)
    start = Solution(
        rng.standard_normal((d, d)) * (rng.random((d, d)) < share), stage=2
    )
    alpha = 1e-3 * np.abs(problem.score(np.zeros((d, d))) / problem.scales).max()
    fit = Solver(problem, penalty).solve(alpha, start, 0.0, 8)

    score, on = problem.score(fit.drift) / problem.scales, fit.drift != 0
    bounds = alpha * penalty.factors
    assert_allclose(score[on], bounds[on] * np.sign(fit.drift[on]), atol=1e-6 * alpha)
    assert (np.abs(score) <= bounds + 1e-6 * alpha).all()


@pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="needs POSIX timers")
def test_an_interrupt_stops_a_long_solve_within_a_second():
    solver = Solver(*make_case(0, 400, 1e8, full=True, slope=True))
    previous = signal.signal(signal.SIGALRM, signal.default_int_handler)
    start = time.process_time()
    signal.setitimer(signal.ITIMER_REAL, 0.3)
    try:
        with pytest.raises(KeyboardInterrupt):
            solver.solve(1e-6, Solution(np.zeros((400, 400))), 0.0, 10**6)
    finally:
        signal.signal(signal.SIGALRM, previous)
    assert time.process_time() - start < 1.3
