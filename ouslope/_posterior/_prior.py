"""The priors, whose parameters are learnt from the entries by EM."""

import math

import numpy as np

from ouslope._core._mixture import Mixture
from ouslope._typing import BoolArray, FloatArray

# Sizes are in deviations of an entry's score. Smaller ones could not be told from zero,
# and would take its probability. At this ratio and relative width they just overlap.
_LEAST_SIZE, _RATIO, _WIDTH = 2.2, 1.6, 0.25
# There are so many sizes at first, and more to keep this far above the largest entry.
_N_SIZES, _HEADROOM = 5, 1.5
# Odds of a non-zero in a column. They thin out until one in ten columns has any, by a
# ratio that is coarse enough for means, or fine enough for probabilities.
_DENSEST, _EMPTY, _COARSE, _FINE = 6.0, 0.1, 2.8, 1.7
# Shares of positive entries among them, and how likely each is before any is seen.
_SIGNS, _SIGN_SHARES = np.array([[0.5, 0.02, 0.2, 0.8, 0.98], [4, 1, 1, 1, 1]])
_TINY = 1e-100  # stands in for a factor of zero
_N_STEPS = 3  # of EM in a round, for the parameters that cost next to nothing
_N_ROUNDS = 30  # for probabilities, which feel the small sizes more than means do


class EdgePrior:
    """A spike at zero, and normals to either side.

    Each source has a hidden class: how many series it drives, and which way. Without
    that, the many small edges of a hub would be spread over the series like it.
    """

    def __init__(self, tested: BoolArray, thinning: float = _COARSE) -> None:
        self.tested, self.weights = tested, np.full((2, _N_SIZES), 1 / _N_SIZES)
        n_densities = math.log(_DENSEST * len(tested) / _EMPTY, thinning)
        odds = _DENSEST / thinning ** np.arange(n_densities)
        densities = odds / (1 + odds)
        signs = np.array([_SIGNS, 1 - _SIGNS])[:, None] * densities[:, None]
        self.classes = np.vstack([signs.reshape(2, -1), 1 - signs.sum(axis=0).ravel()])
        self.shares = np.tile(_SIGN_SHARES, len(densities))
        self.shares /= self.shares.sum()
        # As if two more columns had been seen: one of any class, and an empty one.
        self.seen = self.shares.copy()
        self.seen[-len(_SIGNS)] += 1

    def weigh(
        self,
        centre: FloatArray,
        variance: FloatArray,
        drift: FloatArray,
        factor: FloatArray,
    ) -> FloatArray:
        """Return each entry's mean, variance and probability, and learn from them.

        Correlated noise lets a whole column of ``drift`` shift along its main
        ``factor``, whose squared norm is the share of the resistance that it removes.
        """
        sizes = self._reach(np.abs(drift).max(initial=0, where=self.tested))
        lean = factor[:, None] / variance * self.tested
        level = np.einsum("ij,ij->j", lean, drift)
        stiffness = (factor @ lean + _TINY) / (factor @ factor + _TINY)
        mixture = Mixture(sizes, _WIDTH, self.weights, self.classes, self.shares)
        tested = self.tested.view(np.uint8)
        result = mixture.weigh(centre, variance, tested, lean, level, stiffness)

        counts = mixture.counts.reshape(2, -1) + 1 / len(sizes)
        self.weights = counts / counts.sum(axis=1, keepdims=True)
        evidence = mixture.evidence[self.tested.any(axis=0)]
        evidence = np.exp(evidence - evidence.max(axis=1, keepdims=True))
        for _ in range(_N_STEPS):
            counts = self.shares * (1 / (evidence @ self.shares) @ evidence) + self.seen
            self.shares = counts / counts.sum()
        return result

    def _reach(self, largest: float) -> FloatArray:
        """Return the sizes, with more of them if an entry has outgrown them."""
        while True:
            sizes = _LEAST_SIZE * _RATIO ** np.arange(self.weights.shape[1])
            if not sizes[-1] < _HEADROOM * largest < np.inf:
                return sizes
            weights = np.column_stack([self.weights, self.weights.min(axis=1)])
            self.weights = weights / weights.sum(axis=1, keepdims=True)


def edge_probabilities(scores: FloatArray, tested: BoolArray) -> FloatArray:
    """Return that of each entry being non-zero, given all their z-scores.

    Those of a column must be about independent, or else come as one long column.
    """
    prior = EdgePrior(tested, _FINE)
    variance, no_factor = np.ones_like(scores), np.zeros(len(scores))
    for _ in range(_N_ROUNDS):
        result = prior.weigh(scores, variance, scores, no_factor)
    return np.asarray(result[2])


class RatePrior:
    """One normal law for the rates at which the series revert."""

    def __init__(self) -> None:
        self.mean, self.spread = 0.0, np.inf

    def weigh(
        self, centre: FloatArray, variance: FloatArray
    ) -> tuple[FloatArray, FloatArray]:
        """Return each rate's mean and variance, having learnt from them."""
        if not len(centre):
            return centre, variance
        for _ in range(_N_STEPS):
            kept = 1 / (1 + variance / self.spread)
            self.mean = float(kept @ centre / kept.sum())
            shift = kept * (centre - self.mean)
            # One more rate, at zero, keeps the law wide among few series.
            extra = self.mean**2 + variance.sum() / len(centre)
            self.spread = (shift @ shift + kept @ variance + extra) / (len(centre) + 1)
        return self.mean + shift, kept * variance
