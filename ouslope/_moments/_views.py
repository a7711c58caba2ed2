"""Sources that read another source, and do more with each of its chunks."""

import operator
from collections.abc import Callable
from functools import partial
from typing import Any, Self

import numpy as np

from ouslope._moments._chunks import N_RECENT, Chunk, Group, Groups
from ouslope._moments._moments import M
from ouslope._moments._source import _CHUNK_SIZE, Source


class Joint(tuple[Any, ...]):
    """Several sums that merge side by side."""

    def __add__(self, other: Self) -> Self:  # type: ignore[override]
        return type(self)(map(operator.add, self, other))


def _both(
    first: Callable[[Chunk], Any], second: Callable[[Chunk], Any], chunk: Chunk
) -> Joint:
    return Joint((first(chunk), second(chunk)))


class View(Source):
    def __init__(self, source: Source) -> None:
        self.paths, self.whole, self._source = source.paths, source.whole, source
        self.n_sure, self.n_possible = source.n_sure, source.n_possible
        self.n_series = source.n_series


class Tapped(View):
    """Its first reading also sums ``tap``, so that rows need not be made again."""

    def __init__(self, source: Source, tap: Any) -> None:
        super().__init__(source)
        self.tap = tap
        self.total: Any = None

    def reduce(self, read: Callable[[Chunk], M], name: str) -> M:
        if self.total is not None:
            return self._source.reduce(read, name)
        result: M
        result, self.total = self._source.reduce(partial(_both, read, self.tap), name)
        return result

    def last(self, n_rows: int) -> Chunk:
        return self._source.last(n_rows)


class Last:
    """The last ``n_rows`` of consecutive chunks."""

    def __init__(self, n_rows: int, chunk: Chunk) -> None:
        self.n_rows, self.chunk = n_rows, chunk.last(n_rows)

    def __add__(self, later: Self) -> Self:
        if len(later.chunk.rows) == self.n_rows:
            return later
        return type(self)(self.n_rows, self.chunk.then(later.chunk))


class Paired(View):
    """Transitions that no longer join up, each as a pair of rows of its own.

    ``change`` returns the state and the move of each step of a chunk.
    """

    def __init__(self, source: Source, change: Callable[[Chunk], Any]) -> None:
        super().__init__(source)
        self._change = change
        self._last: Chunk | None = None
        # Rows that would be held at once anyway are made only once.
        self._made: dict[int, Chunk] | None = (
            {} if len(self.whole.steps) <= _CHUNK_SIZE else None
        )

    @staticmethod
    def regroup(groups: Groups) -> Groups:
        """Return the groups of the pairs, from those of the source's transitions."""

        def double(group: Group | None) -> Group | None:
            if isinstance(group, range):
                return range(2 * group.start, 2 * group.stop)
            return None if group is None else 2 * group

        return {number: double(group) for number, group in groups.items()}

    def reduce(self, read: Callable[[Chunk], M], name: str) -> M:
        both = partial(_both, read, partial(Last, N_RECENT))
        result: M
        result, last = self._source.reduce(
            partial(_paired, self._change, self._made, both), name
        )
        self._last = last.chunk
        return result

    def last(self, n_rows: int) -> Chunk:
        if self._last is None:  # there was no transition to read
            return Chunk(np.zeros((1, self.n_series)), np.empty(0), 0, even=True)
        return self._last.last(n_rows)


def _paired(
    change: Callable[[Chunk], Any],
    made: dict[int, Chunk] | None,
    read: Callable[[Chunk], Joint],
    chunk: Chunk,
) -> Joint:
    if made and chunk.offset in made:
        return read(made[chunk.offset])
    states, moves = change(chunk)
    rows, steps = (
        np.empty((2 * len(states) + 1, states.shape[1])),
        np.full(2 * len(states), np.nan),
    )
    rows[:-1:2], rows[1::2], rows[-1], steps[::2] = (
        states,
        states + moves,
        0,
        chunk.steps,
    )
    pairs = Chunk(rows, steps, 2 * chunk.offset, chunk.even)
    if made is not None:
        made[chunk.offset] = pairs
    return read(pairs)
