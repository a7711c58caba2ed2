"""The record that every estimator gets in place of its input."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ouslope._typing import BoolArray, FloatArray, IndexArray


@dataclass(frozen=True)
class Tail:
    """Where a path ended, so that a later piece can continue it."""

    row: NDArray[Any]
    time: float | None


@dataclass(frozen=True)
class Paths:
    """Paths stacked in time order."""

    rows: NDArray[Any]
    steps: FloatArray
    complete: BoolArray
    n_transitions: int
    step: float | None
    timed: bool
    bounds: IndexArray
    _time: float | None
    _shape: tuple[int, ...] | None
    _skip: int

    def tail(self) -> Tail:
        return Tail(self.rows[-1].copy(), self._time)

    def restore(self, values: NDArray[Any]) -> NDArray[Any] | list[NDArray[Any]]:
        values = values[self._skip :]
        if self._shape is None:
            return np.split(values, self.bounds[1:-1] - self._skip)
        return values.reshape(self._shape + values.shape[1:])
