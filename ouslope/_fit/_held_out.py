"""How well the fits on one set of transitions predict another."""

import numpy as np

from ouslope._fit import _noise
from ouslope._fit._criterion import Criterion
from ouslope._fit._linearize import linearize
from ouslope._gaussian import mean_log_density
from ouslope._moments import Moments
from ouslope._solvers import Penalty, Solution, Solver, _tuning
from ouslope._typing import FloatArray


def held_out_scores(
    train: Criterion, test: dict[int, Moments], alphas: FloatArray
) -> FloatArray:
    """Return the mean log-likelihood of ``test`` under the fit at each ``alpha``.

    The noise is that of the training set, and the mean is linearised at its pilot.
    """
    regression, pilot = train.loss.regression, train.loss.anchor
    held = regression.held_out(test)
    problem = linearize(held, pilot, train.precision)
    mean_step = held.duration / held.count

    if (known := regression.settings.known_noise) is None:
        noise = _noise.residual_covariance(regression, train.loss.start, pilot)
        noise = _noise.clean(regression, noise)
    else:
        noise = regression.units.standard_covariance(known)
        noise = regression.scheme.law(pilot, noise, regression.step) / regression.step
    at_pilot = mean_log_density(noise, _noise.residual_sum(held, pilot) / held.count)
    at_pilot -= np.log(np.sqrt(mean_step) * regression.units.scale).sum()

    # A score is smooth in the drift, so it needs less than a count of non-zeros does.
    tol = max(train.tol, 3 * _tuning.rough_tol(regression.count))
    max_iter = min(train.max_iter, _tuning.MAX_ITER)

    def solve(alpha: float, start: Solution) -> Solution:
        if not alpha or _tuning.is_stuck(start):
            return start
        return train.solver.solve(alpha, start, tol, max_iter)

    losses: list[float] = []
    path = _tuning.follow_path(solve, alphas, Solution(regression.separate))
    for alpha, fit in zip(alphas, path, strict=True):
        drift = fit.drift
        if train.relax or alpha == 0:
            factors = train.penalty.factors
            support = (drift != 0) | (factors == 0) if alpha else factors < np.inf
            free = Solver(train.problem, Penalty.free_on(support))
            drift = free.solve(1.0, fit, tol, max_iter).drift
        # A fit that is stuck scores as the last one did, so that it is not chosen.
        is_known = bool(losses) and _tuning.is_stuck(fit)
        losses.append(losses[-1] if is_known else problem.loss(drift))
    return np.asarray(at_pilot - mean_step * (np.array(losses) - problem.loss(pilot)))
