"""Read the index of a frame as time stamps.

pandas is optional: the functions that import it run only on its own indexes.
"""

import re
from typing import Any, NoReturn

import numpy as np

from ouslope._input._numbering import epoch_dates, spelt_dates
from ouslope._input._stack import Stack
from ouslope._input._stamps import Stamps

_YEAR_FIRST = re.compile(r"\d{4}[-/.]\d|\d{8}")
_LIKE_A_DATE = re.compile(
    r"\d{1,4}[-/. ]\w{1,9}[-/. ]\d|(?:1[6-9]|2[0-2])\d\d(?:[-/:. ]?[MQ]?\d|$)"
    r"|\d\d?/\d{4}|(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)[a-z]*[-. ]+\d"
)
_UTC_OFFSET = re.compile(r"(:\d\d(?:\.\d+)?) ?(?:Z|[+-]\d\d(?::?\d\d)?)$")


class _OrderInDoubtError(ValueError):
    """The index does not say which row comes first."""


def read_index(
    stack: Stack, *, rows_as_given: bool, is_numbered: bool = False
) -> Stamps | bool:
    """Return the stamps of all rows, or else whether their index holds rising numbers.

    If earlier rows were ``is_numbered``, no number is taken for a date.
    """
    parts = []
    for k, index in enumerate(stack.indexes):
        if index is None:
            continue
        try:
            stamps = _to_stamps(index, is_numbered)
        except _OrderInDoubtError as doubt:
            if rows_as_given:
                return False
            owner = "X" if stack.is_one_table else f"path {k} of X"
            raise ValueError(
                f"The index of {owner} leaves the time order in doubt: {doubt} If the "
                "rows are one path in time order, use reset_index(drop=True)."
            ) from None
        if stamps is not None:
            parts.append(stamps)
        is_numbered |= stamps is None
    if not parts:
        return bool(stack.indexes)
    kinds = {str(part.kind) for part in parts}
    if len(parts) < len(stack.indexes):
        kinds.add("no time index")
    if len(kinds) > 1:
        if rows_as_given:
            return False
        raise ValueError(
            f"Some paths of X have {' and some have '.join(sorted(kinds))}. Give them "
            "all the same kind of index."
        )
    return parts[0] if len(parts) == 1 else Stamps.concatenate(parts)


def _to_stamps(index: Any, is_numbered: bool) -> Stamps | None:
    if isinstance(index, Stamps):
        return index
    import pandas as pd

    if (
        isinstance(index, pd.RangeIndex)
        and index.step > 0
        and (is_numbered or index.start == 0)
    ):
        return None
    if isinstance(index, pd.MultiIndex):
        if index.nlevels > 1:
            _refuse_levels(index)
        index = index.get_level_values(0)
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
        return _from_numbers(index, is_numbered)
    return _from_text(index)


def _refuse_levels(index: Any) -> NoReturn:
    # Time is the level of dates, or else the one with the most labels.
    time = max(
        reversed(range(index.nlevels)),
        key=lambda k: (index.levels[k].dtype.kind in "mM", len(index.levels[k])),
    )
    others = [k for k in range(index.nlevels) if k != time]
    levels = others if len(others) > 1 else others[0]
    raise _OrderInDoubtError(
        f"it is a MultiIndex. If level {time} is the time, pass a list of paths, "
        f"[path.droplevel({levels}) for _, path in X.groupby(level={levels})], or "
        f"X.unstack({levels}) if the rest names series. If it came unasked from a "
        "file, check the separator."
    )


def _from_numbers(index: Any, is_numbered: bool) -> Stamps | None:
    given = index.dropna() if index.hasnans else index
    if len(given) and not is_numbered:
        values = given.to_numpy()
        for read in spelt_dates, epoch_dates:
            if (known := read(values)) is not None:
                dates = np.full(len(index), "NaT", known.dtype)
                dates[index.notna()] = known
                return Stamps("dates", dates)
    _check_increasing(given)
    return None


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
        _refuse_stray_label(text)
        row = unread.argmax()
        raise _OrderInDoubtError(
            f"the label {text[row]!r} of row {row} is not an ISO date. Convert other "
            "dates with X.index = pandas.to_datetime(X.index, format=...), or "
            "durations with pandas.to_timedelta."
        )
    if not _UTC_OFFSET.search(first):
        return _from_dates(dates.tz_convert(None))
    local = pd.to_datetime(
        text.str.replace(_UTC_OFFSET, r"\1", regex=True), format="ISO8601"
    )
    return _from_zoned(dates, local)


def _refuse_stray_label(text: Any) -> None:
    """Refuse a row of codes, units or totals, even where the order does not matter."""
    is_date = np.asarray(text.str.match(_LIKE_A_DATE.pattern), dtype=bool)
    is_stray = ~is_date & (text != "")
    if 0 < is_stray.sum() < is_date.sum():
        row = is_stray.argmax()
        raise ValueError(
            f"The label {text[row]!r} of row {row} of X is no date, as the others are, "
            "so that row seems not to be data. Skip it when reading the file (skiprows "
            "or skipfooter in pandas.read_csv), or drop it."
        )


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
