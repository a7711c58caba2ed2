"""How the rows of an input are given their model time."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from ouslope._input._calendar import Calendar
from ouslope._input._durations import MONTH, Duration, check_time_unit
from ouslope._input._stamps import DAY
from ouslope._state import stored
from ouslope._typing import FloatArray
from ouslope._validation import check_number


@stored("clock")
@dataclass(frozen=True)
class Clock:
    """What an estimator was told of time, and what it has learnt from its rows."""

    dt: float = 1.0  # the model time between rows, or in one step of the calendar
    unit: float | None = None  # seconds in a unit of model time; every gap then counts
    calendar: Calendar | None = None
    is_timed: bool = False  # whether the rows came with ``times``
    in_months: bool = False  # whether the unit is a number of calendar months
    stride: float | None = None  # the usual spacing of an index of plain numbers

    @classmethod
    def of(cls, dt: Any, time_unit: Any = None) -> Self:
        """Check an estimator's parameters."""
        unit, months = (None, 0) if time_unit is None else check_time_unit(time_unit)
        return cls(check_number(dt, "dt", above=0), unit, in_months=months > 0)

    @property
    def spacing(self) -> Duration | None:
        """The length of time that counts as one ``dt``, if there is one."""
        if self.unit is None:
            return self.calendar.step if self.calendar else None
        months = round(self.dt * self.unit / MONTH, 9)
        is_whole = self.in_months and months.is_integer()
        return Duration(self.dt * self.unit, int(months) * is_whole)

    def later(self, clocks: FloatArray, horizon: Any) -> FloatArray:
        """Return the ``Timeline.clocks`` a ``horizon`` of model time later."""
        times, days = clocks.T
        if self.unit is not None:
            days = days + horizon * self.unit / DAY
        elif self.calendar is not None and not np.isnan(days).any():
            days = self.calendar.later(days, horizon / self.dt)
        return np.column_stack([times + horizon, days])
