"""Put the rows in time order, behind the tail that they continue."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ouslope._input._index import read_index
from ouslope._input._losses import Tally
from ouslope._input._paths import Layout, Tail
from ouslope._input._stack import Stack
from ouslope._input._stamps import Stamps, time_order
from ouslope._input._times import read_times
from ouslope._typing import BoolArray, IndexArray


@dataclass(frozen=True)
class Track:
    """Rows in time order, before the time between them is known."""

    rows: NDArray[Any]
    complete: BoolArray | None  # None if all are
    stamps: Stamps | None
    bounds: IndexArray
    is_numbered: bool = (
        False  # whether the index holds rising numbers that are no dates
    )

    def tail(self, n_rows: int, tally: Tally, number: float | None) -> Tail:
        """Copy the last rows, so that the input can be changed or freed."""
        stamps = self.stamps and Stamps.concatenate([self.stamps[-n_rows:]])
        return Tail(self.rows[-n_rows:].copy(), stamps, tally, number)


def arrange(
    stack: Stack,
    times: Any,
    after: Tail | None,
    *,
    rows_as_given: bool,
    is_numbered: bool,
) -> tuple[Track, Layout]:
    """Return the rows in time order, and how to undo that."""
    rows, complete, bounds = stack.rows, stack.find_complete(), stack.bounds
    found = read_index(
        stack, rows_as_given=rows_as_given or times is not None, is_numbered=is_numbered
    )
    index = found if isinstance(found, Stamps) else None
    stamps = index if times is None else read_times(times, stack)
    order = None
    if stamps is not None:
        order, bounds = time_order(stamps, stack)
        if order is not None:
            rows, stamps, index = rows[order], stamps[order], index and index[order]
            complete = None if complete is None else complete[order]
    if times is not None and index is not None and (index.gaps(bounds) < 0).any():
        raise ValueError(
            "times and the index of X put the rows in different orders. Give each row "
            "its own time, or leave times out to use the index."
        )
    track = Track(rows, complete, stamps, bounds, found is True and times is None)
    if after is None:
        return track, Layout(stack.shape, stack.bounds, order, 0)
    layout = Layout(stack.shape, stack.bounds, order, len(after.rows))
    # Lists and 3-D arrays hold independent paths, which continue nothing.
    return _prepend(after, track, joined=stack.is_one_table), layout


def _prepend(tail: Tail, track: Track, *, joined: bool) -> Track:
    before, now = (
        "no time stamps" if stamps is None else stamps.kind
        for stamps in (tail.stamps, track.stamps)
    )
    if before != now:
        raise ValueError(
            f"The earlier rows came with {before}, but X comes with {now}. Give every "
            "piece its time in the same way, or start afresh with fit."
        )
    n_carried, stamps = len(tail.rows), None
    if tail.stamps is not None and track.stamps is not None:
        stamps = Stamps.concatenate([tail.stamps, track.stamps])
        if joined and stamps.values[n_carried] <= stamps.values[n_carried - 1]:
            raise ValueError(
                f"X starts at {stamps.name(n_carried)}, which is not after the last "
                f"row seen, at {stamps.name(n_carried - 1)}. Pass the pieces in time "
                "order and without overlap, or pass [X] to start another path."
            )
    rows = np.concatenate([tail.rows, track.rows])
    complete = np.ones(len(rows), dtype=bool)
    complete[:n_carried] = ~np.isnan(tail.rows).any(axis=1)
    if track.complete is not None:
        complete[n_carried:] = track.complete
    bounds = np.concatenate([[0], track.bounds[int(joined) :] + n_carried])
    return Track(
        rows, None if complete.all() else complete, stamps, bounds, track.is_numbered
    )
