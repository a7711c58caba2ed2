"""The unpenalised estimate and its normal law, for questions about many entries.

Its covariance is ``rows ⊗ columns``, which on a quadratic problem is ``Ω⁻¹ ⊗ G⁻¹ / T``,
with each entry's variance raised by an ``inflation``.
"""

from dataclasses import dataclass

import numpy as np

from ouslope._adjust import Adjustment, History
from ouslope._fit import _noise
from ouslope._fit._least_squares import Step
from ouslope._fit._linearize import tame
from ouslope._fit._loss import Loss
from ouslope._fit._null import spurious_inflation, with_empirical_null
from ouslope._fit._regression import Regression
from ouslope._linalg import RIDGE, repair
from ouslope._moments import Summary
from ouslope._process._doubt import from_modes
from ouslope._readings import Shortfall
from ouslope._typing import FloatArray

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


def find_wald(
    loss: Loss,
    sparse: FloatArray,
    summary: Summary,
    history: History | None,
    adjustment: Adjustment | None,
    shortfall: Shortfall | None,
) -> Wald:
    """Return the estimate, which is the same whichever estimator made the fit."""
    regression, units = loss.regression, loss.regression.units
    problem, at = loss.problem(sparse), tame(regression, sparse)
    step = Step.of(problem, sparse, 0)
    explained = problem.duration * step.move @ step.gram @ step.move.T
    noise, dof = _noise_left(regression, sparse, at, explained)
    law = step.law(noise, loss.precision.get(), units, adjustment)

    centre, gram, rows, columns = law.centre, step.gram, law.rows, law.columns
    errors = np.sqrt(law.variance)
    if shortfall:
        centre, errors = map(units.natural_drift, (centre, errors))
        restored = shortfall.restore(
            centre, errors, summary.duration, is_adjusted=bool(adjustment)
        )
        centre, errors = map(units.standard_drift, restored)
    lost = errors**2 / np.outer(rows.diagonal(), columns.diagonal())

    names = adjustment.names if adjustment else []
    bias, spread = np.zeros_like(centre), np.ones_like(centre)
    if "moving_mean" not in names:  # else the sources are no autoregression
        bias = rows @ _echoes(regression, at).T @ columns
    if not (adjustment and adjustment.n_drivers):
        spread *= spurious_inflation(regression)
    if summary.volatility is not None:
        spread *= units.select(summary.volatility.squares.get()[:-2])
    if history and "path_means" in names:
        # Each mean takes a residual, and undoing its bias stretches the estimate.
        spread *= (1 + history.n_paths / history.count) ** 3
    if adjustment and adjustment.has_memory:
        z, sizes = (centre - bias) / errors, np.sqrt(np.maximum(spread, 1))
        spread *= (with_empirical_null(z, sizes) / sizes) ** 2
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
