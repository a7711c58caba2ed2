"""What the penalised estimators share, and the penalty that each one builds."""

from abc import abstractmethod
from dataclasses import replace
from numbers import Integral
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import clone
from sklearn.callback import with_callbacks

from ouslope._progress import reporting
from ouslope._solvers import Penalty, Solution, check_weights
from ouslope._typing import FloatArray
from ouslope._validation import check_count, check_flag, check_number, check_numbers
from ouslope.drift._base import BaseDrift
from ouslope.drift._criterion import Criterion
from ouslope.drift._likelihood import Likelihood


class PathMixin(BaseDrift):
    """An estimator that minimises a criterion with a parameter ``alpha``."""

    n_features_in_: int

    @abstractmethod
    def _criterion(self, likelihood: Likelihood) -> Criterion:
        """Check the parameters of the penalty, and add it to ``likelihood``."""

    def _warm(self, start: Solution, likelihood: Likelihood) -> Solution:
        """Return the last fit in place of ``start``, if ``warm_start`` asks for it."""
        last = getattr(self, "drift_", np.empty(0))
        if getattr(self, "warm_start", False) and len(last) == self.n_features_in_:
            return replace(start, drift=likelihood.frame.standard_drift(last))
        return start

    def regularization_path(
        self, X: Any, *, alphas: int | ArrayLike = 30, times: ArrayLike | None = None
    ) -> tuple[FloatArray, FloatArray]:
        """Fit the drift for each of a sequence of ``alpha``.

        The estimator is left as it was.

        Parameters
        ----------
        X : array-like of shape (n_times, n_features) or (n_paths, n_times, \
                n_features), or list of 2-D array-likes
            The paths.
        alphas : int or array-like, default=30
            The values to try, or their number. They then fall geometrically from the
            least one that selects no edge to one that is all but no penalty.
        times : array-like of shape (n_times,) or (n_paths, n_times), default=None
            The model time of each row. It replaces ``dt``.

        Returns
        -------
        alphas : ndarray of shape (n_alphas,)
            Largest first.
        drifts : ndarray of shape (n_alphas, n_features, n_features)
            The drift at each.
        """
        path: tuple[FloatArray, FloatArray]
        path = clone(self)._path(X, check_alphas(alphas), times)
        return path

    @with_callbacks  # type: ignore[untyped-decorator]
    def _path(
        self, X: Any, alphas: int | FloatArray, times: Any
    ) -> tuple[FloatArray, FloatArray]:
        with reporting(self, "regularization_path", X, times):
            reading = self._read(self._open(X, times, reset=True))
            with reading.options.algebra():
                criterion = self._criterion(reading.likelihood())
                grid, gap = criterion.grid(alphas), 0.0
                drifts = np.empty((len(grid), *reading.options.support.shape))
                for k, fit in enumerate(criterion.path(grid)):
                    drifts[k] = criterion.likelihood.frame.natural_drift(fit.drift)
                    gap = max(gap, fit.gap)
        self._warn_if_unconverged(gap)
        drifts += 0.0  # no -0.0
        return grid, drifts


def check_alphas(alphas: Any) -> int | FloatArray:
    """Return a count, or the values with the largest first."""
    if isinstance(alphas, Integral):
        return check_count(alphas, "alphas")
    values = check_numbers(alphas, "alphas")
    if values.ndim != 1 or not len(values) or (values < 0).any():
        raise ValueError(
            f"alphas must be a count or a list of numbers >= 0; got {alphas!r}."
        )
    return np.sort(values)[::-1].copy()


def l1_penalty(estimator: Any, likelihood: Likelihood) -> Penalty:
    """Return the l1 norm that ``standardize`` and ``penalize_diagonal`` ask for."""
    frame = likelihood.frame
    standardize = check_flag(estimator.standardize, "standardize")
    factors = np.ones(likelihood.support.shape)
    np.fill_diagonal(
        factors, check_flag(estimator.penalize_diagonal, "penalize_diagonal")
    )
    factors[~likelihood.support] = np.inf
    return Penalty(factors, units=None if standardize else frame.scale)


def _criterion_of(
    estimator: Any, likelihood: Likelihood, penalty: Penalty
) -> Criterion:
    check_flag(estimator.warm_start, "warm_start")
    return Criterion(
        likelihood,
        penalty,
        check_number(estimator.tol, "tol", at_least=0),
        check_count(estimator.max_iter, "max_iter"),
        check_flag(estimator.relax, "relax"),
    )


class LassoMixin(PathMixin):
    """The Lasso's penalty."""

    adaptive: bool
    penalty_factor: ArrayLike | None

    def _criterion(self, likelihood: Likelihood) -> Criterion:
        penalty = l1_penalty(self, likelihood)
        if self.penalty_factor is not None:
            shape = likelihood.options.support.shape
            factors = likelihood.frame.select(
                _check_factors(self.penalty_factor, shape)
            )
            held = (factors == np.inf) | ~likelihood.support
            factors = np.where(held, 0, factors) * np.where(held, 0, penalty.factors)
            penalty = replace(penalty, factors=np.where(held, np.inf, factors))
        criterion = _criterion_of(self, likelihood, penalty)
        is_adaptive = check_flag(self.adaptive, "adaptive")
        return criterion.adapted() if is_adaptive else criterion


def _check_factors(value: ArrayLike, shape: tuple[int, ...]) -> FloatArray:
    factors = np.asarray(value)
    if (
        factors.shape != shape
        or factors.dtype.kind not in "biuf"
        or not (factors >= 0).all()
    ):
        raise ValueError(
            f"penalty_factor must be an array of shape {shape} of numbers >= 0, one "
            f"for each entry of the drift; got shape {factors.shape}."
        )
    return factors.astype(np.float64)


class SlopeMixin(PathMixin):
    """Slope's penalty."""

    weights: Literal["minimax"] | ArrayLike
    penalize_diagonal: bool

    def _criterion(self, likelihood: Likelihood) -> Criterion:
        penalty = l1_penalty(self, likelihood)
        size = np.count_nonzero(penalty.penalised)
        if isinstance(self.weights, str):
            if self.weights != "minimax":
                raise ValueError(
                    "weights must be 'minimax' or a non-increasing array; got "
                    f"{self.weights!r}."
                )
            weights = np.sqrt(np.log(2 * size / np.arange(1, size + 1)))
        else:
            support = likelihood.options.support  # with the constant columns
            count = support.sum() - (not self.penalize_diagonal) * support.trace()
            # The zeros of constant columns rank last.
            weights = check_weights(self.weights, count, "penalised entry")[:size]
        if weights[:1].any():
            penalty = replace(penalty, weights=weights)
        else:
            penalty = Penalty.free_on(likelihood.support)
        return _criterion_of(self, likelihood, penalty)
