"""Jumps that the next new value undoes, as a faulty reading would."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ouslope._moments._chunks import Chunk
from ouslope._moments._moments import Keyed
from ouslope._moments._reservoir import Reservoir
from ouslope._state import stored
from ouslope._typing import BoolArray, IndexArray

_MAX_REPEATS = 50  # of a value that stands for a missing one
_LEFT = 0.2  # of a spike, at most, after the next value; a true jump leaves over half
_DISTORTION = 0.05  # of a series' squared moves, and so of its rate, worth a warning
_USUAL = 0.8  # quantile of a size; above zero even if most days have no move
_ENOUGH = 20  # transitions, so that four lie beyond that quantile
_DWARFS = 10  # usual moves; heavy-tailed noise seldom goes that far and straight back


@stored("spikes")
@dataclass(frozen=True)
class Spikes:
    """The spikes of one series."""

    square: float  # what they add to Σ Δx² / Δ
    # The largest one:
    size: float
    before: float
    peak: float
    step: float  # in which it is undone

    def __add__(self, other: Self) -> Self:
        largest = self if self.size >= other.size else other
        return replace(largest, square=self.square + other.square)

    def are_faults(self, raw: float, filtered: float, probe: Reservoir) -> bool:
        """Judge them by the series' ``Σ Δx² / Δ`` and by a sample of its transitions.

        They must move its rate by 5%, be too large a part of its jumps to be chance,
        dwarf its usual moves, and be undone in a step that a jump would have outlasted.
        """
        is_as_long = probe.steps >= self.step / 2
        if (
            self.square < max(_DISTORTION * raw, (raw - filtered) / 2)
            or is_as_long.sum() < _ENOUGH
        ):
            return False
        starts, ends = probe.values[is_as_long].T
        # Steps are smaller than the spread of the states if over half of a state lasts.
        spread = np.quantile(np.abs(starts - np.median(starts)), _USUAL)
        move = np.quantile(np.abs(ends - starts), _USUAL)
        return bool(0 < move < min(spread, self.size / _DWARFS))


def find_spikes(
    chunk: Chunk, starts: IndexArray, jumped: BoolArray
) -> Keyed[int, Spikes]:
    """Return the spikes among the entries that jumped, by column."""
    rows, columns = np.divmod(np.flatnonzero(jumped), jumped.shape[1])
    has_next = starts[rows] + 1 < len(chunk.steps)
    rows, columns = starts[rows[has_next]], columns[has_next]
    peaks, after = chunk.rows[rows + 1, columns], rows + 2
    for _ in range(_MAX_REPEATS):
        repeats = (chunk.rows[after, columns] == peaks) & (after < len(chunk.steps))
        if not repeats.any():
            break
        after += repeats
    values = chunk.rows[[rows, rows + 1, after], columns].astype(np.float64)
    steps = chunk.steps[[rows, after - 1],]
    out, back = np.abs(values[1:] - values[0])
    undone = np.flatnonzero((back < _LEFT * out) & (steps[1] > 0))
    squares = np.bincount(columns[undone], (out**2 / steps).sum(axis=0)[undone])
    undone = undone[np.argsort(-out[undone])]
    largest = undone[np.unique(columns[undone], return_index=True)[1]]
    return Keyed(
        (j, Spikes(squares[j], out[k], values[0, k], values[1, k], steps[1, k]))
        for k, j in zip(largest, columns[largest].tolist(), strict=True)
    )
