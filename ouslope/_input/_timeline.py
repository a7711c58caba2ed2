"""What is known of each row beside its values: its path, its time and ``exog``."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from ouslope._input._clock import Clock
from ouslope._input._durations import MONTH
from ouslope._input._exog import check_exog, read_exog
from ouslope._input._paths import Paths
from ouslope._input._stamps import DAY, Stamps
from ouslope._state import stored
from ouslope._typing import FloatArray, IndexArray

MODEL_TIME, DAYS = 0, 1  # the columns of ``Timeline.clocks``


@stored("timeline")
@dataclass(frozen=True)
class Timeline:
    bounds: IndexArray  # the first row of each path, then the number of rows
    dt: float
    start: float  # the model time of the first row, if there are no ``times``
    times: FloatArray | None  # without them, the rows of a path are ``dt`` apart
    days: FloatArray | None  # since 1970 by the wall clock, if the rows have dates
    exog: FloatArray | None
    labels: list[str] | None = None  # of its columns

    @classmethod
    def of(
        cls,
        paths: Paths,
        exog: Any,
        before: Self | None = None,
        *,
        needs_times: bool,
        labels: list[str] | None = None,
    ) -> Self:
        """Describe ``paths``, whose carried rows end the timeline ``before``."""
        clock, stamps, n_carried = paths.clock, paths.stamps, paths.n_carried
        values, labels = read_exog(exog, paths, before.labels if before else labels)
        times = days = None
        if stamps is not None:
            times = _model_times(stamps, clock) if needs_times else None
            days = stamps.days() if stamps.kind.startswith("dates") else None
        elif needs_times:
            times = paths.numbers()
        carried = np.zeros(n_carried)
        if n_carried:
            check_exog(values, before.n_exog if before else 0)
        if before is not None and n_carried:
            carried = before.clocks(len(before) - n_carried, len(before))[:, MODEL_TIME]
            if values is not None and before.exog is not None:
                values = np.concatenate([before.exog[-n_carried:], values])
        if n_carried and stamps is None and times is not None:
            # Rows that are numbered afresh in each piece count on from the last.
            is_afresh = times[0] <= carried[-1] and paths.bounds[1] > n_carried
            times = None if is_afresh else np.concatenate([carried, times])
        return cls(
            paths.bounds, clock.dt, carried[:1].sum(), times, days, values, labels
        )

    def __len__(self) -> int:
        return int(self.bounds[-1])

    @property
    def n_exog(self) -> int:
        return 0 if self.exog is None else self.exog.shape[1]

    @property
    def n_paths(self) -> int:
        return len(self.bounds) - 1

    @property
    def length(self) -> float:
        """The mean number of steps in a path."""
        return len(self) / self.n_paths - 1

    def extent(self) -> FloatArray:
        """Return the time that the rows span, by each clock."""
        longest = self.dt * (np.diff(self.bounds).max() - 1)
        times = longest if self.times is None else np.ptp(self.times)
        return np.array([times, 0 if self.days is None else np.ptp(self.days)])

    def path_of(self, rows: IndexArray) -> IndexArray:
        """Return the number of the path of each of these rows."""
        return np.searchsorted(self.bounds[1:], rows, side="right")

    def clocks(self, start: int, stop: int) -> FloatArray:
        return self.clocks_at(np.arange(start, stop))

    def clocks_at(self, rows: IndexArray) -> FloatArray:
        """Return the model time and the day, or NaN, of each of these rows."""
        clocks = np.full((len(rows), 2), np.nan)
        if self.times is None:
            path = self.path_of(rows)
            counts = rows - self.bounds[path]
            clocks[:, MODEL_TIME] = self.dt * counts + self.start * (path == 0)
        else:
            clocks[:, MODEL_TIME] = self.times[rows]
        if self.days is not None:
            clocks[:, DAYS] = self.days[rows]
        return clocks

    def last(self, n_rows: int) -> Self:
        """Return a copy of that of the last rows."""
        first = max(len(self) - n_rows, 0)
        bounds = np.append(0, self.bounds[self.bounds > first] - first)
        times, days = self.clocks(first, len(self)).T.copy()
        dates = None if self.days is None else days
        exog = None if self.exog is None else self.exog[first:].copy()
        return type(self)(bounds, self.dt, 0.0, times, dates, exog, self.labels)

    def then(self, other: Self) -> Self:
        """Return this timeline followed by another, which starts with its last row."""
        n_own = len(self) - 1
        bounds = np.append(self.bounds[:-1], other.bounds[1:] + n_own)
        times, days = np.vstack([self.clocks(0, n_own), other.clocks(0, len(other))]).T
        exog = None
        if self.exog is not None and other.exog is not None:
            exog = np.concatenate([self.exog[:-1], other.exog])
        dates = None if other.days is None else days
        return type(self)(bounds, other.dt, 0.0, times, dates, exog, self.labels)


def _model_times(stamps: Stamps, clock: Clock) -> FloatArray:
    if clock.is_timed:
        return np.asarray(stamps.values, dtype=np.float64)
    if clock.unit is not None:
        return stamps.days() * (DAY / clock.unit)
    if (calendar := clock.calendar) is None:
        return clock.dt * np.arange(len(stamps.values), dtype=np.float64)
    if calendar.months:
        return np.rint(stamps.days() * DAY / MONTH) * (clock.dt / calendar.months)
    return clock.dt * calendar.count(stamps)
