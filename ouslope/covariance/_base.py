"""What the estimators of a stationary covariance share."""

from abc import ABC, abstractmethod
from dataclasses import replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from ouslope._gaussian import Gaussian
from ouslope._input import Paths, Screen, blank_codes
from ouslope._reading import learnt_step, read_input
from ouslope._state import versioned
from ouslope._typing import FloatArray
from ouslope._units import Units
from ouslope._validation import (
    all_or_nothing,
    check_flag,
    check_option,
    check_square,
    fitted_names,
)
from ouslope.covariance._completion import complete
from ouslope.covariance._forecast import learn_changes
from ouslope.covariance._partial import condition, fill_forward
from ouslope.covariance._sample import (
    Sample,
    distinct_rows,
    effective_share,
    map_rows,
    observed_rows,
    rows_to_fit,
    standardize,
)
from ouslope.covariance._sums import Sums

# The standard deviation given to a constant column, as a share of its value. The value
# squared over that variance, which a discriminant adds up, leaves four digits.
_TOKEN_SHARE = 1e-6
# That of a column of zeros: rounding errors divided by it stay small.
_TOKEN_SPREAD = 1e-9
# Among tiny series it falls by whole steps, so that their classes mostly get the same.
_TOKEN_STEP = 1e-4


@versioned
class PathEstimator(BaseEstimator):
    """An estimator that reads paths, but does not insist on a time order."""

    step_ = property(learnt_step)
    _screen: Screen | None = None  # a model stored by 0.1 takes whole rows as they are

    def __sklearn_tags__(self) -> Tags:
        tags: Tags = super().__sklearn_tags__()  # type: ignore[no-untyped-call]
        tags.input_tags.allow_nan = True
        return tags

    def _read_first(self, X: Any) -> Paths:
        """Read the input of a fit, with NaN for its codes."""
        paths = read_input(
            self, X, reset=True, need_transitions=False, rows_as_given=True
        )
        if paths.n_transitions < 2:
            observed = observed_rows(paths)
            if np.sum(observed[:-1] & observed[1:] & ~np.isnan(paths.steps)) < 2:
                read_input(self, X, reset=True, rows_as_given=True)  # refuses, with why
        self._screen, codes = Screen.of(paths.rows)
        names = fitted_names(self)
        paths, self.n_faults_ = blank_codes(paths, codes, names, stacklevel=5)
        return paths

    def _read_screened(self, X: Any) -> Paths:
        """Read new rows, with NaN for their codes."""
        paths = self._read_new(X)
        if self._screen is None:
            return paths
        return blank_codes(paths, self._screen.find(paths.rows), fitted_names(self))[0]

    def _read_new(self, X: Any) -> Paths:
        check_is_fitted(self)
        return read_input(
            self, X, reset=False, need_transitions=False, rows_as_given=True
        )


