"""Sums of products over rows, from which covariances about any point follow."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import reduce
from operator import add

import numpy as np

from ouslope._typing import FloatArray


@dataclass(frozen=True)
class Sums:
    """The sums of ``x``, ``y`` and ``x y'`` over ``count`` pairs of rows."""

    count: int
    x: FloatArray
    y: FloatArray
    xy: FloatArray

    @classmethod
    def of_pairs(cls, chunks: Iterable[tuple[FloatArray, FloatArray]]) -> "Sums":
        return reduce(
            add, (cls(len(x), total(x), total(y), x.T @ y) for x, y in chunks)
        )

    @classmethod
    def of_rows(cls, chunks: Iterable[FloatArray]) -> "Sums":
        return cls.of_pairs((x, x) for x in chunks)

    def __add__(self, other: "Sums") -> "Sums":
        count = self.count + other.count
        return Sums(count, self.x + other.x, self.y + other.y, self.xy + other.xy)

    def __sub__(self, other: "Sums") -> "Sums":
        count = self.count - other.count
        return Sums(count, self.x - other.x, self.y - other.y, self.xy - other.xy)

    def scaled(self, factors: FloatArray) -> "Sums":
        """Return the sums of the columns times ``factors``, on both sides."""
        xy = self.xy * np.outer(factors, factors)
        return Sums(self.count, self.x * factors, self.y * factors, xy)

    def means(self) -> tuple[FloatArray, FloatArray]:
        count = max(self.count, 1)
        return self.x / count, self.y / count

    def scatter(self) -> FloatArray:
        """Return the sum of products about the means."""
        return self.xy - np.outer(self.x, self.means()[1])


def total(rows: FloatArray) -> FloatArray:
    """Return the sum of the rows; ``sum(axis=0)`` is several times slower."""
    return np.ones(len(rows)) @ rows


def column_dots(x: FloatArray, y: FloatArray) -> FloatArray:
    """Return the diagonal of ``x.T @ y``."""
    return np.asarray(np.einsum("ij,ij->j", x, y))
