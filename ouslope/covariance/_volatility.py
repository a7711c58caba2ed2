"""Weights that even out rows of unequal volatility."""

import math

import numpy as np

from ouslope.covariance._sample import Sample
from ouslope.covariance._sums import Sums

# The sizes of normal rows have a variance that is known to between sqrt(2 / n) and
# sqrt(6 / n) of itself. An excess of this much over sqrt(n) is rarely chance.
MIN_EXCESS = 4.5


def even_out(sample: Sample, whole: Sums) -> Sample | None:
    """Scale down the rows that share a burst of volatility; ``None`` if none do.

    If all series swell together, rows scaled to one size give the eigenvectors with far
    less noise. If the large rows have correlations of their own, that is biased. So the
    result moves from the plain sums only as far as noise explains the difference, as
    James and Stein's estimator does, and stays consistent either way.

    The variances must still come from the plain rows: the large ones are those on which
    all series move together, and hold much of the risk of the market.
    """
    n_rows = sample.n_rows
    sizes = np.concatenate([np.vecdot(rows, rows) for rows in sample.chunks()])
    # What the variance of the sizes would be for normal rows: twice the squared norm of
    # the covariance, here from the products of distinct rows.
    normal = 2 * (np.vdot(whole.xy, whole.xy) - sizes @ sizes) / (n_rows * (n_rows - 1))
    if not 0 < normal * (1 + MIN_EXCESS / math.sqrt(n_rows)) < sizes.var():
        return None

    weights = 1 / (sizes + normal / sizes.mean())
    weights *= sizes.sum() / (weights @ sizes)
    shift = sample.weighted(weights).sums().xy - whole.xy
    noise = np.sum(((weights - 1) * sizes) ** 2)
    step = noise and noise / max(np.vdot(shift, shift), noise)
    return sample.weighted(1 + step * (weights - 1))
