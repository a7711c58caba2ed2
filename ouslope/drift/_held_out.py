"""How well the fits on one set of transitions predict another."""

import numpy as np

from ouslope._moments import Moments
from ouslope._solvers import Penalty, Solution, Solver
from ouslope._typing import FloatArray
from ouslope.drift import _noise, _tuning
from ouslope.drift._criterion import Criterion


def held_out_scores(
    train: Criterion, test: dict[int, Moments], alphas: FloatArray
) -> FloatArray:
    """Return the mean log-likelihood of ``test`` under the fit at each ``alpha``.

    The noise is that of the training set, and the mean is linearised at its pilot.
    """
    likelihood, scheme = train.likelihood, train.likelihood.scheme
    held = likelihood.regression.held_out(test, pool=scheme.is_linear)
    pilot = likelihood.tame(likelihood.start)
    problem = scheme.linearize(held, pilot, train.precision)
    mean_step = held.duration / held.count

    known, step = likelihood.options.known_noise, likelihood.regression.step
    if known is None:
        noise = likelihood.residual_covariance(likelihood.start, pilot)
        noise = likelihood.shrink(noise)
    else:
        noise = likelihood.frame.standard_covariance(known)
        noise = scheme.law(pilot, noise, step, step) / step
    residuals = likelihood.residual_sum(pilot, held)
    at_pilot = _noise.log_density(noise, residuals / held.count)
    at_pilot -= np.log(np.sqrt(mean_step) * likelihood.frame.scale).sum()

    # A score is smooth in the drift, so it needs less than a count of non-zeros does.
    tol = max(train.tol, 3 * _tuning.rough_tol(likelihood.regression.count))

    def solve(alpha: float, start: Solution) -> Solution:
        return train.solver.solve(alpha, start, tol, train.max_iter) if alpha else start

    losses = []
    path = _tuning.follow_path(solve, alphas, Solution(likelihood.separate))
    for alpha, fit in zip(alphas, path, strict=True):
        drift = fit.drift
        if train.relax or alpha == 0:
            factors = train.penalty.factors
            support = (drift != 0) | (factors == 0) if alpha else factors < np.inf
            free = Solver(train.problem, Penalty.free_on(support))
            drift = free.solve(1.0, fit, tol, train.max_iter).drift
        losses.append(problem.loss(drift))
    return np.asarray(at_pilot - mean_step * (np.array(losses) - problem.loss(pilot)))
