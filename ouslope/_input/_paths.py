"""The record that every estimator gets in place of its input."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ouslope._input._clock import Clock
from ouslope._input._losses import Tally
from ouslope._input._stamps import Order, Stamps
from ouslope._state import stored
from ouslope._typing import BoolArray, FloatArray, IndexArray


@stored("tail")
@dataclass(frozen=True)
class Tail:
    """Where a path ended, so that a later piece can continue it.

    It holds the last row. While a stream is too short to show its calendar it holds
    every row so far, eleven at most, and their transitions come with a later piece.
    """

    rows: NDArray[Any]
    stamps: Stamps | None
    tally: Tally
    number: float | None = None  # of the last row, in an index of plain numbers


@dataclass(frozen=True)
class Layout:
    """How the rows were arranged in the input."""

    shape: tuple[int, ...] | None  # without the axis of the series; None for a list
    bounds: IndexArray
    order: Order
    n_carried: int  # leading rows that came from a tail

    def restore(self, values: NDArray[Any]) -> NDArray[Any] | list[NDArray[Any]]:
        values = values[self.n_carried :]
        if self.order is not None:
            shape = (self.bounds[-1], *values.shape[1:])
            # Blank rows without a stamp were left out.
            dropped = len(values) < self.bounds[-1]
            given = np.full(shape, np.nan) if dropped else np.empty(shape, values.dtype)
            given[self.order] = values
            values = given
        if self.shape is None:
            return [values[a:b] for a, b in pairwise(self.bounds.tolist())]
        return values.reshape(self.shape + values.shape[1:])


@dataclass(frozen=True)
class Paths:
    """Paths stacked one after the other, each in time order.

    Attributes
    ----------
    rows : ndarray of shape (n_rows, n_features)
        Aligned, native float32 or float64 of any strides, a view of the input where
        possible. It may hold NaN, but no infinity. The rows of a tail come first.
    steps : ndarray of shape (n_rows - 1,)
        Model time from each row to the next; NaN between paths and across a gap. Like
        the other arrays, it may be a read-only view of one value.
    step : float or None
        The length that all steps share, if they do.
    complete : ndarray of shape (n_rows,)
        Whether each row is free of NaN.
    transitions : ndarray of shape (n_rows - 1,)
        The ``steps`` between complete rows, and NaN for the others.
    n_transitions : int
        The number of those.
    stamps : Stamps or None
        The time of each of ``rows``, if they came with an index or ``times``.
    bounds : ndarray of shape (n_paths + 1,)
        The first row of each path, then ``n_rows``.
    clock : Clock
        How the rows were timed.
    tail : Tail
        What the next piece of the last path needs to continue it.
    """

    rows: NDArray[Any]
    steps: FloatArray
    step: float | None
    complete: BoolArray
    transitions: FloatArray
    n_transitions: int
    stamps: Stamps | None
    bounds: IndexArray
    clock: Clock
    tail: Tail
    _layout: Layout
    _indexes: Sequence[Any]  # of each path, if they hold plain numbers

    @property
    def n_carried(self) -> int:
        """The number of leading rows that came from a tail."""
        return self._layout.n_carried

    @property
    def n_given(self) -> int:
        """The number of rows in the input."""
        return int(self._layout.bounds[-1])

    def arrange(self, values: NDArray[Any]) -> NDArray[Any]:
        """Put one value for each given row in time order."""
        return values if self._layout.order is None else values[self._layout.order]

    def numbers(self) -> FloatArray | None:
        """Return the model time of each given row, by an index of plain numbers."""
        indexes, stride = self._indexes, self.clock.stride or 1
        if not indexes or any(index is None or index.hasnans for index in indexes):
            return None
        numbers = np.concatenate([index.to_numpy(float) for index in indexes])
        return np.asarray(numbers * (self.clock.dt / stride))

    def restore(self, values: NDArray[Any]) -> NDArray[Any] | list[NDArray[Any]]:
        """Put one result for each of ``rows`` in the input's shape and row order."""
        return self._layout.restore(values)

    def completed(self, rows: FloatArray) -> "Paths":
        """Return the paths with other ``rows``, which have no NaN."""
        return replace(self, rows=rows, complete=np.broadcast_to(True, len(rows)))

    def last_state(self) -> FloatArray:
        """Return the latest row of the one path, to forecast from."""
        if len(self.bounds) > 2:
            raise ValueError(
                f"A forecast continues one path, but X has {len(self.bounds) - 1}. "
                "Pass them one at a time."
            )
        if not self.complete[-1]:
            raise ValueError(
                "The latest row of X has a NaN, so there is no state to forecast from. "
                "Fill it in, or pass X up to its last complete row."
            )
        return np.asarray(self.rows[-1], dtype=np.float64)
