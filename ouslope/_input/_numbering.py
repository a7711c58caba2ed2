"""Numbers that count rows or spell dates, in an index or astray among the series."""

from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ouslope._input._calendar import SLACK, usual_gap
from ouslope._input._stack import Stack
from ouslope._typing import BoolArray

_YEARS = range(1600, 2300)  # beyond these, digits are more likely a count
_SECONDS_IN = (3600, 60, 1)
_EPOCH = (3e8, 5e9)  # seconds since 1970, from 1979 to 2128; no table has as many rows
_MIN_CLOCK_ROWS = 12  # by chance, this many are sorted once in 2e8
_ROUNDING = 0.15  # of a step; months as years with two decimals stray by up to 0.12


def spelt_dates(values: NDArray[Any]) -> NDArray[np.datetime64] | None:
    """Return the dates, if all numbers read as yyyymm[dd[hh[mm[ss]]]]."""
    first = float(values[0])
    n_parts, is_odd = divmod(len(f"{first:.0f}") - 4, 2)
    if is_odd or not 1 <= n_parts <= 5 or first // 100**n_parts not in _YEARS:
        return None
    digits = values.astype(np.int64)
    year = digits // 100**n_parts
    month, *rest = (digits // 100**k % 100 for k in reversed(range(n_parts)))
    months = (12 * (year - 1970) + month - 1).astype("M8[M]")
    days = months.astype("M8[D]") + np.asarray(rest[0] - 1 if rest else 0, "m8[D]")
    is_valid = (digits == values) & (year >= _YEARS.start) & (year < _YEARS.stop)
    is_valid &= (month >= 1) & (month <= 12) & (days.astype("M8[M]") == months)
    dates = days.astype("M8[s]")
    for part, seconds, end in zip(rest[1:], _SECONDS_IN, (25, 60, 60), strict=False):
        is_valid &= part < end
        dates += (part * seconds).astype("m8[s]")
    return dates if is_valid.all() else None


def epoch_dates(values: NDArray[Any]) -> NDArray[np.datetime64] | None:
    """Return the dates, if whole numbers are the size of Unix times."""
    for k, unit in enumerate(["s", "ms", "us", "ns"]):
        if _EPOCH[0] <= values.max() / 1000**k < _EPOCH[1] and not (values % 1).any():
            return values.astype(np.int64).astype(f"M8[{unit}]")
    return None


def match_stride(
    stack: Stack, known: float | None, previous: float | None, *, required: bool
) -> tuple[float | None, BoolArray | None]:
    """Return the usual spacing of a numeric index, and which gaps are not beyond it.

    There is a gap before each row; the first is from the ``previous`` number, if any.
    """
    # A range has one gap, however long it is.
    step, *others = {getattr(index, "step", None) for index in stack.indexes}
    if step and not others and len(stack.rows) > len(stack.indexes):
        is_next = previous is None or stack.indexes[0][0] - previous <= step
        if is_next and (known is None or step <= known):
            return (known if known and step > 1 else float(step)), None
    numbers = np.full(len(stack.rows) + 1, np.nan if previous is None else previous)
    for index, (a, b) in zip(stack.indexes, pairwise(stack.bounds + 1), strict=True):
        numbers[a:b] = (
            np.nan if index is None else index.to_numpy(float, na_value=np.nan)
        )
    gaps = np.diff(numbers)
    gaps[stack.bounds[1:-1]] = np.nan
    usual = usual_gap(gaps[gaps > 0])
    # A fold is sparser than the fit's rows, but rows numbered afresh are one apart.
    stride = usual if known is None or usual == 1 else known
    if stride is None and required and (gaps > 0).any():
        raise ValueError(
            "The numbers in the index of X have no usual spacing. If they give the "
            "time, pass times=X.index. If the rows are evenly spaced all the same, use "
            "X.reset_index(drop=True)."
        )
    return stride, None if stride is None else ~(gaps >= (1 + SLACK) * stride)


def last_number(stack: Stack) -> float | None:
    """Return the last label of a numeric index, if it has one."""
    index = stack.indexes[-1]
    return None if index is None or index.hasnans else float(index[-1])


def refuse_clocks(stack: Stack) -> None:
    """Refuse a column that counts the time: it would be fitted, and not sorted by."""
    path = stack.rows[: stack.bounds[1]]
    if len(path) < _MIN_CLOCK_ROWS:
        return
    rises = path[1:_MIN_CLOCK_ROWS] > path[: _MIN_CLOCK_ROWS - 1]
    for column in np.flatnonzero((rises == rises[0]).all(axis=0)).tolist():
        if _is_clock(path[:, column], may_be_trend=stack.labels is None):
            name = stack.name_columns()[column]
            remedy = f"numpy.delete(X, {column}, axis=-1)"
            if stack.labels is not None:
                remedy = f"X.set_index({name}).sort_index() in pandas, or drop it"
            raise ValueError(
                f"Column {name} of X is a clock or a row number, not a series: it runs "
                f"evenly from {path[0, column]:.15g}. Take it out of the columns, with "
                f"{remedy}, and put the oldest row first."
            )


def _is_clock(column: NDArray[Any], *, may_be_trend: bool) -> bool:
    """A trend rises at every row alike, and so agrees with their order and steps."""
    values = column[np.isfinite(column)].astype(np.float64)
    if len(values) < _MIN_CLOCK_ROWS:
        return False
    gaps = np.diff(values) * np.sign(values[1] - values[0])
    if not (gaps > 0).all():
        return False
    line = np.linspace(values[0], values[-1], len(values))
    if spelt_dates(values) is not None:
        return True
    if np.abs(values - line).max() < _ROUNDING * gaps.mean():
        return not (may_be_trend and values[0] < values[-1])
    steps = gaps / gaps.min()
    return np.allclose(steps, np.rint(steps)) and round(np.median(steps)) == 1
