"""A source whose holes are filled, and the moments that its rows would have had."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise

import numpy as np

from ouslope._moments import Bins, Chunk, Groups, Moments, Source, Summary, Table
from ouslope._moments._chunks import N_RECENT
from ouslope._moments._jumps import Sums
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


@dataclass(frozen=True)
class _Filler:
    process: Process
    is_volatile: bool
    bounds: IndexArray
    groups: Groups
    bins: Bins
    n_before: int  # rows of a stream, so that its pieces get other draws
    kept: dict[int, tuple[Chunk, Table[Moments]]] | None

    def __call__(self, read: Callable[[Chunk], M], chunk: Chunk) -> Joint:
        made = self.kept.get(chunk.offset) if self.kept else None
        if made is None:
            made = self._fill(chunk)
            if self.kept is not None:
                self.kept[chunk.offset] = made
        return Joint((read(made[0]), made[1], Last(N_RECENT, made[0])))

    def _fill(self, chunk: Chunk) -> tuple[Chunk, Table[Moments]]:
        links = links_of(chunk, self.bounds, self.process.step)
        links = without_outages(links, np.isnan(chunk.rows))
        steps = np.where(np.isnan(links), np.nan, chunk.steps)
        whole = replace(chunk, rows=np.array(chunk.rows, float, order="C"), steps=steps)
        rng = np.random.default_rng([_SEED, self.n_before + chunk.offset])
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


class Completed(View):
    """Rows whose holes are drawn by ``process``, given the other cells of their chunk.

    They vary as whole rows do, so that the jump filter and the checks can judge them.
    """

    def __init__(
        self,
        source: Source,
        bounds: IndexArray,
        process: Process,
        groups: Groups,
        past: Summary,
        *,
        is_volatile: bool,
    ) -> None:
        super().__init__(source)
        bins = past.bins or Bins(source.first_step)
        is_small = len(self.whole.steps) * self.n_series <= _KEPT_CELLS
        kept: dict[int, tuple[Chunk, Table[Moments]]] | None = {} if is_small else None
        self._fill = _Filler(
            process, is_volatile, bounds, groups, bins, past.n_pairs, kept
        )
        self._past = past

    def reduce(self, read: Callable[[Chunk], M], name: str) -> M:
        result: M
        result, self._expected, self._last = self._source.reduce(
            partial(self._fill, read), name
        )
        return result

    def last(self, n_rows: int) -> Chunk:
        chunk: Chunk = self._last.chunk.last(n_rows)
        return chunk

    def without_draws(self, summary: Summary) -> Summary:
        """Return the summary of these rows, unweighted, less the luck of the draw."""
        expected = self._past.raw + self._expected
        if summary.is_raw:
            return replace(
                summary, raw=expected, sums=Sums.unweighted(expected, expected)
            )
        filtered = Table(
            (cell, part.shifted(summary.raw[cell], expected[cell]))
            for cell, part in summary.filtered.items()
        )
        return replace(summary, raw=expected, sums=Sums.unweighted(filtered, expected))
