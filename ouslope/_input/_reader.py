"""Read any accepted input, for any estimator."""

from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.utils.validation import validate_data

from ouslope._input._calendar import check_time_unit, match_calendar, to_timedelta
from ouslope._input._losses import Tally, require_transitions, warn_of_losses
from ouslope._input._paths import Paths, Tail
from ouslope._input._stack import stack_paths
from ouslope._input._stamps import Stamps
from ouslope._input._steps import even_steps, uneven_steps
from ouslope._input._track import arrange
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
    """Validate ``X`` and return its paths.

    Parameters
    ----------
    estimator : estimator instance
        Keeps ``n_features_in_``, ``feature_names_in_``, ``step_`` and the calendar.
    X : array-like, frame or list of them
        One path or several.
    reset : bool
        Whether to learn those attributes anew, or to check and reuse them.
    dt : float, default=1.0
        Model time between rows, or in one ``step_`` of a time index.
    time_unit : str or timedelta, default=None
        One unit of model time. Every gap of the index then counts at its length.
    times : array-like, default=None
        The model time of each row, for each path or shared by all.
    need_transitions : bool, default=True
        Whether to refuse too few transitions (two with ``reset``, else one) and warn
        of lost ones. False suits predictions and the first piece of a stream.
    rows_as_given : bool, default=False
        Whether to accept an index that leaves the order in doubt or has no usual
        spacing, and never to warn.
    after : Tail, default=None
        Where the path ended that a 2-D ``X`` continues. One row is then enough.

    Returns
    -------
    Paths
        The rows in time order, and the model time between them.
    """
    dt = check_number(dt, "dt", above=0)
    stack = stack_paths(X)
    validate_data(estimator, stack.header, reset=reset, skip_check_array=True)
    track, layout = arrange(stack, times, after, rows_as_given=rows_as_given)
    if reset:
        vars(estimator).pop("step_", None)
        vars(estimator).pop("_calendar", None)
    learning = reset or after is not None
    predicting = not (learning or need_transitions)
    if time_unit is not None and not predicting:
        _check_time_unit_applies(time_unit, track.stamps)

    spacing, undecided = None, False
    if track.stamps is None:
        steps, step, tally = even_steps(track, dt)
    elif times is not None:
        steps, step, tally = uneven_steps(track, track.stamps, 1.0)
    elif time_unit is not None:
        unit = check_time_unit(time_unit)
        steps, step, tally = uneven_steps(track, track.stamps, unit)
        if reset:
            estimator.step_ = to_timedelta(dt * unit)
    else:
        streaming = after is not None or (reset and not need_transitions)
        calendar, is_step, undecided = match_calendar(
            getattr(estimator, "_calendar", None),
            track.stamps,
            track.bounds,
            may_wait=streaming and not rows_as_given,
            required=not (rows_as_given or predicting),
        )
        steps, step, tally = even_steps(track, dt, is_step)
        spacing = calendar.step if calendar else None
        if calendar and learning:
            estimator._calendar, estimator.step_ = calendar, spacing

    n_transitions = tally.n_kept
    if undecided:
        tally = Tally()
    elif after is not None:
        tally += after.tally
    elif need_transitions:
        require_transitions(tally, stack, spacing, at_least=2 if reset else 1)
    if need_transitions and not rows_as_given:
        # A test fold has gaps by design, and a score needs no remedy for them.
        counted = tally if learning else replace(tally, n_across_gaps=0)
        tally = warn_of_losses(counted, stack, spacing, streaming=after is not None)

    n_rows = len(track.rows)
    complete = (
        np.broadcast_to(True, n_rows) if track.complete is None else track.complete
    )
    return Paths(
        rows=track.rows,
        steps=steps,
        complete=complete,
        n_transitions=n_transitions,
        step=step,
        timed=times is not None,
        bounds=track.bounds,
        _tail=track.tail(n_rows if undecided else 1, tally),
        _layout=layout,
    )


def _check_time_unit_applies(time_unit: Any, stamps: Stamps | None) -> None:
    if stamps is None:
        raise ValueError(
            f"time_unit={time_unit!r} needs a pandas frame indexed by dates, periods "
            "or durations, and X has no such index. Use dt or times instead. In a "
            "Pipeline, set_output(transform='pandas') keeps the index."
        )
    if stamps.kind == "times=":
        raise ValueError(
            "times is in model time already, so time_unit has nothing to convert. "
            "Leave one of them out."
        )
