"""The law of the states behind consecutive readings, in standard units."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from ouslope._core._kalman import follow_gains, follow_means, smooth_means, sum_doubts
from ouslope._linalg import whitener
from ouslope._process import Process
from ouslope._readings._chain import seen_spread
from ouslope._readings._links import sort_links
from ouslope._readings._sensor import Sensor
from ouslope._typing import FloatArray, IndexArray
from ouslope._units import Units

_STORED_ENTRIES = 2**21  # of the gains held at once, which take 16 MB
_FEWEST_STORED = 64  # rows; the smoother looks a few dozen ahead at most
_LEAST_NOISE = 1e-11  # on a reading, so that collinear series leave some digits
_FAR = 4.0  # deviations, beyond which a first row is taken to start far away


def rows_of(keys: IndexArray, key: int) -> slice | IndexArray:
    """Return the rows with this ``key``, as a slice if they adjoin."""
    at = np.flatnonzero(keys == key)
    return slice(at[0], at[-1] + 1) if at[-1] - at[0] < len(at) else at


@dataclass(frozen=True)
class Laws:
    """Those of the steps into some rows. Law 0 starts a path."""

    keys: IndexArray  # of each row
    lengths: FloatArray
    sizes: FloatArray  # of the noise's covariance, over the usual
    maps: FloatArray
    covariances: FloatArray
    white: FloatArray

    @classmethod
    def of(
        cls,
        process: Process,
        sensor: Sensor,
        links: FloatArray,
        spells: IndexArray | None = None,
    ) -> Self:
        """The noise of each step grows by two to the power of its ``spells``."""
        keys, lengths = sort_links(links, process.step)
        lengths = np.append(process.step, lengths)
        with np.errstate(all="ignore"):
            parts = [sensor.law(process, length) for length in lengths]
        maps, laws = map(np.array, zip(*parts, strict=True))
        # A path may start wherever the fitted rows were. So may a row after a step
        # over which an unstable drift overflows.
        laws[0] += maps[0] @ seen_spread(process) @ maps[0].T
        is_start = ~np.isfinite(laws).all(axis=(1, 2))
        is_start[0] = True
        maps[is_start], laws[is_start] = 0, laws[0]
        sizes, white = np.ones(len(laws)), sensor.white(process) + _LEAST_NOISE
        if spells is not None and spells.any():
            pairs = keys + 1j * np.append(0, spells) * (keys > 0)
            pairs, keys = np.unique(pairs, return_inverse=True)
            kinds, sizes = pairs.real.astype(np.intp), 2.0**pairs.imag
            lengths, maps = lengths[kinds], maps[kinds]
            laws = laws[kinds] * sizes[:, None, None]
        return cls(keys, lengths, sizes, maps, laws, white)

    @property
    def size(self) -> int:
        return int(self.maps.shape[2])

    def spread(self, moves: FloatArray) -> FloatArray:
        """Return the pushes of known ``moves``. A mean over their step has half."""
        is_averaged = self.maps.shape[1] > self.size
        return np.hstack([moves / 2, moves]) if is_averaged else moves

    def pushes(
        self, readings: FloatArray, moves: FloatArray | None, units: Units
    ) -> FloatArray:
        """Return the known part of each step's noise, in standard ``units``."""
        pushes = np.zeros((len(readings), self.maps.shape[1]))
        if moves is not None:
            pushes[1:] = self.spread(moves[:, units.varying] / units.scale)
        starts = np.flatnonzero(self.keys == 0)
        first = np.nan_to_num(readings[starts])
        limits = _FAR * np.sqrt(self.covariances[0].diagonal()[: self.size])
        far = np.where(np.abs(first) > limits, first, 0)
        pushes[starts] = np.tile(far, pushes.shape[1] // self.size)
        return pushes

    def shocks(self, normals: FloatArray) -> FloatArray:
        """Turn standard normal numbers into the noise of each step."""
        for key, law in enumerate(self.covariances):
            rows = rows_of(self.keys, key)
            normals[rows] = normals[rows] @ (whitener(law) @ law)
        return normals


class Doubts(NamedTuple):
    """Sums by law; see ``sum_doubts``."""

    squares: FloatArray
    crosses: FloatArray
    grams: FloatArray
    whites: FloatArray

    @classmethod
    def blank(cls, laws: Laws) -> Self:
        k, w, d = laws.maps.shape
        return cls(*map(np.zeros, [(k, w, w), (k, w, d), (k, d, d), (k, d)]))


class Filtered(NamedTuple):
    states: FloatArray  # before the first row, then after each
    surprises: FloatArray
    weighted: FloatArray


@dataclass(frozen=True)
class Block:
    """Rows whose gains are held at once. The next block overwrites them."""

    laws: Laws
    rows: slice
    store: FloatArray
    slots: IndexArray
    volumes: FloatArray  # half the log determinant of each row's surprises
    covariance: FloatArray  # of the state after the last row

    @cached_property
    def _gains(self) -> tuple[IndexArray, FloatArray, FloatArray, IndexArray]:
        return self.laws.keys[self.rows], self.laws.maps, self.store, self.slots

    def filter(
        self, start: FloatArray, readings: FloatArray, pushes: FloatArray
    ) -> Filtered:
        """Follow the state from ``start``, through rows with zeros in their holes."""
        states = np.empty((len(readings) + 1, len(start)))
        states[0] = start
        filtered = Filtered(states, np.empty_like(readings), np.empty_like(readings))
        follow_means(readings, *self._gains, pushes, *filtered)
        return filtered

    def smooth(self, filtered: Filtered) -> tuple[FloatArray, FloatArray, FloatArray]:
        """Return the states, and the duals of the white noise and of the steps' own."""
        states, whites = filtered.states.copy(), filtered.weighted
        duals = np.empty((len(whites), self.laws.maps.shape[1]))
        smooth_means(*self._gains, states, whites, duals)
        return states, whites, duals

    def doubt(self, doubts: Doubts) -> FloatArray:
        """Add to ``doubts``, and return the variance of each dual of a state."""
        spreads = np.empty((len(self.slots), self.laws.size))
        sum_doubts(*self._gains, *doubts, spreads)
        return spreads


def blocks(laws: Laws, readings: FloatArray) -> Iterator[Block]:
    """Yield blocks of the rows, in order."""
    (n, d), holes = readings.shape, np.isnan(readings).view(np.uint8)
    capacity = max(_STORED_ENTRIES // (3 * d * d), _FEWEST_STORED)
    store, covariance = np.empty((min(capacity, n), 3, d, d)), np.zeros((d, d))
    slots, volumes, start = np.empty(n, np.intp), np.empty(n), 0
    model = laws.maps, laws.covariances, laws.white, covariance
    while start < n:
        out = store, slots[start:], volumes[start:]
        stop = start + follow_gains(holes[start:], laws.keys[start:], *model, *out)
        rows, start = slice(start, stop), stop
        yield Block(laws, rows, store, slots[rows], volumes[rows], covariance)
