"""How the rows of an input are given their model time."""

from dataclasses import dataclass
from typing import Any, Self

from ouslope._input._calendar import Calendar, check_time_unit, to_timedelta
from ouslope._state import stored
from ouslope._validation import check_number


@stored("clock")
@dataclass(frozen=True)
class Clock:
    """What an estimator was told of time, and what it has learnt from its rows."""

    dt: float = 1.0  # the model time between rows, or in one step of the calendar
    unit: float | None = None  # seconds in a unit of model time; every gap then counts
    calendar: Calendar | None = None
    is_timed: bool = False  # whether the rows came with ``times``

    @classmethod
    def of(cls, dt: Any, time_unit: Any = None) -> Self:
        """Check an estimator's parameters."""
        unit = None if time_unit is None else check_time_unit(time_unit)
        return cls(check_number(dt, "dt", above=0), unit)

    @property
    def spacing(self) -> Any:
        """The pandas offset that counts as one ``dt``, if there is one."""
        if self.unit is not None:
            return to_timedelta(self.dt * self.unit)
        return self.calendar and self.calendar.step
