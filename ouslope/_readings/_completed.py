"""A source whose unseen cells are drawn, and the drawing of holes."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np

from ouslope._moments import Bins, Chunk, Groups, Moments, Source, Table
from ouslope._moments._chunks import N_RECENT
from ouslope._moments._moments import M
from ouslope._moments._views import Joint, Last, View
from ouslope._process import Process
from ouslope._readings._chain import Chain
from ouslope._readings._links import links_of, without_outages
from ouslope._typing import IndexArray

_BLOCK_ENTRIES = 2**23  # of the holes' covariances held at once, which take 128 MB
_KEPT_CELLS = 2**23  # up to 64 MB of completed rows are kept between readings
_SEED = 0x401E5  # any but those with which users simulate


def blocks_of(chunk: Chunk) -> Iterator[Chunk]:
    """Cut a chunk where the covariances of its holes would take too much memory."""
    counts = np.isnan(chunk.rows[1:]).sum(axis=1)
    counts[counts == chunk.rows.shape[1]] = 0  # mostly outages, which are not filled
    cuts = np.flatnonzero(np.diff(np.cumsum(counts**2) // _BLOCK_ENTRIES)) + 1
    for ends in pairwise([0, *cuts.tolist(), len(counts)]):
        yield chunk.cut(*ends)


def generator_for(chunk: Chunk, n_before: int) -> np.random.Generator:
    """Return that of a chunk's draws, which differ for each piece of a stream."""
    return np.random.default_rng([_SEED, n_before + chunk.offset])


@dataclass(frozen=True)
class Filler:
    """Draws the holes of a chunk by ``process``, and sums the expected moments."""

    process: Process
    is_volatile: bool
    bounds: IndexArray
    groups: Groups
    bins: Bins
    n_before: int  # rows of a stream

    def __call__(self, chunk: Chunk) -> tuple[Chunk, Table[Moments]]:
        links = links_of(chunk, self.bounds, self.process.step)
        links = without_outages(links, np.isnan(chunk.rows))
        steps = np.where(np.isnan(links), np.nan, chunk.steps)
        whole = replace(chunk, rows=np.array(chunk.rows, float, order="C"), steps=steps)
        rng = generator_for(chunk, self.n_before)
        expected = Table[Moments]()
        for part in blocks_of(whole):  # each starts from the last row drawn
            own = links[part.offset - chunk.offset :][: len(part.steps)]
            chain = Chain(
                self.process, part.rows, own, with_jumps=False, keeps_lone_rows=True
            )
            means, part.rows[:] = chain.smooth(rng, is_volatile=self.is_volatile)
            for cell, index in part.cells(self.groups, self.bins):
                moments = Moments.measure(means, part.steps, index, part.even)
                expected += Table({cell: chain.expect(moments, part.steps, index)})
        return whole, expected


Draw = Callable[[Chunk], tuple[Chunk, Any]]


class Drawn(View):
    """Rows that ``draw`` makes of each chunk, with ``extra`` sums that it finds.

    They vary as whole rows do, so that the jump filter and the checks can judge them.
    """

    def __init__(self, source: Source, draw: Draw) -> None:
        super().__init__(source)
        is_small = len(self.whole.steps) * self.n_series <= _KEPT_CELLS
        self._read = partial(_read_drawn, draw, {} if is_small else None)
        self.extra: Any = None

    def reduce(self, read: Callable[[Chunk], M], name: str) -> M:
        result: M
        result, self.extra, self._last = self._source.reduce(
            partial(self._read, read), name
        )
        return result

    def last(self, n_rows: int) -> Chunk:
        chunk: Chunk = self._last.chunk.last(n_rows)
        return chunk


def _read_drawn(
    draw: Draw,
    kept: dict[int, tuple[Chunk, Any]] | None,
    read: Callable[[Chunk], M],
    chunk: Chunk,
) -> Joint:
    made = kept[chunk.offset] if kept and chunk.offset in kept else draw(chunk)
    if kept is not None:
        kept[chunk.offset] = made
    return Joint((read(made[0]), made[1], Last(N_RECENT, made[0])))
