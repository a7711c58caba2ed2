"""Stack the paths of an input into one table, in the order given."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from numpy.typing import NDArray

from ouslope._input._numbers import to_floats
from ouslope._input._tables import take_apart
from ouslope._typing import BoolArray, IndexArray

MAX_FEATURES = 10_000
_CHUNK_SIZE = 2**18  # entries; their mask stays in the cache


@dataclass(frozen=True)
class Stack:
    """The rows of all paths, and what it takes to point at one of them."""

    rows: NDArray[Any]
    bounds: IndexArray
    shape: tuple[int, ...] | None  # without the axis of the series; None for a list
    indexes: Sequence[Any]  # of each path, or None; there are none if no path has one
    labels: list[Any] | None  # of the columns
    header: Any  # a frame with those labels

    @property
    def is_one_table(self) -> bool:
        return self.shape is not None and len(self.shape) == 1

    def name_row(self, row: int) -> str:
        if self.is_one_table:
            return f"row {row}"
        path = np.searchsorted(self.bounds, row, side="right") - 1
        return f"row {row - self.bounds[path]} of path {path}"

    def name_columns(self) -> list[str]:
        names = self.labels or range(self.rows.shape[1])
        return [repr(name) for name in names]

    def find_complete(self) -> BoolArray | None:
        """Return which rows have no NaN, or None if all; refuse an infinity."""
        complete = None
        n_rows, n_features = self.rows.shape
        size = _CHUNK_SIZE // n_features
        for start in range(0, n_rows, size):
            chunk = self.rows[start : start + size]
            finite = np.isfinite(chunk)
            if finite.all():
                continue
            if (infinite := np.isinf(chunk)).any():
                row, column = np.argwhere(infinite)[0]
                raise ValueError(
                    f"X has an infinity in {self.name_row(start + row)}, column "
                    f"{self.name_columns()[column]}. Correct it, or replace it by NaN "
                    "if it is missing."
                )
            if complete is None:
                complete = np.ones(n_rows, dtype=bool)
            complete[start : start + size] = finite.all(axis=1)
        return complete

    def find_empty(self) -> list[int]:
        """Return the columns that hold nothing, unless all do."""
        maybe = np.flatnonzero(np.isnan(self.rows[0])).tolist()
        empty = [j for j in maybe if np.isnan(self.rows[:, j]).all()]
        return empty if len(empty) < self.rows.shape[1] else []

    def fill(self, columns: list[int]) -> "Stack":
        """Return the stack with zeros for the NaN of ``columns``, blank rows aside."""
        if not columns:
            return self
        rows = self.rows.copy()
        is_blank = np.isnan(rows).all(axis=1, keepdims=True)
        part = rows[:, columns]
        rows[:, columns] = np.where(np.isnan(part) & ~is_blank, 0, part)
        return replace(self, rows=rows)

    def count_missing(self) -> IndexArray:
        """Return the number of NaN in each column."""
        chunks = np.array_split(self.rows, 1 + self.rows.size // _CHUNK_SIZE)
        return np.asarray(sum(np.isnan(chunk).sum(axis=0) for chunk in chunks))


def stack_paths(X: Any) -> Stack:
    """Stack a 2-D table, a 3-D array or a list of tables."""
    if is_list_of_paths(X):
        return _stack_list(list(X))
    values, labels, index, header, _ = take_apart(X)
    array = to_floats(values)
    if array.ndim > 3:
        raise ValueError(
            "X must have shape (n_times, n_features) or (n_paths, n_times, "
            f"n_features), or be a list of 2-D paths; got shape {array.shape}."
        )
    shape = array.shape[:-1]
    rows = array
    if array.ndim == 3:
        rows = array.reshape(shape[0] * shape[1], array.shape[2])
    _check_shape(rows, X)
    bounds = np.arange(0, len(rows) + 1, shape[-1], dtype=np.intp)
    indexes = [] if index is None else [index] * (len(bounds) - 1)
    return Stack(rows, bounds, shape, indexes, labels, header)


def is_list_of_paths(X: Any) -> bool:
    # An array of objects is how NumPy and some splitters hold paths of unequal length.
    is_list = isinstance(X, list | tuple) or (
        getattr(X, "ndim", None) == 1 and X.dtype == object
    )
    if not is_list or len(X) == 0:
        return False
    first = next(iter(X))
    if nw.dependencies.is_pandas_series(first) and first.index.dtype.kind in "mM":
        raise ValueError(
            "X is a list of time series, which would be read as rows. Join them with "
            "pandas.concat(X, axis=1), or use to_frame() on each if they are paths."
        )
    if isinstance(first, list | tuple) and first:
        return np.ndim(first[0]) > 0
    return len(first.shape if hasattr(first, "shape") else np.shape(first)) >= 2


def _stack_list(paths: list[Any]) -> Stack:
    tables = [take_apart(path) for path in paths]
    arrays = [to_floats(table.values) for table in tables]
    width = arrays[0].shape[-1:]
    for k, array in enumerate(arrays):
        if array.shape[1:] != width or len(array) == 0:
            raise ValueError(
                f"Path {k} of X has shape {array.shape}. Each path must be 2-D, with "
                f"at least one row and the {width[0]} columns of the first path."
            )
    rows = np.concatenate(arrays)
    _check_shape(rows, rows)
    frames = [k for k, table in enumerate(tables) if table.labels is not None]
    _, expected, _, header, _ = tables[frames[0] if frames else 0]
    for k in frames[1:]:
        if (names := tables[k].labels) != expected:
            raise ValueError(
                f"Path {k} of X has the columns {names}, but path {frames[0]} has "
                f"{expected}. Give all paths the same columns in the same order."
            )
    bounds = np.cumsum([0, *map(len, arrays)], dtype=np.intp)
    indexes = [table.index for table in tables]
    has_index = any(index is not None for index in indexes)
    return Stack(rows, bounds, None, indexes if has_index else [], expected, header)


def _check_shape(rows: NDArray[Any], X: Any) -> None:
    if rows.ndim < 2:
        raise ValueError(
            "Expected a 2D array or frame with a column for each series, got a "
            f"{rows.ndim}D {type(X).__name__}. Reshape your data with reshape(-1, 1) "
            "or to_frame() if it is a single series, or with reshape(1, -1) or "
            "to_frame().T if it is a single row."
        )
    if rows.size == 0:
        what = "feature(s)" if len(rows) else "sample(s)"
        raise ValueError(
            f"X has 0 {what} (shape={rows.shape}) while a minimum of 1 is required. If "
            "it was read from a file, check the separator and the header."
        )
    if rows.shape[1] > MAX_FEATURES:
        raise ValueError(
            f"X has {rows.shape[1]} series (columns) and {len(rows)} rows; at most "
            f"{MAX_FEATURES} series are supported. Time runs down the rows: if each "
            "row is a series, transpose X."
        )
