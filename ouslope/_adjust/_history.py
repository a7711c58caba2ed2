"""Sums of the moves against all that is known before them. They merge, like moments."""

import operator
from dataclasses import dataclass, replace
from functools import partial, reduce
from typing import Self

import numpy as np

from ouslope._adjust._sizes import Sizes, Trimmer
from ouslope._core._history import sum_blocks
from ouslope._input import Timeline
from ouslope._moments import WHOLE, Bins, Chunk, Moments, Source, Table
from ouslope._moments._moments import Keyed
from ouslope._moments._regressors import Plan, Regressors, RunningMeans
from ouslope._moments._views import Joint
from ouslope._state import stored
from ouslope._typing import FloatArray, IndexArray


@stored("history")
@dataclass(frozen=True)
class History:
    plan: Plan
    bins: Bins
    trimmer: Trimmer
    sums: Table[Moments]  # with the regressors in the place of the states
    sizes: Sizes
    means: RunningMeans  # after the last step
    is_by_path: bool  # whether each path is taken about its own mean
    between: Moments | None = None  # of those means
    centre: FloatArray | None = None  # that of the last path
    n_paths: int = 1
    extent: FloatArray | float = 0.0  # the time spanned, by each clock

    @classmethod
    def start(cls, plan: Plan, bins: Bins, plain: Moments, is_by_path: bool) -> Self:
        """Return that of no rows, for series whose ``plain`` moments are known."""
        means = RunningMeans.blank(len(plan.spans), len(plain.state))
        plan = replace(plan, origin=plain.state)
        return cls(plan, bins, Trimmer.of(plain), Table(), Sizes(), means, is_by_path)

    @property
    def count(self) -> int:
        return sum(part.count for part in self.sums.values())

    @property
    def level(self) -> FloatArray:
        """What ``x`` is measured from, on average over the paths."""
        return self.plan.origin + (self.between.state if self.between else 0)

    def plain(self, sums: Moments) -> Moments:
        """Return the moments of the series alone, from some of ``sums``."""
        x = slice(len(self.plan.origin))
        state = self.level + sums.state[x]
        return replace(sums, state=state, gram=sums.gram[x, x], cross=sums.cross[:, x])

    def read(self, source: Source, timeline: Timeline) -> tuple[Self, Regressors]:
        """Return the history with the rows of ``source``, and their regressors."""
        regressors, means = Regressors(self.plan, timeline).through(source, self.means)
        history = replace(
            self,
            means=means,
            n_paths=self.n_paths + timeline.n_paths - 1,
            extent=self.extent + timeline.extent(),
        )
        if self.is_by_path and (self.centre is None or timeline.n_paths > 1):
            read = partial(_path_sums, self.plan, timeline)
            totals = source.reduce(read, "path means").of(timeline.n_paths)
            history, centres = history._with_paths(totals)
            regressors = replace(regressors, centres=centres)
        elif self.centre is not None:
            regressors = replace(regressors, centres=self.centre[None])
        sums, sizes = source.reduce(
            partial(measure, regressors, self.bins, self.trimmer), "history"
        )
        return replace(
            history, sums=self.sums + sums, sizes=self.sizes + sizes
        ), regressors

    def _with_paths(self, totals: FloatArray) -> tuple[Self, FloatArray]:
        """Take in the ``sum_blocks`` of each path, and return the centre of each."""
        d, durations = len(self.plan.origin), totals[:, -1:]
        centres = self.plan.origin + totals[:, d:-1] / np.where(durations, durations, 1)
        if self.centre is not None:  # the first path goes on, about the same centre
            centres[0], totals = self.centre, totals[1:]
        parts = [part for part in (self.between, between_paths(totals)) if part]
        between = reduce(operator.add, parts) if parts else None
        return replace(self, between=between, centre=centres[-1].copy()), centres


def measure(
    regressors: Regressors, bins: Bins, trimmer: Trimmer | None, chunk: Chunk
) -> Joint:
    """Return the ``sums`` and the ``sizes`` of a chunk."""
    sums, sizes, plan = Table[Moments](), Sizes(), regressors.plan
    d, n_spans = len(plan.origin), len(plan.spans)
    for part, known in regressors.blocks(chunk):
        for cell, index in part.cells(WHOLE, bins):
            at = index if len(index) < len(known) else slice(None)
            roots = np.sqrt(part.steps[at])
            factors = roots[0] if part.even else roots[:, None]
            moves = np.subtract(part.rows[1:][at], part.rows[:-1][at], dtype=float)
            moves /= factors
            states = known[at]
            states *= factors
            if trimmer and n_spans and roots[0] ** 2 < plan.longest:
                lags = states[:, d : d * (n_spans + 1)].reshape(len(roots), -1, d)
                sizes += trimmer.trim(states[:, :d], lags, moves)
            sums += Table({cell: Moments.of(roots, states, moves)})
    return Joint((sums, sizes))


class BlockSums(Keyed[int, FloatArray]):
    """The ``sum_blocks`` of runs of blocks, by the number of the first."""

    def __add__(self, other: Self) -> Self:
        merged = type(self)(self)
        for first, sums in other.items():
            if first in merged:  # a block longer than a chunk
                sums = sums.copy()
                sums[0] += merged[first][0]
            merged[first] = sums
        return merged

    @classmethod
    def between(cls, edges: IndexArray, origin: FloatArray, chunk: Chunk) -> Self:
        """Sum what the chunk has of the blocks of rows between ``edges``."""
        first = int(np.searchsorted(edges, chunk.offset, side="right")) - 1
        last = int(np.searchsorted(edges, chunk.offset + len(chunk.steps)))
        own = (edges[first : last + 1] - chunk.offset).clip(0, len(chunk.steps))
        return cls({first: sum_blocks(chunk.rows, chunk.steps, origin, own)})

    def of(self, n_blocks: int) -> FloatArray:
        """Return a row for each block."""
        totals = np.zeros((n_blocks, next(iter(self.values())).shape[1]))
        for first, sums in self.items():
            totals[first : first + len(sums)] += sums
        return totals


def between_paths(totals: FloatArray) -> Moments | None:
    """Return the moments of the paths' means, from the ``sum_blocks`` of each."""
    totals = totals[totals[:, -1] > 0]
    if not len(totals):
        return None
    roots, d = np.sqrt(totals[:, -1]), totals.shape[1] // 2
    scaled = totals / roots[:, None]
    return Moments.of(roots, scaled[:, d:-1], scaled[:, :d])


def _path_sums(plan: Plan, timeline: Timeline, chunk: Chunk) -> BlockSums:
    return BlockSums.between(timeline.bounds, plan.origin, plan.usual(chunk))
