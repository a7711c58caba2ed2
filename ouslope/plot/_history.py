"""The rows of one path and their dates, for the time axis of a forecast."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ouslope.drift._observed import observed_paths


def read_history(
    estimator: Any, X: Any, n_history: int, n_steps: int
) -> tuple[NDArray[Any], NDArray[Any] | None]:
    """Return the latest rows in time order, and the dates of these and of the steps.

    Faulty readings are NaN. There are no dates unless both the fit and ``X`` had them.
    """
    paths = observed_paths(estimator, X)
    rows = np.array(paths.rows[-n_history:])
    stamps = paths.stamps
    if stamps is None or stamps.kind == "durations" or not hasattr(estimator, "step_"):
        return rows, None

    import pandas as pd

    dates, calendar = stamps.wall_clock[-n_history:], estimator._clock.calendar
    days = calendar and calendar.following(stamps, n_steps)
    if days is not None:
        return rows, np.concatenate([dates, dates[-1] + days.astype("m8[D]")])
    last, step = pd.Timestamp(dates[-1]), estimator.step_
    future = pd.DatetimeIndex([last + k * step for k in range(1, n_steps + 1)])
    return rows, np.concatenate([dates, future.to_numpy()])
