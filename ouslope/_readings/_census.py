"""A count of the holes, and a first guess of the process from the other cells."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ouslope._input._losses import MAX_LOST
from ouslope._moments import Chunk
from ouslope._process import MAX_DECAY, Doubt, Process
from ouslope._typing import FloatArray
from ouslope._units import Units

_SLOWEST = 1e-6  # decay between readings, for a series that seems to have none


@dataclass(frozen=True)
class Census:
    """The holes of some rows, and enough of their other cells for a first guess."""

    counts: FloatArray  # of steps, those with a NaN, and rows that are partly NaN
    # By series: readings, their mean and centred squares; then successive readings,
    # their squared moves, and the steps between them.
    sums: FloatArray
    ends: FloatArray  # minus the least reading, and the largest

    @classmethod
    def of(cls, chunk: Chunk) -> Self:
        holes, d = np.isnan(chunk.rows), chunk.rows.shape[1]
        n_holes, is_step = holes.sum(axis=1), chunk.steps > 0
        n_lost = np.count_nonzero(is_step & (n_holes[1:] + n_holes[:-1] > 0))
        counts = np.array([is_step.sum(), n_lost, np.count_nonzero(n_holes % d)])
        sums, ends = np.zeros((6, d)), np.full((2, d), -np.inf)
        for j in np.flatnonzero(~holes.all(axis=0)):
            at = np.flatnonzero(~holes[:, j])
            x = chunk.rows[at, j].astype(float)
            with np.errstate(over="ignore", invalid="ignore"):  # guess names the cause
                mean, moves = x.mean(), np.diff(x)
                own = len(x), mean, np.sum((x - mean) ** 2)
                sums[:, j] = *own, len(moves), moves @ moves, at[-1] - at[0]
            ends[:, j] = -x.min(), x.max()
        return cls(counts, sums, ends)

    @np.errstate(over="ignore", invalid="ignore")
    def __add__(self, other: Self) -> Self:
        sums, shift = self.sums + other.sums, other.sums[1] - self.sums[1]
        share = other.sums[0] / np.maximum(sums[0], 1)
        sums[1] = self.sums[1] + share * shift
        sums[2] += self.sums[0] * share * shift**2
        ends = np.maximum(self.ends, other.ends)
        return type(self)(self.counts + other.counts, sums, ends)

    @property
    def has_nan(self) -> bool:
        return bool(self.counts[1:].any())

    @property
    def shortest_span(self) -> float:
        """The fewest steps from a series' first reading to its last."""
        return float(self.sums[5].min())

    def calls_for_filling(self, n_before: int = 0) -> bool:
        """Return whether it does, after ``n_before`` steps of a stream that did not.

        A few rows that are blank throughout just part the path.
        """
        n_steps, n_lost, n_partial = self.counts
        return bool(n_partial or n_lost > MAX_LOST * (n_steps + n_before))

    def guess(self, step: float) -> Process | None:
        """Return the process of the series one at a time, unless none varies."""
        varying = self.ends.sum(axis=0) > 0
        if not varying.any():
            return None
        if not np.isfinite(self.sums).all():
            raise ValueError("The squares of X overflow. Divide X by a constant.")
        count, _, square, n_moves, moves, span = self.sums[:, varying]
        constants = np.where(np.isfinite(self.ends[1]), self.ends[1], 0)
        location = np.where(varying, self.sums[1], constants)
        units = Units(location, varying, np.sqrt(square / count))
        memory = 1 - moves / np.maximum(n_moves, 1) / (2 * square / count)
        decay = -np.log(memory.clip(np.exp(-MAX_DECAY), 1 - _SLOWEST))
        drift = np.diag(decay * np.maximum(n_moves, 1) / np.maximum(span, 1) / step)
        d, duration = len(drift), step * self.counts[0]
        doubt = Doubt(duration, 1, step, None, np.eye(d), np.zeros(d), None)
        no_jumps = 0 * drift, 0.0, np.empty((0, d))
        return Process(units, "exact", step, drift, 2 * drift, *no_jumps, doubt=doubt)
