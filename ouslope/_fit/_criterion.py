"""A loss plus a penalty: its minimum at any ``alpha``, and which to take."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from ouslope._fit import _noise
from ouslope._fit._loss import Loss, find_fixed_point, penalised
from ouslope._fit._unpenalised import maximize, refit
from ouslope._progress import track
from ouslope._solvers import (
    Penalty,
    Problem,
    Search,
    Solution,
    Solver,
    _tuning,
    solve_dantzig,
)
from ouslope._typing import FloatArray

TOL, MAX_ITER = 1e-8, 1000  # for the estimators without these parameters
_LEAST_RANGE = 100  # of a grid of alphas, as glmnet has it for wide tables
_LEAST_SHORT_RANGE = 2  # of one that ends early, below which its fits are all alike


@dataclass(frozen=True)
class Criterion:
    """What the Lasso and Slope minimise."""

    loss: Loss
    penalty: Penalty
    tol: float = TOL
    max_iter: int = MAX_ITER
    relax: bool = False
    is_adapted: bool = False
    deviations: FloatArray | float = 1.0  # of the scores, which holes lower

    def eased(self, deviations: FloatArray | None) -> Self:
        """Penalise each entry in proportion to the noise that holes leave its score."""
        if deviations is None:
            return self
        own = self.loss.regression.units.select(deviations)
        return replace(self, penalty=self.penalty.times(own), deviations=own)

    @property
    def precision(self) -> FloatArray:
        return self.loss.precision.get()

    @cached_property
    def problem(self) -> Problem:
        """The loss, linearised at the pilot. It serves wherever fits are compared."""
        return self.loss.problem(self.loss.start, self.precision)

    @cached_property
    def solver(self) -> Solver:
        """The solver of ``problem``."""
        return Solver(self.problem, self.penalty)

    @cached_property
    def _least_risk(self) -> Search:
        loss = self.loss
        if (
            (search := loss.search.get())
            and self.precision is loss.precision.get()
            and self.penalty.is_same(loss.regression.lasso)
        ):
            return search
        start, count = Solution(loss.start), loss.regression.count
        return _tuning.least_risk(self.problem, self.penalty, start, count)

    def adapted(self) -> Self:
        """Return the adaptive Lasso that follows from this one's best fit."""
        if not self.penalty.penalised.any():
            return self
        first = self.deviations * self._least_risk.fit.drift
        penalty = _tuning.adapt(self.penalty, self.problem, first)
        return replace(self, penalty=penalty, is_adapted=True)

    def choose(self, alpha: float | str) -> tuple[float, Solution]:
        """Turn a rule into a number, and return it with a drift to start from."""
        start = Solution(self.loss.start)
        if not isinstance(alpha, str):
            return alpha, start
        if not self.penalty.penalised.any():
            return 0.0, start
        if alpha == "theory":
            return _tuning.theory_alpha(self.problem, self.penalty), start
        if self.is_adapted:
            return _tuning.adaptive_alpha(self.problem, self.penalty), start
        return self._least_risk[:2]

    def minimize(self, alpha: float, start: Solution) -> Solution:
        """Return the penalised fit."""
        if alpha == 0 or not self.penalty.penalised.any():
            support = self.penalty.factors < np.inf
            return maximize(self.loss, support, self.tol, self.max_iter)
        return self._minimize_penalised(alpha, start)

    def _minimize_penalised(self, alpha: float, start: Solution) -> Solution:
        if self.loss.regression.scheme.is_linear:
            return self.solver.solve(alpha, start, self.tol, self.max_iter)
        solve = penalised(self.penalty, alpha)
        return find_fixed_point(
            self.loss.regression, self.precision, solve, start, self.tol, self.max_iter
        )

    def finish(self, fit: Solution) -> Solution:
        """Refit the selected entries without penalty, if that was asked for."""
        if not self.relax:
            return fit
        budget = self.max_iter - fit.n_iter
        support = (fit.drift != 0) | (self.penalty.factors == 0)
        free = refit(self.loss, support, fit, self.tol, budget)
        return replace(
            free, gap=max(fit.gap, free.gap), n_iter=fit.n_iter + free.n_iter
        )

    @cached_property
    def null(self) -> Solution:
        """The fit without any penalised entry."""
        start = Solution(self.loss.regression.separate)
        return refit(self.loss, self.penalty.factors == 0, start, TOL, MAX_ITER)

    def grid(self, alphas: int | FloatArray) -> FloatArray:
        """Return so many ``alphas``, from the first that selects nothing."""
        if isinstance(alphas, np.ndarray):
            return alphas
        if not self.penalty.penalised.any():
            return np.geomspace(1, 1 / _LEAST_RANGE, alphas)
        problem = self.loss.problem(self.null.drift, self.precision)
        top = Solver(problem, self.penalty).critical_alpha(
            problem.score(self.null.drift)
        )
        least = _tuning.least_alpha(problem, self.penalty)
        top = max(top * (1 + 10 * TOL), least)  # clear of the error of the null fit
        return np.geomspace(top, min(top / _LEAST_RANGE, least), alphas)

    def grids(self, alphas: int | FloatArray) -> Iterator[FloatArray]:
        """Yield a grid that spares the hopeless dense end, and then the whole one.

        The dense fits would take most of the time of a cross-validation.
        """
        whole = self.grid(alphas)
        if not isinstance(alphas, np.ndarray) and self.penalty.penalised.any():
            end = self._least_risk.hopeless
            if whole[-1] < end < whole[0] / _LEAST_SHORT_RANGE:
                yield np.geomspace(whole[0], end, alphas)
        yield whole

    def path(self, alphas: FloatArray) -> Iterator[Solution]:
        """Yield the fit at each ``alpha``."""
        values = track("alphas", alphas.tolist())
        return map(self.finish, _tuning.follow_path(self.minimize, values, self.null))


class DantzigCriterion(Criterion):
    """The least penalty among the drifts whose scores are all within ``alpha``."""

    @cached_property
    def precision(self) -> FloatArray:
        """Diagonal weights, so that each row is a programme of its own."""
        loss = self.loss
        return (
            1 / _noise.score_noise(loss.regression, loss.start, loss.anchor).diagonal()
        )

    def _minimize_penalised(self, alpha: float, start: Solution) -> Solution:
        # A vertex can jump as the loss changes, so it need have no fixed point. The
        # loss is linearised at the Lasso's, which is statistically as good.
        lasso = super()._minimize_penalised(alpha, start)
        problem = self.loss.problem(lasso.drift, self.precision)
        problem = replace(problem, precision=problem.row_scales**2)
        return solve_dantzig(problem, self.penalty, alpha, lasso)
