"""Rules for ``alpha`` that need no held-out data."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from ouslope._progress import track
from ouslope._solvers._penalty import Penalty
from ouslope._solvers._problem import Problem, Solution
from ouslope._solvers._solver import Solver
from ouslope._typing import FloatArray

MAX_ITER = 50  # for the fits that only steer another one

# The search ends at this many deviations of a score, where the fit is all but the MLE.
_LEAST_LEVEL = 0.05
_RATIO = 0.8  # between successive alphas; the risk is flat over such a step
# It also ends after so many risks that far above the least, or at one hopelessly so.
_PATIENCE, _MARGIN, _HOPELESS = 3, 20, 1000
_DECISIVE = 300  # on collinear series a rise of tens can be followed by a deep fall
_TIE = 1e-6  # risks this close differ by rounding, and the larger alpha keeps its place
_ROUGH_SHARE = 0.01  # of the noise in a loss, that a steering fit may leave as its gap
# The adaptive Lasso's offset to a first z, and its level in deviations of a score. With
# these an entry stays if its z is above about 2.3, which 2% of the true zeros are.
_ADAPTIVE_OFFSET, _ADAPTIVE_LEVEL = 0.5, 3
ENTRY_COST = 6  # in chi-square; about what those ask of an entry


class Search(NamedTuple):
    """The ``alpha`` of least estimated risk, and its fit."""

    alpha: float
    fit: Solution
    hopeless: float  # a smaller one where the risk has clearly turned up, or else zero


def noise_level(problem: Problem, penalty: Penalty) -> float:
    """Return the typical deviation of a score: ``1 / √T`` when standardised."""
    return float(np.sqrt(np.mean(penalty.noise_levels(problem) ** 2)))


def theory_alpha(problem: Problem, penalty: Penalty) -> float:
    """Return the level that the scores of the true zeros stay below."""
    bound = 2 * np.log(2 * np.count_nonzero(penalty.penalised))
    if penalty.weights is not None:  # the minimax weights start at sqrt(bound / 2)
        bound /= penalty.weights[0] ** 2
    return float(np.sqrt(bound)) * noise_level(problem, penalty)


def least_alpha(problem: Problem, penalty: Penalty) -> float:
    """Return the smallest ``alpha`` worth trying."""
    weight = 1.0 if penalty.weights is None else penalty.weights.mean()
    factor = np.median(penalty.factors[penalty.penalised])
    return float(_LEAST_LEVEL * penalty.noise_levels(problem).min() / (weight * factor))


def rough_tol(count: int) -> float:
    """Return a duality gap that is small beside the noise of ``count`` transitions."""
    return float(_ROUGH_SHARE / np.sqrt(count))


def is_stuck(fit: Solution) -> bool:
    """Return whether the solver got nowhere, as it would with any denser fit."""
    return fit.gap > 1


def follow_path(
    solve: Callable[[float, Solution], Solution], alphas: Iterable[float], fit: Solution
) -> Iterator[Solution]:
    """Solve for each falling ``alpha``, from the line through the last two fits."""
    known: deque[tuple[float, FloatArray]] = deque(maxlen=2)
    for alpha in alphas:
        if len(known) == 2 and known[0][0] > known[1][0]:
            (first, before), (last, drift) = known
            guess = drift + min((last - alpha) / (first - last), 1) * (drift - before)
            fit = Solution(guess * (guess * drift > 0), fit.gap, stage=fit.stage)
        fit = solve(alpha, fit)
        known.append((alpha, fit.drift))
        yield fit


def least_risk(
    problem: Problem, penalty: Penalty, start: Solution, count: int
) -> Search:
    """Go down a path until Stein's estimate of the risk has clearly turned up."""
    top = theory_alpha(problem, penalty) / _RATIO
    top *= penalty.noise_levels(problem).max() / noise_level(problem, penalty)
    top /= np.median(penalty.factors[penalty.penalised])
    length = np.log(least_alpha(problem, penalty) / top) / np.log(_RATIO)
    alphas: FloatArray = top * _RATIO ** np.arange(int(length) + 1)

    solver = Solver(problem, penalty)
    solve = partial(solver.solve, tol=rough_tol(count), max_iter=MAX_ITER)
    path = follow_path(solve, track("alphas", alphas.tolist()), start)
    best, least, n_worse = (top, start), np.inf, 0
    risks: deque[float] = deque(maxlen=3)
    for alpha, solution in zip(alphas, path, strict=True):
        if is_stuck(solution) and least < np.inf:
            break
        risks.append(risk := 2 * problem.duration * solution.loss + 2 * solution.df)
        if risk < least - _TIE:
            best, least, n_worse = (float(alpha), solution), risk, 0
        n_worse += risk > least + _MARGIN
        if n_worse == _PATIENCE or risk > least + _HOPELESS:
            return Search(*best, float(alpha) if risk > least + _DECISIVE else 0.0)
        # The next fit would be the slowest so far. A parabola can tell its risk.
        if len(risks) == 3 and risks[0] + 3 * (risk - risks[1]) > least + _HOPELESS:
            return Search(*best, float(alpha) * _RATIO)
    return Search(*best, 0.0)


def adapt(penalty: Penalty, problem: Problem, drift: FloatArray) -> Penalty:
    """Ease the penalty on the entries that stand out of the noise in a first fit."""
    z = np.sqrt(problem.duration) * problem.scales * np.abs(drift)
    return penalty.times(1 / (z + _ADAPTIVE_OFFSET))


def adaptive_alpha(problem: Problem, penalty: Penalty) -> float:
    """Return the adaptive Lasso's level. Stein's estimate ignores its first fit."""
    return _ADAPTIVE_LEVEL * noise_level(problem, penalty)
