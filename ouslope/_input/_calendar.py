"""Learn which gap between time stamps counts as one step."""

import math
import re
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import timedelta
from typing import Any

import numpy as np

from ouslope._input._stamps import DAY, Stamps
from ouslope._state import stored
from ouslope._typing import BoolArray, FloatArray, IndexArray

_MONTH = 365.25 / 12 * DAY
# Last trading days and third Fridays wander this far from whole months.
_MONTH_SLACK = 6 * DAY
# Stamps that went through floats or text carry rounding errors.
_JITTER = 1e-3
_FRIDAY = 4


@stored("calendar")
@dataclass(frozen=True)
class Calendar:
    """The usual gap between rows."""

    seconds: float
    months: int = 0  # if the gap is that many calendar months
    business: bool = False  # whether Monday follows Friday

    @property
    def step(self) -> Any:
        """The gap as a pandas object that can be added to a stamp."""
        import pandas as pd

        if self.months:
            return pd.DateOffset(months=self.months)
        return to_timedelta(self.seconds)

    def meet(self, stamps: Stamps) -> "Calendar":
        """Return the calendar that holds once ``stamps`` are seen too."""
        if self.business and (
            stamps.kind == "durations" or (_weekdays(stamps) > _FRIDAY).any()
        ):
            return replace(self, business=False)
        return self

    def is_step(self, gaps: FloatArray, stamps: Stamps) -> BoolArray:
        """Return which of the ``gaps`` between ``stamps`` are one step."""
        slack = _MONTH_SLACK if self.months else _JITTER * self.seconds
        is_step = np.abs(gaps - self.seconds) <= slack
        if self.business:
            long = np.flatnonzero(np.abs(gaps - 3 * DAY) <= slack)
            is_step[long] = _weekdays(stamps[long]) == _FRIDAY
        return is_step


def match_calendar(
    known: Calendar | None,
    stamps: Stamps,
    bounds: IndexArray,
    *,
    may_wait: bool,
    required: bool,
) -> tuple[Calendar | None, BoolArray | None, bool]:
    """Return the calendar, which gaps are one step, and whether a stream must wait.

    Stamps with no usual spacing are refused if one is ``required``; otherwise there is
    no calendar and no gap is ruled out.
    """
    gaps = stamps.gaps(bounds)
    calendar = known.meet(stamps) if known else _learn(gaps, stamps)
    is_step = calendar.is_step(gaps, stamps) if calendar else None
    # A spacing seen once may be a holiday. Waiting for the second costs nothing, since
    # one transition cannot be fitted.
    just_begun = may_wait and not known and len(bounds) == 2 and len(gaps) <= 10
    if just_begun and (is_step is None or is_step.sum() < 2):
        return None, np.zeros(len(gaps), dtype=bool), True
    if calendar is None and required and not np.isnan(gaps).all():
        raise ValueError(
            "The time stamps of X have no usual spacing: none makes up a tenth of the "
            "gaps. Set time_unit='1h' or the like to count each gap at its length, or "
            "resample X."
        )
    return calendar, is_step, False


def _learn(gaps: FloatArray, stamps: Stamps) -> Calendar | None:
    """Return the calendar of the smallest spacing that makes up a tenth of the gaps."""
    gaps = gaps[~np.isnan(gaps)]
    seconds = _usual(gaps)
    short = seconds is not None and seconds < _MONTH - _MONTH_SLACK
    if stamps.kind != "durations" and not short and (months := _months(gaps, seconds)):
        return Calendar(months * _MONTH, months)
    if seconds is None:
        return None
    if abs(seconds - DAY) <= _JITTER * DAY:
        return Calendar(DAY, business=True).meet(stamps)
    return Calendar(seconds)


def _usual(gaps: FloatArray) -> float | None:
    """Return the smallest value that, up to jitter, makes up a tenth of ``gaps``."""
    if len(gaps) == 0:
        return None
    gaps = np.sort(gaps)
    tenth = math.ceil(len(gaps) / 10)
    usual = gaps[tenth - 1 :] <= gaps[: len(gaps) - tenth + 1] * (1 + _JITTER)
    if not usual.any():
        return None
    first = usual.argmax()
    end = np.searchsorted(gaps, gaps[first] * (1 + 2 * _JITTER))
    return float(gaps[(first + end) // 2])


def _months(gaps: FloatArray, seconds: float | None) -> int:
    """Return the usual number of months in a gap, or 0 if they are not months."""
    # Months and years cannot keep one length for long, as four weeks or 30 days do.
    if seconds and len(gaps) >= 8 and np.mean(gaps % seconds == 0) > 0.9:
        return 0
    months = np.maximum(np.rint(gaps / _MONTH), 1)
    whole = np.abs(gaps - months * _MONTH) <= _MONTH_SLACK
    if whole.sum() < 0.75 * len(gaps):
        return 0
    return int(_usual(months[whole]) or 0)


def _weekdays(stamps: Stamps) -> Any:
    # Day 0, the first of January 1970, was a Thursday.
    return (stamps.wall_clock.astype("M8[D]").view(np.int64) + 3) % 7


def to_timedelta(seconds: float) -> Any:
    """Return a pandas duration, in nanoseconds if they can count that far."""
    import pandas as pd

    if seconds < pd.Timedelta.max.total_seconds():
        return pd.Timedelta(round(seconds * 1e9), "ns")
    return pd.Timedelta(np.timedelta64(round(seconds), "s"))


def check_time_unit(time_unit: Any) -> float:
    """Return ``time_unit`` in seconds."""
    import pandas as pd

    # pandas would take a bare number, also as text, for nanoseconds.
    if isinstance(time_unit, timedelta | np.timedelta64 | pd.offsets.Tick) or (
        isinstance(time_unit, str) and re.search("[A-Za-z:]", time_unit)
    ):
        with suppress(ValueError):
            duration = pd.Timedelta(time_unit)
            if duration > pd.Timedelta(0):
                return float(duration.to_timedelta64() / np.timedelta64(1, "s"))
    raise ValueError(
        "time_unit must be None or a positive duration of fixed length, such as '1h', "
        f"'1D', '365.25D' or a timedelta; got {time_unit!r}."
    )
