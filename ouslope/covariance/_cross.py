"""Cross-covariance with cleaned singular values."""

from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.metrics import r2_score
from sklearn.utils import Tags

from ouslope._gaussian import Gaussian
from ouslope._input import Paths, Screen
from ouslope._linalg import shrink
from ouslope._state import Lazy
from ouslope._typing import FloatArray
from ouslope._units import Units
from ouslope._validation import all_or_nothing, check_flag, check_option
from ouslope.covariance._analytic import clean_singular_values
from ouslope.covariance._base import PathEstimator
from ouslope.covariance._completion import complete
from ouslope.covariance._folds import N_LEADING, gap_length, held_out_covariances
from ouslope.covariance._partial import fill_forward
from ouslope.covariance._regression import (
    N_PROBES,
    LinearRule,
    PairSums,
    blended_coefficients,
    redundancy,
)
from ouslope.covariance._sample import (
    Sample,
    distinct_rows,
    effective_share,
    map_rows,
    paired_chunks,
    rows_to_fit,
    standardize,
)
from ouslope.covariance._sums import Sums, column_dots
from ouslope.covariance._targets import Targets, read_targets


class RIECrossCovariance(PathEstimator):
    """Covariance between two sets of series, with cleaned singular values.

    The sample's singular vectors are kept, and each singular value is replaced by an
    estimate of the true covariance along its pair of vectors. Unrelated sets give
    nearly zero, on paths as on independent rows.

    Parameters
    ----------
    method : {"cv", "analytic"}, default="cv"
        ``"cv"`` measures the covariances on held-out blocks of rows. ``"analytic"`` is
        the formula of Benaych-Georges, Bouchaud and Potters at the effective number of
        rows. It needs one decomposition, and is less accurate on paths.
    standardize : bool, default=True
        Clean the correlations, so that the unit of a series does not matter. ``False``
        cleans the covariances themselves, which suits only sets whose series have about
        the same variance.

    Attributes
    ----------
    cross_covariance_ : ndarray of shape (n_features, n_targets)
        The covariance of each column of ``X`` with each column of ``y``.
    singular_values_ : ndarray of shape (min(n_features, n_targets),)
        The singular values after cleaning, largest first: those of the correlations
        or, with ``standardize=False``, of the covariances.
    sample_singular_values_ : ndarray of shape (min(n_features, n_targets),)
        The singular values before cleaning.
    effective_n_samples_ : float
        The number of independent rows that the sample is worth.
    n_faults_ : int
        The number of cells that held a code for "missing", and counted as holes.
    n_features_in_ : int
        The number of series in ``X``.
    feature_names_in_ : ndarray of shape (n_features,)
        Their names, if ``X`` had string column names.

    See Also
    --------
    RIECovariance : The covariance within one set of series.

    References
    ----------
    F. Benaych-Georges, "RIE for cross-covariance matrices", 2019.

    Examples
    --------
    Two unrelated sets:

    >>> import numpy as np
    >>> from ouslope.covariance import RIECrossCovariance
    >>> X, y = np.random.default_rng(0).standard_normal((2, 200, 50))
    >>> model = RIECrossCovariance().fit(X, y)
    >>> bool(model.singular_values_[0] < model.sample_singular_values_[0] / 4)
    True
    """

    _y_screen: Screen | None = None

    def __init__(self, method: str = "cv", *, standardize: bool = True) -> None:
        self.method = method
        self.standardize = standardize

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        tags.target_tags.multi_output = True
        return tags

    @all_or_nothing
    def fit(self, X: Any, y: Any) -> Self:
        """Estimate the cross-covariance.

        Parameters
        ----------
        X : array-like of shape (n_times, n_features), or several such paths
            A path in time order, or independent rows.
        y : array-like of shape (n_times, n_targets) or (n_times,), or several
            The other series, row for row, or by label if both are pandas objects with
            the same labels. In either set a NaN, or a code for "missing" such as -999,
            costs only its own cell.

        Returns
        -------
        self
            The fitted estimator.
        """
        method = check_option(self.method, "method", ("cv", "analytic"))
        unitless = check_flag(self.standardize, "standardize")
        paths = self._read_first(X)
        targets = read_targets(y, X, paths, at_least=3)
        (x, x_units), (z, z_units), known = _standardize_both(paths, targets)
        share = known * effective_share(max(x.pooled_memory * z.pooled_memory, 0))

        if unitless:
            cross, before, after = _clean(x, z, method, share)
            # Cleaning can carry the correlation of near copies past one.
            bound = x.n_rows / x.dof
            cross = cross.clip(-bound, bound) * np.outer(x_units.scale, z_units.scale)
            unit = 1 / bound
        else:
            x_top, z_top = (units.scale.max(initial=0) for units in (x_units, z_units))
            sets = x.scaled(x_units.scale / x_top), z.scaled(z_units.scale / z_top)
            cross, before, after = _clean(*sets, method, share)
            unit = x_top * z_top
            cross *= unit
        padding = (0, min(len(x_units.varying), len(z_units.varying)) - len(after))
        self.cross_covariance_ = x_units.embed(cross, z_units)
        self.sample_singular_values_ = np.pad(unit * before, padding)
        self.singular_values_ = np.pad(unit * after, padding)
        self.effective_n_samples_ = max(x.n_rows * share, 1.0)
        self._rule, self._gaussian = _learn_rule(x, x_units, z, z_units, share)
        self._memory = x.embed_memory(x_units)
        self._y_screen = targets.screen
        self.n_faults_ += targets.n_faults
        self._is_flat = targets.flat
        return self

    def predict(self, X: Any) -> NDArray[Any] | list[NDArray[Any]]:
        """Predict ``y`` from the same row of ``X``.

        The coefficients blend ridge and reduced-rank regressions, weighted on held-out
        rows. They do not depend on the units, and vanish for unrelated sets.

        Parameters
        ----------
        X : array-like of shape (n_times, n_features), or several such paths
            The rows to predict from.

        Returns
        -------
        ndarray, or list of ndarray
            Shaped like the ``y`` that goes with ``X``. A NaN or a code for "missing" is
            estimated from its row and the earlier ones; a row with no value gives NaN.
        """
        paths = self._read_filled(X)
        predictions = map_rows(self._rule.get(), paths)
        return paths.restore(predictions[:, 0] if self._is_flat else predictions)

    def score(self, X: Any, y: Any) -> float:
        """Return the R² of ``predict``, averaged over the columns of ``y``.

        Parameters
        ----------
        X : array-like of shape (n_times, n_features), or several such paths
            The rows to predict from.
        y : array-like of shape (n_times, n_targets) or (n_times,), or several
            The true values. Each column is scored where it has one.

        Returns
        -------
        float
            One for a perfect prediction, zero for that of the mean.
        """
        paths = self._read_filled(X)
        targets = read_targets(y, X, paths, at_least=2, screen=self._y_screen)
        index = np.flatnonzero(targets.observed if self._screen else targets.whole)
        truth = targets.rows[targets.positions(index)].astype(float)
        predictions = map_rows(self._rule.get(), paths)[index]
        if (seen := ~np.isnan(truth)).all():
            return float(r2_score(truth, predictions))
        columns = zip(truth.T, predictions.T, seen.T, strict=True)
        scores = [r2_score(a[at], b[at]) for a, b, at in columns if at.sum() > 1]
        if not scores:
            raise ValueError(
                "No column of y has two values in the rows that X covers, so there is "
                "no R². Pass more rows."
            )
        return float(np.mean(scores))

    def _read_filled(self, X: Any) -> Paths:
        paths = self._read_screened(X)
        if self._screen is None or paths.complete.all():
            return paths
        location = self._rule.get().units.location
        precision = self._gaussian.precision if self._gaussian else None
        return fill_forward(paths, location, self._memory, precision)


