"""Read any accepted input. Nothing here knows an estimator."""

from dataclasses import replace
from typing import Any

import numpy as np

from ouslope._input._calendar import match_calendar
from ouslope._input._clock import Clock
from ouslope._input._losses import Tally, require_transitions, warn_of_losses
from ouslope._input._numbering import last_number, match_stride
from ouslope._input._paths import Paths, Tail
from ouslope._input._stack import Stack, stack_paths
from ouslope._input._stamps import Stamps
from ouslope._input._steps import (
    between_complete,
    count_steps,
    even_steps,
    uneven_steps,
)
from ouslope._input._track import arrange


def read_paths(
    X: Any,
    clock: Clock | None = None,
    *,
    reset: bool = True,
    times: Any = None,
    need_transitions: bool = True,
    rows_as_given: bool = False,
    after: Tail | None = None,
    fills_holes: bool = False,
) -> Paths:
    """Validate ``X`` and return its paths.

    ``X`` may be stacked already. Without a ``clock``, rows are one unit apart.
    ``reset`` says that a fit starts with them, and ``after`` is the end of the path
    that a 2-D ``X`` continues, for which one row is enough.

    ``need_transitions`` refuses too few of them (two with ``reset``, else one) and
    warns of lost ones; False suits predictions and the first piece of a stream.
    ``rows_as_given`` accepts an index that leaves the order in doubt or has no usual
    spacing, and never warns. A caller that ``fills_holes`` loses nothing to a NaN.
    """
    stack = X if isinstance(X, Stack) else stack_paths(X)
    clock = replace(clock or Clock(), is_timed=times is not None)
    was_numbered = clock.stride is not None or bool(after and not after.stamps)
    track, layout = arrange(
        stack, times, after, rows_as_given=rows_as_given, is_numbered=was_numbered
    )
    learning = reset or after is not None
    predicting = not (learning or need_transitions)
    if clock.unit is not None and not predicting:
        _check_time_unit_applies(track.stamps)

    undecided, required = False, not (rows_as_given or predicting)
    number = None
    if track.is_numbered:
        previous = after.number if after and stack.is_one_table else None
        stride, is_step = match_stride(stack, clock.stride, previous, required=required)
        if is_step is not None and after is None:
            is_step = is_step[1:]
        steps, step = even_steps(track.bounds, clock.dt, is_step)
        clock, number = replace(clock, stride=stride), last_number(stack)
    elif track.stamps is None:
        steps, step = even_steps(track.bounds, clock.dt, None)
    elif clock.is_timed or clock.unit:
        unit = 1.0 if clock.is_timed else clock.unit or 1.0
        steps, step = uneven_steps(track.bounds, track.stamps, unit, clock.in_months)
    else:
        streaming = after is not None or (reset and not need_transitions)
        calendar, is_step, undecided = match_calendar(
            clock.calendar,
            track.stamps,
            track.bounds,
            n_carried=layout.n_carried,
            may_wait=streaming and not rows_as_given,
            required=required,
        )
        steps, step = even_steps(track.bounds, clock.dt, is_step)
        clock = replace(clock, calendar=calendar)

    n_rows, usable = len(track.rows), between_complete(steps, track.complete)
    n_pairs, n_steps = n_rows - len(track.bounds) + 1, count_steps(steps)
    n_usable = n_steps if usable is steps else count_steps(usable)
    n_kept = n_steps if fills_holes else n_usable
    tally = Tally(n_kept, n_pairs - n_steps, n_steps - n_kept)
    if undecided:
        tally = Tally()
    elif after is not None:
        tally += after.tally
    elif need_transitions:
        require_transitions(tally, clock, stack, at_least=2 if reset else 1)
    if need_transitions and not rows_as_given:
        # A test fold has gaps by design, and a score needs no remedy for them.
        counted = tally if learning else replace(tally, n_across_gaps=0)
        tally = warn_of_losses(counted, clock, stack, streaming=after is not None)

    complete = track.complete
    return Paths(
        rows=track.rows,
        steps=steps,
        step=step,
        complete=np.broadcast_to(True, n_rows) if complete is None else complete,
        transitions=usable,
        n_transitions=n_usable,
        stamps=track.stamps,
        bounds=track.bounds,
        clock=clock,
        tail=track.tail(n_rows if undecided else 1, tally, number),
        _layout=layout,
        _indexes=stack.indexes if track.is_numbered else (),
    )


def _check_time_unit_applies(stamps: Stamps | None) -> None:
    if stamps is None:
        raise ValueError(
            "time_unit needs dates, periods or durations, as the index of a frame or a "
            "column, and X has no such index. Use dt or times instead. In a "
            "Pipeline, set_output(transform='pandas') keeps the index."
        )
    if stamps.kind == "times=":
        raise ValueError(
            "times is in model time already, so time_unit has nothing to convert. "
            "Leave one of them out."
        )
