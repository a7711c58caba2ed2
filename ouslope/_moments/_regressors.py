"""What is known before each move: the row, its running means, the season and inputs."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from ouslope._core._history import follow_means
from ouslope._input import Timeline
from ouslope._moments._chunks import Chunk
from ouslope._moments._moments import Keyed, Moments, Table
from ouslope._moments._source import Source
from ouslope._state import stored
from ouslope._typing import FloatArray, IndexArray

_BLOCK_ENTRIES = 2**18  # of the regressors at a time; two megabytes
_ROUNDING = 1e-5  # of a wave
_LEAST_BLOCK = 512  # rows, so that the work on them outweighs that on their sums


@stored("waves")
@dataclass(frozen=True)
class Waves:
    """Sinusoids, each by one of the two clocks of a ``Timeline``."""

    periods: FloatArray
    clocks: IndexArray
    orders: IndexArray  # 1 for a whole cycle, 2 for its first overtone, ...

    def __len__(self) -> int:
        return len(self.periods)

    def __getitem__(self, which: IndexArray) -> Self:
        return type(self)(self.periods[which], self.clocks[which], self.orders[which])

    def at(self, clocks: FloatArray) -> FloatArray:
        """Return the cosine and the sine of each wave in turn, a row for each time."""
        angles = np.fmod(clocks[:, self.clocks], self.periods) * (
            2 * np.pi / self.periods
        )
        # Single precision is ten times as fast, and its error is far below any noise.
        single = angles.astype(np.float32)
        waves = np.dstack([np.cos(single), np.sin(single)]).reshape(len(clocks), -1)
        # At two steps a cycle one of the two is zero, which rounding must not hide. And
        # rows without dates have no season.
        return np.where(np.abs(waves) > _ROUNDING, waves, 0).astype(np.float64)


@stored("running means")
@dataclass(frozen=True)
class RunningMeans:
    """Those at the end of some rows. Adding those of later rows moves them on."""

    means: FloatArray  # [span, series]
    weights: FloatArray
    decays: FloatArray  # what these rows leave of the weight of earlier ones

    @classmethod
    def blank(cls, n_spans: int, n_series: int) -> Self:
        return cls(np.zeros((n_spans, n_series)), np.zeros(n_spans), np.ones(n_spans))

    def follow(
        self,
        rows: FloatArray,
        gaps: FloatArray,
        spans: FloatArray,
        out: FloatArray | None = None,
    ) -> Self:
        """Return the means after ``rows``; ``out`` gets each row less each mean."""
        means, weights = self.means.copy(), self.weights.copy()
        if len(spans) and len(gaps):
            follow_means(rows, gaps, spans, means, weights, out)
        return type(self)(means, weights, self.decays * np.exp(-gaps.sum() / spans))

    def __add__(self, later: Self) -> Self:
        earlier = self.weights * later.decays
        weights = earlier + later.weights
        share = np.divide(
            earlier, weights, out=np.zeros_like(weights), where=weights > 0
        )
        means = later.means + share[:, None] * (self.means - later.means)
        return type(self)(means, weights, self.decays * later.decays)


@stored("plan")
@dataclass(frozen=True)
class Plan:
    """The regressors ``w``: ``x``, ``x`` less each running mean, waves and ``exog``."""

    step: float  # the typical one
    longest: float  # beyond which a move is far from linear in its step
    spans: FloatArray  # of the running means, in such steps
    waves: Waves
    origin: FloatArray  # from which ``x`` is measured
    labels: list[str] | None = None  # of ``exog``

    def usual(self, chunk: Chunk) -> Chunk:
        """Return the chunk without its long steps."""
        if chunk.even:
            return chunk
        return replace(
            chunk, steps=np.where(chunk.steps < self.longest, chunk.steps, np.nan)
        )

    def usual_sums(self, table: Table[Moments]) -> Moments:
        """Merge the bins of ``table`` but those of long steps, unless all are."""
        cells = [
            (cell, part) for cell, part in table.items() if part.step < self.longest
        ]
        return (Table(cells) or table).pooled()

    def gaps(self, chunk: Chunk, timeline: Timeline) -> FloatArray:
        """Return the typical steps after each row; a hole counts as one."""
        gaps = np.nan_to_num(chunk.steps / self.step, nan=1.0, copy=False)
        ends = timeline.bounds[1:-1] - 1 - chunk.offset
        gaps[ends[(ends >= 0) & (ends < len(gaps))]] = np.inf
        return gaps

    def inputs(self, timeline: Timeline, start: int, stop: int) -> FloatArray:
        """Return the waves and the ``exog`` of these rows."""
        parts = [np.empty((stop - start, 0))]
        if len(self.waves):
            parts.append(self.waves.at(timeline.clocks(start, stop)))
        if timeline.exog is not None:
            parts.append(timeline.exog[start:stop])
        return np.hstack(parts)


@dataclass(frozen=True)
class Regressors:
    """Makes the regressors of any chunk of one source."""

    plan: Plan
    timeline: Timeline
    # By the offset of a chunk; blank if not there.
    starts: dict[int, RunningMeans] = field(default_factory=dict)
    centres: FloatArray | None = None  # of each path, in place of the plan's origin
    cycles: FloatArray | None = None  # slopes on the waves, to take out of the rows

    def through(
        self, source: Source, start: RunningMeans | None = None
    ) -> tuple[Self, RunningMeans]:
        """Find the running means at the start of each chunk, and return the last."""
        means, starts = start or self._blank(), {}
        if len(self.plan.spans):
            for offset, end in sorted(
                source.reduce(self._ends, "running means").items()
            ):
                starts[offset], means = means, means + end
        return replace(self, starts=starts), means

    def _blank(self) -> RunningMeans:
        return RunningMeans.blank(len(self.plan.spans), len(self.plan.origin))

    def _ends(self, chunk: Chunk) -> Keyed[int, RunningMeans]:
        rows, gaps = self._deseasoned(chunk).rows, self.plan.gaps(chunk, self.timeline)
        return Keyed({chunk.offset: self._blank().follow(rows, gaps, self.plan.spans)})

    def _deseasoned(self, chunk: Chunk) -> Chunk:
        if self.cycles is None or not self.cycles.size:
            return chunk
        clocks = self.timeline.clocks(chunk.offset, chunk.offset + len(chunk.rows))
        return replace(
            chunk, rows=chunk.rows - self.plan.waves.at(clocks) @ self.cycles.T
        )

    def blocks(self, chunk: Chunk) -> Iterator[tuple[Chunk, FloatArray]]:
        """Yield parts of the chunk, each with the regressors of its steps."""
        plan, d, n_spans = self.plan, chunk.rows.shape[1], len(self.plan.spans)
        means = self.starts.get(chunk.offset) or self._blank()
        n_own = d * (n_spans + 1)
        width = n_own + 2 * len(plan.waves) + self.timeline.n_exog
        size = max(_BLOCK_ENTRIES // width, _LEAST_BLOCK)
        for first in range(0, len(chunk.steps), size):
            part = self._deseasoned(
                chunk.cut(first, min(first + size, len(chunk.steps)))
            )
            ends = part.offset, part.offset + len(part.steps)
            centre = plan.origin
            if self.centres is not None:
                centre = self.centres[self.timeline.path_of(np.arange(*ends))]
            regressors = np.empty((len(part.steps), width))
            np.subtract(part.rows[: len(part.steps)], centre, out=regressors[:, :d])
            gaps = plan.gaps(part, self.timeline)
            means = means.follow(part.rows, gaps, plan.spans, regressors[:, d:n_own])
            if width > n_own:
                regressors[:, n_own:] = plan.inputs(self.timeline, *ends)
            yield part, regressors
