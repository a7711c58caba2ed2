"""Paths in a Dask array, read where its chunks are."""

import operator
from collections.abc import Callable
from dataclasses import replace
from functools import reduce
from itertools import pairwise
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from ouslope._input import Clock, Tail, read_paths
from ouslope._input._losses import Tally, require_transitions, warn_of_losses
from ouslope._input._numbers import to_floats
from ouslope._moments._chunks import N_RECENT, Chunk
from ouslope._moments._moments import M
from ouslope._moments._source import Source
from ouslope._threads import blas_threads
from ouslope._typing import FloatArray

_FAN_IN = 8  # sums merged by one task; Dask's own reductions take 4 to 16


def is_dask_array(X: Any) -> bool:
    return type(X).__module__.startswith("dask.array")


def unmask(X: Any, empty: list[int]) -> Any:
    """Put NaN for what is masked, and 0 for NaN in the ``empty`` columns."""
    dtype = np.float32 if X.dtype == np.float32 else np.float64
    # Its meta need not tell whether the chunks are masked.
    X = X.map_blocks(to_floats, meta=np.empty((0,) * X.ndim, dtype))
    if not empty:
        return X
    return np.where(np.isnan(X) & np.isin(np.arange(X.shape[-1]), empty), 0, X)


class DaskSource(Source):
    """The times are worked out here, from the shape; the NaNs by each chunk."""

    def __init__(
        self,
        X: Any,
        clock: Clock,
        times: Any,
        *,
        reset: bool,
        empty: list[int],
        on_empty: Callable[[list[int]], None],
        find_holes: bool,
        fills_holes: bool,
    ) -> None:
        """Fill the ``empty`` columns, and tell ``on_empty`` of those found in a fit.

        Folds are cut by the transitions, so for them we ``find_holes`` in a first pass.
        A caller that ``fills_holes`` loses nothing to them.
        """
        if np.isnan(X.shape).any():
            X = X.copy().compute_chunk_sizes()
        self._rows = unmask(X, empty).reshape(-1, X.shape[-1]).rechunk({1: -1})
        self._on_empty = on_empty if reset else None
        self._last: NDArray[Any] | None = None
        outline: Any = np.broadcast_to(0.0, (*X.shape[:-1], 1))
        if find_holes:
            holes = np.isnan(self._rows).any(axis=1).compute()
            if holes.all() and self._fill_empty():
                holes = np.isnan(self._rows).any(axis=1).compute()
            outline = np.where(holes, np.nan, 0.0).reshape(outline.shape)
        super().__init__(
            read_paths(
                outline, clock, reset=reset, times=times, fills_holes=fills_holes
            )
        )
        if times is not None and (np.diff(times) < 0).any():
            raise ValueError("A Dask array must be in time order: sort it by times.")
        self.n_sure, self.n_series = 0, X.shape[-1]
        self._is_tallied, self._is_open = find_holes or fills_holes, False

    def opened(self) -> Self:
        source = super().opened()
        source._is_open = True
        return source

    def _fill_empty(self) -> bool:
        """Look for empty columns, which takes a pass; return whether any was filled."""
        if self._on_empty is None:
            return False
        is_empty = np.isnan(self._rows).all(axis=0).compute()
        if is_empty.all() or not is_empty.any():
            return False
        empty = np.flatnonzero(is_empty).tolist()
        self._on_empty(empty)
        self._rows = unmask(self._rows, empty)
        return True

    def tail(self) -> Tail:
        rows = self._rows[-1:].compute() if self._last is None else self._last[-1:]
        return replace(self.paths.tail, rows=rows.astype(float))

    def last(self, n_rows: int) -> Chunk:
        assert self._last is not None
        rows, outline = self._last[-n_rows:], super().last(min(n_rows, N_RECENT))
        steps = read_paths(rows, need_transitions=False).transitions * outline.steps
        return Chunk(rows.astype(float), steps, 0, outline.even)

    def map_blocks(self, function: Callable[[NDArray[Any], int], FloatArray]) -> Any:
        """Return ``function`` of each block of rows and its offset, lazily."""

        def apply(block: NDArray[Any], block_info: Any) -> FloatArray:
            offset = block_info[0]["array-location"][0][0]
            return function(block, offset) if len(block) else block

        return self._rows.map_blocks(apply, meta=np.empty((0, 0)))

    def reduce(self, read: Callable[[Chunk], M], name: str) -> M:
        from dask.base import compute
        from dask.delayed import delayed

        edges = np.cumsum([0, *self._rows.chunks[0]]).tolist()
        lazy = self._rows.to_delayed().ravel()
        blocks = [
            (a, b, block)
            for (a, b), block in zip(pairwise(edges), lazy, strict=True)
            if b > a
        ]
        heads = [delayed(np.copy)(block[:1]) for *_, block in blocks[1:]]
        reader, even = delayed(read, traverse=False), self.paths.step is not None
        steps = self.paths.steps
        is_one_step = steps.strides == (0,)  # so as not to send one number many times
        parts = [
            delayed(_read_block)(
                reader,
                block,
                head,
                steps[0] if is_one_step else steps[a:b],
                a,
                even,
                self._is_open,
            )
            for (a, b, block), head in zip(blocks, [*heads, None], strict=True)
        ]
        while len(parts) > 1:
            parts = [
                delayed(_merge)(*parts[k : k + _FAN_IN])
                for k in range(0, len(parts), _FAN_IN)
            ]
        ends = [x[-N_RECENT:].copy() for _, b, x in blocks if b > edges[-1] - N_RECENT]
        total: M
        with blas_threads(1):
            (total, count), ends = compute(parts[0], ends)
        if not count and self._fill_empty():
            return self.reduce(read, name)
        if not self._is_tallied:
            self._is_tallied = True
            tally = Tally(count, n_incomplete=self.paths.n_transitions - count)
            require_transitions(tally, self.paths.clock, None, at_least=1)
            warn_of_losses(tally, self.paths.clock, None)
        self._last = np.concatenate(ends)[-N_RECENT:]
        return total


def _read_block(
    read: Callable[[Chunk], M],
    block: NDArray[Any],
    head: NDArray[Any] | None,
    steps: FloatArray | float,
    offset: int,
    even: bool,
    is_open: bool,
) -> tuple[M, int]:
    """Read a block, with the transition to the ``head`` of the next."""
    rows = block if head is None else np.concatenate([block, head])
    try:
        paths = read_paths(rows, need_transitions=False)
    except ValueError as error:
        raise ValueError(f"Counting from row {offset}: {error}") from None
    lengths = steps * (paths.steps if is_open else paths.transitions)  # ones, or NaN
    count = np.count_nonzero(lengths > 0)
    return read(Chunk(paths.rows, lengths, offset, even)), int(count)


def _merge(*parts: tuple[M, int]) -> tuple[M, int]:
    totals, counts = zip(*parts, strict=True)
    return reduce(operator.add, totals), sum(counts)
