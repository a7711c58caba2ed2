"""Read the index of a frame as time stamps.

pandas is optional: the functions that import it run only on its own indexes.
"""

import re
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np

from ouslope._input._stack import Stack
from ouslope._input._stamps import Stamps

_YEAR_FIRST = re.compile(r"\d{4}[-/.]\d|\d{8}")
_UTC_OFFSET = re.compile(r"(:\d\d(?:\.\d+)?) ?(?:Z|[+-]\d\d(?::?\d\d)?)$")


class _OrderInDoubtError(ValueError):
    """The index does not say which row comes first."""


def read_index(stack: Stack, *, rows_as_given: bool) -> Stamps | None:
    """Return the stamps of all rows, or None if the rows are to be taken as given."""
    parts = []
    for k, table in enumerate(stack.tables):
        if type(table) is np.ndarray or (index := _index_of(table)) is None:
            continue
        try:
            stamps = _to_stamps(index)
        except _OrderInDoubtError as doubt:
            if rows_as_given:
                return None
            owner = "X" if stack.is_one_table else f"path {k} of X"
            raise ValueError(
                f"The index of {owner} leaves the time order in doubt: {doubt} If the "
                "rows are one path in time order, use reset_index(drop=True)."
            ) from None
        if stamps is not None:
            parts.append(stamps)
    if not parts:
        return None
    kinds = {str(part.kind) for part in parts}
    if len(parts) < len(stack.tables):
        kinds.add("no time index")
    if len(kinds) > 1:
        if rows_as_given:
            return None
        raise ValueError(
            f"Some paths of X have {' and some have '.join(sorted(kinds))}. Give them "
            "all the same kind of index."
        )
    return parts[0] if len(parts) == 1 else Stamps.concatenate(parts)


def _index_of(table: Any) -> Any:
    if nw.dependencies.is_pandas_dataframe(table):
        return table.index
    if hasattr(table, "indexes") and hasattr(table, "dims"):  # xarray
        return table.indexes.get(table.dims[0])
    return None


def _to_stamps(index: Any) -> Stamps | None:
    import pandas as pd

    if isinstance(index, pd.MultiIndex):
        raise _OrderInDoubtError(
            "it is a MultiIndex. Pass a list of paths, each indexed by time alone, "
            "such as [path.droplevel(0) for _, path in X.groupby(level=0)], or unstack "
            "the level that names the series."
        )
    if isinstance(index, pd.CategoricalIndex):
        index = pd.Index(index.to_numpy())
    if index.dtype == object:
        index = index.infer_objects()
    if isinstance(index, pd.PeriodIndex):
        return _from_dates(index.to_timestamp())
    if index.dtype.kind == "m":
        return Stamps("durations", pd.TimedeltaIndex(index).to_numpy())
    if index.dtype.kind == "M" or index.inferred_type == "date":
        dates = (
            index if isinstance(index, pd.DatetimeIndex) else pd.DatetimeIndex(index)
        )
        _check_day_and_month(dates)
        return _from_dates(dates)
    if index.dtype.kind in "iuf":
        _check_increasing(index.dropna())
        return None
    return _from_text(index)


def _from_dates(dates: Any) -> Stamps:
    if dates.tz is None:
        return Stamps("dates", dates.to_numpy())
    return _from_zoned(dates, dates.tz_localize(None))


def _from_zoned(dates: Any, wall_clock: Any) -> Stamps:
    utc = dates.tz_convert(None).to_numpy()
    return Stamps("dates with a time zone", utc, wall_clock.to_numpy())


def _from_text(index: Any) -> Stamps:
    """Parse ISO dates, whose offset from UTC may change with the clocks."""
    import pandas as pd

    given = index.notna()
    text = index.astype(str).str.strip().where(given, "")
    first = text[given.argmax()]
    dates = pd.to_datetime(text, format="ISO8601", utc=True, errors="coerce")
    unread = (dates.isna() | (not _YEAR_FIRST.match(first))) & (text != "")
    if unread.any():
        row = unread.argmax()
        raise _OrderInDoubtError(
            f"the label {text[row]!r} of row {row} is not an ISO date. Drop rows that "
            "are not data, and convert other dates with pandas.to_datetime(X.index, "
            "format=...) or durations with pandas.to_timedelta."
        )
    if not _UTC_OFFSET.search(first):
        return _from_dates(dates.tz_convert(None))
    local = pd.to_datetime(
        text.str.replace(_UTC_OFFSET, r"\1", regex=True), format="ISO8601"
    )
    return _from_zoned(dates, local)


def _check_increasing(labels: Any) -> None:
    if labels.is_monotonic_increasing and labels.is_unique:
        return
    values = labels.to_numpy()
    k = np.argmin(values[1:] > values[:-1])
    raise _OrderInDoubtError(
        f"its numbers do not increase ({values[k]} is followed by {values[k + 1]}). If "
        "they give the time, use sort_index(). If X holds several paths, pass a list "
        "of paths. To shuffle or split at random, use ouslope.transitions(X)."
    )


def _check_day_and_month(dates: Any) -> None:
    """Refuse day-first dates that were parsed month first wherever that was possible.

    Sorting them would scramble the path without a trace.
    """
    # A few shuffled dates could pass the tests below by chance.
    if len(dates) <= 12 or dates.hasnans:
        return
    if dates.is_monotonic_increasing or dates.is_monotonic_decreasing:
        # The first of each month turns into 1 to 12 January.
        swapped = (
            dates[0].month == dates[-1].month == 1
            and max(dates[0].day, dates[-1].day) <= 12
            and dates[0].year != dates[-1].year
            and (dates.month == 1).all()
            and set(dates.day) == set(range(1, 13))
            and dates.is_normalized
        )
    else:
        day, month = dates.day.to_numpy(), dates.month.to_numpy()
        in_year = np.where(day <= 12, 32 * day + month, 32 * month + day)
        moves = np.diff(512 * dates.year.to_numpy() + in_year)
        one_way = (moves >= 0).all() or (moves <= 0).all()
        swapped = one_way and np.count_nonzero(moves) >= 12
    if swapped:
        raise _OrderInDoubtError(
            "its dates run evenly only if day and month are exchanged, so day-first "
            "dates seem to have been parsed month first. Parse them again with "
            "dayfirst=True or an explicit date_format."
        )
