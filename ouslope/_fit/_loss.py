"""The loss of a drift on a regression, and its minimisation."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from ouslope._core._anderson import Anderson
from ouslope._fit._linearize import linearize, tame
from ouslope._fit._regression import Regression
from ouslope._solvers import Penalty, Problem, Solution, Solver
from ouslope._state import Lazy
from ouslope._typing import FloatArray

# (problem, start, tol, max_iter) -> solution
Solve = Callable[[Problem, Solution, float, int], Solution]

_MAX_ROUNDS = 30  # of linearising; coarse steps take about ten
_N_MIXED = 5  # earlier rounds in Anderson's step, the usual choice
# The gap asked of the first round, and of later ones over the last move. It must stay
# well below the next move, or the solver's error would steer the rounds.
_FIRST_TOL, _TOL_PER_MOVE = 1e-4, 0.003
_SETBACK = 1.5  # growth of the move that is more than Anderson's usual wobble


@dataclass(frozen=True)
class Loss:
    """The Gaussian loss, in the units of ``regression``."""

    regression: Regression
    start: FloatArray  # the pilot
    anchor: FloatArray  # the same, tamed
    precision: Lazy[FloatArray]  # the weights Ω of the residuals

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
    """Find the drift that solves the problem linearised at itself."""

    def problem_at(drift: FloatArray) -> Problem:
        return linearize(regression, tame(regression, drift), precision)

    if regression.scheme.is_linear:
        return solve(problem_at(start.drift), start, tol, max_iter)
    point, solution = start.drift.copy(), start
    mixer, damping = Anderson(point.size, _N_MIXED), 1.0
    best, best_move = point, np.zeros_like(point)
    least, last, n_iter = np.inf, np.inf, 0
    for _ in range(_MAX_ROUNDS):
        problem = problem_at(point)
        # An early round need be no more exact than the next one is different.
        enough = max(tol, min(_FIRST_TOL, _TOL_PER_MOVE * last))
        solution = solve(problem, solution, enough, max_iter - n_iter)
        n_iter += solution.n_iter
        move = solution.drift - point
        size = _relative(problem.scales * move, problem.scales * solution.drift)
        if n_iter >= max_iter or (size <= 10 * tol and solution.gap <= tol):
            return replace(solution, gap=max(solution.gap, size**2), n_iter=n_iter)
        if size < least:
            best, best_move, least = point.copy(), move, size
        if size > _SETBACK * last and size > 1e3 * enough:  # go back, and less far
            mixer.restart()
            point, move, size, damping = best.copy(), best_move, least, damping / 2
        last = size
        mixer.advance(point.reshape(-1), damping * move.ravel())

    solution = solve(problem_at(best), solution, tol, max_iter - n_iter)
    # Where the rows cannot pin the drift down, no fixed point is to be expected.
    unsettled = least**2 if tame(regression, best) is best else 0
    return replace(
        solution, gap=max(solution.gap, unsettled), n_iter=n_iter + solution.n_iter
    )


def _relative(part: FloatArray, whole: FloatArray) -> float:
    size = float(np.linalg.norm(part))
    return size and size / max(float(np.linalg.norm(whole)), size)
