"""The loss near a drift, weighted by the noise that this drift leaves.

A test feels the weights more than a penalised fit does: it must know the variance of
each score, although the weights were fitted to the same residuals.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ouslope._fit import _noise
from ouslope._fit._linearize import linearize, tame
from ouslope._fit._regression import Regression
from ouslope._linalg import EPS, RIDGE, repair, to_correlation
from ouslope._solvers import Problem
from ouslope._typing import BoolArray, FloatArray

# Eigenvalue of the noise's correlations. Below it, the entries of series that all but
# repeat one another would pin each other to wherever they happen to be.
_LEAST = 0.005
_TWINS = 0.8  # a partial correlation; factors, however strong, give far less
_LEAST_RESIDUALS = 3  # degrees of freedom, for Student's law to have a variance
_EDGE = 1.1  # times Marchenko and Pastur's, for an eigenvalue to stand out
_ROWS_PER_FACTOR = 4  # with fewer, their directions are mostly chance
_MOST_LEVERAGE = 0.9  # so that a score is never scaled up without bound
# Along the noise's main factor, the prior of a dense column pulls in proportion to the
# series, and the data do not. Weights that grow with them keep the level of a hub from
# sticking to a wrong guess; they cost little, as it is one direction among many.
_SERIES_PER_GAIN, _MOST_GAIN = 16, 10


@dataclass(frozen=True)
class Local:
    at: FloatArray  # the drift, tamed
    problem: Problem
    noise: FloatArray  # the covariance of the scores
    weights: FloatArray
    leverage: float  # the share of a score that weights fitted to it take away
    spreads: FloatArray  # the variance of a row's held-out scores, over their curvature

    @classmethod
    def of(cls, regression: Regression, drift: FloatArray, used: FloatArray) -> Self:
        """Linearise at ``drift``, whose rows have ``used`` degrees of freedom."""
        at, settings = tame(regression, drift), regression.settings
        dof = max(regression.dof, 1)
        if settings.known_noise is not None:
            noise = _noise.score_noise(regression, drift, at)
        else:
            gains = np.sqrt(dof / np.maximum(dof - used, 1))
            noise = _noise.midpoint_noise(regression, 0 * at, at)
            noise = noise * np.outer(gains, gains)
            # A row that is fitted all but exactly says nothing of its noise.
            is_spent = dof - used < _LEAST_RESIDUALS
            noise += np.diag(
                is_spent * regression.step * regression.main.square.diagonal()
            )
            if settings.diagonal_noise:
                noise = np.diag(noise.diagonal())
        count = dof if settings.known_noise is None else np.inf
        floored = repair(noise, noise.diagonal(), _LEAST)
        weights, leverage = _weights(floored, count)
        variances = np.vecdot(weights @ floored, weights) / (1 - leverage) ** 2
        problem, spreads = (
            linearize(regression, at, weights),
            np.maximum(variances / weights.diagonal(), 1),
        )
        return cls(at, problem, floored, weights, leverage, spreads)

    @property
    def held_out(self) -> Problem:
        """The problem whose scores are those of rows that the weights never saw."""
        problem = self.problem
        fitted = self.at @ problem.gram
        target = fitted + (problem.target - fitted) / (1 - self.leverage)
        return replace(problem, target=target)

    @property
    def has_twin(self) -> BoolArray:
        """Whether another series all but repeats each entry's target, or its source."""
        gram = repair(self.problem.gram, self.problem.gram.diagonal(), RIDGE)
        targets, sources = (
            np.sum(
                np.abs(to_correlation(np.linalg.inv(each).view(float))[1]) > _TWINS,
                axis=1,
            )
            > 1
            for each in (self.noise, gram)
        )
        return np.asarray(targets[:, None] | sources)


def _weights(noise: FloatArray, count: float) -> tuple[FloatArray, float]:
    """Invert a covariance of ``count`` residuals, and return the leverage of that.

    The eigenvalues that stand out are kept, and the others shrunk towards their mean.
    """
    scale, correlation = to_correlation(noise)
    values, vectors = np.linalg.eigh(correlation)
    d = len(values)
    ranks = np.arange(1, d + 1)
    edges = _EDGE * (1 + np.sqrt(ranks / count)) ** 2 * np.cumsum(values) / ranks
    is_bulk = (values <= edges) | (_ROWS_PER_FACTOR * (d - ranks) >= count)
    bulk = values[: ranks[is_bulk][-1]]
    mean = bulk.mean()
    chance = len(bulk) / count * mean**2  # the variance that sampling gives them
    kept = 1 - chance / max(bulk.var(), chance, EPS)
    cleaned = np.append(mean + kept * (bulk - mean), values[len(bulk) :])
    n_fitted = d - len(bulk) + kept * np.sum(bulk / cleaned[: len(bulk)])
    leverage = min(n_fitted / count, _MOST_LEVERAGE)
    if len(bulk) < d:
        gain = np.clip(d / _SERIES_PER_GAIN, 1, _MOST_GAIN)
        cleaned[-1] = mean + (cleaned[-1] - mean) / gain
    # Scale them so that a held-out score's variance is its curvature, on average.
    cleaned *= np.sum(values / cleaned**2) / np.sum(1 / cleaned) / (1 - leverage) ** 2
    root = vectors / np.sqrt(cleaned) / scale[:, None]
    return root @ root.T, float(leverage)
