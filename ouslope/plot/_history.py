"""The rows of one path and their dates, for the time axis of a forecast."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ouslope._input._index import read_index
from ouslope._input._stack import stack_paths
from ouslope._reading import read_input


def read_history(
    estimator: Any, X: Any, n_history: int, n_steps: int
) -> tuple[NDArray[Any], NDArray[Any] | None]:
    """Return the latest rows in time order, and the dates of these and of the steps.

    There are no dates unless both the fit and ``X`` had them.
    """
    paths = read_input(estimator, X, reset=False, need_transitions=False)
    rows = np.array(paths.rows[-n_history:])
    stamps = read_index(stack_paths(X), rows_as_given=False)
    if stamps is None or stamps.kind == "durations" or not hasattr(estimator, "step_"):
        return rows, None

    import pandas as pd

    dates = np.sort(stamps.wall_clock[~np.isnat(stamps.wall_clock)])[-n_history:]
    calendar = estimator._clock.calendar
    is_business = calendar is not None and calendar.meet(stamps).business
    step = pd.offsets.BDay() if is_business else estimator.step_
    future = [pd.Timestamp(dates[-1]) + k * step for k in range(1, n_steps + 1)]
    return rows, np.concatenate([dates, pd.DatetimeIndex(future).to_numpy()])
