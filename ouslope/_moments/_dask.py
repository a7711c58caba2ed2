"""Paths in a Dask array, read where its chunks are."""

import operator
import warnings
from collections.abc import Callable
from dataclasses import replace
from functools import reduce
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator

from ouslope._input import Tail, read_paths
from ouslope._moments._chunks import Chunk
from ouslope._moments._moments import M
from ouslope._moments._source import Source
from ouslope._typing import FloatArray
from ouslope.exceptions import PathWarning

_FAN_IN = 8


def is_dask_array(X: Any) -> bool:
    return type(X).__module__.startswith("dask.array")


class DaskSource(Source):
    """The times are worked out here, from the shape; the NaNs by each chunk."""

    def __init__(self, estimator: Any, X: Any, *, reset: bool, **timing: Any) -> None:
        if np.isnan(X.shape).any():
            X = X.copy().compute_chunk_sizes()
        header = np.broadcast_to(0.0, (*np.minimum(X.shape[:-1], 1), X.shape[-1]))
        read_paths(estimator, header, reset=reset, need_transitions=False)
        outline = np.broadcast_to(0.0, (*X.shape[:-1], 1))
        super().__init__(read_paths(BaseEstimator(), outline, reset=True, **timing))
        if timing["times"] is not None and (np.diff(timing["times"]) < 0).any():
            raise ValueError("A Dask array must be in time order: sort it by times.")
        self.n_sure = 0
        self._rows = X.reshape(-1, X.shape[-1]).rechunk({1: -1})
        self._last: NDArray[Any] | None = None

    def tail(self) -> Tail:
        assert self._last is not None
        return replace(self.paths.tail(), rows=self._last)

    def reduce(self, read: Callable[[Chunk], M], name: str) -> M:
        from dask.base import compute
        from dask.delayed import delayed

        edges = np.cumsum([0, *self._rows.chunks[0]]).tolist()
        blocks = [
            (a, b, block)
            for (a, b), block in zip(
                pairwise(edges), self._rows.to_delayed().ravel(), strict=True
            )
            if b > a
        ]
        heads = [delayed(np.copy)(block[:1]) for *_, block in blocks[1:]]
        reader, even = delayed(read, traverse=False), self.paths.step is not None
        steps = self.paths.steps
        is_one_step = steps.strides == (0,)  # so as not to send one number many times
        parts = [
            delayed(_read_block)(
                reader, block, head, steps[0] if is_one_step else steps[a:b], a, even
            )
            for (a, b, block), head in zip(blocks, [*heads, None], strict=True)
        ]
        while len(parts) > 1:
            parts = [
                delayed(_merge)(*parts[k : k + _FAN_IN])
                for k in range(0, len(parts), _FAN_IN)
            ]
        is_first = self._last is None
        total: M
        (total, count), self._last = compute(parts[0], blocks[-1][2][-1:].copy())
        if is_first and 0 < count < 0.8 * self.paths.n_transitions:
            warnings.warn(
                f"Only {count} of {self.paths.n_transitions} transitions are used: "
                "the others touch a row with a NaN. Drop the columns with many gaps.",
                PathWarning,
                stacklevel=2,
            )
        if not count:
            raise ValueError(
                "X has no complete transition: each pair of consecutive rows holds a "
                "NaN. Drop the columns with many gaps."
            )
        return total


def _read_block(
    read: Callable[[Chunk], M],
    block: NDArray[Any],
    head: NDArray[Any] | None,
    steps: FloatArray | float,
    offset: int,
    even: bool,
) -> tuple[M, int]:
    """Read a block, with the transition to the ``head`` of the next."""
    rows = block if head is None else np.concatenate([block, head])
    try:
        paths = read_paths(BaseEstimator(), rows, reset=True, need_transitions=False)
    except ValueError as error:
        raise ValueError(f"Counting from row {offset}: {error}") from None
    lengths = paths.steps * steps  # ones, and NaN at the holes
    count = np.count_nonzero(lengths > 0)
    return read(Chunk(paths.rows, lengths, offset, even)), int(count)


def _merge(*parts: tuple[M, int]) -> tuple[M, int]:
    totals, counts = zip(*parts, strict=True)
    return reduce(operator.add, totals), sum(counts)
