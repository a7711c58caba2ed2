"""A Newton step from a sparse drift, and its normal law.

That is least squares, except for what was given over to hidden drivers. There the rows
follow the sparse fit by which the drivers were taken out, and say nothing of the truth.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ouslope._adjust import Adjustment
from ouslope._fit import _noise
from ouslope._linalg import EPS, RIDGE, repair
from ouslope._solvers import Problem
from ouslope._typing import FloatArray
from ouslope._units import Units


@dataclass(frozen=True)
class Law:
    """The covariance is ``rows ⊗ columns``, over a ``share`` for each entry."""

    centre: FloatArray
    rows: FloatArray
    columns: FloatArray
    share: FloatArray

    @property
    def variance(self) -> FloatArray:
        return np.outer(self.rows.diagonal(), self.columns.diagonal()) / self.share


@dataclass(frozen=True)
class Step:
    """The ``move`` from ``start``, as if nothing had been taken out of the rows."""

    problem: Problem
    start: FloatArray
    move: FloatArray
    gram: FloatArray
    columns: FloatArray  # its inverse, unless there is a ridge

    @classmethod
    def of(cls, problem: Problem, start: FloatArray, ridge: FloatArray | int) -> Self:
        """The ``ridge`` is a share of each variance; it leaves the slopes unshrunk."""
        variances = problem.gram.diagonal()
        gram, added = repair(problem.gram, variances, RIDGE), ridge * variances
        inverse = np.linalg.inv(gram + np.diag(added)).view(float)
        kept = 1 - added * inverse.diagonal()
        move = (problem.target - start @ problem.gram) @ inverse / kept
        columns = (inverse - inverse * added @ inverse) / np.outer(kept, kept)
        return cls(problem, start, move, gram, columns)

    def law(
        self,
        noise: FloatArray,
        weights: FloatArray,
        units: Units,
        adjustment: Adjustment | None,
    ) -> Law:
        """Return that of the step, if the problem was made with these ``weights``."""
        problem, rows = self.problem, noise / self.problem.duration
        if problem.precision is not weights:
            # Long steps among short ones tell less of the series that decay fast.
            ratio = _noise.variances(problem.precision) / _noise.variances(weights)
            rows *= np.sqrt(np.outer(ratio, ratio))
        move = self.move / np.minimum(problem.excess, 1)
        share = units.select(adjustment.share) if adjustment else np.ones_like(move)
        if adjustment and adjustment.loadings is not None:
            loadings = adjustment.loadings[units.varying] / units.scale[:, None]
            move, rows = _hedge(move, rows, loadings)
        return Law(
            self.start + move / share, rows, self.columns, share * problem.excess
        )


def _hedge(
    move: FloatArray, rows: FloatArray, loadings: FloatArray
) -> tuple[FloatArray, FloatArray]:
    """Read each target's move from a portfolio of it that no driver moves.

    That holds as little of the other series as it can. Their entries stay at the start,
    and count as no surer than least squares would make them.
    """
    scale, identity = np.sqrt(rows.diagonal()), np.eye(len(rows))
    loadings = loadings / scale[:, None]
    free = identity - loadings @ np.linalg.pinv(loadings)
    portfolios = free / free.diagonal().clip(EPS)[:, None] * scale[:, None]
    others, portfolios = portfolios - np.diag(scale), portfolios / scale
    return portfolios @ move, portfolios @ rows @ portfolios.T + others @ others.T
