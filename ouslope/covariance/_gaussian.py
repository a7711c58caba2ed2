"""Distances and likelihoods under a fitted covariance, in any units."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import lapack

from ouslope._typing import BoolArray, FloatArray


@dataclass(frozen=True)
class Gaussian:
    """A normal law, inverted when first needed. Constant columns are left out."""

    location: FloatArray
    covariance: FloatArray

    @cached_property
    def _varying(self) -> BoolArray:
        return np.diag(self.covariance) > 0

    @cached_property
    def _factors(self) -> tuple[FloatArray, FloatArray, float]:
        """``W`` and ``v`` with precision ``W diag(1/v) W'``, and the log determinant.

        On the correlation scale a small unit cannot pass for a null direction.
        """
        scale = np.sqrt(np.diag(self.covariance)[self._varying])
        covariance = self.covariance[np.ix_(self._varying, self._varying)]
        values, vectors = _diagonalize(covariance / np.outer(scale, scale))
        rounding = len(values) * np.finfo(float).eps * values.max(initial=0)
        kept = np.abs(values) > rounding
        directions = np.zeros((len(self.location), kept.sum()))
        directions[self._varying] = vectors[:, kept] / scale[:, None]
        log_det = math.inf  # no density: the likelihood is zero
        if (values > rounding).all():
            log_det = np.log(values).sum() + 2 * np.log(scale).sum()
        return directions, values[kept], log_det

    @cached_property
    def precision(self) -> FloatArray:
        directions, values, _ = self._factors
        precision = (directions / values) @ directions.T
        return (precision + precision.T) / 2

    def squared_distances(self, rows: NDArray[Any]) -> FloatArray:
        directions, values, _ = self._factors
        return np.asarray(((rows - self.location) @ directions) ** 2 @ (1 / values))

    def log_density(self, squared_distance: float) -> float:
        constant = self._varying.sum() * math.log(2 * math.pi) + self._factors[2]
        return -float(squared_distance + constant) / 2


def _diagonalize(matrix: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Return ``v`` and ``W`` with ``W' matrix W = diag(v)`` and ``|det W| = 1``.

    Cholesky's factor is several times faster, but only eigenvectors give the
    pseudo-inverse of a matrix that is not clearly positive definite.
    """
    root, failed = lapack.dpotrf(matrix)
    pivots = root.diagonal()
    if failed or not len(matrix) or pivots.min() ** 2 < math.sqrt(np.finfo(float).eps):
        return np.linalg.eigh(matrix)
    return pivots**2, lapack.dtrtri(root)[0] * pivots
