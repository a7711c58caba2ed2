"""The rows of the input, read a chunk at a time in standard units."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ouslope._input import Paths
from ouslope._typing import BoolArray, FloatArray, IndexArray
from ouslope._units import Units
from ouslope.covariance._sums import Sums, column_dots, total

_CHUNK_CELLS = 2**15  # 256 kB, which a core's own cache holds
_PRODUCT_ROWS = 256  # on fewer, a matrix product mostly writes its result
_LEAST_ROWS = 8  # each chunk reads one row twice
_HELD_CELLS = 2**17  # a megabyte, too little to be worth reading twice
_HELD_SQUARES = 4  # the d x d sums that a forecast would keep in place of the rows
_HUGE_CELLS = 2**23  # 64 MB, of which filling holes takes a dozen copies
_FEW_HOLED = 0.01  # of the rows; leaving them out widens the errors by 0.5%


def spans(
    start: int, stop: int, n_features: int, *, products: bool = True
) -> Iterator[tuple[int, int]]:
    """Cut a range of rows into even chunks that fit the cache.

    Those for matrix ``products`` are also long enough to keep BLAS busy.
    """
    least = max(2 * n_features, _PRODUCT_ROWS) if products else _LEAST_ROWS
    size = max(_CHUNK_CELLS // max(n_features, 1), least)
    n_chunks = max(-((start - stop) // size), 1)
    edges = (start + k * (stop - start) // n_chunks for k in range(n_chunks + 1))
    return pairwise(edges)


def map_rows(
    function: Callable[[NDArray[Any]], FloatArray], paths: Paths
) -> FloatArray:
    """Apply a row-wise ``function``, with NaN for the rows that hold one."""
    result = np.empty((len(paths.rows), *function(paths.rows[:1]).shape[1:]))
    for start, stop in spans(0, *paths.rows.shape):
        result[start:stop] = function(paths.rows[start:stop])
    result[~paths.complete] = np.nan
    return result


def observed_rows(paths: Paths) -> BoolArray:
    """Return which rows have a value."""
    if paths.complete.all():
        return paths.complete
    observed = paths.complete.copy()
    holed = np.flatnonzero(~observed)
    observed[holed] = ~np.isnan(paths.rows[holed]).all(axis=1)
    return observed


def rows_to_fit(observed: BoolArray, whole: BoolArray, n_features: int) -> BoolArray:
    """Return the ``observed`` rows, or the ``whole`` ones if a huge table has few more.

    Filling holes takes copies of the table, which a memory map is there to avoid.
    """
    is_huge = len(whole) * n_features > _HUGE_CELLS
    if is_huge and whole.sum() >= (1 - _FEW_HOLED) * observed.sum():
        return whole
    return observed


def distinct_rows(
    paths: Paths, usable: BoolArray
) -> tuple[IndexArray | None, BoolArray]:
    """Return the rows to use (``None``: all), and which of them lead to the next.

    ``transitions`` lays a path out as pairs that share their rows, which must count
    once. So a pair that starts on the very row where the last one ended continues it.
    """
    arrives = np.zeros(len(paths.rows), dtype=bool)
    arrives[1:] = ~np.isnan(paths.steps) & usable[:-1]
    kept = usable.copy()
    if (np.diff(paths.bounds) == 2).all():
        ends, starts = paths.rows[1:-1:2], paths.rows[2::2]
        differ = (starts != ends) & ~(np.isnan(starts) & np.isnan(ends))
        kept[2::2] &= differ.any(axis=1) | ~usable[1:-1:2]
    return None if kept.all() else np.flatnonzero(kept), arrives[kept][1:]


@dataclass(frozen=True)
class Sample:
    """Rows in time order, without holes or constant columns.

    ``read(start, stop)`` returns some of them, not to be written to. ``linked[k]``
    tells whether rows ``k`` and ``k + 1`` form a transition. ``centered`` tells that
    the sample's own mean was subtracted, which costs a degree of freedom. A sample
    ``in_memory`` owns its rows, and so may outlive the input. ``memory`` is the
    autocorrelation of each standardised column at one row. Where holes were filled,
    ``shares`` tells for each pair of columns what part of the rows informs on it.
    """

    read: Callable[[int, int], FloatArray]
    n_features: int
    linked: BoolArray
    centered: bool
    memory: FloatArray
    in_memory: bool = False
    shares: FloatArray | float = 1.0

    def holding(self, rows: FloatArray) -> "Sample":
        d = rows.shape[1]
        return replace(self, read=lambda a, b: rows[a:b], n_features=d, in_memory=True)

    @property
    def pooled_memory(self) -> float:
        return float(self.memory.mean()) if len(self.memory) else 0.0

    @property
    def mean_share(self) -> float:
        return float(np.mean(self.shares)) if self.n_features else 1.0

    @property
    def n_rows(self) -> int:
        return len(self.linked) + 1

    @property
    def dof(self) -> int:
        return self.n_rows - self.centered

    def embed_memory(self, units: Units) -> FloatArray:
        """Return ``memory`` with zeros for the constant columns."""
        memory = np.zeros(len(units.varying))
        memory[units.varying] = self.memory
        return memory

    def chunks(self, start: int = 0, stop: int | None = None) -> Iterator[FloatArray]:
        stop = self.n_rows if stop is None else stop
        return (self.read(*span) for span in spans(start, stop, self.n_features))

    def sums(self, start: int = 0, stop: int | None = None) -> Sums:
        return Sums.of_rows(self.chunks(start, stop))

    def transitions(
        self, start: int, stop: int
    ) -> Iterator[tuple[FloatArray, FloatArray]]:
        """Yield the states before and after the transitions from these rows."""
        for first, last in spans(start, min(stop, self.n_rows - 1), self.n_features):
            rows, linked = self.read(first, last + 1), self.linked[first:last]
            which = slice(None) if linked.all() else linked
            yield rows[:-1][which], rows[1:][which]

    def scaled(self, factors: FloatArray) -> "Sample":
        return replace(self, read=lambda start, stop: self.read(start, stop) * factors)

    def weighted(self, weights: FloatArray) -> "Sample":
        """Return the sample whose rows have these weights in a sum of products."""
        roots = np.sqrt(weights)[:, None]
        return replace(
            self, read=lambda start, stop: self.read(start, stop) * roots[start:stop]
        )

    def projected(self, basis: FloatArray) -> "Sample":
        return replace(
            self,
            read=lambda start, stop: self.read(start, stop) @ basis,
            n_features=basis.shape[1],
        )

    def reduced(self) -> tuple["Sample", FloatArray | None]:
        """Rotate a wide sample into the span of its rows; return it and the basis.

        The basis has one more direction, which stands for all those left out.
        """
        if self.n_rows + 1 >= self.n_features:
            return self, None
        rows = np.pad(self.read(0, self.n_rows), ((0, 1), (0, 0)))
        basis, triangle = np.linalg.qr(rows.T)
        return self.holding(triangle.T), basis

    def slowest_memory(self) -> float:
        """Return the largest autocorrelation of a column, in absolute value."""
        _, squares, jumps = _column_sums(self)
        return float(np.abs(_memory(squares, jumps, self.n_rows)).max())


def paired_chunks(
    x: Sample, y: Sample, start: int, stop: int
) -> Iterator[tuple[FloatArray, FloatArray]]:
    """Yield the same rows of two samples."""
    for span in spans(start, stop, max(x.n_features, y.n_features)):
        yield x.read(*span), y.read(*span)


def effective_share(squared_memory: float) -> float:
    """Return what one row is worth, for a covariance, next to an independent one."""
    return (1 - squared_memory) / (1 + squared_memory)


def standardize(
    rows: NDArray[Any],
    index: IndexArray | None,
    linked: BoolArray,
    *,
    center: bool,
    name: str = "X",
) -> tuple[Sample, Units]:
    """Return ``rows[index]`` with mean zero and variance one, and their units."""

    def raw(start: int, stop: int) -> NDArray[Any]:
        return rows[start:stop] if index is None else rows[index[start:stop]]

    n_rows, n_features = len(linked) + 1, rows.shape[1]
    # Sums about the first row keep their digits at any level, and vanish exactly on a
    # constant column.
    origin = raw(0, 1)[0].astype(float) if center else np.zeros(n_features)
    shifted = Sample(
        lambda *at: raw(*at) - origin, n_features, linked, center, np.empty(0)
    )
    with np.errstate(over="ignore", invalid="ignore"):
        sums, squares, jumps = _column_sums(shifted)
        offset = center * sums / n_rows
        squares -= offset * sums

    varying = (squares != 0) | (sums != 0)
    limits = np.finfo(float)
    holdable = squares > n_rows * limits.tiny / limits.eps
    holdable &= np.isfinite(jumps + squares)
    if (varying & ~holdable).any():
        raise ValueError(
            f"The variance of column {np.argmax(varying & ~holdable)} of {name} is "
            "beyond the range of floating-point numbers. Divide the column by its "
            "largest absolute value."
        )
    squares, jumps = squares[varying], jumps[varying]
    units = Units(origin + offset, varying, np.sqrt(squares / n_rows))
    sample = replace(
        shifted,
        read=lambda *span: units.apply(raw(*span)),
        n_features=len(squares),
        memory=_memory(squares, jumps, n_rows),
    )
    # Holding few rows costs no more than the sums that a forecast needs.
    if n_rows <= max(_HELD_SQUARES * n_features, _HELD_CELLS // n_features):
        sample = sample.holding(sample.read(0, n_rows))
    return sample, units


def _column_sums(sample: Sample) -> FloatArray:
    """Return the sums of each column, of its squares and of its squared changes."""
    sums = np.zeros((3, sample.n_features))
    for start, stop in spans(0, sample.n_rows, sample.n_features, products=False):
        rows = sample.read(start, min(stop + 1, sample.n_rows))
        own, changes = rows[: stop - start], rows[1:] - rows[:-1]
        sums += total(own), column_dots(own, own), column_dots(changes, changes)
    return sums


def _memory(squares: FloatArray, jumps: FloatArray, n_rows: int) -> FloatArray:
    """Return the autocorrelation of successive rows.

    Changes across holes and between paths count too: they show how much the rows on
    either side share, be it nearly all (a missing day) or nothing (another path).
    """
    limit = 1 - 1 / n_rows
    ratio = np.divide(jumps, 2 * squares, out=np.ones_like(jumps), where=squares > 0)
    return np.clip(1 - ratio / limit, -limit, limit)
