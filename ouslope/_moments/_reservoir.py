"""A bounded sample of transitions that does not depend on how the rows are chunked."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ouslope._state import stored
from ouslope._typing import FloatArray, IndexArray

SAMPLE_SIZE = 2048  # which gives a robust scale to 2.6%

_GOLDEN_RATIO = np.uint64(0x9E3779B97F4A7C15)


def draw(positions: IndexArray, share: float = 1.0) -> IndexArray:
    """Return which positions have the lowest lots, of those with a lot below ``share``.

    Each row of a path has a fixed lot in [0, 1). These are multiples of the golden
    ratio, which spread evenly and follow no period in the data.
    """
    lots = (positions.astype(np.uint64) * _GOLDEN_RATIO) * 2.0**-64
    drawn = np.flatnonzero(lots <= share)
    if len(drawn) <= SAMPLE_SIZE:
        return drawn
    return np.sort(drawn[np.argpartition(lots[drawn], SAMPLE_SIZE)[:SAMPLE_SIZE]])


@stored("reservoir")
@dataclass(frozen=True)
class Reservoir:
    """The values at the ``SAMPLE_SIZE`` positions with the lowest lots."""

    positions: IndexArray
    steps: FloatArray
    values: FloatArray

    def __len__(self) -> int:
        return len(self.positions)

    def __add__(self, other: Self) -> Self:
        if not len(self) or not len(other):
            return (self if len(self) else other).bounded()
        return type(self)(
            np.concatenate([self.positions, other.positions]),
            np.concatenate([self.steps, other.steps]),
            np.concatenate([self.values, other.values]),
        ).bounded()

    def bounded(self) -> Self:
        """Drop the values beyond the size of a sample."""
        if len(self) <= SAMPLE_SIZE:
            return self
        kept = draw(self.positions)
        return type(self)(self.positions[kept], self.steps[kept], self.values[kept])


EMPTY = Reservoir(np.empty(0, np.intp), np.empty(0), np.empty(0))
