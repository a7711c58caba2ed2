"""Stretches of rows, and the cells into which their transitions fall."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ouslope._moments._moments import Moments, Table
from ouslope._state import stored
from ouslope._typing import FloatArray, IndexArray

# The rows at which a set of transitions starts, in increasing order.
Group: TypeAlias = range | IndexArray
# The groups numbered from zero share out the transitions. Those with a negative number
# are extra: they may overlap, and count towards no total.
Groups: TypeAlias = Mapping[int, Group | None]
WHOLE: Groups = {0: None}

N_RECENT = 100  # rows that a model keeps, to measure the noise of a stream's next few
_MAX_OCTAVES = 30  # a ratio of 1e9 between steps


@stored("bins")
@dataclass(frozen=True)
class Bins:
    """Bins of step length on a log scale, numbered from that of ``unit``."""

    unit: float
    per_octave: int = 1
    shortest: float = 0.0  # all shorter steps share its bin

    def of(self, steps: FloatArray) -> IndexArray:
        octaves = np.log2(np.maximum(steps, self.shortest) / self.unit)
        octaves = octaves.clip(-_MAX_OCTAVES, _MAX_OCTAVES)
        return np.asarray(np.rint(self.per_octave * octaves), dtype=np.intp)


@stored("chunk")
@dataclass(frozen=True)
class Chunk:
    """Consecutive rows; the last one is also the first of the next chunk."""

    rows: NDArray[Any]
    steps: FloatArray  # NaN where two rows form no transition
    offset: int  # the number of rows before it
    even: bool

    def cut(self, start: int, stop: int) -> "Chunk":
        """Return the steps from ``start`` to ``stop``, and their rows."""
        rows, steps = self.rows[start : stop + 1], self.steps[start:stop]
        return Chunk(rows, steps, self.offset + start, self.even)

    def last(self, n_rows: int) -> "Chunk":
        """Return a copy of the last rows."""
        rows, steps = self.rows[-n_rows:], self.steps[-(n_rows - 1) :]
        return Chunk(np.array(rows, float), steps.copy(), 0, self.even)

    def then(self, other: "Chunk") -> "Chunk":
        """Return these rows, followed by the ``other``'s."""
        rows = np.concatenate([self.rows[:-1], other.rows])
        steps = np.concatenate([self.steps, other.steps])
        lengths = steps[steps > 0]
        return Chunk(rows, steps, self.offset, bool((lengths == lengths[:1]).all()))

    def starts(self, group: Group | None = None) -> IndexArray:
        """Return the rows of the chunk that start a transition of the group."""
        size = len(self.steps)
        if group is None:
            index = np.arange(size)
        elif isinstance(group, range):
            first, stop = group.start - self.offset, group.stop - self.offset
            index = np.arange(max(first, 0), min(stop, size))
        else:
            first, stop = np.searchsorted(group, [self.offset, self.offset + size])
            index = group[first:stop] - self.offset
        broken = np.isnan(self.steps)
        return index[~broken[index]] if broken.any() else index

    def cells(
        self, groups: Groups, bins: Bins
    ) -> Iterator[tuple[tuple[int, int], IndexArray]]:
        """Yield each ``(group, bin)`` that has transitions here, with their starts."""
        for number, group in groups.items():
            index = self.starts(group)
            if not len(index):
                continue
            keys = bins.of(self.steps[index[:1] if self.even else index])
            if self.even:
                yield (number, int(keys[0])), index
            else:
                for key in np.unique(keys):
                    yield (number, int(key)), index[keys == key]

    def measure(self, groups: Groups, bins: Bins) -> Table[Moments]:
        """Return the moments of each cell."""
        return Table(
            (cell, Moments.measure(self.rows, self.steps, index, self.even))
            for cell, index in self.cells(groups, bins)
        )
