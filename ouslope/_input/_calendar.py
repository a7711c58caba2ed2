"""Learn which gaps between time stamps count as one step.

A gap is a step unless a row is missing from it: it must round to the usual spacing, or
skip only days of the week on which there are hardly ever rows.
"""

import math
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from ouslope._input._durations import MONTH, Duration, whole_months
from ouslope._input._stamps import DAY, Stamps
from ouslope._state import stored
from ouslope._typing import BoolArray, FloatArray, IndexArray

# Half a step either way, less a margin for stamps that went through floats or text.
SLACK = 0.499
_USUAL_SHARE = 0.1  # of the gaps; the test fold of a shuffled five-fold split has 0.2
_USUAL_WIDTH = 1.25  # random arrivals put at most 8% of their gaps within this ratio
_MAX_SCATTER = 0.24  # of gaps that round to a step, over it; random arrivals have 0.29
_CLOSED = 0.25  # of the busiest weekday's rows; holidays take far fewer than the rest
_NEARBY = 70  # rows on either side that show the week: ten weeks, so that it may change
_LONGEST_WEEKEND = 3  # days; a longer pause is most of the week
_MAX_WAIT = 10  # gaps; by then one of them is a tenth
_SAME = 0.05  # relative difference of two gaps that confirm each other, as months do
_MIN_MONTHS = 8  # this many months or years differ in length, unlike four weeks
_WEEKEND = [2, 3]  # day 0, the first of January 1970, was a Thursday
_MOST_DAYS = 2**40  # to look ahead; more would overflow a date


def _business_week() -> IndexArray:
    return np.delete(np.arange(7), _WEEKEND)


@stored("calendar")
@dataclass(frozen=True)
class Calendar:
    """The usual gap between rows, and the days of the week that have them."""

    seconds: float
    months: int = 0  # if the gap is that many calendar months
    time_of_day: float = 0.0  # of a row, in seconds; a day spans 12 hours either side
    weekdays: IndexArray = field(default_factory=_business_week)  # of the latest rows

    @property
    def step(self) -> Duration:
        return Duration(self.seconds, self.months)

    def meet(self, stamps: Stamps) -> "Calendar":
        """Return the calendar that holds once ``stamps`` are seen too."""
        if not self._has_weekends(stamps):
            return self
        weekdays = np.append(self.weekdays, self._days(stamps[-_NEARBY:]) % 7)
        return replace(self, weekdays=weekdays[-_NEARBY:])

    def is_step(self, gaps: FloatArray, stamps: Stamps, n_met: int = 0) -> BoolArray:
        """Return which ``gaps`` are one step; the first ``n_met`` stamps are known."""
        is_step = np.abs(gaps - self.seconds) < SLACK * self.seconds
        if not self._has_weekends(stamps):
            return is_step
        long = np.flatnonzero(~is_step & (gaps > self.seconds))
        if len(long):
            days = self._days(stamps)
            weekdays = np.append(self.weekdays, days[n_met:] % 7)
            is_open = _open_days(weekdays, long + len(self.weekdays) - n_met)
            n_skipped = days[long + 1] - days[long] - 1
            skipped = (np.arange(7) - days[long, None] - 1) % 7 < n_skipped[:, None]
            is_missing = (is_open & skipped).any(axis=1)
            is_step[long] = ~is_missing & (n_skipped <= _LONGEST_WEEKEND)
        return is_step

    def following(self, stamps: Stamps, n_steps: int) -> IndexArray | None:
        """Return the days from the last stamp to each next row, if some are closed."""
        if not self._has_weekends(stamps):
            return None
        weekdays = self.meet(stamps).weekdays
        is_open = _open_days(weekdays, np.array([len(weekdays)]))[0]
        ahead = np.arange(1, 7 * n_steps + 1)
        ahead = ahead[is_open[(self._days(stamps[-1:]) + ahead) % 7]]
        return None if is_open.all() else ahead[:n_steps]

    def count(self, stamps: Stamps) -> FloatArray:
        """Return the number of steps from 1970 to each stamp."""
        if stamps.kind == "durations" or (week := self._open_week()) is None:
            return stamps.days() * (DAY / self.seconds)
        days = self._days(stamps).astype("M8[D]")
        return np.busday_count(np.datetime64(0, "D"), days, week).astype(np.float64)

    def later(self, days: FloatArray, n_steps: Any) -> FloatArray:
        """Return the times, in days since 1970, so many steps after those given."""
        if (week := self._open_week()) is None:
            return np.asarray(days + n_steps * (self.seconds / DAY))
        whole, rest = np.divmod(np.round(n_steps, 9), 1)
        dates = (
            np.floor(days + 0.5 - self.time_of_day / DAY).astype(int).astype("M8[D]")
        )
        ahead = np.busday_offset(
            dates, np.minimum(whole, _MOST_DAYS).astype(int), "backward", week
        )
        return np.asarray(days + (ahead - dates).astype(int).clip(0) + rest)

    def _open_week(self) -> list[bool] | None:
        """Return which days from Monday on have rows, if they come most days."""
        if abs(self.seconds / DAY - 1) >= SLACK:
            return None
        is_open = _open_days(self.weekdays, np.array([len(self.weekdays)]))[0]
        return None if is_open.all() else np.roll(is_open, 3).tolist()

    def _has_weekends(self, stamps: Stamps) -> bool:
        is_daily = 1 - SLACK < self.seconds / DAY < _LONGEST_WEEKEND + SLACK
        return is_daily and stamps.kind != "durations"

    def _days(self, stamps: Stamps) -> IndexArray:
        return (_seconds(stamps) + int(DAY / 2 - self.time_of_day)) // int(DAY)


