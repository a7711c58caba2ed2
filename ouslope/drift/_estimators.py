"""The drift estimators that take ``alpha`` as a parameter, or have none."""

from datetime import timedelta
from typing import Literal

from numpy.typing import ArrayLike

from ouslope._solvers import Penalty, Solution
from ouslope._validation import check_flag, check_number
from ouslope.drift._base import StreamingDrift
from ouslope.drift._criterion import Criterion, DantzigCriterion
from ouslope.drift._docs import with_shared_docs
from ouslope.drift._likelihood import Likelihood
from ouslope.drift._penalised import LassoMixin, PathMixin, SlopeMixin, l1_penalty


@with_shared_docs
class OUMLE(PathMixin, StreamingDrift):
    """Maximum-likelihood estimator of the drift.

    It has no penalty, so it needs many more rows than series and sets no entry to zero.
    Its ``regularization_path`` is the same drift at every ``alpha``.

    Parameters
    ----------
    {model}

    Attributes
    ----------
    {attributes}

    See Also
    --------
    OULasso : A sparse drift, far more accurate when there are many series.

    Examples
    --------
    >>> from ouslope import OUMLE, OUSimulator
    >>> drift = [[1.0, -0.8, 0.0], [0.0, 1.0, 0.0], [0.0, 0.0, 2.0]]
    >>> X = OUSimulator(drift, dt=0.1, random_state=0).sample(200_000)
    >>> model = OUMLE(dt=0.1).fit(X)
    >>> bool(abs(model.drift_ - drift).max() < 0.1)
    True
    """

    def __init__(
        self,
        *,
        dt: float = 1.0,
        time_unit: str | timedelta | None = None,
        discretization: Literal["exact", "euler"] = "exact",
        noise_covariance: Literal["auto", "diagonal"] | ArrayLike = "auto",
        jump_threshold: float | None = 4.0,
        fit_intercept: bool = True,
        support: ArrayLike | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.dt = dt
        self.time_unit = time_unit
        self.discretization = discretization
        self.noise_covariance = noise_covariance
        self.jump_threshold = jump_threshold
        self.fit_intercept = fit_intercept
        self.support = support
        self.n_jobs = n_jobs

    def _criterion(self, likelihood: Likelihood) -> Criterion:
        return Criterion(likelihood, Penalty.free_on(likelihood.support))

    def _solve(self, likelihood: Likelihood) -> tuple[float, Solution]:
        start = Solution(likelihood.separate)
        return 0.0, self._criterion(likelihood).minimize(0.0, start)


class _Penalised(PathMixin, StreamingDrift):
    alpha: float | Literal["auto", "theory"]

    def _solve(self, likelihood: Likelihood) -> tuple[float, Solution]:
        rule = self.alpha
        if not (isinstance(rule, str) and rule in ("auto", "theory")):
            rule = check_number(
                rule, "alpha", at_least=0, alternatives="'auto' or 'theory'"
            )
        criterion = self._criterion(likelihood)
        alpha, start = criterion.choose(rule)
        start = self._warm(start, likelihood)
        return alpha, criterion.finish(criterion.minimize(alpha, start))


@with_shared_docs
class OULasso(LassoMixin, _Penalised):
    """Sparse drift by the Lasso.

    Minimises the negative log-likelihood per unit of time plus ``alpha`` times the l1
    norm of the drift.

    Parameters
    ----------
    {alpha}
    {model}
    {penalty}
    {solver}
    {lasso}

    Attributes
    ----------
    {attributes}

    See Also
    --------
    OULassoCV : The same, with ``alpha`` chosen by cross-validation.
    OUSlope : A penalty that adapts to the number of edges.

    Examples
    --------
    >>> from ouslope import OULasso, OUSimulator
    >>> drift = [[1.0, -0.8, 0.0], [0.0, 1.0, 0.0], [0.0, 0.0, 2.0]]
    >>> X = OUSimulator(drift, dt=0.1, random_state=0).sample(200_000)
    >>> model = OULasso(dt=0.1).fit(X)
    >>> bool(abs(model.drift_ - drift).max() < 0.1)
    True
    """

    def __init__(
        self,
        alpha: float | Literal["auto", "theory"] = "auto",
        *,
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
        self.alpha = alpha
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
class OUSlope(SlopeMixin, _Penalised):
    """Sparse drift by Slope, the sorted l1 penalty.

    Minimises the negative log-likelihood per unit of time plus ``alpha`` times
    ``sum(weights[k] * m[k])``, where ``m`` are the magnitudes of all penalised entries,
    largest first. With ``alpha="theory"`` it attains the minimax rate without knowing
    the number of edges.

    Parameters
    ----------
    {alpha}
    {model}
    {penalty}
    {solver}
    {slope}

    Attributes
    ----------
    {attributes}

    See Also
    --------
    OUSlopeCV : The same, with ``alpha`` chosen by cross-validation.
    OULasso : The same weight on every entry.

    Examples
    --------
    >>> from ouslope import OUSimulator, OUSlope
    >>> drift = [[1.0, -0.8, 0.0], [0.0, 1.0, 0.0], [0.0, 0.0, 2.0]]
    >>> X = OUSimulator(drift, dt=0.1, random_state=0).sample(200_000)
    >>> model = OUSlope(dt=0.1).fit(X)
    >>> bool(abs(model.drift_ - drift).max() < 0.1)
    True
    """

    def __init__(
        self,
        alpha: float | Literal["auto", "theory"] = "auto",
        *,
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
        self.alpha = alpha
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


@with_shared_docs
class OUDantzig(_Penalised):
    """Sparse drift by the Dantzig selector.

    Finds, row by row, the drift of least l1 norm at which no score exceeds ``alpha``.
    The scores of unpenalised entries are zero. Each row is weighted by its own noise
    variance alone, and ``alpha="auto"`` is the Lasso's choice under those weights.

    Parameters
    ----------
    {alpha}
    {model}
    {penalty}

    Attributes
    ----------
    {attributes}

    See Also
    --------
    OULasso : Much faster, and more accurate when the noise is correlated.

    Examples
    --------
    >>> from ouslope import OUDantzig, OUSimulator
    >>> drift = [[1.0, -0.8, 0.0], [0.0, 1.0, 0.0], [0.0, 0.0, 2.0]]
    >>> X = OUSimulator(drift, dt=0.1, random_state=0).sample(200_000)
    >>> model = OUDantzig(dt=0.1).fit(X)
    >>> bool(abs(model.drift_ - drift).max() < 0.1)
    True
    """

    def __init__(
        self,
        alpha: float | Literal["auto", "theory"] = "auto",
        *,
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
    ) -> None:
        self.alpha = alpha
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

    def _criterion(self, likelihood: Likelihood) -> Criterion:
        relax = check_flag(self.relax, "relax")
        return DantzigCriterion(likelihood, l1_penalty(self, likelihood), relax=relax)
