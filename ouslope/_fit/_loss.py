"""The loss of a drift on a regression, and its minimisation."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from operator import itemgetter

import numpy as np

from ouslope._core._anderson import Anderson
from ouslope._fit._linearize import linearize, tame
from ouslope._fit._noise import residual_sum
from ouslope._fit._regression import Regression
from ouslope._solvers import Penalty, Problem, Search, Solution, Solver
from ouslope._state import Lazy
from ouslope._typing import FloatArray

# (problem, start, tol, max_iter) -> solution
Solve = Callable[[Problem, Solution, float, int], Solution]

_MAX_ROUNDS = 30  # of linearising; coarse steps take about ten
_N_MIXED = 10  # earlier rounds in Anderson's step, which is the most that it keeps
# The gap asked of the first round, and of later ones over the last move. It must stay
# well below the next move, or the solver's error would steer the rounds.
_FIRST_TOL, _TOL_PER_MOVE = 1e-4, 0.003
_SETBACK = 1.5  # growth of the move that is more than Anderson's usual wobble
# Moves, over the gap: one that ends the rounds, and one beyond the solver's own error.
_LAST_MOVE, _CLEAR_MOVE = 100, 1e3
# A fixed point does not quite minimise the cost. It may lose this much log-likelihood
# for each series, which is what one more parameter would gain by chance.
_CLEARLY = 0.5
_SHORTER = 0.5, 0.25, 0.125  # shares of a step, as in a line search by halving


@dataclass(frozen=True)
class Loss:
    """The Gaussian loss, in the units of ``regression``."""

    regression: Regression
    start: FloatArray  # the pilot
    anchor: FloatArray  # the same, tamed
    precision: Lazy[FloatArray]  # the weights Ω of the residuals
    search: Lazy[Search | None]  # the standard Lasso's, if it chose those weights

    def problem(
        self, drift: FloatArray, precision: FloatArray | None = None
    ) -> Problem:
        """Return the loss, linearised at ``drift``."""
        at = self.anchor if drift is self.start else tame(self.regression, drift)
        precision = self.precision.get() if precision is None else precision
        return linearize(self.regression, at, precision)


def penalised(penalty: Penalty, alpha: float) -> Solve:
    """Return the solver of a linearised loss plus ``alpha`` times ``penalty``."""
    return lambda problem, *args: Solver(problem, penalty).solve(alpha, *args)


def find_fixed_point(
    regression: Regression,
    precision: FloatArray,
    solve: Solve,
    start: Solution,
    tol: float,
    max_iter: int = 1000,
) -> Solution:
    """Find the drift that solves the problem linearised at itself.

    The result is never clearly worse than ``start``.
    """
    if regression.scheme.is_linear:
        problem = linearize(regression, start.drift, precision)
        return solve(problem, start, tol, max_iter)
    point, solution, visited = start.drift.copy(), start, [start.drift]
    mixer, damping = Anderson(point.size, _N_MIXED), 1.0
    best, best_move = point, np.zeros_like(point)
    least, last, n_iter, is_safe = np.inf, np.inf, 0, True
    small = min(_LAST_MOVE * tol, np.sqrt(tol) / 2)  # a move, whose square is a gap too
    for _ in range(_MAX_ROUNDS):
        at = tame(regression, point)
        problem = linearize(regression, at, precision)
        # An early round need be no more exact than the next one is different.
        enough = max(tol, min(_FIRST_TOL, _TOL_PER_MOVE * last))
        for level in enough, tol:  # a rough solve that stays put says nothing
            solution = solve(problem, solution, level, max_iter - n_iter)
            n_iter += solution.n_iter
            move = solution.drift - point
            size = _relative(problem.scales * move, problem.scales * solution.drift)
            if size > small or solution.gap <= tol:
                break
        visited.append(solution.drift)
        is_safe &= at is point
        if n_iter >= max_iter or (size <= small and solution.gap <= tol):
            gap = max(solution.gap, size**2)
            break
        if size < least:
            best, best_move, least = point.copy(), move, size
        if size > _SETBACK * last and size > _CLEAR_MOVE * enough:
            mixer.restart()  # go back, and less far
            point, move, size, damping = best.copy(), best_move, least, damping / 2
        last = size
        mixer.advance(point.reshape(-1), damping * move.ravel())
    else:
        problem = linearize(regression, tame(regression, best), precision)
        solution = solve(problem, solution, tol, max_iter - n_iter)
        n_iter += solution.n_iter
        # Where the rows cannot pin the drift down, no fixed point is to be expected.
        gap = max(solution.gap, least**2 if is_safe else 0)
    solution = replace(solution, gap=gap, n_iter=n_iter)
    if is_safe and gap <= tol:
        return solution
    return _no_worse(regression, precision, solve, solution, visited)


def _no_worse(
    regression: Regression,
    precision: FloatArray,
    solve: Solve,
    solution: Solution,
    visited: list[FloatArray],
) -> Solution:
    """Return ``solution``, unless it is worse than the start or than no edge at all.

    Far from where it was made, a linearisation can lead anywhere. So the drifts are
    judged by their true residuals, with weights and a penalty that stay fixed.
    """
    at = tame(regression, regression.separate)
    problem = linearize(regression, at, precision)
    back = regression.scheme.midpoint(at, -regression.step)
    weights = back.T @ problem.weigh(back)

    def judge(drift: FloatArray) -> tuple[float, FloatArray]:
        allowed = solve(problem, Solution(drift), np.inf, 0)  # which takes no step
        with np.errstate(all="ignore"):
            loss = np.vdot(weights, residual_sum(regression, allowed.drift)) / 2
        cost = np.nan_to_num(loss, nan=np.inf) + regression.duration * allowed.penalty
        return float(cost), allowed.drift

    cost, rivals = judge(solution.drift)[0], [regression.separate, visited[0]]
    if cost <= min(judge(rival)[0] for rival in rivals) + _CLEARLY * regression.size:
        return solution
    # The first step pointed downhill, however far it overshot.
    rivals += [visited[0] + share * (visited[1] - visited[0]) for share in _SHORTER]
    _, drift = min(map(judge, rivals + visited[1:]), key=itemgetter(0))
    return replace(solution, drift=drift)


def _relative(part: FloatArray, whole: FloatArray) -> float:
    size = float(np.linalg.norm(part))
    return size and size / max(float(np.linalg.norm(whole)), size)
