"""Read any accepted input."""

from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_array, validate_data

from ouslope._input._paths import Paths, Tail
from ouslope._typing import FloatArray
from ouslope._validation import check_number


def read_paths(
    estimator: Any,
    X: Any,
    *,
    reset: bool,
    dt: float = 1.0,
    time_unit: Any = None,
    times: Any = None,
    need_transitions: bool = True,
    rows_as_given: bool = False,
    after: Tail | None = None,
) -> Paths:
    """Validate ``X`` and return its paths."""
    dt = check_number(dt, "dt", above=0)
    options: Any = {"dtype": [np.float64, np.float32], "ensure_all_finite": "allow-nan"}
    shape: tuple[int, ...] | None
    if isinstance(X, list | tuple) and X and np.ndim(X[0]) == 2:
        pieces = [check_array(piece, **options) for piece in X]
        rows, shape, first = np.concatenate(pieces), None, X[0]
        bounds = np.cumsum([0, *map(len, pieces)])
    else:
        array = check_array(X, allow_nd=True, **options)
        rows, shape = array.reshape(-1, array.shape[-1]), array.shape[:-1]
        first = X if array.ndim == 2 else rows
        bounds = np.arange(0, len(rows) + 1, shape[-1])
    validate_data(estimator, first, reset=reset, skip_check_array=True)
    if times is not None:
        times = np.hstack(times) if np.ndim(times[0]) else np.asarray(times)
        times = np.resize(times, len(rows)).astype(float)
    if after is not None:
        rows = np.vstack([after.row, rows])
        bounds[1:] += 1
        times = None if times is None else np.r_[after.time, times]
    complete = ~np.isnan(rows).any(axis=1)
    steps = np.full(len(rows) - 1, dt) if times is None else np.diff(times)
    steps[~(complete[1:] & complete[:-1])] = np.nan
    steps[bounds[1:-1] - 1] = np.nan
    kept = steps[~np.isnan(steps)]
    if need_transitions and after is None and len(kept) < 2:
        raise ValueError(f"X has {len(rows)} sample(s); three rows are needed.")
    even = len(kept) and np.ptp(kept) <= 1e-9 * kept[0]
    return Paths(
        rows,
        steps,
        complete,
        len(kept),
        float(kept[0]) if even else None,
        times is not None,
        bounds,
        None if times is None else float(times[-1]),
        shape,
        int(after is not None),
    )


def transitions(X: Any) -> FloatArray:
    """Return the pairs of consecutive rows."""
    paths = read_paths(BaseEstimator(), X, reset=True)
    starts = np.flatnonzero(~np.isnan(paths.steps))
    return paths.rows[starts[:, None] + np.arange(2)]
