"""Paths in memory or in a memory map, read a chunk at a time or by threads."""

import operator
from collections.abc import Callable
from copy import copy
from dataclasses import replace
from functools import reduce
from itertools import pairwise
from typing import Self

import numpy as np

from ouslope._input import Paths, Tail
from ouslope._input._steps import between_complete, count_steps
from ouslope._moments._chunks import Chunk
from ouslope._moments._moments import M
from ouslope._progress import track_map
from ouslope._threads import blas_threads

_CHUNK_SIZE = 2**15  # rows; enough to hide Python's overhead with a single series
_THREADED_WORK = 5e7  # multiplications, below which starting threads costs more


class Source:
    """Rows that can be read in chunks, after any that were ``held`` back."""

    def __init__(
        self, paths: Paths, n_threads: int = 1, held: Chunk | None = None
    ) -> None:
        self.paths, self.n_threads = paths, n_threads
        self.whole = Chunk(paths.rows, paths.transitions, 0, paths.step is not None)
        self.n_sure = paths.n_transitions  # the transitions known before reading
        self.n_series = paths.rows.shape[1]
        self._held = held
        if held is not None:
            complete = ~np.isnan(held.rows).any(axis=1)
            held = replace(held, steps=between_complete(held.steps, complete))
            self.whole = held.then(self.whole)
            self.n_sure += len(held.starts())
        self.n_possible = self.n_sure  # and the most that reading can find

    def opened(self) -> Self:
        """Return the same rows, with transitions even where they have a NaN."""
        source, paths = copy(self), self.paths
        count = count_steps(paths.steps)
        paths = replace(paths, transitions=paths.steps, n_transitions=count)
        Source.__init__(source, paths, self.n_threads)
        if self._held is not None:
            source.whole = self._held.then(source.whole)
            source.n_sure = source.n_possible = count + len(self._held.starts())
        source.n_series = self.n_series
        return source

    @property
    def has_nan(self) -> bool:
        """Whether a NaN is known of before reading."""
        complete = self.paths.complete
        return not (complete[0] if complete.strides == (0,) else complete.all())

    @property
    def first_step(self) -> float:
        steps = self.whole.steps
        return float(steps[0 if steps[0] > 0 else np.argmax(steps > 0)])

    def reduce(self, read: Callable[[Chunk], M], name: str) -> M:
        """Return the sum of ``read`` over the chunks; ``name`` labels the progress."""
        size, d = len(self.whole.steps), self.whole.rows.shape[1]
        n_threads = self.n_threads if size * d**2 > _THREADED_WORK else 1
        n_chunks = -(-size // (_CHUNK_SIZE * n_threads)) * n_threads
        edges = [size * k // n_chunks for k in range(n_chunks + 1)]
        chunks = [self.whole.cut(*ends) for ends in pairwise(edges)]
        with blas_threads(1):  # the chunks have the threads
            return reduce(operator.add, track_map(name, read, chunks, n_threads))

    def tail(self) -> Tail:
        """Return the end of the last path, once the rows have been read."""
        return self.paths.tail

    def last(self, n_rows: int) -> Chunk:
        """Return a copy of the last rows, once they have been read."""
        return self.whole.last(n_rows)