class BaseCovariance(PathEstimator, ABC):
    """Fits in standard units, and offers what ``EmpiricalCovariance`` does."""

    assume_centered: bool

    @abstractmethod
    def _estimate(self, sample: Sample, units: Units, whole: Sums | None) -> FloatArray:
        """Return the covariance of ``sample``, in its standard units.

        ``whole`` holds the sums of the rows, if they are at hand.
        """

    @all_or_nothing
    def fit(self, X: Any, y: None = None) -> Self:
        """Estimate the covariance.

        Parameters
        ----------
        X : array-like of shape (n_times, n_features), or several such paths
            A path in time order, or independent rows. A NaN, or a code for "missing"
            such as -999, costs only its own cell.
        y : None
            Ignored.

        Returns
        -------
        self
            The fitted estimator.
        """
        center = not check_flag(self.assume_centered, "assume_centered")
        paths = self._read_first(X)
        used = rows_to_fit(observed_rows(paths), paths.complete, paths.rows.shape[1])
        index, linked = distinct_rows(paths, used)
        if paths.complete[used].all():
            sample, units = standardize(paths.rows, index, linked, center=center)
        else:
            rows = paths.rows if index is None else paths.rows[index]
            rows, shares = complete(rows.astype(float), linked, center=center)
            sample, units = standardize(rows, None, linked, center=center)
            sample = replace(sample, shares=units.select(shares))
        self._changes, whole = learn_changes(sample, units)
        covariance = units.natural_covariance(self._estimate(sample, units, whole))

        self.location_ = units.location
        self.covariance_ = _with_token_variances(covariance, units)
        share = effective_share(sample.pooled_memory**2) * sample.mean_share
        self.effective_n_samples_ = max(sample.n_rows * share, 1.0)
        self.n_transitions_ = int(linked.sum())
        self._memory = sample.embed_memory(units)
        self._gaussian = Gaussian(covariance)
        return self

    @property
    def precision_(self) -> FloatArray:
        """The inverse of ``covariance_``, computed when first read."""
        check_is_fitted(self)
        return self._gaussian.precision

    def get_precision(self) -> FloatArray:
        """Return the precision matrix.

        Returns
        -------
        ndarray of shape (n_features, n_features)
            The inverse of ``covariance_``, with zeros for constant columns.
        """
        return self.precision_

    def predict(self, X: Any) -> NDArray[Any] | list[NDArray[Any]]:
        """Forecast the row after each row.

        Parameters
        ----------
        X : array-like of shape (n_times, n_features), or several such paths
            The states to start from.

        Returns
        -------
        ndarray, or list of ndarray
            Shaped and ordered like ``X``. A NaN or a code for "missing" is estimated
            from its row and the earlier ones; a row with no value gives a row of NaN.
        """
        paths = self._read_screened(X)
        if self._screen and not paths.complete.all():
            paths = fill_forward(paths, self.location_, self._memory, self.precision_)
        changes = self._changes.get()
        return paths.restore(map_rows(lambda rows: rows + changes(rows), paths))

    def mahalanobis(self, X: Any) -> NDArray[Any] | list[NDArray[Any]]:
        """Return the squared Mahalanobis distance of each row from ``location_``.

        Parameters
        ----------
        X : array-like of shape (n_times, n_features), or several such paths
            The rows to measure.

        Returns
        -------
        ndarray of shape (n_times,), or one for each path
            The squared distances, NaN for a row with a NaN.
        """
        paths = self._read_new(X)
        return paths.restore(map_rows(self._distances, paths))

    def score(self, X: Any, y: None = None) -> float:
        """Return the mean Gaussian log-likelihood of the rows.

        Parameters
        ----------
        X : array-like of shape (n_times, n_features), or several such paths
            The rows to score. One with a NaN or a code for "missing" has the density
            of its other cells.
        y : None
            Ignored.

        Returns
        -------
        float
            The mean log-density under ``location_`` and ``covariance_``, without the
            columns that were constant in ``fit``. It is ``-inf`` if ``covariance_`` is
            not positive definite on the others.
        """
        paths = self._read_screened(X)
        scored = observed_rows(paths) if self._screen else paths.complete
        if not scored.any():
            raise ValueError(
                "Every row of X is missing, so there is nothing to score. Pass rows "
                "that have values."
            )
        distances, gain = map_rows(self._distances, paths), 0.0
        if (holed := scored & ~paths.complete).any():
            deviations = paths.rows[holed] - self.location_
            gain = condition(deviations, self.precision_) / scored.sum()
            distances[holed] = self._gaussian.squared_distances(deviations)
        return self._gaussian.log_density(distances.mean(where=scored)) + float(gain)

    def _distances(self, rows: NDArray[Any]) -> FloatArray:
        return self._gaussian.squared_distances(rows - self.location_)

    def error_norm(
        self,
        comp_cov: ArrayLike,
        norm: str = "frobenius",
        scaling: bool = True,
        squared: bool = True,
    ) -> float:
        """Return the distance from ``covariance_`` to another covariance.

        Parameters
        ----------
        comp_cov : array-like of shape (n_features, n_features)
            The covariance to compare with.
        norm : {"frobenius", "spectral"}, default="frobenius"
            The norm of the difference.
        scaling : bool, default=True
            Divide the squared norm by the number of series.
        squared : bool, default=True
            Return the squared norm rather than its root.

        Returns
        -------
        float
            The error, as :class:`~sklearn.covariance.EmpiricalCovariance` defines it.
        """
        check_is_fitted(self)
        n_features = len(self.covariance_)
        spectral = check_option(norm, "norm", ("frobenius", "spectral")) == "spectral"
        error = check_square(comp_cov, "comp_cov", n_features) - self.covariance_
        size = float(np.linalg.norm(error, 2 if spectral else None))
        if scaling:
            size /= n_features**0.5
        return size**2 if squared else size


def _with_token_variances(covariance: FloatArray, units: Units) -> FloatArray:
    """Give constant columns a negligible variance, so that the matrix factorises.

    Where it can, that depends on the column alone. It then cancels between the total
    and the within-class covariance of a discriminant analysis.
    """
    if units.varying.all():
        return covariance
    least = _TOKEN_SPREAD
    while 0 < units.scale.max(initial=0) * _TOKEN_STEP < least:
        least *= _TOKEN_STEP
    limits = np.finfo(float)
    spreads = np.maximum(_TOKEN_SHARE * np.abs(units.location), least)
    spreads = spreads.clip(np.sqrt(limits.tiny), np.sqrt(limits.max) / 2)
    return np.asarray(covariance + np.diag(np.where(units.varying, 0, spreads**2)))
