"""Weights that even out rows of unequal volatility."""

import math

import numpy as np

from ouslope.covariance._sample import Sample
from ouslope.covariance._sums import Sums

# The sizes of normal rows have a variance that is known to between sqrt(2 / n) and
# sqrt(6 / n) of itself. An excess of this much over sqrt(n) is rarely chance.
MIN_EXCESS = 4.5


def even_out(sample: Sample, whole: Sums) -> tuple[Sample, Sums]:
    """Scale down the rows that share a burst of volatility, keeping the total variance.

    If all series swell together, rows scaled to one size give the covariance with much
    less noise. If the large rows have correlations of their own, that is biased. So the
    result moves from the plain sums only as far as noise explains the difference, as
    James and Stein's estimator does, and stays consistent either way.
    """
    n_rows = sample.n_rows
    sizes = np.concatenate([np.vecdot(rows, rows) for rows in sample.chunks()])
    # What the variance of the sizes would be for normal rows: twice the squared norm of
    # the covariance, here from the products of distinct rows.
    normal = 2 * (np.vdot(whole.xy, whole.xy) - sizes @ sizes) / (n_rows * (n_rows - 1))
    if not 0 < normal * (1 + MIN_EXCESS / math.sqrt(n_rows)) < sizes.var():
        return sample, whole

    weights = 1 / (sizes + normal / sizes.mean())
    weights *= sizes.sum() / (weights @ sizes)
    shift = Sums.of_rows(sample.weighted(weights).chunks()).xy - whole.xy
    noise = np.sum(((weights - 1) * sizes) ** 2)
    step = noise / max(np.vdot(shift, shift), noise)
    sample = sample.weighted(1 + step * (weights - 1))
    return sample, Sums.of_rows(sample.chunks())