def _standardize_both(
    paths: Paths, targets: Targets
) -> tuple[tuple[Sample, Units], tuple[Sample, Units], float]:
    """Return both sets without holes, and the share of the rows that a pair has."""
    x, y, known = paths.rows, targets.rows, 1.0
    n_x = x.shape[1]
    used = rows_to_fit(targets.observed, targets.whole, n_x + y.shape[1])
    index, linked = distinct_rows(paths, used)
    y_index = targets.positions(index)
    if not targets.whole[used].all():
        both = [x if index is None else x[index], y if y_index is None else y[y_index]]
        rows, shares = complete(np.hstack(both, dtype=float), linked, center=True)
        x, y, known = rows[:, :n_x], rows[:, n_x:], float(shares[:n_x, n_x:].mean())
        index = y_index = None
    return (
        standardize(x, index, linked, center=True),
        standardize(y, y_index, linked, center=True, name="y"),
        known,
    )


def _clean(
    x: Sample, y: Sample, method: str, share: float
) -> tuple[FloatArray, FloatArray, FloatArray]:
    """Return the cleaned cross-covariance, and its singular values before and after."""
    if not (x.n_features and y.n_features):
        return np.zeros((x.n_features, y.n_features)), np.zeros(0), np.zeros(0)
    x, x_basis = x.reduced()
    y, y_basis = y.reduced()

    def sums(start: int, stop: int) -> Sums:
        return Sums.of_pairs(paired_chunks(x, y, start, stop))

    whole = sums(0, x.n_rows)
    left, before, right = np.linalg.svd(whole.xy / x.dof, full_matrices=False)
    right = right.T
    if method == "cv":
        slowest = x.projected(left[:, :N_LEADING]).slowest_memory()
        slowest *= y.projected(right[:, :N_LEADING]).slowest_memory()
        after = held_out_covariances(sums, whole, gap_length(slowest**0.5, x.n_rows))
        # Blocks that lie far apart, as along a trend, can show more than the whole.
        if (overlap := after @ before) > before @ before:
            after *= before @ before / overlap
    else:
        variances = _variances(x.projected(left)), _variances(y.projected(right))
        traces = _variances(x).sum(), _variances(y).sum()
        after = clean_singular_values(before, variances, traces, max(x.dof * share, 1))
    # Beyond the sample's rank the singular vectors are arbitrary.
    after[before <= len(before) * np.finfo(float).eps * before[0]] = 0

    left = left if x_basis is None else x_basis @ left
    right = right if y_basis is None else y_basis @ right
    return (left * after) @ right.T, before, after


