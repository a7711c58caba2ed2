"""How far each sample correlation would stray from zero by chance."""

import numpy as np
from scipy.fft import dct, next_fast_len

from ouslope._typing import FloatArray
from ouslope.covariance._sample import Sample, spans
from ouslope.covariance._sums import total

# Frequencies averaged together. More would blur the peak of a slow series at zero.
BAND = 4


def effective_sizes(sample: Sample) -> FloatArray:
    """Return one over the variance of each correlation, were the pair unrelated.

    A correlation is a sum of products of cosine coefficients, which are nearly
    uncorrelated for a stationary series. Its variance is then the sum of products of
    the two power spectra: Bartlett's formula, with no lag at which to cut, and as right
    for cycles and alternating signs as for decay. Each chunk of rows gives its own
    frequencies, and the chunks' means give the slower ones.
    """
    overlap, means = np.zeros((sample.n_features,) * 2), []
    _, length = next(spans(0, sample.n_rows, sample.n_features))
    length = next_fast_len(length + 1, real=True)
    for start in range(0, sample.n_rows, length):
        chunk = sample.read(start, min(start + length, sample.n_rows))
        coefficients = dct(chunk, axis=0, norm="ortho")
        means.append(coefficients[0].copy())
        overlap += _spectral_overlap(coefficients[1:])
    slow = dct(np.array(means), axis=0, norm="ortho")
    overlap += _spectral_overlap(slow[int(sample.centered) :])
    # Series with no frequency in common would pass for known exactly.
    return sample.n_rows**2 / np.maximum(overlap, sample.n_rows / BAND)


def _spectral_overlap(coefficients: FloatArray) -> FloatArray:
    """Return the sum over frequencies of the products of the smoothed powers."""
    starts = np.arange(0, len(coefficients), BAND)
    widths = np.minimum(BAND, len(coefficients) - starts)
    power = np.add.reduceat(coefficients**2, starts, axis=0) / np.sqrt(widths)[:, None]
    return np.asarray(power.T @ power)


def tail_factors(sample: Sample, correlation: FloatArray) -> FloatArray:
    """Return how much shared bursts of volatility inflate each correlation's variance.

    That is ``mean(x² y²)`` over its Gaussian value ``1 + 2 r²``. One pair says little,
    so each series gets its mean over its partners, and a pair the product of its two.
    """
    if sample.n_features < 2:
        return np.ones_like(correlation)
    fourth = np.zeros(sample.n_features)
    for chunk in sample.chunks():
        squares = chunk**2
        fourth += total(squares * (total(squares.T)[:, None] - squares))
    gaussian = np.sum(1 + 2 * correlation**2, axis=1) - 3
    factors = np.maximum(fourth / (sample.n_rows * gaussian), 1)
    return np.asarray(np.maximum(np.outer(factors, factors) / factors.mean(), 1))
