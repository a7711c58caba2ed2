"""Sparse covariance by thresholding."""

import math
from numbers import Integral

import numpy as np
from scipy.sparse import csgraph, csr_array

from ouslope._linalg import is_definite
from ouslope._typing import FloatArray
from ouslope._units import Units
from ouslope._validation import check_flag, check_number, check_option
from ouslope.covariance._analytic import ledoit_peche
from ouslope.covariance._base import BaseCovariance
from ouslope.covariance._factors import hides_factor, is_distorted, most_factors, splits
from ouslope.covariance._noise import effective_sizes, tail_factors
from ouslope.covariance._sample import Sample, effective_share
from ouslope.covariance._sums import Sums

N_PROJECTIONS = 6  # each costs an eigendecomposition, and later ones move little
# The least eigenvalue of a repaired matrix, in standard errors of a correlation.
FLOOR = 0.5
# Or this share of the least variance that the sample supports, whose estimate is rough.
SUPPORTED = 0.25
# Its least value, for dependent series: clear of rounding in the largest matrices.
MIN_FLOOR = 1e-7
# Counting at least so many series keeps the share of false links near 0.3%.
MIN_SERIES = 100
# In fewer rows, series that merely drift look as if they shared a factor.
ROWS_PER_FACTOR = 10


class ThresholdedCovariance(BaseCovariance):
    """Sparse covariance, for paths and for independent rows.

    Entries of the sample covariance that chance could explain are set to zero. Slow
    series and shared heavy tails make chance correlations larger, and the automatic
    threshold allows for both, pair by pair. Where common factors link most pairs, they
    are kept whole, and only what they leave is thresholded. The variances are kept.

    Parameters
    ----------
    threshold : "auto" or float, default="auto"
        ``"auto"`` thresholds correlations, so that units do not matter, and lets fewer
        than one in a hundred true zeros through. A number applies to the covariances as
        they are.
    n_factors : "auto" or int, default="auto"
        The number of principal components of the correlations that are kept whole.
        ``"auto"`` adds them while the entries set to zero are together too large for
        chance, or at odds with those kept. So it takes none where the truth is sparse;
        nor does it if ``threshold`` is a number. 0 is the paper's rule.
    rule : {"hard", "soft"}, default="hard"
        ``"hard"`` leaves the entries above the threshold as they are. ``"soft"`` moves
        them towards zero by the threshold.
    positive_definite : bool, default=True
        Thresholding can leave a matrix singular or indefinite. If it does, move the
        non-zero correlations as little as will mend that; the zeros stay.
    assume_centered : bool, default=False
        Take the mean to be zero.

    Attributes
    ----------
    covariance_ : ndarray of shape (n_features, n_features)
        The stationary covariance. A constant column has zeros, and on the diagonal a
        negligible variance that keeps the matrix positive definite.
    precision_ : ndarray of shape (n_features, n_features)
        Its inverse, computed when first read, with zeros for constant columns.
    location_ : ndarray of shape (n_features,)
        The mean.
    threshold_ : ndarray of shape (n_features, n_features)
        The threshold of each pair, as a correlation of what the factors leave; zero on
        the diagonal.
    n_factors_ : int
        The number of factors kept. With any, ``covariance_`` has no zeros.
    effective_n_samples_ : float
        The number of independent rows that the sample is worth.
    n_transitions_ : int
        The number of pairs of successive rows that have values.
    n_faults_ : int
        The number of cells that held a code for "missing", and counted as holes.
    n_features_in_ : int
        The number of series.
    feature_names_in_ : ndarray of shape (n_features,)
        Their names, if ``X`` had string column names.

    See Also
    --------
    RIECovariance : For series whose correlations have no known pattern.

    References
    ----------
    M. Ortiz-Villavicencio, "High-Dimensional Econometrics: Notions from Concentrations
    Inequalities & Beyond", 2024.

    Examples
    --------
    >>> import numpy as np
    >>> from ouslope.covariance import ThresholdedCovariance
    >>> X = np.random.default_rng(0).standard_normal((500, 3))
    >>> X[:, 1] += X[:, 0]
    >>> ThresholdedCovariance().fit(X).covariance_ != 0
    array([[ True,  True, False],
           [ True,  True, False],
           [False, False,  True]])
    """

    def __init__(
        self,
        threshold: float | str = "auto",
        *,
        n_factors: int | str = "auto",
        rule: str = "hard",
        positive_definite: bool = True,
        assume_centered: bool = False,
    ) -> None:
        self.threshold = threshold
        self.n_factors = n_factors
        self.rule = rule
        self.positive_definite = positive_definite
        self.assume_centered = assume_centered

    def _estimate(self, sample: Sample, units: Units, whole: Sums | None) -> FloatArray:
        soft = check_option(self.rule, "rule", ("hard", "soft")) == "soft"
        definite = check_flag(self.positive_definite, "positive_definite")
        level, first, last = None, 0, 0
        if _is_auto(self.threshold):
            # With more than half of all factors, the rest is too small to invert.
            last = min(most_factors(sample) // 2, sample.dof // ROWS_PER_FACTOR)
        else:
            level = check_number(
                self.threshold, "threshold", at_least=0, alternatives="'auto'"
            )
        if not _is_auto(self.n_factors):
            first = last = _check_n_factors(self.n_factors, sample)

        correlation = (whole or sample.sums()).xy / sample.n_rows
        threshold = sizes = np.empty(0)
        for split in splits(sample, correlation, first, last):
            rest, is_last = split.correlation, split.n_factors == last
            # Later factors change the noise little, and measuring it takes every row.
            if 1 < split.n_factors < last and hides_factor(split, threshold, sizes):
                continue
            if level is None:
                threshold, sizes = _automatic_threshold(split.rest, rest)
            else:
                scale = units.scale * split.scale
                threshold = level / np.outer(scale, scale)
            np.fill_diagonal(threshold, 0)
            if not is_last and hides_factor(split, threshold, sizes):
                continue
            kept = rest - np.copysign(threshold, rest) if soft else rest
            sparse = repaired = np.where(np.abs(rest) > threshold, kept, 0)
            if definite or not is_last:
                repaired = _repair(sparse, rest, sample)
            if is_last or not is_distorted(split, sparse, repaired, threshold):
                break
        self.threshold_, self.n_factors_ = units.embed(threshold), split.n_factors
        return split.join(repaired if definite else sparse)


def _is_auto(value: object) -> bool:
    return isinstance(value, str) and value == "auto"


def _check_n_factors(value: object, sample: Sample) -> int:
    most = most_factors(sample)
    if (
        isinstance(value, bool)
        or not isinstance(value, Integral)
        or not 0 <= int(value) <= most
    ):
        raise ValueError(
            f"n_factors must be 'auto' or an integer from 0 to {most}, for "
            f"{sample.n_rows} sample(s) of {sample.n_features} feature(s) that vary; "
            f"got {value!r}."
        )
    return int(value)


def _automatic_threshold(
    sample: Sample, correlation: FloatArray
) -> tuple[FloatArray, FloatArray]:
    """Return ``sqrt(2 log d)`` standard errors of Fisher's z, and ``1 / error²``."""
    sizes = sample.shares * effective_sizes(sample) / tail_factors(sample, correlation)
    # Fisher's transform has the variance 1 / (n - 3), and the mean has taken one.
    sizes = np.maximum(sizes - 2, 0.5)
    n_series = max(sample.n_features, MIN_SERIES)
    return np.tanh(np.sqrt(2 * math.log(n_series) / sizes)), sizes


def _repair(sparse: FloatArray, correlation: FloatArray, sample: Sample) -> FloatArray:
    """Make each group of linked series positive definite, apart from the others."""
    repaired = sparse.copy()
    if sample.n_features > 1:
        _, groups = csgraph.connected_components(csr_array(sparse), directed=False)
        for group in np.flatnonzero(np.bincount(groups) > 1):
            members = np.flatnonzero(groups == group)
            block = np.ix_(members, members)
            share = effective_share(sample.memory[members].mean() ** 2)
            repaired[block] = _make_definite(
                sparse[block], correlation[block], sample.dof, share
            )
    return repaired


def _make_definite(
    sparse: FloatArray, correlation: FloatArray, dof: int, share: float
) -> FloatArray:
    """Return a positive definite correlation matrix near ``sparse``, with its zeros.

    The least eigenvalue allowed is a fraction of a correlation's standard error or, if
    that is smaller, of the least variance that the sample supports in any direction.
    """
    floor = FLOOR / math.sqrt(max(dof * share, 1))
    if is_definite(sparse, floor):
        return sparse
    spectrum = np.maximum(np.linalg.eigvalsh(correlation), 0)
    floor = min(
        floor, max(ledoit_peche(spectrum, dof, share)[0] * SUPPORTED, MIN_FLOOR)
    )

    # Douglas-Rachford steps between the two sets, aimed past the floor to cross it.
    free = (sparse != 0) & ~np.eye(len(sparse), dtype=bool)
    repaired = point = sparse
    for _ in range(N_PROJECTIONS):
        if is_definite(repaired, floor):
            return repaired
        values, vectors = np.linalg.eigh(2 * repaired - point)
        low = values < 2 * floor
        root = vectors[:, low] * np.sqrt(2 * floor - values[low])
        point = repaired + root @ root.T
        repaired = np.where(free, point, sparse)
    shortfall = max(floor - np.linalg.eigvalsh(repaired)[0], 0)
    # Shrinking the correlations moves every eigenvalue towards one.
    return np.where(free, repaired * (1 - floor) / (1 - floor + shortfall), sparse)
