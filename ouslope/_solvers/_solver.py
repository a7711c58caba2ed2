"""The solver of the Lasso and of Slope.

Gradient steps on a working set come first. Where they prove slow, as on dense fits of
correlated series, ADMM takes over. Where that does, as on nearly collinear ones, the
Hessian is factored on the non-zeros: by pivots for the Lasso, and by Newton's method
for Slope. A Lasso with few non-zeros skips ADMM. The loop stops on a duality gap, or
else returns its best iterate.
"""

from functools import cached_property
from itertools import cycle

import numpy as np

from ouslope._core._admm import ADMM
from ouslope._core._descent import descend
from ouslope._core._metric import Metric
from ouslope._core._objective import Objective
from ouslope._core._pivots import pivot
from ouslope._linalg import EPS, independent_part
from ouslope._solvers._factors import choose_metric
from ouslope._solvers._newton import Newton
from ouslope._solvers._penalty import Penalty
from ouslope._solvers._problem import Problem, Solution
from ouslope._typing import FloatArray

# ADMM crawls where its stiffness is far off, as along the valley that collinear series
# make. After so many iterations it gives way to factoring. If there are too many
# non-zeros for that, and the gap has not halved, it restarts with another stiffness.
_PATIENCE = 10
_BOOSTS = 1, 0.1, 0.01, 10, 0.001
# What one iteration cuts its residual to: enough to pay for a check of the gap, but on
# a working set, which may still be wrong, no more than this.
_MOST_LEFT, _LEAST_LEFT = 0.3, 0.01
# The non-zeros whose Hessian is factored in the time of an iteration on 100 series.
_FACTORED = 250
_MOST_FACTORED = 5000  # whose factor takes 200 MB
_FEW = 160  # non-zeros, up to which pivots cost less than ADMM does at its best
_TIED, _FLAT = 1e-12, 1e-13  # relative sizes that are rounding, after many operations
_DESCENT, _SPLITTING, _FACTORING = range(3)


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
        self._is_lasso = penalty.weights is None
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
        # ADMM finds Slope's non-zeros for less than Newton's method does.
        stage = start.stage if self._is_lasso else min(start.stage, _SPLITTING)
        capacity = min(int(_FACTORED * max_iter ** (1 / 3)), _MOST_FACTORED)
        method: ADMM | Newton | None = None
        boosts, record, n_iter, may_pivot = cycle(_BOOSTS), np.inf, 0, self._is_lasso
        loss, penalty, gap = self._objective.evaluate(x, alpha)
        best = x.copy(), loss, penalty, gap
        while gap > tol and n_iter < max_iter:
            reduction, is_factored = min(0.5 * tol / gap, _MOST_LEFT), False
            if stage == _DESCENT:
                reduction = max(reduction, _LEAST_LEFT)
                if not descend(self._objective, self._metric, x, alpha, reduction):
                    stage = _SPLITTING
            elif stage == _FACTORING:
                if self._is_lasso:
                    is_factored = pivot(self._objective, x, alpha, capacity)
                else:
                    method = method or self._newton(alpha)
                    method.run(x, reduction)
                    is_factored = self._order(x) <= capacity
                if not is_factored:
                    stage, method = _SPLITTING, None
            elif may_pivot and not method and self._order(x) <= _FEW:
                is_factored, may_pivot = pivot(self._objective, x, alpha, _FEW), False
            else:
                method = method or self._admm(x, alpha, next(boosts))
                method.run(x, reduction)
            loss, penalty, gap = self._objective.evaluate(x, alpha)
            if gap > tol and is_factored:  # what is left may be a loose bound
                gap = self._objective.evaluate(x, alpha, self._measure)[2]
            n_iter += 1
            if gap <= tol or loss + penalty <= best[1] + best[2]:
                best = x.copy(), loss, penalty, gap
            if gap > tol and stage == _SPLITTING and n_iter % _PATIENCE == 0:
                if self._order(best[0]) <= capacity:
                    stage = _FACTORING
                if stage == _FACTORING or not gap < record / 2:
                    method, x = None, best[0].copy()
                    loss, penalty, gap = self._objective.evaluate(
                        x, alpha, self._measure
                    )
                    best = best[0], loss, penalty, gap
                record = gap
        x, loss, penalty, gap = best
        drift = x.reshape(self._scales.shape) / self._scales
        return Solution(drift, gap, n_iter, loss, penalty, self._df(x), stage)

    def _admm(self, x: FloatArray, alpha: float, boost: float) -> ADMM:
        left, right, spectrum, stiffness = self._eigensystem
        return ADMM(self._objective, x, alpha, left, right, spectrum, boost * stiffness)

    def _newton(self, alpha: float) -> Newton:
        linear = self._linear.reshape(self._gram.shape)
        hessian = self._precision, self._gram
        return Newton(*hessian, linear, self._factors, self._norm, alpha)

    def _order(self, x: FloatArray) -> int:
        """Return the size of the largest Hessian to factor on the non-zeros."""
        if self._is_lasso and self._precision.ndim == 1:  # each row stands alone
            return int(np.count_nonzero(x.reshape(self._gram.shape), axis=1).max())
        return int(np.count_nonzero(x))

    def critical_alpha(self, score: FloatArray) -> float:
        """Return the least ``alpha`` at which ``score`` moves no penalised entry."""
        scaled = (score / self._scales).ravel()
        return self._alpha_unit * self._norm.dual_norm(scaled, self._factors)

    def _measure(self, score: FloatArray) -> float:
        """Return the square of ``score`` under the pseudo-inverse of the Hessian."""
        left, right, spectrum, _ = self._eigensystem
        rotated = score.reshape(self._scales.shape) @ right[0]
        if self._precision.ndim == 2:
            rotated = left[1] @ rotated
        curvatures = np.maximum(spectrum, EPS * spectrum.max())
        return float(np.sum(rotated.ravel() ** 2 / curvatures))

    def _df(self, x: FloatArray) -> int:
        if self.penalty.weights is None:
            return int(np.count_nonzero(x != 0))
        # Slope's clusters. A start that needed no step has lost its exact ties.
        sizes = np.sort(np.abs(x[x != 0]))
        return int(np.count_nonzero(np.diff(sizes, prepend=0) > _TIED * sizes))

    @cached_property
    def _metric(self) -> Metric:
        """The metric of the gradient steps. Slope's prox is known only in Euclid's."""
        if self.penalty.weights is not None:
            return Metric()
        return choose_metric(self._precision, self._gram)

    @cached_property
    def _eigensystem(self) -> tuple[FloatArray, FloatArray, FloatArray, float]:
        column_values, right = np.linalg.eigh(self._gram)
        if self._precision.ndim == 1:
            row_values, left = self._precision, np.ones((1, 1))
        else:
            row_values, left = np.linalg.eigh(self._precision)
        spectrum = np.outer(row_values, np.maximum(column_values, 0)).ravel()
        # The geometric mean of the curvatures balances the two halves of a step.
        stiffness = np.exp(np.log(spectrum[spectrum > _FLAT * spectrum.max()]).mean())
        return np.array([left, left.T]), np.array([right, right.T]), spectrum, stiffness
