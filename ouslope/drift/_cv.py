"""The drift estimators that choose ``alpha`` by cross-validation."""

from datetime import timedelta
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from ouslope._moments import Source
from ouslope._progress import track_map
from ouslope._solvers import Solution
from ouslope._typing import FloatArray
from ouslope.drift._docs import with_shared_docs
from ouslope.drift._folds import Folds, make_folds
from ouslope.drift._held_out import held_out_scores
from ouslope.drift._likelihood import Likelihood
from ouslope.drift._options import BLAS_SERIES
from ouslope.drift._penalised import LassoMixin, PathMixin, SlopeMixin, check_alphas


class _CrossValidated(PathMixin):
    alphas: int | ArrayLike
    cv: Any

    def _fit(self, source: Source) -> None:
        alphas = check_alphas(self.alphas)
        folds = make_folds(self.cv, source.paths)
        reading = self._read(source, folds.groups)
        with reading.options.algebra():
            likelihood = reading.likelihood()
            criterion = self._criterion(likelihood)
            self.alphas_ = criterion.grid(alphas)
            self.cv_scores_ = self._score_folds(likelihood, folds)
            alpha = self.alphas_[self.cv_scores_.mean(axis=1).argmax()]
            start = self._warm(Solution(likelihood.start), likelihood)
            fit = criterion.finish(criterion.minimize(alpha, start))
            self._keep(likelihood, alpha, fit)

    def _score_folds(self, likelihood: Likelihood, folds: Folds) -> FloatArray:
        moments, options = self._summary.filtered, likelihood.options
        pilot = likelihood.frame.natural_drift(likelihood.start)

        def score(k: int) -> FloatArray:
            train, test = folds.splits[k]
            if not (held := moments.by_bin(test)):
                raise ValueError(
                    f"Fold {k} of cv has no transition to test on. Use fewer folds."
                )
            fold = Likelihood(moments.by_bin(train), options, pilot)
            return held_out_scores(self._criterion(fold), held, self.alphas_)

        # With few series the time goes in Python, and with many BLAS has the threads.
        n_threads = options.n_threads if 64 < len(pilot) <= BLAS_SERIES else 1
        scores = track_map("folds", score, range(len(folds.splits)), n_threads)
        return np.column_stack(list(scores))


@with_shared_docs
class OULassoCV(LassoMixin, _CrossValidated):
    """Sparse drift by the Lasso, with ``alpha`` chosen by cross-validation.

    The rows are read no more often than by :class:`OULasso`. The folds share the jump
    filter and the point at which the likelihood is linearised.

    Parameters
    ----------
    {cv}
    {model}
    {penalty}
    {solver}
    {lasso}

    Attributes
    ----------
    {attributes}
    {cv_attributes}

    See Also
    --------
    OULasso : Chooses ``alpha`` without folds, and has ``partial_fit``.

    Examples
    --------
    >>> from ouslope import OULassoCV, OUSimulator
    >>> drift = [[1.0, -0.8, 0.0], [0.0, 1.0, 0.0], [0.0, 0.0, 2.0]]
    >>> X = OUSimulator(drift, dt=0.1, random_state=0).sample(200_000)
    >>> model = OULassoCV(dt=0.1).fit(X)
    >>> bool(abs(model.drift_ - drift).max() < 0.1)
    True
    >>> model.cv_scores_.shape
    (30, 5)
    """

    def __init__(
        self,
        *,
        alphas: int | ArrayLike = 30,
        cv: Any = 5,
        dt: float = 1.0,
        time_unit: str | timedelta | None = None,
        discretization: Literal["exact", "euler"] = "exact",
        noise_covariance: Literal["auto", "diagonal"] | ArrayLike = "auto",
        jump_threshold: float | None = 4.0,
        fit_intercept: bool = True,
        support: ArrayLike | None = None,
        n_jobs: int | None = None,
        standardize: bool = True,
        penalize_diagonal: bool = False,
        relax: bool = False,
        tol: float = 1e-6,
        max_iter: int = 1000,
        warm_start: bool = False,
        adaptive: bool = False,
        penalty_factor: ArrayLike | None = None,
    ) -> None:
        self.alphas = alphas
        self.cv = cv
        self.dt = dt
        self.time_unit = time_unit
        self.discretization = discretization
        self.noise_covariance = noise_covariance
        self.jump_threshold = jump_threshold
        self.fit_intercept = fit_intercept
        self.support = support
        self.n_jobs = n_jobs
        self.standardize = standardize
        self.penalize_diagonal = penalize_diagonal
        self.relax = relax
        self.tol = tol
        self.max_iter = max_iter
        self.warm_start = warm_start
        self.adaptive = adaptive
        self.penalty_factor = penalty_factor


@with_shared_docs
class OUSlopeCV(SlopeMixin, _CrossValidated):
    """Sparse drift by Slope, with ``alpha`` chosen by cross-validation.

    The rows are read no more often than by :class:`OUSlope`. The folds share the jump
    filter and the point at which the likelihood is linearised.

    Parameters
    ----------
    {cv}
    {model}
    {penalty}
    {solver}
    {slope}

    Attributes
    ----------
    {attributes}
    {cv_attributes}

    See Also
    --------
    OUSlope : Chooses ``alpha`` without folds, and has ``partial_fit``.

    Examples
    --------
    >>> from ouslope import OUSimulator, OUSlopeCV
    >>> drift = [[1.0, -0.8, 0.0], [0.0, 1.0, 0.0], [0.0, 0.0, 2.0]]
    >>> X = OUSimulator(drift, dt=0.1, random_state=0).sample(200_000)
    >>> model = OUSlopeCV(dt=0.1).fit(X)
    >>> bool(abs(model.drift_ - drift).max() < 0.1)
    True
    """

    def __init__(
        self,
        *,
        alphas: int | ArrayLike = 30,
        cv: Any = 5,
        dt: float = 1.0,
        time_unit: str | timedelta | None = None,
        discretization: Literal["exact", "euler"] = "exact",
        noise_covariance: Literal["auto", "diagonal"] | ArrayLike = "auto",
        jump_threshold: float | None = 4.0,
        fit_intercept: bool = True,
        support: ArrayLike | None = None,
        n_jobs: int | None = None,
        standardize: bool = True,
        penalize_diagonal: bool = False,
        relax: bool = False,
        tol: float = 1e-6,
        max_iter: int = 1000,
        warm_start: bool = False,
        weights: Literal["minimax"] | ArrayLike = "minimax",
    ) -> None:
        self.alphas = alphas
        self.cv = cv
        self.dt = dt
        self.time_unit = time_unit
        self.discretization = discretization
        self.noise_covariance = noise_covariance
        self.jump_threshold = jump_threshold
        self.fit_intercept = fit_intercept
        self.support = support
        self.n_jobs = n_jobs
        self.standardize = standardize
        self.penalize_diagonal = penalize_diagonal
        self.relax = relax
        self.tol = tol
        self.max_iter = max_iter
        self.warm_start = warm_start
        self.weights = weights
