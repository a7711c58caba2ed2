"""A cheap look at the rows, which spares a clean path the sums over its whole past.

It makes the full checks twice, on few rows: on the last ones, for fast memory, and on
blocks that cover them all, for slow memory. Slight noise on the readings takes all rows
to show, but only each series' own moves.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from ouslope._adjust._blur import stands_out
from ouslope._adjust._checks import DOUBTFUL_LEVEL, Checks, can_check
from ouslope._adjust._design import Design
from ouslope._adjust._factors import has_hidden_factor
from ouslope._adjust._history import BlockSums, between_paths, measure
from ouslope._adjust._inputs import Columns, design_of, shown_waves
from ouslope._adjust._path_means import LEAST_LENGTH, paths_differ
from ouslope._adjust._sizes import Inflation
from ouslope._core._history import sum_echoes
from ouslope._input import Timeline
from ouslope._linalg import or_infinite, to_correlation
from ouslope._moments import Bins, Chunk, Moments
from ouslope._moments._regressors import Plan, Regressors, RunningMeans
from ouslope._moments._views import Joint, Last
from ouslope._typing import BoolArray, FloatArray, IndexArray

# A block for every 32 rows, within limits, keeps the looks to a fraction of a fit.
_SHARE, _FEWEST, _MOST = 32, 1024, 4096
_FAST_SPANS = np.array([1.0, 8.0])  # steps
_SLOW_SPANS = np.array([1.0, 5.0])  # blocks
_SHORT = 16  # rows in a block; up to here the last rows showed nothing more
_SUSPECT = 0.02  # a p-value; the full check, which is stricter, then costs a few fits
_N_ORDERS = 2  # of the waves to look for; a cycle seldom lacks both


class Plain(NamedTuple):
    """The regression of the moves on the series alone."""

    moments: Moments
    columns: Columns
    design: Design

    @classmethod
    def of(cls, moments: Moments) -> Self:
        columns = Columns.plain(moments)
        return cls(moments, columns, design_of(moments, columns, np.empty(0)))


@dataclass(frozen=True)
class Sketcher:
    """Takes what the screen needs from each chunk, during the first reading."""

    plan: Plan
    timeline: Timeline
    edges: IndexArray  # of the blocks

    @classmethod
    def of(cls, plan: Plan, timeline: Timeline) -> Self:
        n_steps = len(timeline) - 1
        n_blocks = min(max(n_steps // _SHARE, _FEWEST), _MOST, n_steps)
        return cls(plan, timeline, np.arange(n_blocks + 1) * n_steps // n_blocks)

    @property
    def has_blocks(self) -> bool:
        """Whether the last rows leave any out, or their paths are too short to tell."""
        return len(self.edges) < len(self.timeline) or not self.has_long_paths

    @property
    def has_long_paths(self) -> bool:
        return len(self.plan.spans) > 0

    def __call__(self, chunk: Chunk) -> Joint:
        usual, origin = self.plan.usual(chunk), np.zeros(chunk.rows.shape[1])
        blocks, paths, bounds = BlockSums(), BlockSums(), self.timeline.bounds
        if self.has_blocks:
            blocks = BlockSums.between(self.edges, origin, usual)
        if len(bounds) > 2 and self.timeline.length >= LEAST_LENGTH:
            paths = BlockSums.between(bounds, origin, usual)
        n_last = len(self.edges) // 2 if self.has_blocks else len(self.edges)
        is_late = chunk.offset + len(chunk.steps) + n_last >= len(self.timeline)
        last = Last(n_last, usual if is_late else usual.cut(0, 1))
        return Joint((blocks, paths, last, sum_echoes(usual.rows, usual.steps)))

    def paths_differ(self, sketch: Joint, moments: Moments) -> bool:
        if not sketch[1]:
            return False
        between = between_paths(sketch[1].of(self.timeline.n_paths))
        return between is not None and paths_differ(moments, between, is_within=False)

    @staticmethod
    def echoes(sketch: Joint, plain: Plain) -> bool:
        """Return whether each move foretells the next, as under noise or averaging."""
        sums, (count, duration, pairs) = sketch[3][:-3], sketch[3][-3:]
        moments, columns, design = plain
        if not (count and can_check(design.count, design.size)):
            return False
        # The step before a move and the mean one, in the design's unit of time.
        before, usual = np.array([pairs / duration, duration / count]) / moments.step
        square = before * usual * design.square
        slopes, latest = design.cross @ design.inverse, before * design.cross + square
        news = square - latest @ design.inverse @ latest.T
        means = (sums - moments.velocity**2 * pairs) / duration
        means = means[columns.series] * moments.step / columns.scale**2
        means -= np.sum(slopes * latest, axis=1)
        scale, alike = to_correlation(design.noise(slopes) * news)
        return bool(stands_out(np.sqrt(count) * means / or_infinite(scale), alike))

    def suspects(self, sketch: Joint, plain: Plain, support: BoolArray) -> bool:
        """Return whether the rows may call for more than their ``plain`` sums."""
        (blocks, _, last, _), (moments, columns, design) = sketch, plain
        if self.has_long_paths and design.wanders:
            return True
        waves = self.plan.waves[np.flatnonzero(self.plan.waves.orders <= _N_ORDERS)]
        plan, bins = (
            replace(self.plan, waves=waves, origin=moments.state),
            Bins(self.plan.step),
        )
        # Short blocks and the echoes leave little between them, waves aside.
        is_covered = self.has_blocks and self.edges[1] <= _SHORT and not len(waves)
        if self.has_long_paths and not is_covered:
            # A second fast mean fills the gap up to the length of a block.
            spans = _FAST_SPANS[: 1 + (self.edges[1] > 2 * _FAST_SPANS[1])]
            fast = replace(plan, spans=spans) if self.has_blocks else plan
            offset = len(self.timeline) - len(last.chunk.rows)
            regressors = Regressors(fast, self.timeline)
            table, _ = measure(
                regressors, bins, None, replace(last.chunk, offset=offset)
            )
            if table and _is_suspect(table.pooled(), fast, is_all=not blocks):
                return True
        if blocks:
            sums = self._held_sums(blocks.of(len(self.edges) - 1), moments, plan)
            slow = replace(plan, spans=_SLOW_SPANS * self.edges[-1] / len(self.edges))
            if _is_suspect(sums, slow):
                return True
        return has_hidden_factor(design, support[columns.series][:, columns.series], 1)

    def _held_sums(self, totals: FloatArray, moments: Moments, plan: Plan) -> Moments:
        """Return the sums of regressors that stay as they are at each block's start."""
        d, lengths, n_spans = len(moments.state), totals[:, -1:], len(_SLOW_SPANS)
        own = lengths * np.concatenate([moments.velocity, moments.state])
        np.subtract(totals[:, :-1], own, out=own)  # the moves, and then the states
        levels = own[:-1, d:] / np.where(lengths > 0, lengths, 1)[:-1]
        held = np.zeros((len(totals), n_spans * d + 2 * len(plan.waves)))
        blank = RunningMeans.blank(n_spans, d)
        blank.follow(levels, np.ones(len(levels)), _SLOW_SPANS, held[1:])
        for k in range(n_spans):
            held[1:, k * d : (k + 1) * d] -= levels
        if len(plan.waves):
            clocks = self.timeline.clocks_at((self.edges[1:] + self.edges[:-1]) // 2)
            held[:, n_spans * d :] = plan.waves.at(clocks)
        held -= lengths.T @ held / moments.duration
        products = own.T @ held
        held *= np.sqrt(lengths)
        gram = np.empty(2 * (d + held.shape[1],))
        gram[:d, :d], gram[d:, d:] = moments.gram, held.T @ held
        gram[:d, d:], gram[d:, :d] = products[d:], products[d:].T
        cross = np.concatenate([moments.cross, products[:d]], axis=1)
        return replace(moments, state=np.zeros(len(gram)), gram=gram, cross=cross)


def _is_suspect(sums: Moments, plan: Plan, *, is_all: bool = False) -> bool:
    """Make the checks with classical variances, which errs towards suspicion."""
    n_spans, waves = len(plan.spans), np.arange(len(plan.waves))
    if len(waves) and len(shown_waves(sums, plan, n_spans, waves)):
        return True
    design = design_of(sums, Columns.of(sums, plan, n_spans, waves[:0]), plan.spans)
    if (checks := Checks.of(design, Inflation.none(design.size))) is None:
        return False
    drivers = checks.drivers()
    level = DOUBTFUL_LEVEL if is_all and checks.is_short else _SUSPECT
    return len(drivers) > 0 or checks.own_memory(drivers) < level
