"""The drift estimators that choose ``alpha`` by cross-validation."""

from dataclasses import dataclass
from typing import Any, Literal

from numpy.typing import ArrayLike

from ouslope._fit import Method
from ouslope.drift._base import BaseDrift
from ouslope.drift._docs import with_shared_docs
from ouslope.drift._parameters import lasso_penalty, method_of, slope_penalty


@with_shared_docs
@dataclass(eq=False, repr=False, kw_only=True)
class OULassoCV(BaseDrift):
    """Sparse drift by the Lasso, with ``alpha`` chosen by cross-validation.

    The rows are read no more often than by :class:`OULasso`. The folds share the jump
    filter and the point at which the likelihood is linearised.

    Parameters
    ----------
    {model}
    {cv}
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

    {examples}
    """

    alphas: int | ArrayLike = 30
    cv: Any = 5
    standardize: bool = True
    penalize_diagonal: bool = False
    relax: bool = False
    tol: float = 1e-6
    max_iter: int = 1000
    warm_start: bool = False
    adaptive: bool = False
    penalty_factor: ArrayLike | None = None

    def _method(self) -> Method:
        return method_of(self, lasso_penalty)


@with_shared_docs
@dataclass(eq=False, repr=False, kw_only=True)
class OUSlopeCV(BaseDrift):
    """Sparse drift by Slope, with ``alpha`` chosen by cross-validation.

    The rows are read no more often than by :class:`OUSlope`. The folds share the jump
    filter and the point at which the likelihood is linearised.

    Parameters
    ----------
    {model}
    {cv}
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

    {examples}
    """

    alphas: int | ArrayLike = 30
    cv: Any = 5
    standardize: bool = True
    penalize_diagonal: bool = False
    relax: bool = False
    tol: float = 1e-6
    max_iter: int = 1000
    warm_start: bool = False
    weights: Literal["minimax"] | ArrayLike = "minimax"

    def _method(self) -> Method:
        return method_of(self, slope_penalty)
