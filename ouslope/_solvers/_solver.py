"""The solver of the Lasso and of Slope.

Gradient steps on a working set come first. Where they prove slow, as on strongly
correlated series, ADMM takes over. Either way the loop stops on a duality gap.
"""

from functools import cached_property
from itertools import cycle

import numpy as np

from ouslope._core._admm import ADMM
from ouslope._core._descent import descend
from ouslope._core._objective import Objective
from ouslope._linalg import independent_part
from ouslope._solvers._penalty import Penalty
from ouslope._solvers._problem import Problem, Solution
from ouslope._typing import FloatArray

# ADMM crawls where its stiffness is far off, as along the valley that collinear series
# make. If so many iterations do not halve the gap, it restarts with another stiffness.
_PATIENCE = 10
_BOOSTS = 1, 0.1, 0.01, 10, 0.001
# What one iteration cuts its residual to: enough to pay for a check of the gap, but on
# a working set, which may still be wrong, no more than this.
_MOST_LEFT, _LEAST_LEFT = 0.3, 0.01


class Solver:
    """Minimises ``loss + alpha * penalty`` for one problem and any ``alpha``.

    It works on ``x_ij = rows_i columns_j A_ij``, for which the Hessian has a unit
    diagonal, or as nearly so as the penalty allows.
    """

    def __init__(self, problem: Problem, penalty: Penalty) -> None:
        self.penalty = penalty
        rows, columns = problem.row_scales, problem.column_scales
        factors, self._alpha_unit = penalty.factors, 1.0
        if penalty.units is not None and penalty.weights is None:
            factors = factors * np.outer(
                penalty.units / rows, 1 / penalty.units / columns
            )
        elif penalty.units is not None:  # a sorted norm takes one scale for all entries
            height, width = max(rows / penalty.units), max(columns * penalty.units)
            rows, columns = height * penalty.units, width / penalty.units
            self._alpha_unit = height * width

        self._scales = np.outer(rows, columns)
        self._factors = factors.ravel()
        self._gram = problem.gram / np.outer(columns, columns)
        self._linear = (problem.weigh(problem.target) / self._scales).ravel()
        if problem.precision.ndim == 1:
            self._precision = (problem.row_scales / rows) ** 2
            flatness = 1 / self._precision.min()
        else:
            self._precision = problem.precision / np.outer(rows, rows)
            flatness = independent_part(self._precision)[1]
        self._norm = penalty.norm()
        self._objective = Objective(
            len(rows),
            self._precision.ravel(),
            self._gram.ravel(),
            self._linear,
            self._factors,
            self._norm,
            flatness * independent_part(self._gram)[1],
        )

    def solve(
        self, alpha: float, start: Solution, tol: float, max_iter: int
    ) -> Solution:
        """Solve for ``alpha > 0`` from ``start``, to a relative duality gap ``tol``."""
        alpha /= self._alpha_unit
        x = (start.drift * self._scales).ravel()
        x[self._factors == np.inf] = 0
        is_stiff, admm, n_iter = start.is_stiff, None, 0
        boosts, record = cycle(_BOOSTS), np.inf
        loss, gap = self._objective.evaluate(x, alpha)
        while gap > tol and n_iter < max_iter:
            reduction = min(0.5 * tol / gap, _MOST_LEFT)
            if is_stiff:
                if admm is None:
                    left, right, spectrum, stiffness = self._eigensystem
                    rho = stiffness * next(boosts)
                    admm = ADMM(self._objective, x, alpha, left, right, spectrum, rho)
                admm.run(x, reduction)
            else:
                is_stiff = not descend(
                    self._objective, x, alpha, max(reduction, _LEAST_LEFT)
                )
            loss, gap = self._objective.evaluate(x, alpha)
            n_iter += 1
            if n_iter % _PATIENCE == 0:
                admm, record = admm if gap < record / 2 else None, gap
        drift = x.reshape(self._scales.shape) / self._scales
        return Solution(drift, gap, n_iter, loss, self._df(x), is_stiff)

    def critical_alpha(self, score: FloatArray) -> float:
        """Return the least ``alpha`` at which ``score`` moves no penalised entry."""
        scaled = (score / self._scales).ravel()
        return self._alpha_unit * self._norm.dual_norm(scaled, self._factors)

    def _df(self, x: FloatArray) -> int:
        if self.penalty.weights is None:
            return int(np.count_nonzero(x != 0))
        # Slope's clusters. A start that needed no step has lost its exact ties.
        sizes = np.sort(np.abs(x[x != 0]))
        return int(np.count_nonzero(np.diff(sizes, prepend=0) > 1e-12 * sizes))

    @cached_property
    def _eigensystem(self) -> tuple[FloatArray, FloatArray, FloatArray, float]:
        column_values, right = np.linalg.eigh(self._gram)
        if self._precision.ndim == 1:
            row_values, left = self._precision, np.ones((1, 1))
        else:
            row_values, left = np.linalg.eigh(self._precision)
        spectrum = np.outer(row_values, np.maximum(column_values, 0)).ravel()
        # The geometric mean of the curvatures balances the two halves of a step.
        stiffness = np.exp(np.log(spectrum[spectrum > 1e-13 * spectrum.max()]).mean())
        return np.array([left, left.T]), np.array([right, right.T]), spectrum, stiffness
