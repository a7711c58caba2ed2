"""Reading chunks whose transitions depend on the rows before them.

A chunk leaves its first rows unread. They are read when it is merged with the chunk
before it, so no source need hand out chunks that overlap.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Generic, Self

from ouslope._moments._chunks import Chunk
from ouslope._moments._moments import M


@dataclass(frozen=True)
class Seamed(Generic[M]):
    """The sum over a stretch of rows but for its ``head``, and copies of its ends."""

    read: Callable[[Chunk, int], M]  # sums a chunk, but for so many steps at its start
    memory: int  # the earlier steps that a transition needs
    total: M
    head: Chunk
    tail: Chunk

    @classmethod
    def of(cls, read: Callable[[Chunk, int], M], memory: int, chunk: Chunk) -> Self:
        total = read(chunk, memory if chunk.offset else 0)
        return cls(read, memory, total, *_ends(chunk, memory))

    def __add__(self, other: Self) -> Self:
        seam, n_own = self.tail.then(other.head), len(self.tail.steps)
        between = self.read(seam, self.memory if self.head.offset else n_own)
        head, tail = _ends(seam, self.memory)
        return replace(
            self,
            total=self.total + between + other.total,
            head=head if n_own < self.memory else self.head,
            tail=tail if len(other.tail.steps) < self.memory else other.tail,
        )


def _ends(chunk: Chunk, size: int) -> tuple[Chunk, Chunk]:
    stop = len(chunk.steps)
    head, tail = (
        replace(end, rows=end.rows.copy(), steps=end.steps.copy())
        for end in (chunk.cut(0, size), chunk.cut(max(stop - size, 0), stop))
    )
    return head, tail
