"""Take a table apart into its series, their labels, and what tells the time."""

import re
from collections.abc import Sequence
from datetime import date, timedelta
from importlib.util import find_spec
from typing import Any, NamedTuple

import narwhals.stable.v2 as nw
import numpy as np

from ouslope._input._stamps import Stamps
from ouslope._typing import IndexArray

_ISO_DATE = re.compile(r"\s*\d{4}([-/]\d\d?\b|\.\d\d?\.\d)")
_SMALL = 1000  # entries; up to here, converting them costs less than reading the dtypes


class Table(NamedTuple):
    values: Any
    labels: list[Any] | None = None
    index: Any = None  # a pandas index, or Stamps
    header: Any = None  # a frame with those labels
    dates: Any = None  # the column that gave the index, unless pandas had it


def take_apart(X: Any) -> Table:
    """Return the parts of ``X``. A single column of dates replaces its index."""
    if type(X) is np.ndarray:
        return Table(X)
    if _is_xarray(X := loaded(X)):
        return _from_xarray(X)
    if _is_one_series(X):
        X = X.to_frame()
    if nw.dependencies.is_pandas_dataframe(X):
        return _from_pandas(X)
    if nw.dependencies.is_into_dataframe(X):
        return _from_frame(nw.from_native(X, eager_only=True))
    return Table(X)


def loaded(X: Any) -> Any:
    """Return ``X`` in memory, with time down its rows."""
    if _is_xarray(X):
        return _oriented(X)
    return X.compute() if hasattr(X, "__dask_graph__") else X


def take_rows(X: Any, rows: IndexArray) -> Any:
    """Return these rows of a ``loaded`` table, in a table of the same kind."""
    # A slice copies nothing, and keeps the kind of an index.
    is_slice = (np.diff(rows) == 1).all()
    key = slice(int(rows[0]), int(rows[-1]) + 1) if is_slice else rows
    if hasattr(X, "iloc"):
        return X.iloc[key]
    if nw.dependencies.is_into_dataframe(X):
        return nw.from_native(X, eager_only=True)[key].to_native()
    return [X[row] for row in rows] if isinstance(X, Sequence) else X[key]


def _is_xarray(X: Any) -> bool:
    return hasattr(X, "dims") and hasattr(X, "indexes")


def _is_one_series(X: Any) -> bool:
    """A pandas series that is indexed by names is a row of a table."""
    if not nw.dependencies.is_pandas_series(X):
        return bool(nw.dependencies.is_polars_series(X))
    return X.index.inferred_type != "string" or _tells_time(X.index.dropna())


def _from_pandas(frame: Any) -> Table:
    labels = frame.columns.tolist()
    if frame.size <= _SMALL and (array := frame.to_numpy()).dtype.kind == "f":
        return Table(array, labels, frame.index, frame)
    dated = [
        j
        for j, dtype in enumerate(frame.dtypes.to_numpy())
        if dtype.kind not in "biufc" and _tells_time(frame.iloc[:, j].dropna().array)
    ]
    if len(dated) != 1:
        return Table(frame, labels, frame.index, frame)
    import pandas as pd

    index = pd.Index(frame.iloc[:, dated[0]])
    del labels[dated[0]]
    frame = frame.iloc[:, np.arange(frame.shape[1]) != dated[0]]
    return Table(frame, labels, index, frame)


def _tells_time(column: Any) -> bool:
    """Judge a column without nulls by its middle, as a stray row may be at an end."""
    if len(column) == 0:
        return False
    value = column[len(column) // 2]
    if isinstance(value, str):
        return bool(_ISO_DATE.match(value))
    return isinstance(value, date | timedelta) or hasattr(value, "to_timestamp")


def _from_frame(frame: Any) -> Table:
    dated = [
        name
        for name, dtype in frame.schema.items()
        if dtype in (nw.Date, nw.Datetime, nw.Duration)
        or (
            dtype == nw.String
            and find_spec("pandas")
            and _tells_time(frame[name].drop_nulls().to_list())
        )
    ]
    index = dates = None
    if len(dated) == 1:
        dates, frame = frame[dated[0]], frame.drop(dated)
        index = _to_index(dates)
    return Table(frame.to_native(), frame.columns, index, frame.to_native(), dates)


def _to_index(column: Any) -> Any:
    if column.dtype == nw.String:
        import pandas as pd

        return pd.Index(column.to_list(), name=column.name)
    if column.dtype == nw.Duration:
        return Stamps("durations", column.to_numpy())
    if getattr(column.dtype, "time_zone", None) is None:
        return Stamps("dates", column.to_numpy())
    utc, local = (
        dates.dt.replace_time_zone(None).to_numpy()
        for dates in (column.dt.convert_time_zone("UTC"), column)
    )
    return Stamps("dates with a time zone", utc, local)


def _oriented(X: Any) -> Any:
    """Return an xarray with time down its rows; named axes may come in any order."""
    if hasattr(X, "data_vars"):
        X = X.to_dataarray().transpose(..., "variable")
    dated = [dim for dim in X.dims if X[dim].dtype.kind in "mM"]
    if X.ndim < 2 or len(dated) != 1:
        return X
    *others, last = (dim for dim in X.dims if dim not in dated)
    return X.transpose(*others, *dated, last)


def _from_xarray(X: Any) -> Table:
    if X.ndim < 2:
        return Table(X.to_numpy())
    index, columns = (X.indexes.get(dim) for dim in X.dims[-2:])
    if columns is None:
        return Table(X.to_numpy(), None, index)
    import pandas as pd

    return Table(X.to_numpy(), columns.tolist(), index, pd.DataFrame(columns=columns))
