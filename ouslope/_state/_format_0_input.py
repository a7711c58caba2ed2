"""The steps of the migration from format 0 that concern the input."""

from dataclasses import replace
from typing import Any

import numpy as np

from ouslope._input._calendar import Calendar
from ouslope._input._stamps import DAY


def migrate(state: dict[str, Any]) -> dict[str, Any]:
    clock = state.get("_clock")
    if clock is None or (old := clock.calendar) is None:
        return state
    calendar = Calendar(old.seconds, old.months)
    if not old.business:
        calendar = replace(calendar, weekdays=np.arange(7))
    stamps = getattr(state.get("_tail"), "stamps", None)
    if stamps is not None and stamps.kind != "durations":
        seconds = stamps.wall_clock[-1].astype("M8[s]").astype(np.int64)
        calendar = replace(calendar, time_of_day=float(seconds % DAY))
    return state | {"_clock": replace(clock, calendar=calendar)}
