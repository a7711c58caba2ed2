"""Common factors, which thresholding would cut to pieces."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import chdtrc

from ouslope._linalg import to_correlation
from ouslope._typing import FloatArray
from ouslope.covariance._sample import Sample

# The median size, in standard errors, of zeroed entries that hide a factor. Chance
# gives 0.67, and it takes a quarter of them to be missed links to give this.
MIN_MEDIAN = 0.95
MIN_LATER_MEDIAN = 0.8  # after the first factor there are no zeros left to lose
# How often chance may pass for a factor. It costs every zero, so it must be rarer than
# a false link.
FALSE_FACTORS = 1e-3
# The repair of a short sample of a sparse truth moves most links by less than this.
MAX_MOVE = 0.2
# Larger moves, on Fisher's scale and averaged over all the links, refute the zeros if
# they exceed this. Sparse truths give about 0.1, and a yield curve in levels over 0.4.
MAX_STRAIN = 0.35
# Each count of factors that is tried costs a pass over the rows, so they grow by this.
GROWTH = 1.4
# What factors leave of series that they explain fully: clear of rounding.
MIN_LEFT = 1e-8


@dataclass(frozen=True)
class Split:
    """The ``loadings`` of some factors, and the ``rest`` that they leave of a sample.

    The rest has been divided by its ``scale``, and has this ``correlation``.
    """

    loadings: FloatArray
    rest: Sample
    scale: FloatArray
    correlation: FloatArray

    @property
    def n_factors(self) -> int:
        return int(self.loadings.shape[1])

    def join(self, correlation: FloatArray) -> FloatArray:
        """Return the covariance of the sample, had the rest this ``correlation``."""
        if not self.n_factors:
            return correlation
        rest = correlation * np.outer(self.scale, self.scale)
        return np.asarray(self.loadings @ self.loadings.T + rest)


def most_factors(sample: Sample) -> int:
    """Return how many factors leave something of a sample."""
    return max(min(sample.n_features, sample.dof) - 1, 0)


def splits(
    sample: Sample, correlation: FloatArray, first: int, last: int
) -> Iterator[Split]:
    """Yield the splits at ever more factors, from ``first`` to ``last``."""
    d, count = sample.n_features, max(first, 1)
    if not first:
        yield Split(np.empty((d, 0)), sample, np.ones(d), correlation)
    values, vectors = np.linalg.eigh(correlation)
    while count <= last:
        yield _split(sample, correlation, values[-count:], vectors[:, -count:])
        count = max(min(int(GROWTH * count), last), count + 1)


def _split(
    sample: Sample, correlation: FloatArray, values: FloatArray, vectors: FloatArray
) -> Split:
    """Take out of these principal components what exceeds the mean of the others.

    Taking them out whole would leave a singular rest, with correlations of its own.
    """
    d, n_factors = vectors.shape
    level = max((d - values.sum()) / (d - n_factors), MIN_LEFT)
    values = np.maximum(values, level)
    loadings = vectors * np.sqrt(values - level)
    scale, correlation = to_correlation(correlation - loadings @ loadings.T)
    taken = (vectors * (1 - np.sqrt(level / values))).T

    def read(start: int, stop: int) -> FloatArray:
        rows = sample.read(start, stop)
        return np.asarray((rows - rows @ vectors @ taken) / scale)

    rest = replace(sample, read=read)
    return Split(loadings, rest, scale, (correlation + correlation.T) / 2)


def hides_factor(split: Split, threshold: FloatArray, sizes: FloatArray) -> bool:
    """Tell whether the entries under the threshold are, together, more than chance.

    Each has the variance ``1 / sizes`` on Fisher's scale, if it is truly zero.
    """
    zeroed = np.abs(split.correlation) <= threshold
    squares = np.arctanh(split.correlation[zeroed]) ** 2 * sizes[zeroed]
    least = MIN_LATER_MEDIAN if split.n_factors else MIN_MEDIAN
    large = np.count_nonzero(squares > least**2) / max(len(squares), 1)
    if large <= 1 / 2:
        return False
    # The entries between two groups of linked series stray together, and so count as
    # fewer. Satterthwaite's chi-squared law allows for it.
    shared = zeroed @ np.where(zeroed, 0, split.correlation**2)
    dof = len(squares) ** 2 / (2 * np.vdot(shared, shared.T))
    # The first factor costs the zeros, so its majority must hold by a standard error.
    if not split.n_factors and large < (1 + max(dof, 1) ** -0.5) / 2:
        return False
    return bool(chdtrc(dof, dof * squares.mean()) < FALSE_FACTORS)


def is_distorted(
    split: Split, sparse: FloatArray, repaired: FloatArray, threshold: FloatArray
) -> bool:
    """Tell whether the zeros force the links far from what the sample shows.

    A single link may move further by its threshold, since it may be false.
    """
    rows, columns = at = np.nonzero(repaired != sparse)
    moves = np.abs(repaired[at] - sparse[at]) * split.scale[rows] * split.scale[columns]
    if (moves > threshold[at] + MAX_MOVE).any():
        return True
    # A move over ``room`` is the tanh of that on Fisher's scale, which stays finite.
    room = np.maximum(1 - np.abs(repaired[at] * sparse[at]), MIN_LEFT)
    n_links = np.count_nonzero(sparse) - len(sparse)
    return bool(np.sum(moves / room, where=moves > MAX_MOVE) > MAX_STRAIN * n_links)
