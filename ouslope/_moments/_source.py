"""Paths in memory or in a memory map, read a chunk at a time or by threads."""

import operator
from collections.abc import Callable
from functools import reduce
from itertools import pairwise

import numpy as np

from ouslope._input import Paths, Tail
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
        if held is not None:
            self.whole = held.then(self.whole)
            self.n_sure += len(held.starts())
        self.n_possible = self.n_sure  # and the most that reading can find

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
