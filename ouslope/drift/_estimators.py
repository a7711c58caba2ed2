"""The drift estimators that take ``alpha`` as a parameter, or have none."""

from dataclasses import KW_ONLY, dataclass
from typing import Literal

from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from ouslope._fit import Method
from ouslope._fit._criterion import DantzigCriterion
from ouslope._typing import FloatArray
from ouslope.drift._base import BaseDrift
from ouslope.drift._docs import with_shared_docs
from ouslope.drift._parameters import (
    l1_penalty,
    lasso_penalty,
    method_of,
    slope_penalty,
)


@with_shared_docs
class OUMLE(BaseDrift):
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
    OUBayes : The same parameters, and far more accurate when there are many series.
    OULasso : A drift with exact zeros.

    {examples}
    """

    def _method(self) -> Method:
        return Method()


@with_shared_docs
class OUBayes(BaseDrift):
    """Drift by empirical Bayes: the posterior mean under a sparse prior.

    The prior is learnt from the rows: how many edges there are, how large, and which
    series drive many others. So there is no ``alpha`` to choose, and the error is about
    half the Lasso's. Entries that are no edges come out tiny, not zero; ``edges`` and
    ``edge_probabilities_`` tell which are. See :ref:`edges`.

    Parameters
    ----------
    {model}

    Attributes
    ----------
    edge_probabilities_ : ndarray of shape (n_features, n_features)
        The posterior probability that each entry off the diagonal is not zero, indexed
        ``[target, source]``. The diagonal is zero, since a series' own rate is no edge.
    {attributes}

    See Also
    --------
    OULasso : A drift with exact zeros, and the error bounds of the papers.

    {examples}
    """

    def _method(self) -> Method:
        return Method(is_bayesian=True)

    @property
    def edge_probabilities_(self) -> FloatArray:
        """The posterior probability of each edge."""
        check_is_fitted(self)
        with self._algebra():
            return self._fit.edge_probabilities.copy()


@with_shared_docs
@dataclass(eq=False, repr=False)
class OULasso(BaseDrift):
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
    OUBayes : About half the error, with no ``alpha`` but without exact zeros.
    OULassoCV : The same, with ``alpha`` chosen by cross-validation.
    OUSlope : A penalty that adapts to the number of edges.

    {examples}
    """

    alpha: float | Literal["auto", "theory"] = "auto"
    _: KW_ONLY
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
@dataclass(eq=False, repr=False)
class OUSlope(BaseDrift):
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

    {examples}
    """

    alpha: float | Literal["auto", "theory"] = "auto"
    _: KW_ONLY
    standardize: bool = True
    penalize_diagonal: bool = False
    relax: bool = False
    tol: float = 1e-6
    max_iter: int = 1000
    warm_start: bool = False
    weights: Literal["minimax"] | ArrayLike = "minimax"

    def _method(self) -> Method:
        return method_of(self, slope_penalty)


@with_shared_docs
@dataclass(eq=False, repr=False)
class OUDantzig(BaseDrift):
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

    {examples}
    """

    alpha: float | Literal["auto", "theory"] = "auto"
    _: KW_ONLY
    standardize: bool = True
    penalize_diagonal: bool = False
    relax: bool = False

    def _method(self) -> Method:
        return method_of(self, l1_penalty, kind=DantzigCriterion)
