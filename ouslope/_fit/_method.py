"""How an estimator gets from a regression to a drift: its penalty and its tuning."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ouslope._fit._criterion import MAX_ITER, TOL, Criterion
from ouslope._fit._folds import Folds, make_folds
from ouslope._fit._held_out import held_out_scores
from ouslope._fit._loss import Loss
from ouslope._fit._pilot import make_loss
from ouslope._fit._posterior import Posterior, find_posterior
from ouslope._fit._regression import Regression
from ouslope._fit._unpenalised import closed_form
from ouslope._input import Paths
from ouslope._moments import WHOLE, Summary
from ouslope._progress import track_map
from ouslope._readings import Shortfall
from ouslope._solvers import Penalty, Solution
from ouslope._threads import BLAS_SERIES
from ouslope._typing import FloatArray

_PYTHON_SERIES = 64  # up to here a fold's time goes in Python, so threads gain nothing


@dataclass(frozen=True)
class Choice:
    """The solution, in the units of ``regression``, and how it was reached."""

    regression: Regression
    loss: Loss | None
    alpha: float
    solution: Solution
    alphas: FloatArray | None = None  # those tried
    table: FloatArray | None = None  # for each of them, the scores or the drift
    posterior: Posterior | None = None  # if the solution is its mean

    @property
    def sparse(self) -> FloatArray:
        """The drift, with a non-zero for each of its degrees of freedom."""
        if self.posterior is None:
            return self.solution.drift
        slopes = self.posterior.beliefs.slopes
        ranks = np.argsort(np.argsort(-slopes))
        return np.where(
            ranks < slopes.sum(axis=1)[:, None].round(), self.solution.drift, 0
        )


def _no_penalty(regression: Regression) -> Penalty:
    return Penalty.free_on(regression.support)


@dataclass(frozen=True)
class Method:
    """By default, maximum likelihood."""

    penalty: Callable[[Regression], Penalty] = _no_penalty
    alpha: float | str = 0.0  # or the name of a rule, "cv" and "path" among them
    alphas: int | FloatArray = 0  # for those two
    cv: Any = None
    n_threads: int = 1
    kind: type[Criterion] = Criterion
    tol: float = TOL
    max_iter: int = MAX_ITER
    relax: bool = False
    adaptive: bool = False
    warm: FloatArray | None = None  # a drift to start from, in the units of the data
    deviations: FloatArray | None = None  # of the scores, if holes lower them
    shortfall: Shortfall | None = None  # from which those come
    is_adjusted: bool = False  # whether anything was taken out of the rows
    is_bayesian: bool = False  # whether to take the posterior mean instead

    @property
    def is_plain(self) -> bool:
        """Whether it is maximum likelihood."""
        return self.alpha == 0 and self.penalty is _no_penalty and not self.is_bayesian

    def folds(self, paths: Paths) -> Folds:
        return make_folds(self.cv, paths) if self.alpha == "cv" else Folds(WHOLE, [])

    def solve(
        self,
        regression: Regression,
        pilot: FloatArray | None,
        summary: Summary,
        folds: Folds,
    ) -> Choice:
        """Return the drift at the chosen ``alpha``."""
        if self.is_plain and (mle := closed_form(regression, regression.support)):
            return Choice(regression, None, 0.0, mle)
        loss = make_loss(regression, pilot)
        if self.is_bayesian:
            return self._average(loss, summary)
        criterion, alphas, scores = self._criterion(loss), None, None
        match self.alpha:
            case "cv":
                for alphas in criterion.grids(self.alphas):
                    scores = self._score_folds(loss, summary, folds, alphas)
                    alpha = alphas[scores.mean(axis=1).argmax()]
                    if alpha > alphas[-1]:
                        break
                start = Solution(loss.start)
            case "path":
                alphas, gap = criterion.grid(self.alphas), 0.0
                drifts = np.empty((len(alphas), *regression.settings.support.shape))
                for drift, fit in zip(drifts, criterion.path(alphas), strict=True):
                    drift[:] = regression.units.natural_drift(fit.drift) + 0.0
                    gap = max(gap, fit.gap)
                fit = replace(fit, gap=gap)
                return Choice(regression, loss, alphas[-1], fit, alphas, drifts)
            case rule:
                alpha, start = criterion.choose(rule)
        if self.warm is not None:
            start = replace(start, drift=regression.units.standard_drift(self.warm))
        fit = criterion.finish(criterion.minimize(alpha, start))
        return Choice(regression, loss, alpha, fit, alphas, scores)

    def _average(self, loss: Loss, summary: Summary) -> Choice:
        regression = loss.regression
        posterior = find_posterior(
            loss, summary, self.shortfall, is_adjusted=self.is_adjusted
        )
        fit = Solution(posterior.beliefs.mean, n_iter=posterior.n_iter)
        if self.alpha != "path":
            return Choice(regression, loss, 0.0, fit, posterior=posterior)
        alphas = self._criterion(loss).grid(self.alphas)
        drifts = np.tile(regression.units.natural_drift(fit.drift), (len(alphas), 1, 1))
        return Choice(regression, loss, 0.0, fit, alphas, drifts + 0.0)

    def _criterion(self, loss: Loss) -> Criterion:
        penalty = self.penalty(loss.regression)
        criterion = self.kind(loss, penalty, self.tol, self.max_iter, self.relax)
        criterion = criterion.eased(self.deviations)
        return criterion.adapted() if self.adaptive else criterion

    def _score_folds(
        self, loss: Loss, summary: Summary, folds: Folds, alphas: FloatArray
    ) -> FloatArray:
        pilot = loss.regression.units.natural_drift(loss.start)

        def score(k: int) -> FloatArray:
            train, test = map(summary.filtered.by_bin, folds.splits[k])
            if not test:
                raise ValueError(
                    f"Fold {k} of cv has no transition to test on. Use fewer folds."
                )
            regression = Regression.of(train, loss.regression.settings)
            fold = make_loss(regression, pilot, like=loss)
            return held_out_scores(self._criterion(fold), test, alphas)

        n_threads = self.n_threads if _PYTHON_SERIES < len(pilot) <= BLAS_SERIES else 1
        scores = track_map("folds", score, range(len(folds.splits)), n_threads)
        return np.column_stack(list(scores))
