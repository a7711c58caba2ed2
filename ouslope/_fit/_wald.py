"""The unpenalised estimate and its normal law, for questions about many entries.

Its covariance is ``rows ⊗ columns``, which on a quadratic problem is ``Ω⁻¹ ⊗ G⁻¹ / T``,
with each entry's variance raised by an ``inflation``.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ouslope._fit import _noise
from ouslope._fit._debiasing import _spurious_inflation
from ouslope._fit._linearize import tame
from ouslope._fit._pilot import make_loss
from ouslope._fit._regression import Regression
from ouslope._fit._result import Fit
from ouslope._fit._sparse import sparse_fit
from ouslope._linalg import RIDGE, repair
from ouslope._typing import FloatArray

_UNIT_ROOT = 3.0  # over n; keeps the bias of a random walk at Dickey and Fuller's mean
_ALIKE = 1e-6  # eigenvectors nearer than this are one


@dataclass(frozen=True)
class Wald:
    """One Newton step from a sparse drift, in the units of ``regression``."""

    regression: Regression
    sparse: FloatArray
    at: FloatArray  # the same, tamed
    centre: FloatArray
    gram: FloatArray
    columns: FloatArray  # its inverse
    rows: FloatArray
    dof: float  # of ``rows``
    loss: FloatArray  # the inflation from what holes and drivers took of the rows
    spread: FloatArray  # that from noise which is not as the model has it

    @classmethod
    def of(cls, fit: Fit) -> "Wald":
        summary, settings = fit.summary, fit.settings
        loss = fit.loss or make_loss(
            Regression.of(summary.filtered.by_bin(), settings), fit.pilot
        )
        regression, units = loss.regression, loss.regression.units
        sparse = sparse_fit(loss, fit.readings.deviations(summary.duration))
        problem, at = loss.problem(sparse), tame(regression, sparse)
        gram = repair(problem.gram, problem.gram.diagonal(), RIDGE)
        columns = np.linalg.inv(gram).view(float)
        score = problem.target - sparse @ problem.gram
        newton = score @ columns

        noise, dof = _noise.score_noise(regression, sparse, at), np.inf
        if settings.known_noise is None and not settings.diagonal_noise:
            dof = regression.dof - regression.size
            if dof > 0:  # what the step leaves of the residuals, without shrinkage
                raw = _noise.midpoint_noise(regression, sparse, at)
                kept = np.sqrt(regression.dof - np.count_nonzero(sparse, axis=1))
                left = raw * np.outer(kept, kept) - problem.duration * newton @ score.T
                noise = repair((left + left.T) / (2 * dof), raw.diagonal(), RIDGE)
        # Long steps among short ones tell less of the series that decay fast.
        ratio = _noise.variances(problem.precision) / _noise.variances(
            loss.precision.get()
        )
        rows = noise * np.sqrt(np.outer(ratio, ratio)) / problem.duration

        share = np.ones_like(sparse)
        if fit.adjustment:
            share = units.select(fit.adjustment.share)
        spread = _spurious_inflation(regression) if share.min() == 1 else share**0
        if summary.volatility is not None:
            spread = spread * units.select(summary.volatility.squares.get()[:-2])
        excess = problem.excess * share
        centre = sparse + newton / np.minimum(excess, 1)
        variance = np.outer(rows.diagonal(), columns.diagonal())
        errors = np.sqrt(variance / excess)
        if shortfall := fit.readings.shortfall:
            restored = shortfall.restore(
                units.natural_drift(centre),
                units.natural_drift(errors),
                summary.duration,
                is_adjusted=bool(fit.adjustment),
            )
            centre, errors = map(units.standard_drift, restored)
        lost = errors**2 / variance
        return cls(
            regression, sparse, at, centre, gram, columns, rows, dof, lost, spread
        )

    @property
    def inflation(self) -> FloatArray:
        return self.loss * np.maximum(self.spread, 1)

    @cached_property
    def unbiased(self) -> FloatArray:
        """The centre without the bias of least squares on a path."""
        regression = self.regression
        scheme, step = regression.scheme, regression.step
        echoes = echoes_of(
            scheme.transition(self.at, step, step),
            regression.duration / step,
            has_mean=regression.settings.fit_intercept,
        )
        echoes = scheme.midpoint(self.at, 2 * step) @ echoes
        return np.asarray(self.centre - step * self.rows @ echoes.T @ self.columns)

    def require_rows(self, what: str, needed: int = 1) -> None:
        """Refuse a question for which under ``needed`` residuals are left."""
        count, size = self.regression.count, self.regression.size
        if (missing := needed + size - self.regression.dof) > 0:
            raise ValueError(
                f"{what} needs at least {count + missing} transitions of these {size} "
                f"series, and there are {count}. Fit more rows or fewer series, or use "
                "edges, which relies on a sparse drift."
            )


def echoes_of(transition: FloatArray, count: float, *, has_mean: bool) -> FloatArray:
    """Return ``M``, for which least squares errs on average by ``-Σ M' Γ⁻¹ / count``.

    This is from Pope, "Biases of estimators in multivariate non-Gaussian
    autoregressions". There is a term for the mean, and one for each mode.
    """
    values, vectors = np.linalg.eig(transition)
    values = values / np.maximum(np.abs(values) * (1 + _UNIT_ROOT / count), 1)
    terms = has_mean / (1 - values) + values / (1 - values**2)
    terms += np.sum(values / (1 - np.outer(values, values)), axis=1)
    # Equal rates may share an eigenvector, so what they have in common goes first.
    least = terms.real.min()
    rest = np.linalg.lstsq(vectors.T, (vectors * (terms - least)).T, _ALIKE)[0]
    return np.asarray(least * np.eye(len(values)) + rest.T.real)
