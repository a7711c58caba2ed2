"""The unpenalised estimate and its normal law, for questions about many entries.

Its covariance is ``rows ⊗ columns``, which on a quadratic problem is ``Ω⁻¹ ⊗ G⁻¹ / T``,
with each entry's variance raised by an ``inflation``.
"""

from dataclasses import dataclass

import numpy as np

from ouslope._fit import _noise
from ouslope._fit._linearize import tame
from ouslope._fit._null import spurious_inflation, with_empirical_null
from ouslope._fit._pilot import make_loss
from ouslope._fit._regression import Regression
from ouslope._fit._result import Fit
from ouslope._fit._sparse import sparse_fit
from ouslope._linalg import RIDGE, repair
from ouslope._process._doubt import from_modes
from ouslope._typing import FloatArray
from ouslope._units import Units

_UNIT_ROOT = 3.0  # over n; keeps the bias of a random walk at Dickey and Fuller's mean


@dataclass(frozen=True)
class Wald:
    """One Newton step from a sparse drift, in the units of ``regression``."""

    regression: Regression
    sparse: FloatArray
    at: FloatArray  # the same, tamed
    centre: FloatArray
    bias: FloatArray  # that least squares has on a path
    gram: FloatArray
    columns: FloatArray  # its inverse
    rows: FloatArray
    dof: float  # of ``rows``
    loss: FloatArray  # the inflation from what holes and drivers took of the rows
    spread: FloatArray  # that from noise which is not as the model has it

    @property
    def unbiased(self) -> FloatArray:
        return self.centre - self.bias

    @property
    def inflation(self) -> FloatArray:
        return self.loss * np.maximum(self.spread, 1)

    def require_rows(self, what: str, needed: int = 1) -> None:
        """Refuse a question that leaves under ``needed`` residuals, or no answer."""
        count, size = self.regression.count, self.regression.size
        if (missing := needed + size - self.regression.dof) > 0:
            raise ValueError(
                f"{what} needs at least {count + missing} transitions of these {size} "
                f"series, and there are {count}. Fit more rows or fewer series, or use "
                "edges, which relies on a sparse drift."
            )
        if spare := self.regression.redundant:
            name = self.regression.settings.names[spare[0]]
            raise ValueError(
                f"{what} cannot tell column {name!r} from the earlier columns that it "
                "repeats or combines. Drop it."
            )


def wald_of(fit: Fit) -> Wald:
    """Return the estimate, which is the same whichever estimator made the fit."""
    if "wald" not in vars(fit):  # kept as a cached property is, and never stored
        vars(fit)["wald"] = _estimate(fit)
    wald: Wald = vars(fit)["wald"]
    return wald


def _estimate(fit: Fit) -> Wald:
    summary, adjustment = fit.summary, fit.adjustment
    loss = fit.loss or make_loss(fit.regression, fit.pilot)
    regression, units = loss.regression, loss.regression.units
    sparse = sparse_fit(loss, fit.readings.deviations(summary.duration))
    problem, at = loss.problem(sparse), tame(regression, sparse)
    gram = repair(problem.gram, problem.gram.diagonal(), RIDGE)
    columns = np.linalg.inv(gram).view(float)
    score = problem.target - sparse @ problem.gram
    newton = score @ columns

    explained = problem.duration * newton @ score.T
    noise, dof = _noise_left(regression, sparse, at, explained)
    # Long steps among short ones tell less of the series that decay fast.
    ratio = _noise.variances(problem.precision) / _noise.variances(loss.precision.get())
    rows = noise * np.sqrt(np.outer(ratio, ratio)) / problem.duration

    share = units.select(adjustment.share) if adjustment else np.ones_like(sparse)
    centre = sparse + newton / np.minimum(problem.excess * share, 1)
    plain = np.sqrt(np.outer(rows.diagonal(), columns.diagonal()))
    errors = plain / np.sqrt(problem.excess * share)
    if shortfall := fit.readings.shortfall:
        centre, errors = map(units.natural_drift, (centre, errors))
        restored = shortfall.restore(
            centre, errors, summary.duration, is_adjusted=bool(adjustment)
        )
        centre, errors = map(units.standard_drift, restored)

    bias = np.zeros_like(centre)
    if "moving_mean" not in fit.adjustments:  # else the sources are no autoregression
        bias = rows @ _echoes(regression, at).T @ columns
    spread = spurious_inflation(regression) if share.min() == 1 else share**0
    spread = _spread(fit, units, spread, (centre - bias) / errors)
    lost = (errors / plain) ** 2
    return Wald(
        regression, sparse, at, centre, bias, gram, columns, rows, dof, lost, spread
    )


def _noise_left(
    regression: Regression, sparse: FloatArray, at: FloatArray, explained: FloatArray
) -> tuple[FloatArray, float]:
    """Return the noise that the step leaves, unshrunk, and its degrees of freedom."""
    settings, dof = regression.settings, regression.dof - regression.size
    if settings.known_noise is not None or settings.diagonal_noise or dof <= 0:
        return _noise.score_noise(regression, sparse, at), np.inf
    noise = _noise.midpoint_noise(regression, sparse, at)
    kept = np.sqrt(regression.dof - np.count_nonzero(sparse, axis=1))
    left = noise * np.outer(kept, kept) - (explained + explained.T) / 2
    return repair(left / dof, noise.diagonal(), RIDGE), dof


def _spread(fit: Fit, units: Units, spread: FloatArray, z: FloatArray) -> FloatArray:
    """Add to ``spread`` what volatility and adjustments do to these z-scores."""
    if (volatility := fit.summary.volatility) is not None:
        spread = spread * units.select(volatility.squares.get()[:-2])
    if fit.history and "path_means" in fit.adjustments:
        # Each mean takes a residual, and undoing its bias stretches the estimate.
        spread = spread * (1 + fit.history.n_paths / fit.history.count) ** 3
    if fit.adjustment and fit.adjustment.has_memory:
        errors = np.sqrt(np.maximum(spread, 1))
        spread = spread * (with_empirical_null(z, errors) / errors) ** 2
    return spread


def _echoes(regression: Regression, drift: FloatArray) -> FloatArray:
    """Return ``M``, for which the bias of the centre is ``rows M' columns``.

    This is from Pope, "Biases of estimators in multivariate non-Gaussian
    autoregressions". There is a term for the mean, and one for each mode.
    """
    step, has_mean = regression.step, regression.settings.fit_intercept
    roots, vectors = np.linalg.eig(regression.scheme.transition(drift, step, step))
    sizes = np.abs(roots) * (1 + _UNIT_ROOT * step / regression.duration)
    roots = roots / np.maximum(sizes, 1)
    terms = has_mean / (1 - roots) + roots / (1 - roots**2)
    terms += np.sum(roots / (1 - np.outer(roots, roots)), axis=1)
    terms *= step if regression.scheme.is_linear else step * roots
    return from_modes(vectors, terms)
