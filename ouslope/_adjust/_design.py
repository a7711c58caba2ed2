"""The regression of each move on the series and their past, in standard units."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from ouslope._linalg import RIDGE, shrink, shrinkage, whitener
from ouslope._typing import FloatArray

_WANDERING = 20  # relaxation times; Dickey and Fuller's 1% point


@dataclass(frozen=True)
class Design:
    """Centred means over ``count`` transitions, with a typical step as unit of time.

    The regressors ``w`` come in blocks of a column for each series: ``x``, then
    ``x - m`` for the running mean ``m`` over each of ``spans``. ``y`` is the move.
    """

    count: int
    spans: FloatArray
    gram: FloatArray  # <w w'>
    cross: FloatArray  # <y w'>
    square: FloatArray  # <y y'>

    @property
    def size(self) -> int:
        return len(self.square)

    @property
    def n_blocks(self) -> int:
        return len(self.spans) + 1

    @property
    def typical_rate(self) -> float:
        """The median share of itself that a series loses in a step."""
        rates = np.sort(
            -self.cross.diagonal() / (self.gram.diagonal()[: self.size] + RIDGE)
        )
        return float(rates[self.size // 2]) if self.size else 1.0

    @property
    def wanders(self) -> bool:
        """Whether a typical series may be a random walk."""
        return self.typical_rate * self.count < _WANDERING

    def n_spans_with(self, n_rows: int) -> int:
        """Return how many spans have ``n_rows`` for each series and step, or one."""
        return max(int(np.sum(n_rows * self.size * self.spans <= self.count)), 1)

    def block(self, k: int) -> slice:
        return slice(k * self.size, (k + 1) * self.size)

    def first(self, n_blocks: int) -> Self:
        """Return the design without its later blocks."""
        kept = slice(n_blocks * self.size)
        spans, gram = self.spans[: n_blocks - 1], self.gram[kept, kept]
        return replace(self, spans=spans, gram=gram, cross=self.cross[:, kept])

    def basis(self, regressors: FloatArray) -> FloatArray:
        """Make the columns of ``w @ regressors`` orthonormal, in their order."""
        return regressors @ whitener(regressors.T @ self.gram @ regressors).T

    def basis_of_blocks(self, *blocks: int) -> FloatArray:
        """Return the ``basis`` of some of the blocks."""
        index = np.arange(len(self.gram)).reshape(self.n_blocks, -1)[[*blocks]].ravel()
        basis = np.zeros((len(self.gram), len(index)))
        basis[index] = whitener(self.gram[index].take(index, 1)).T
        return basis

    @cached_property
    def inverse(self) -> FloatArray:
        """That of the Gram matrix of ``x``."""
        root = whitener(self.gram[self.block(0), self.block(0)])
        return root.T @ root

    def given(self, basis: FloatArray) -> Self:
        """Partial out the orthonormal regressors ``w @ basis``."""
        if not basis.size:
            return self
        shared, effects = self.gram @ basis, self.cross @ basis
        return replace(
            self,
            gram=self.gram - shared @ shared.T,
            cross=self.cross - effects @ shared.T,
            square=self.square - effects @ effects.T,
        )

    def scores(self, slopes: FloatArray) -> FloatArray:
        """Return ``<e w'>`` for the residuals ``e = y - slopes w``."""
        return self.cross - slopes @ self.gram

    def noise(self, slopes: FloatArray) -> FloatArray:
        """Return ``<e e'>``."""
        half = (self.cross - slopes @ self.gram / 2) @ slopes.T
        return self.square - half - half.T

    @cached_property
    def own_gram(self) -> FloatArray:
        """The Gram matrix of each series' own terms, ``[series, block, block]``."""
        shape = 2 * (self.n_blocks, self.size)
        return np.asarray(np.einsum("kili->ikl", self.gram.reshape(shape)))

    def own_part(self, matrix: FloatArray) -> FloatArray:
        """Return what pairs each series with its own terms, ``[series, block]``."""
        return np.asarray(
            np.einsum("iki->ik", matrix.reshape(self.size, -1, self.size))
        )

    def spread(self, own: FloatArray) -> FloatArray:
        """Invert ``own_part``, with zeros elsewhere."""
        return np.asarray(
            (np.eye(self.size)[:, None] * own[..., None]).reshape(self.size, -1)
        )


def noise_whitener(noise: FloatArray, count: int) -> FloatArray:
    """Return the whitener of residuals, whose correlations are cleaned first."""
    noise = noise + RIDGE * np.eye(len(noise))
    return whitener(shrink(noise, shrinkage(noise, count)))