def _seconds(stamps: Stamps) -> IndexArray:
    return stamps.wall_clock.astype("M8[s]").view(np.int64)


def _open_days(weekdays: IndexArray, rows: IndexArray) -> BoolArray:
    """Return which days of the week are open, around each of the ``rows``."""
    totals = np.zeros((7, len(weekdays) + 1), dtype=np.int32)
    np.cumsum(weekdays == np.arange(7)[:, None], axis=1, out=totals[:, 1:])
    counts = totals.take(rows + _NEARBY, axis=1, mode="clip")
    counts -= totals.take(rows - _NEARBY, axis=1, mode="clip")
    busiest = counts.max(axis=0)
    # Too few weeks show no closed day, once they contradict the business week.
    is_unknown = (_CLOSED * busiest < 1) & counts[_WEEKEND].any(axis=0)
    return np.asarray((counts > _CLOSED * busiest) | is_unknown).T


def match_calendar(
    known: Calendar | None,
    stamps: Stamps,
    bounds: IndexArray,
    *,
    n_carried: int,
    may_wait: bool,
    required: bool,
) -> tuple[Calendar | None, BoolArray | None, bool]:
    """Return the calendar, which gaps are one step, and whether a stream must wait.

    Stamps with no usual spacing are refused if one is ``required``; otherwise there is
    no calendar and no gap is ruled out.
    """
    gaps = stamps.gaps(bounds)
    calendar = known or _learn(gaps[~np.isnan(gaps)], stamps)
    # A spacing seen once may be a holiday. Waiting for the second costs nothing, since
    # one transition cannot be fitted.
    if may_wait and not known and len(bounds) == 2 and len(gaps) <= _MAX_WAIT:
        n_usual = calendar and np.sum(np.abs(gaps / calendar.seconds - 1) < _SAME)
        if not n_usual or n_usual < 2:
            return None, np.zeros(len(gaps), dtype=bool), True
    if calendar is not None:
        n_met = n_carried if known else 0
        is_step = calendar.is_step(gaps, stamps, n_met)
        return calendar.meet(stamps[n_met:]), is_step, False
    if required and not np.isnan(gaps).all():
        raise ValueError(
            "The time stamps of X have no usual spacing. Set time_unit='1h' or the "
            "like, where the estimator has it, to count each gap at its length, or "
            "resample X."
        )
    return None, None, False


def _learn(gaps: FloatArray, stamps: Stamps) -> Calendar | None:
    seconds = usual_gap(gaps)
    if seconds is None:
        return None
    if stamps.kind == "durations":
        return Calendar(seconds)
    if months := _months(gaps, seconds):
        return Calendar(months * MONTH, months)
    return Calendar(seconds, time_of_day=float(_seconds(stamps[:1])[0] % DAY))


def usual_gap(gaps: FloatArray) -> float | None:
    """Return the middle of the first cluster that holds a tenth of the ``gaps``."""
    if len(gaps) == 0:
        return None
    gaps = np.sort(gaps)
    if gaps[0] == gaps[-1]:
        return float(gaps[0])
    if _is_thinned(gaps):
        return float(gaps[0])
    n_usual = math.ceil(_USUAL_SHARE * len(gaps))
    is_dense = gaps[n_usual - 1 :] <= gaps[: len(gaps) - n_usual + 1] * _USUAL_WIDTH
    if not is_dense.any():
        return None
    # Climb from the cluster's lower edge to its median.
    usual, middle = 0.0, gaps[is_dense.argmax() + n_usual // 2]
    while middle > usual:
        usual = middle
        start = np.searchsorted(gaps, usual / 2)
        cluster = gaps[start : np.searchsorted(gaps, 3 * usual / 2, side="right")]
        middle = cluster[(len(cluster) - 1) // 2]
    return float(middle) if cluster.std() <= _MAX_SCATTER * cluster.mean() else None


def _is_thinned(gaps: FloatArray) -> bool:
    """Tell whether sorted ``gaps`` are those of a grid that lost most rows at random.

    The shortest gap is then about the most common, although it may be no tenth.
    """
    n_shortest = np.searchsorted(gaps, gaps[0], side="right")
    if not 1 < n_shortest < _USUAL_SHARE * len(gaps) or (gaps % gaps[0]).any():
        return False
    counts = np.unique(gaps, return_counts=True)[1]
    return bool(2 * n_shortest >= max(counts.max(), _USUAL_SHARE * len(gaps)))


def _months(gaps: FloatArray, seconds: float) -> int:
    """Return the number of calendar months in the usual gap, or 0 if it is not such."""
    months = float(whole_months(np.array(seconds)))
    if math.isnan(months) or (len(gaps) >= _MIN_MONTHS and not (gaps % seconds).any()):
        return 0
    near = gaps[np.abs(gaps - seconds) < SLACK * seconds]
    return int(months) if round(near.mean() / MONTH) == months else 0
