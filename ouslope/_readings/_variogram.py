"""A first guess of the sensor and the process, from each series' own moves."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ouslope._linalg import or_infinite
from ouslope._moments import Chunk
from ouslope._moments._residuals import quantiles
from ouslope._process import MAX_DECAY, Process
from ouslope._readings._sensor import Known, Sensor
from ouslope._typing import FloatArray

_JUMP = 3.1  # upper quintiles of the sizes of moves, which is four Gaussian deviations
_SAMPLED = 512  # moves, which give that quintile to 5%
_MOST_WHITE = 0.97  # of the variance of a move; the rounds go on from there
_FEW = 10  # pairs of readings, which say nothing


@dataclass(frozen=True)
class Variogram:
    """Sums over the moves of each series in one step and in two, and over its rows."""

    counts: FloatArray
    squares: FloatArray
    smooth: FloatArray  # the same, each jump at the usual size

    @classmethod
    def of(cls, known: Known, mean: FloatArray, step: float, chunk: Chunk) -> Self:
        levels, pushes = known(chunk)
        rows = chunk.rows - (levels + mean)
        moves = np.diff(rows, axis=0)
        moves -= 0 if pushes is None else pushes
        moves[np.isnan(chunk.steps)] = np.nan
        sums, lengths = np.zeros((3, 3, moves.shape[1])), chunk.steps[:, None] / step
        for k, part in enumerate([moves, moves[1:] + moves[:-1]][: len(moves)]):
            squares = part * part
            longer = np.fmax((lengths[1:] + lengths[:-1]) / 2 if k else lengths, 1)
            limits = _JUMP**2 * quantiles(squares[:: len(part) // _SAMPLED + 1], 0.8)
            is_seen, is_smooth = squares >= 0, ~(squares > or_infinite(limits) * longer)
            squares[~is_seen] = 0
            counts, n_smooth = is_seen.sum(axis=0), (is_seen & is_smooth).sum(axis=0)
            smooth = np.einsum("tj,tj->j", squares, is_smooth) / or_infinite(n_smooth)
            sums[:, k] = counts, squares.sum(axis=0), smooth * counts
        sums[:2, 2] = np.sum(rows == rows, axis=0), np.nansum(rows**2, axis=0)
        return cls(*sums)

    def __add__(self, other: Self) -> Self:
        return type(self)(*np.add([*vars(self).values()], [*vars(other).values()]))

    @np.errstate(invalid="ignore")
    def guess(
        self, rough: Process, sensor: Sensor, step: float
    ) -> tuple[Process, Sensor]:
        """Return the series one at a time, in the units of a ``rough`` process."""
        units = rough.units
        counts = self.counts[:, units.varying]
        scale = 2 * units.scale**2 * or_infinite(counts)
        whole, smooth = (
            part[:, units.varying] / scale for part in (self.squares, self.smooth)
        )
        # With a memory f, they are r + c (1 - f) and r + c (1 - f²), of a total r + c.
        total = 2 * whole[2]
        first, second = np.maximum(total - whole[:2], np.exp(-MAX_DECAY) * total)
        memory = np.clip(second / first, np.exp(-MAX_DECAY / 2), 1)
        own = np.maximum(smooth[1] - smooth[0], (1 - _MOST_WHITE) * smooth[0]) / memory
        white = np.maximum(smooth[0] - own, 0) * (not sensor.is_averaged)
        own = own if sensor.is_averaged else smooth[0] - white
        decay = -np.log((first / np.maximum(total - white, first)).clip(max=1 - 1e-6))
        rate = np.minimum(decay, MAX_DECAY / 2) / step
        noise = 2 * own * rate / -np.expm1(-rate * step)

        is_read = (counts.min(axis=0) > _FEW) & (noise > 0)
        # A series that is seldom read starts with some memory between its readings, or
        # they could not move its rate. They say little of its noise, so that is usual.
        usual = np.median((white / total)[is_read]) if is_read.any() else 0
        white = np.where(is_read, white, usual * total)
        rate = np.where(is_read, rate, counts[2] / counts[2].max() / step)
        noise = np.diag(np.where(is_read, noise, 2 * rate * (total - white)))
        variance = units.natural_covariance(np.diag(white)).diagonal().copy()
        noise = units.natural_covariance(noise)
        sensor = replace(sensor, variance=variance, noise=noise, measured=noise)
        return sensor.under(replace(rough, drift=np.diag(rate))), sensor
