"""The time of each row, and the order that it puts the rows in."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ouslope._state import stored
from ouslope._typing import BoolArray, FloatArray, IndexArray

if TYPE_CHECKING:
    from ouslope._input._stack import Stack

DAY = 86_400.0

# The values are phrases, for messages.
Kind: TypeAlias = Literal["times=", "dates", "dates with a time zone", "durations"]
Order: TypeAlias = IndexArray | slice | None


@stored("stamps")
@dataclass(frozen=True)
class Stamps:
    """One number, date or duration for each row."""

    kind: Kind
    values: NDArray[Any]  # in UTC, if there is a time zone
    local: NDArray[Any] | None = None  # the wall clock, if there is a time zone

    @classmethod
    def concatenate(cls, parts: Sequence[Self]) -> Self:
        """Join stamps of one kind into new arrays."""
        local = [part.local for part in parts if part.local is not None]
        values = np.concatenate([part.values for part in parts])
        return cls(parts[0].kind, values, np.concatenate(local) if local else None)

    def __getitem__(self, key: IndexArray | slice) -> "Stamps":
        local = None if self.local is None else self.local[key]
        return Stamps(self.kind, self.values[key], local)

    @property
    def wall_clock(self) -> NDArray[Any]:
        return self.values if self.local is None else self.local

    def days(self) -> FloatArray:
        """Return the days since 1970 by the wall clock, or the days of a duration."""
        values = self.wall_clock
        return np.asarray(
            (values - np.zeros((), values.dtype)) / np.timedelta64(1, "D")
        )

    def name(self, row: int) -> str:
        value = self.wall_clock[row]
        if value.dtype.kind == "M":
            return str(np.datetime_as_string(value, unit="auto"))
        return str(value.astype("m8[us]").item() if value.dtype.kind == "m" else value)

    def gaps(self, bounds: IndexArray) -> FloatArray:
        """Return the model time or seconds to each next row; NaN between paths."""
        gaps = _differences(self.values)
        gaps[bounds[1:-1] - 1] = np.nan
        # A day of daily data is one day long, even when the clocks change.
        if self.local is not None and not (gaps < DAY * 23 / 24).any():
            on_the_wall = _differences(self.local)
            np.copyto(gaps, on_the_wall, where=(on_the_wall % DAY == 0) & (gaps > 0))
        return gaps


def _differences(values: NDArray[Any]) -> FloatArray:
    # Subtracting before converting keeps every digit of integer stamps.
    if values.dtype.kind in "mM":
        unit = np.datetime_data(values.dtype)[0]
        per_second = np.timedelta64(1, "s") / np.timedelta64(1, unit)  # type: ignore[call-overload]
        return np.asarray(np.diff(values.view(np.int64)) / per_second)
    return np.diff(values).astype(np.float64, copy=False)


def rises(values: NDArray[Any], bounds: IndexArray) -> BoolArray:
    """Return whether each next value is larger, or starts another path."""
    rising = values[1:] > values[:-1]
    rising[bounds[1:-1] - 1] = True
    return rising


def time_order(stamps: Stamps, stack: "Stack") -> tuple[Order, IndexArray]:
    """Return the rows in time order (None if they are in it), and the new bounds."""
    values, bounds = stamps.values, stack.bounds
    missing = np.isnan(values)
    if not missing.any():
        if rises(values, bounds).all():
            return None, bounds
        if len(bounds) == 2 and rises(values[::-1], bounds).all():
            return slice(None, None, -1), bounds
    # Spreadsheets leave rows with neither a stamp nor a value; they hold nothing.
    for row in np.flatnonzero(missing).tolist():
        if missing.all() or not np.isnan(stack.rows[row]).all():
            raise ValueError(
                f"The time stamp of {stack.name_row(row)} of X is missing. Fill it "
                "in, or drop the row."
            )
    path = np.repeat(np.arange(len(bounds) - 1), np.diff(bounds))
    order = np.lexsort((values, path))
    order = order[~missing[order]]
    bounds = np.flatnonzero(np.diff(path[order], prepend=-1, append=-1))
    rising = rises(values[order], bounds)
    if not rising.all():
        first, second = order[rising.argmin() :][:2]
        advice = (stamps.kind == "dates") * (
            " If the clocks went back, use X.tz_localize(zone, ambiguous='infer')."
        )
        raise ValueError(
            f"The time stamp {stamps.name(first)} is repeated, in "
            f"{stack.name_row(first)} and {stack.name_row(second)} of X. If X holds "
            "several paths, pass a list of paths; else keep one row for each stamp, as "
            f"X[~X.index.duplicated()] does for an index.{advice}"
        )
    return order, bounds
