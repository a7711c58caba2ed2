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

_CHUNK_SIZE = 2**15


class Source:
    """Rows that can be read in chunks."""

    def __init__(self, paths: Paths, n_threads: int = 1) -> None:
        self.paths, self.n_threads = paths, n_threads
        self.n_pairs = len(paths.steps)
        self.n_sure = paths.n_transitions  # the transitions known before reading

    @property
    def first_step(self) -> float:
        steps = self.paths.steps
        return self.paths.step or float(steps[np.argmax(steps > 0)])

    def tail(self) -> Tail:
        """Return the end of the last path, once the rows have been read."""
        return self.paths.tail()

    def reduce(self, read: Callable[[Chunk], M], name: str) -> M:
        """Return the sum of ``read`` over the chunks; ``name`` labels the progress."""
        paths, size = self.paths, self.n_pairs
        # Threads pay only for some hundred million multiplications.
        n_threads = self.n_threads if size * paths.rows.shape[1] ** 2 > 5e7 else 1
        n_chunks = -(-size // (_CHUNK_SIZE * n_threads)) * n_threads
        edges = [size * k // n_chunks for k in range(n_chunks + 1)]
        chunks = [
            Chunk(paths.rows[a : b + 1], paths.steps[a:b], a, paths.step is not None)
            for a, b in pairwise(edges)
        ]
        return reduce(operator.add, track_map(name, read, chunks, n_threads))
