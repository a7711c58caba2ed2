"""Algebra with the precision ``L ⊗ R + diag(sites)``, which is never formed."""

from collections.abc import Callable
from typing import NamedTuple, Self

import numpy as np

from ouslope._typing import FloatArray

_N_EXACT = 12  # sites of a row; more changed no figure, even on hubs
_BLOCK = 2**19  # numbers in the work arrays, which then stay in the cache
_LEAST = 1e-9  # eigenvalue; collinear series leave only rounding
_WIDEST = 1e5  # range of the sites about one, which leaves Woodbury six digits
# Conjugate gradients cut the residual by this much; the next round goes on from there.
_REDUCTION, _MAX_STEPS = 0.03, 200
# They are spared the eigenvalues so many times the median, up to a number that costs
# about as much as ten of their steps.
_LEADING, _MOST_FACTORS = 30, 40


class Factor(NamedTuple):
    """One of ``L`` and ``R``."""

    matrix: FloatArray
    values: FloatArray
    vectors: FloatArray

    @classmethod
    def of(cls, matrix: FloatArray) -> Self:
        values, vectors = np.linalg.eigh(matrix)
        return cls(matrix, np.maximum(values, _LEAST), vectors)

    def weakest(self) -> FloatArray:
        """Return the first eigenvector, scaled by how far it lags the others."""
        shortfall = 1 - self.values[0] / self.values[len(self.values) > 1 :].mean()
        return np.asarray(self.vectors[:, 0] * np.sqrt(max(shortfall, 0)))

    def cavities(self, sites: FloatArray, last: FloatArray) -> FloatArray:
        """Return ``1 / inv(matrix + diag(row))[j, j] - row[j]`` for each row of sites.

        A row's weakest sites count exactly. The others count as one value with the same
        degrees of freedom, which the ``last`` result tells.
        """
        sites = sites.clip(1 / _WIDEST, _WIDEST)
        size = max(_BLOCK // (_N_EXACT * len(sites)), 1)
        blocks = [slice(first, first + size) for first in range(0, len(sites), size)]
        result = np.vstack([self._cavities(sites[at], last[at]) for at in blocks])
        return result.clip(self.values[0], self.values[-1])

    def _cavities(self, sites: FloatArray, last: FloatArray) -> FloatArray:
        (n, d), vectors = sites.shape, self.vectors
        k, rows = min(_N_EXACT, d - 1), np.arange(n)[:, None]
        weakest = np.argpartition(sites, k, axis=1)[:, :k]
        shares = 1 / (last + sites)
        shares[rows, weakest] = 0
        common = (np.vecdot(shares, sites) / shares.sum(axis=1))[:, None]
        # Woodbury's identity, from the inverse with the common value everywhere.
        inverse = 1 / (self.values + common)
        picked = (vectors[weakest] * inverse[:, None]).reshape(-1, d) @ vectors.T
        picked, gaps = picked.reshape(n, k, d), common - sites[rows, weakest]
        corner = picked[rows[:, None], np.arange(k)[:, None], weakest[:, None]]
        core = np.linalg.inv(np.eye(k) - gaps[:, :, None] * corner) * gaps[:, None]
        variances = inverse @ (vectors**2).T
        variances += np.einsum("ikj,ikj->ij", core @ picked, picked)
        result = 1 / variances - common
        result[rows, weakest] += gaps
        return np.asarray(result)


def solve_evenly(
    left: Factor, right: Factor, site: float, target: FloatArray
) -> FloatArray:
    """Return the solution of ``left @ x @ right + site * x = target``."""
    turned = left.vectors.T @ target @ right.vectors
    turned /= np.outer(left.values, right.values) + site
    return np.asarray(left.vectors @ turned @ right.vectors.T)


def _preconditioner(
    left: FloatArray, right: Factor, sites: FloatArray
) -> Callable[[FloatArray], FloatArray]:
    """Solve row by row, as if ``right`` were diagonal but for its leading factors."""
    values, d = right.values, len(left)
    k = min(int(np.sum(values > _LEADING * np.median(values))), _MOST_FACTORS)
    factors = right.vectors[:, d - k :] * np.sqrt(values[d - k :] - values[d - k - 1])
    rest = np.maximum(
        right.matrix.diagonal() - np.vecdot(factors, factors), 1 / _WIDEST
    )
    scaling = 1 / (np.outer(left, rest) + sites)
    # Woodbury's identity, for all the rows at once.
    pairs = (factors[:, :, None] * factors[:, None]).reshape(d, k * k)
    inner = (scaling @ pairs).reshape(d, k, k) + np.eye(k) / left[:, None, None]
    cores = np.linalg.inv(inner)

    def precondition(residual: FloatArray) -> FloatArray:
        along = cores @ (scaling * residual @ factors)[:, :, None]
        return np.asarray(scaling * (residual - along[:, :, 0] @ factors.T))

    return precondition


def solve(
    left: FloatArray,
    right: Factor,
    sites: FloatArray,
    target: FloatArray,
    start: FloatArray,
) -> FloatArray:
    """Return a better solution of ``left @ x @ right + sites * x = target``."""
    precondition, matrix = _preconditioner(left.diagonal(), right, sites), right.matrix
    x, residual = start.copy(), target - left @ start @ matrix - sites * start
    direction = precondition(residual)
    size = np.vdot(residual, direction)
    goal = max(_REDUCTION**2 * size, _LEAST)
    for _ in range(_MAX_STEPS):
        if size <= goal:
            break
        change = left @ direction @ matrix + sites * direction
        step = size / np.vdot(direction, change)
        x += step * direction
        residual -= step * change
        scaled = precondition(residual)
        last, size = size, np.vdot(residual, scaled)
        direction = scaled + size / last * direction
    return x
