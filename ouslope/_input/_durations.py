"""Lengths of time, fixed or in calendar months."""

import re
from contextlib import suppress
from datetime import timedelta
from importlib.util import find_spec
from typing import Any, NamedTuple

import numpy as np

from ouslope._input._stamps import DAY
from ouslope._typing import FloatArray

MONTH = 365.25 / 12 * DAY
# Last trading days and third Fridays wander this far from whole months.
_MONTH_SLACK = 6 * DAY
# pandas' names of offsets, in which case matters: "ms" is a millisecond.
_OFFSET = re.compile(r"(\d*) ?(?:B?([MQY])[SE](?:-[A-Z]{3})?|(month|quarter|year)s?)")
_MONTHS_IN = {"m": 1, "q": 3, "y": 12}
_UNITS = {"D": DAY, "h": 3600.0, "min": 60.0}


class Duration(NamedTuple):
    seconds: float
    months: int = 0  # if it is that many calendar months

    def __str__(self) -> str:
        """Return text that ``time_unit`` takes."""
        if self.months:
            return f"{self.months}MS"
        for unit, length in _UNITS.items():
            if self.seconds % length == 0:
                return f"{self.seconds / length:.0f}{unit}"
        return f"{np.format_float_positional(self.seconds, 9, trim='-')}s"

    def to_offset(self) -> Any:
        """Return an object that can be added to a stamp."""
        if find_spec("pandas") is None:
            return timedelta(seconds=self.seconds)
        import pandas as pd

        if self.months:
            return pd.DateOffset(months=self.months)
        if self.seconds < pd.Timedelta.max.total_seconds():
            return pd.Timedelta(round(self.seconds * 1e9), "ns")
        return pd.Timedelta(np.timedelta64(round(self.seconds), "s"))


def whole_months(seconds: FloatArray) -> FloatArray:
    """Return the number of months in each gap, or NaN if it is no whole number."""
    months = np.maximum(np.rint(seconds / MONTH), 1)
    return np.where(np.abs(seconds - months * MONTH) <= _MONTH_SLACK, months, np.nan)


def check_time_unit(time_unit: Any) -> Duration:
    """Return the length of ``time_unit``."""
    if (months := _count_months(time_unit)) > 0:
        return Duration(months * MONTH, months)
    if isinstance(time_unit, timedelta) and time_unit.total_seconds() >= 1:
        return Duration(time_unit.total_seconds())  # which needs no pandas
    import pandas as pd

    # pandas would take a bare number, also as text, for nanoseconds.
    if isinstance(time_unit, timedelta | np.timedelta64 | pd.offsets.Tick) or (
        isinstance(time_unit, str) and re.search("[A-Za-z:]", time_unit)
    ):
        with suppress(ValueError):
            duration = pd.Timedelta(time_unit)
            if duration > pd.Timedelta(0):
                seconds = duration.to_timedelta64() / np.timedelta64(1, "s")
                return Duration(float(seconds))
    raise ValueError(
        "time_unit must be None or a positive duration, such as '1h', '1D', '365.25D', "
        f"a timedelta, or '1MS' for a calendar month; got {time_unit!r}."
    )


def _count_months(unit: Any) -> int:
    parts = getattr(unit, "kwds", None)  # of a DateOffset
    if parts and set(parts) <= {"months", "years"}:
        return int(unit.n * (parts.get("months", 0) + 12 * parts.get("years", 0)))
    name = getattr(unit, "freqstr", unit)
    if isinstance(name, str) and (match := _OFFSET.fullmatch(name.strip())):
        return int(match[1] or 1) * _MONTHS_IN[(match[2] or match[3])[0].lower()]
    return 0
