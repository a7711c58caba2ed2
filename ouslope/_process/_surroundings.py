"""What moves the mean of a process in known ways, or ways learnt row by row."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from ouslope._input import Timeline
from ouslope._moments import Chunk
from ouslope._moments._regressors import Plan, Regressors
from ouslope._state import stored
from ouslope._typing import FloatArray
from ouslope._units import Units

_FOREVER = 1e300  # the span of a running mean that forgets nothing


@stored("surroundings")
@dataclass(frozen=True)
class Surroundings:
    plan: Plan
    cycles: FloatArray  # the slopes of the series, then of exog, on the waves
    exog_mean: FloatArray
    # After t rows, a path's own mean has the weight (t + a) / (t + a + b), by series.
    path_doubts: FloatArray | None

    def regressors(self, timeline: Timeline) -> Regressors:
        """Return the maker of what ``states`` needs."""
        plan = self.plan
        if self.path_doubts is not None:
            plan = replace(plan, spans=np.append(plan.spans, _FOREVER))
        return Regressors(plan, timeline, cycles=self.cycles[: len(plan.origin)])

    def season(self, clocks: FloatArray) -> FloatArray:
        """Return that of the series, and then of ``exog``, at these times."""
        return self.plan.waves.at(clocks) @ self.cycles.T

    def states(
        self, units: Units, regressors: Regressors, chunk: Chunk
    ) -> Iterator[tuple[Chunk, FloatArray, FloatArray]]:
        """Yield parts of the chunk without their season, their states and their means.

        A state is in standard units: the row about its mean, its lags, and its inputs.
        """
        d, timeline, k = len(units.varying), regressors.timeline, len(self.exog_mean)
        n_blocks = len(self.plan.spans) + 1
        for part, known in regressors.blocks(chunk):
            means, ends = units.location, (part.offset, part.offset + len(known))
            if self.path_doubts is not None:
                rows = np.arange(*ends)
                seen = rows - timeline.bounds[timeline.path_of(rows)] + 1
                worth = seen[:, None] + self.path_doubts[0]
                shifts = known[:, :d] - known[:, n_blocks * d :][:, :d]
                shifts *= worth / (worth + self.path_doubts[1])
                known[:, :d] -= shifts
                means = means + shifts
            own = known[:, : n_blocks * d]
            if not units.varying.all():
                own = own[:, np.tile(units.varying, n_blocks)]
            states = own / np.tile(units.scale, n_blocks)
            if n_blocks > 1:  # a model with memory may have a trend
                states = np.column_stack([states, np.ones(len(states))])
            if k:
                waves = known[:, -k - self.cycles.shape[1] : -k]
                inputs = known[:, -k:] - self.exog_mean - waves @ self.cycles[d:].T
                states = np.hstack([states, inputs])
            yield part, states, means
