"""Get floats out of arrays, frames and nested lists, and refuse what holds none."""

import sys
from datetime import date, time, timedelta
from typing import Any, NoReturn

import narwhals.stable.v2 as nw
import numpy as np
from numpy.typing import NDArray
from scipy.sparse import issparse
from sklearn.utils import check_array

_FLOATS = (np.dtype(np.float64), np.dtype(np.float32))
_TIMES = (date, time, timedelta, np.datetime64, np.timedelta64)


def to_floats(X: Any) -> NDArray[Any]:
    """Return ``X`` as aligned float32 or float64, with NaN for what is missing."""
    if type(X) is np.ndarray and X.dtype in _FLOATS and X.flags.aligned:
        return X
    if nw.dependencies.is_pandas_dataframe(X):
        return _from_pandas(X)
    if nw.dependencies.is_into_dataframe(X):
        return _from_frame(nw.from_native(X, eager_only=True))
    if nw.dependencies.is_polars_lazyframe(X):
        raise ValueError("X is a LazyFrame. Pass X.collect().")
    if issparse(X):
        check_array(X)  # scikit-learn words the refusal
    if isinstance(X, list | tuple) and X and isinstance(X[0], np.ma.MaskedArray):
        X = np.ma.stack(X)
    if isinstance(X, np.ma.MaskedArray):
        return np.where(np.ma.getmaskarray(X), np.nan, to_floats(X.data))
    try:
        array = np.asarray(X)
    except ValueError as error:
        raise ValueError(
            "The parts of X differ in shape. Pass rows of equal length, or a list of "
            "2-D paths, such as [path for _, path in frame.groupby(...)]."
        ) from error
    if array.dtype.kind in "SU":
        # NumPy turns the numbers beside a text into text too.
        array = np.asarray(X, dtype=object)
    return _from_array(array)


def _from_array(array: NDArray[Any]) -> NDArray[Any]:
    if array.dtype.kind in "biuf":
        single = array.dtype.kind == "f" and array.dtype.itemsize == 4
        return np.require(array, np.float32 if single else np.float64, "A")
    if array.ndim < 2 or array.size == 0:
        return np.zeros(array.shape)  # refused for its shape
    columns = [_from_column(array[..., j].ravel(), j) for j in range(array.shape[-1])]
    return np.column_stack(columns).reshape(array.shape)


def _from_pandas(frame: Any) -> NDArray[Any]:
    dtypes = set(frame.dtypes.to_numpy())
    if all(isinstance(dtype, np.dtype) and dtype.kind in "iuf" for dtype in dtypes):
        return _from_array(frame.to_numpy())
    columns = [
        column.to_numpy(np.float64, na_value=np.nan)
        if column.dtype.kind in "biuf"
        else _from_column(column.to_numpy(), name)
        for name, column in frame.items()
    ]
    return np.array(columns).T


def _from_frame(frame: Any) -> NDArray[Any]:
    """Convert a polars or Arrow table, whose own conversion makes dates numbers."""
    dtypes = frame.schema
    for name, dtype in dtypes.items():
        if not (dtype.is_numeric() or dtype == nw.Boolean):
            _from_column(frame[name].to_numpy(), name)
    if set(dtypes.values()) != {nw.Float32()}:
        frame = frame.with_columns(nw.all().cast(nw.Float64))
    return _from_array(frame.to_numpy())


def _from_column(values: NDArray[Any], name: Any) -> NDArray[Any]:
    """Convert a column whose dtype does not promise real numbers."""
    types = set(map(type, values))
    if any(issubclass(kind, complex | np.complexfloating) for kind in types):
        raise ValueError(
            f"Complex data not supported: column {name!r} of X holds complex numbers. "
            "Pass the real and imaginary parts as separate series."
        )
    if any(issubclass(kind, str | bytes) for kind in types):
        _refuse_text(values, name)
    pandas = sys.modules.get("pandas")
    if any(
        issubclass(kind, (*_TIMES, pandas.Period) if pandas else _TIMES)
        for kind in types
    ):
        raise ValueError(
            f"Column {name!r} of X holds dates or durations, not numbers. Only a frame "
            "can have such a column, and only one, which gives the time. Drop the rest."
        )
    if pandas:
        values = np.where(pandas.isna(values), np.nan, values)
    return values.astype(np.float64)


def _refuse_text(values: NDArray[Any], name: Any) -> NoReturn:
    texts = [
        (k, text) for k, text in enumerate(values) if isinstance(text, str | bytes)
    ]
    words = [pair for pair in texts if not _is_number(pair[1])]
    # One stray word makes a CSV reader keep a whole column as text: show that word.
    row, text = (words or texts)[0]
    if len({word for _, word in words}) <= 1 or 2 * len(words) <= len(values):
        remedy = (
            "If that row is a header, or the column no series, leave it out. Otherwise "
            "pandas.to_numeric("
            f"X[{name!r}], errors='coerce') makes it numbers, and its words NaN."
        )
    else:
        remedy = (
            "If it gives the time, convert it with pandas.to_datetime(..., format=...)"
            f". If it labels paths, pass [path.drop(columns={name!r}) for _, path in "
            f"X.groupby({name!r})]. If it is a series, read it with decimal= or "
            "thousands= in pandas.read_csv. Otherwise drop it."
        )
    raise ValueError(
        f"Column {name!r} of X holds text, such as {text!r} in row {row}. {remedy}"
    )


def _is_number(text: str | bytes) -> bool:
    try:
        float(text)
    except ValueError:
        return False
    return True
