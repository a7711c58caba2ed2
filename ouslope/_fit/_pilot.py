"""A rough first fit, which fixes the weights of the residuals for all later ones.

So every penalty and every ``alpha`` minimise the same loss.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from ouslope._fit import _noise
from ouslope._fit._linearize import linearize, tame
from ouslope._fit._loss import Loss, find_fixed_point
from ouslope._fit._regression import Regression
from ouslope._moments import Forecast, Moments
from ouslope._solvers import Problem, Search, Solution, Solver, _tuning
from ouslope._state import Lazy
from ouslope._typing import FloatArray

_PILOT_TOL = 3e-3  # far below its own shrinkage, and it only weighs and screens
_REFIT_TOL = 1e-6  # after huge jumps the noise is a tiny part of the loss
# Transitions per series, from which noise in the correlations costs about 2% or less.
_LONG_PANEL = 50
# In deviance. Diagonal weights gained more on 1% of simulated panels with correlated
# noise and no edge, of 20 to 54 series; a persistent common factor gains far more.
_CHANCE_GAIN = 30


def fit_pilot(regression: Regression, last: FloatArray | None = None) -> FloatArray:
    """Return the Lasso at its theoretical level, each series weighted on its own.

    The noise is what the ``last`` pilot leaves, given in the units of the data.
    """
    start, lasso, tol = regression.separate, regression.lasso, _PILOT_TOL
    if not lasso.penalised.any():
        return start
    if last is not None:
        start, tol = regression.units.standard_drift(last), _REFIT_TOL
    noise = _noise.midpoint_noise(regression, start, tame(regression, start))

    def solve(problem: Problem, start: Solution, tol: float, n: int) -> Solution:
        alpha = _tuning.theory_alpha(problem, lasso)
        return Solver(problem, lasso).solve(alpha, start, tol, n)

    precision = 1 / noise.diagonal()
    fit = find_fixed_point(regression, precision, solve, Solution(start), tol)
    return fit.drift


def forecast_of(
    regression: Regression, drift: FloatArray, by_bin: dict[int, Moments]
) -> Forecast:
    """Return the predictions of ``drift``, as the jump filter takes them."""
    units, scheme, pooled = regression.units, regression.scheme, regression.pooled
    drift = units.natural_drift(tame(regression, drift))
    return Forecast(
        pooled.state,
        np.sqrt(np.where(units.varying, pooled.gram.diagonal(), np.inf)),
        np.sqrt(np.maximum(pooled.square.diagonal(), 0) / pooled.count),
        {key: scheme.pull(drift, part.step) for key, part in by_bin.items()},
        {key: scheme.spread(drift, part.step) for key, part in by_bin.items()},
    )


def make_loss(
    regression: Regression, pilot: FloatArray | None = None, like: Loss | None = None
) -> Loss:
    """Return the loss about a ``pilot`` in the units of the data, or a new one.

    Its weights are diagonal or full ``like`` those of another loss, if one is given.
    """
    if regression.scheme.is_linear and regression.settings.known_noise is not None:
        start = regression.separate  # nothing depends on a pilot
    elif pilot is None:
        start = fit_pilot(regression)
    else:
        start = regression.units.standard_drift(pilot)
    anchor = tame(regression, start)
    weights = Lazy(partial(_choose_weights, regression, start, anchor, like))
    precision = Lazy(lambda: weights.get().precision)
    return Loss(
        regression, start, anchor, precision, Lazy(lambda: weights.get().search)
    )


class _Weights(NamedTuple):
    precision: FloatArray
    search: Search | None = None
    risk: float = 0.0  # of the forecasts of the fit that the search found


def _choose_weights(
    regression: Regression, pilot: FloatArray, anchor: FloatArray, like: Loss | None
) -> _Weights:
    noise = _noise.score_noise(regression, pilot, anchor)
    diagonal = 1 / noise.diagonal()
    if like is not None and like.precision.get().ndim == 1:
        return _Weights(diagonal)
    full = _noise.invert(noise)
    if (
        full.ndim == 1
        or like is not None
        or regression.settings.known_noise is not None
        or regression.count >= _LONG_PANEL * regression.size
        or not regression.lasso.penalised.any()
    ):
        return _Weights(full)
    # On a short panel the estimated correlations can cost more than they gain.
    apart, pooled = (_try(regression, pilot, anchor, each) for each in (diagonal, full))
    # What one more parameter for each series costs, but no more than chance gives.
    margin = min(2 * regression.size, _CHANCE_GAIN)
    return apart if apart.risk + margin < pooled.risk else pooled


def _try(
    regression: Regression, pilot: FloatArray, anchor: FloatArray, precision: FloatArray
) -> _Weights:
    """Estimate how well the Lasso with these weights predicts each series."""
    problem, count = linearize(regression, anchor, precision), regression.count
    search = _tuning.least_risk(problem, regression.lasso, Solution(pilot), count)
    drift = search.fit.drift
    used = np.count_nonzero(drift, axis=1)
    residual = _noise.residual_covariance(regression, drift, tame(regression, drift))
    variances = residual.diagonal() * np.maximum(regression.dof - used, 1)
    if precision.ndim == 2:  # pooling the series makes each entry cheaper
        used = used / (precision.diagonal() * _noise.variances(precision))
    risk = count * np.log(variances).sum() + 2 * used.sum()
    return _Weights(precision, search, float(risk))
