"""What path means, seasons and inputs explain of rows that may have holes."""

from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np

from ouslope._adjust._adjustment import Adjustment
from ouslope._adjust._history import History
from ouslope._adjust._inputs import regress
from ouslope._input import Timeline
from ouslope._moments import Chunk, Source
from ouslope._moments._regressors import Plan
from ouslope._typing import FloatArray


@dataclass(frozen=True)
class Explained:
    """These slopes are unbiased by noise on the readings, whatever the drift."""

    plan: Plan
    timeline: Timeline
    centre: FloatArray  # of the inputs
    on_states: FloatArray
    on_moves: FloatArray
    shifts: FloatArray | None  # of each path's mean

    @classmethod
    def of(
        cls, history: History, adjustment: Adjustment, rows: Source, timeline: Timeline
    ) -> Self:
        """Go by the ``history``, for the inputs that the ``adjustment`` uses."""
        plan, (d, k) = history.plan, adjustment.on_inputs.shape
        sums, used = plan.usual_sums(history.sums), adjustment.on_inputs.any(axis=0)
        first, slopes = len(sums.state) - k, np.zeros((2, d, k))
        on_states, slopes[1][:, used] = regress(sums, first + np.flatnonzero(used))
        slopes[0][:, used] = on_states[:d]
        shifts = None
        if history.is_by_path and timeline.n_paths > 1:
            read = partial(_path_sums, history.level, timeline)
            totals, counts = rows.reduce(read, "path means")
            shifts = totals / np.maximum(counts, 1)
        elif history.centre is not None:
            shifts = history.centre[None] - history.level
        return cls(plan, timeline, sums.state[first:], slopes[0], slopes[1], shifts)

    def __call__(self, chunk: Chunk) -> tuple[FloatArray, FloatArray | None]:
        """Return the level of each row, and what the inputs add to each move beside."""
        ends, moves = (chunk.offset, chunk.offset + len(chunk.rows)), None
        inputs = self.plan.inputs(self.timeline, *ends) - self.centre
        levels = inputs @ self.on_states.T
        if self.timeline.n_exog:
            steps = np.minimum(np.nan_to_num(chunk.steps), self.plan.longest)[:, None]
            moves = steps * inputs[:-1] @ self.on_moves.T - np.diff(levels, axis=0)
        if self.shifts is not None:
            levels += self.shifts[self.timeline.path_of(np.arange(*ends))]
        return levels, moves


def _path_sums(level: FloatArray, timeline: Timeline, chunk: Chunk) -> FloatArray:
    """Return the sum and the number of each path's readings."""
    rows = chunk.rows[int(chunk.offset > 0) :] - level
    paths = timeline.path_of(chunk.offset + np.arange(len(chunk.rows))[-len(rows) :])
    starts = np.flatnonzero(np.diff(paths, prepend=-1))
    sums = np.zeros((2, timeline.n_paths, len(level)))
    parts = np.array([np.nan_to_num(rows), ~np.isnan(rows)])
    sums[:, paths[starts]] = np.add.reduceat(parts, starts, axis=1)
    return sums
