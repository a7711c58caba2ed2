"""Sparse covariance by thresholding."""

import math

import numpy as np
from scipy.sparse import csgraph, csr_array

from ouslope._linalg import is_definite
from ouslope._typing import FloatArray
from ouslope._units import Units
from ouslope._validation import check_flag, check_number, check_option
from ouslope.covariance._analytic import ledoit_peche
from ouslope.covariance._base import BaseCovariance
from ouslope.covariance._noise import effective_sizes, tail_factors
from ouslope.covariance._sample import Sample, effective_share
from ouslope.covariance._sums import Sums

N_PROJECTIONS = 6  # each costs an eigendecomposition, and later ones move little
# The least eigenvalue of a repaired matrix, in standard errors of a correlation.
FLOOR = 0.5
# Its least value, for dependent series: clear of rounding in the largest matrices.
MIN_FLOOR = 1e-7


class ThresholdedCovariance(BaseCovariance):
    """Sparse covariance, for paths and for independent rows.

    Entries of the sample covariance that chance could explain are set to zero. Slow
    series and shared heavy tails make chance correlations larger, and the automatic
    threshold allows for both, pair by pair. The variances are kept.

    Parameters
    ----------
    threshold : "auto" or float, default="auto"
        ``"auto"`` thresholds correlations, so that units do not matter, and lets fewer
        than one in a hundred true zeros through. A number applies to the covariances as
        they are.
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
        The stationary covariance. A constant column has a row and a column of zeros.
    precision_ : ndarray of shape (n_features, n_features)
        Its inverse, computed when first read.
    location_ : ndarray of shape (n_features,)
        The mean.
    threshold_ : ndarray of shape (n_features, n_features)
        The threshold of each pair, as a correlation; zero on the diagonal.
    effective_n_samples_ : float
        The number of independent rows that the sample is worth.
    n_transitions_ : int
        The number of pairs of successive complete rows.
    n_features_in_ : int
        The number of series.
    feature_names_in_ : ndarray of shape (n_features,)
        Their names, if ``X`` had string column names.

    See Also
    --------
    RIECovariance : For series that are all correlated, through factors say.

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
        rule: str = "hard",
        positive_definite: bool = True,
        assume_centered: bool = False,
    ) -> None:
        self.threshold = threshold
        self.rule = rule
        self.positive_definite = positive_definite
        self.assume_centered = assume_centered

    def _estimate(self, sample: Sample, units: Units, whole: Sums | None) -> FloatArray:
        soft = check_option(self.rule, "rule", ("hard", "soft")) == "soft"
        definite = check_flag(self.positive_definite, "positive_definite")
        correlation = (whole or Sums.of_rows(sample.chunks())).xy / sample.n_rows

        if isinstance(self.threshold, str) and self.threshold == "auto":
            threshold = _automatic_threshold(sample, correlation)
        else:
            level = check_number(
                self.threshold, "threshold", at_least=0, alternatives="'auto'"
            )
            threshold = level / np.outer(units.scale, units.scale)
        np.fill_diagonal(threshold, 0)
        self.threshold_ = units.embed(threshold)

        kept = (
            correlation - np.copysign(threshold, correlation) if soft else correlation
        )
        sparse = np.where(np.abs(correlation) > threshold, kept, 0)
        if definite and sample.n_features > 1:
            # Groups of series with no link between them are mended apart.
            _, groups = csgraph.connected_components(csr_array(sparse), directed=False)
            for group in np.flatnonzero(np.bincount(groups) > 1):
                members = np.flatnonzero(groups == group)
                block = np.ix_(members, members)
                share = effective_share(sample.memory[members].mean() ** 2)
                sparse[block] = _make_definite(
                    sparse[block], correlation[block], sample.dof, share
                )
        return sparse


def _automatic_threshold(sample: Sample, correlation: FloatArray) -> FloatArray:
    """Return ``sqrt(2 log d)`` standard errors, on Fisher's scale.

    Counting at least 100 series keeps the share of false links near 0.3% for small d.
    """
    sizes = effective_sizes(sample) / tail_factors(sample, correlation)
    # Fisher's transform has the variance 1 / (n - 3), and the mean has taken one.
    sizes = np.maximum(sizes - 2, 0.5)
    return np.tanh(np.sqrt(2 * math.log(max(sample.n_features, 100)) / sizes))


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
    floor = min(floor, max(ledoit_peche(spectrum, dof, share)[0] / 4, MIN_FLOOR))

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
