"""The labels of an input's rows, and of the rows that would follow them."""

from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from numpy.typing import NDArray

from ouslope._input._clock import Clock
from ouslope._input._paths import Paths
from ouslope._input._stack import is_list_of_paths
from ouslope._input._stamps import DAY, Stamps
from ouslope._input._tables import take_apart

_N_MONTHS = 24  # latest rows that show which day of its month a row falls on


def row_labels(X: Any) -> Any:
    """Return the index or the column of dates of one table, as given, or None."""
    table = take_apart(X)
    return table.index if table.dates is None else table.dates


def as_frames(values: Any, X: Any, columns: Any) -> Any:
    """Return ``values``, laid out like ``X``, as a pandas frame for each path."""
    import pandas as pd

    if is_list_of_paths(X):
        return [as_frames(*pair, columns) for pair in zip(values, X, strict=True)]
    values, index = np.asarray(values), _as_index(X)
    if values.ndim == 2:
        return pd.DataFrame(values, index, columns)
    return [pd.DataFrame(path, index, columns) for path in values]


def index_after(X: Any, paths: Paths, n_steps: int) -> Any:
    """Return the pandas index of the rows that follow the one path of ``X``."""
    import pandas as pd

    index = _as_index(next(iter(X)) if is_list_of_paths(X) else X)
    stride, counts = paths.clock.stride, np.arange(1, n_steps + 1)
    if paths.stamps is not None and paths.clock.spacing is not None:
        zone = getattr(index.dropna()[0], "tzinfo", None)
        later = _stamps_after(paths.stamps, paths.clock, n_steps, zone)
        if isinstance(index, pd.PeriodIndex):
            later = later.to_period(index.freq)
        return later.rename(index.name)
    if paths.stamps is not None or index is None:
        return pd.RangeIndex(paths.n_given, paths.n_given + n_steps)
    numbers = index.to_numpy(float, na_value=np.nan)
    later = np.nanmax(numbers) + (stride or 1) * counts
    is_whole = index.dtype.kind in "iu" and not (later % 1).any()
    return pd.Index(later.astype(int) if is_whole else later, name=index.name)


def _as_index(X: Any) -> Any:
    import pandas as pd

    labels = row_labels(X)
    if not isinstance(labels, nw.Series):
        return labels
    if labels.dtype == nw.Date:
        return pd.Index(labels.to_numpy(), name=labels.name)
    return pd.Index(labels.to_list(), name=labels.name)


def _stamps_after(stamps: Stamps, clock: Clock, n_steps: int, zone: Any) -> Any:
    """Days and months go by the wall clock, and shorter steps by absolute time."""
    import pandas as pd

    assert clock.spacing is not None
    (seconds, months), counts = clock.spacing, np.arange(1, n_steps + 1)
    unit: Any = "ns" if np.datetime_data(stamps.values.dtype)[0] == "ns" else "us"
    step = np.timedelta64(round(seconds * (1e9 if unit == "ns" else 1e6)), unit)
    if stamps.kind == "durations":
        return pd.TimedeltaIndex(stamps.values[-1] + step * counts)

    last = stamps.wall_clock[-1]
    days = clock.calendar.following(stamps, n_steps) if clock.calendar else None
    if months:
        dates = _months_after(stamps.wall_clock[-_N_MONTHS:], months * counts)
    elif days is not None:
        dates = last + days.astype("m8[D]")
    elif stamps.local is None or seconds % DAY == 0:
        dates = last + step * counts
    else:
        later = pd.DatetimeIndex(stamps.values[-1] + step * counts, tz="UTC")
        return later.tz_convert(zone or "UTC")
    later = pd.DatetimeIndex(dates)
    if zone is None:
        return later
    return later.tz_localize(zone, np.ones(n_steps, bool), "shift_forward")


def _months_after(dates: NDArray[Any], counts: NDArray[Any]) -> NDArray[Any]:
    """Keep to the day of the month that most of the ``dates`` fall on."""
    days = dates.astype("M8[D]")
    months = days.astype("M8[M]")
    offset = days[-1] - months[-1]
    months = np.append(months, months[-1] + counts.astype("m8[M]"))
    first = months.astype("M8[D]")
    last = (months + np.timedelta64(1, "M")).astype("M8[D]") - np.timedelta64(1, "D")
    rules = np.array(
        [
            first,
            last,
            np.busday_offset(first, 0, "forward"),
            np.busday_offset(last, 0, "backward"),
            np.minimum(first + offset, last),
        ]
    )
    best = (rules[:, : len(days)] == days).sum(axis=1).argmax()
    return np.asarray(rules[best, len(days) :] + (dates[-1] - days[-1]))