def _variances(sample: Sample) -> FloatArray:
    squares = (column_dots(chunk, chunk) for chunk in sample.chunks())
    return sum(squares, start=np.zeros(sample.n_features)) / sample.dof


def _learn_rule(
    x: Sample, x_units: Units, y: Sample, y_units: Units, share: float
) -> tuple[Lazy[LinearRule], Gaussian | None]:
    """Sum what it takes to regress one set on the other.

    Also returns a rough law of ``x``, by which to fill holes, unless it is wide.
    """
    probes = y.read(0, min(N_PROBES, y.n_rows)).copy()
    x, basis = x.reduced()
    spans = (0, x.n_rows // 2), (x.n_rows // 2, x.n_rows)
    early, late = (PairSums.of_pairs(paired_chunks(x, y, *span)) for span in spans)
    rule = partial(solve_rule, early, late, basis, probes, share, x_units, y_units)
    if basis is not None:
        return Lazy(rule), None
    correlation = (early.gram.xy + late.gram.xy) / x.n_rows
    correlation = shrink(correlation, x.n_features / (x.n_features + x.n_rows))
    return Lazy(rule), Gaussian(x_units.natural_covariance(correlation))


def solve_rule(
    early: PairSums,
    late: PairSums,
    basis: FloatArray | None,
    probes: FloatArray,
    share: float,
    x_units: Units,
    y_units: Units,
) -> LinearRule:
    slopes = np.zeros((len(x_units.scale), len(y_units.scale)))
    if slopes.size:
        apart = np.subtract(early.cross.means()[1], late.cross.means()[1])
        count = early.cross.count + late.cross.count
        slopes = blended_coefficients(
            [(early, late), (late, early)],
            share,
            redundancy(probes) / share,
            intercept=True,
            # The targets have unit variance, but each half gets the other's mean: its
            # error is apart², of which the variance already holds a quarter.
            plain_error=count * (1 + 0.75 * apart**2).sum(),
        )
        slopes = (slopes if basis is None else basis @ slopes) * y_units.scale
    return LinearRule(x_units, slopes, y_units.location, y_units.varying)
