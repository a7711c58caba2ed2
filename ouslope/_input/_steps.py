"""Work out the model time from each row to the next, whatever the rows hold."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ouslope._input._durations import MONTH, whole_months
from ouslope._input._stamps import Stamps
from ouslope._typing import BoolArray, FloatArray, IndexArray

_TEXT_ROUNDING = 1e-6  # of a step; times read from text have lost digits
_ULPS = 4  # two gaps that are compared have four rounded ends
_MAX_ROUNDING = (
    0.05  # of a step; a larger difference may be real, however coarse the floats
)

# The steps, NaN where two rows are not joined, and the length that they share, if any.
Steps: TypeAlias = tuple[FloatArray, float | None]


def even_steps(bounds: IndexArray, dt: float, is_step: BoolArray | None) -> Steps:
    """Return steps of ``dt``, except where ``is_step`` shows a gap."""
    if len(bounds) == 2 and (is_step is None or is_step.all()):
        return np.broadcast_to(dt, bounds[-1] - 1), dt
    steps = np.full(bounds[-1] - 1, dt)
    steps[bounds[1:-1] - 1] = np.nan
    return steps if is_step is None else np.where(is_step, steps, np.nan), dt


def uneven_steps(
    bounds: IndexArray, stamps: Stamps, unit: float, in_months: bool
) -> Steps:
    """Return every gap at its length in ``unit``."""
    with np.errstate(over="ignore"):
        gaps = stamps.gaps(bounds)
        if in_months:  # February is then as long as March
            months = whole_months(gaps)
            if np.array_equal(np.isnan(months), np.isnan(gaps)):
                gaps = months * MONTH
        lengths = gaps / unit
    if np.isinf(lengths).any():
        raise ValueError("The gaps between times overflow. Use a larger unit of time.")
    step = _shared_length(lengths[~np.isnan(lengths)], stamps.values)
    return (lengths, None) if step is None else even_steps(bounds, step, None)


def between_complete(steps: FloatArray, complete: BoolArray | None) -> FloatArray:
    """Return the steps, with NaN for those that touch an incomplete row."""
    if complete is None:
        return steps
    return np.where(complete[1:] & complete[:-1], steps, np.nan)


def count_steps(steps: FloatArray) -> int:
    """Return the number that are not NaN, without expanding a broadcast value."""
    return len(steps) if steps.strides == (0,) else int(np.count_nonzero(steps > 0))


def _shared_length(lengths: FloatArray, times: NDArray[Any]) -> float | None:
    if len(lengths) == 0:
        return None
    shortest, longest = float(lengths.min()), float(lengths.max())
    if shortest == longest:
        return shortest
    rounding = _TEXT_ROUNDING * shortest
    if times.dtype.kind == "f":
        rounding += min(
            _ULPS * float(np.spacing(np.abs(times).max())), _MAX_ROUNDING * shortest
        )
    return float(lengths.mean()) if longest - shortest <= rounding else None
