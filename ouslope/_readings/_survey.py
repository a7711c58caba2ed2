"""A glance at the moves, which spares a clean path any closer look."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ouslope._core._leaps import count_returns, sum_moves
from ouslope._input._codes import list_codes
from ouslope._input._steps import count_steps
from ouslope._moments import Chunk
from ouslope._readings._faults import FEW_ROWS, RETURNING, Faults, false_starts
from ouslope._state import stored
from ouslope._typing import BoolArray, FloatArray

# Over the mean size of a move. Gaussian ones have a root mean square of 1.25, and one
# in 20 million is 6.8. Faults too many to raise the largest raise the former.
_LARGEST, _HEAVY = 6.8, 1.36
_EVEN = 2.0  # the largest is less where most moves lead to a code or from one
_LARGE = 5.0  # four Gaussian deviations


@stored("survey")
@dataclass(frozen=True)
class Survey:
    count: int
    sizes: FloatArray  # of the moves of each series, summed
    is_odd: bool  # whether the rows may have holes or faults

    @classmethod
    def of(cls, past: Self | None, chunk: Chunk, *, finds_faults: bool = True) -> Self:
        """Look at a chunk; ``past`` rows help to tell what size of move is usual."""
        sizes, squares, largest = sum_moves(chunk.rows, chunk.steps)
        count = count_steps(chunk.steps)
        may_hide_nan = count < len(chunk.steps) or not count
        if np.isnan(chunk.rows if may_hide_nan else sizes).any():
            return cls(0, np.zeros_like(sizes), True)
        if not (count and finds_faults):
            return cls(count, sizes, False)
        usual = (sizes + past.sizes) / (count + past.count) if past else sizes / count
        is_odd, mean = largest > _LARGEST * usual, sizes / count
        if count >= FEW_ROWS:
            is_odd |= (np.sqrt(squares / count) > _HEAVY * mean) | (
                largest < _EVEN * mean
            )
        return cls(
            count, sizes, bool(is_odd.any()) and _may_be_faulty(chunk, usual, is_odd)
        )

    def __add__(self, other: Self) -> Self:
        is_odd = self.is_odd or other.is_odd
        return type(self)(self.count + other.count, self.sizes + other.sizes, is_odd)


def _may_be_faulty(chunk: Chunk, usual: FloatArray, is_odd: BoolArray) -> bool:
    """Tell faults from jumps as far as one chunk can, the cheap signs first."""
    if len(chunk.rows) < FEW_ROWS or list_codes(chunk.rows) or len(false_starts(chunk)):
        return True
    leaps, returns = count_returns(chunk.rows, chunk.steps, _LARGE * usual)
    if not (2 * returns > RETURNING * leaps)[is_odd].any():  # the way back leaps too
        return False
    step = float(np.nanmean(chunk.steps))
    return bool(Faults.of(np.zeros(2, np.intp), step, None, chunk))
