"""Say why pairs of rows gave no transition."""

import warnings
from dataclasses import dataclass

import numpy as np

from ouslope._input._clock import Clock
from ouslope._input._stack import Stack
from ouslope._state import stored
from ouslope.exceptions import PathWarning

# Before this many pairs, one holiday can be a fifth of a stream.
_MIN_STREAM_PAIRS = 50
MAX_LOST = 0.2  # which widens the errors by 12%; holidays and nights cost less


@stored("tally")
@dataclass(frozen=True)
class Tally:
    """What became of the pairs of consecutive rows of a path or a stream."""

    n_kept: int = 0
    n_across_gaps: int = 0
    n_incomplete: int = 0
    warned: bool = False

    @property
    def n_lost(self) -> int:
        return self.n_across_gaps + self.n_incomplete

    @property
    def n_pairs(self) -> int:
        return self.n_kept + self.n_lost

    def __add__(self, other: "Tally") -> "Tally":
        return Tally(
            self.n_kept + other.n_kept,
            self.n_across_gaps + other.n_across_gaps,
            self.n_incomplete + other.n_incomplete,
            self.warned or other.warned,
        )


def require_transitions(
    tally: Tally, clock: Clock, stack: Stack | None, *, at_least: int
) -> None:
    """Refuse an input with too few transitions."""
    if tally.n_kept >= at_least:
        return
    if stack and tally.n_pairs < at_least:
        n_paths = len(stack.bounds) - 1
        raise ValueError(
            f"X has {len(stack.rows)} sample(s) in {n_paths} path(s), which is too "
            f"few: it takes at least {at_least + 1} rows of one path, or {at_least} "
            "transition(s) in all. Time runs down the rows."
        )
    found = "only one" if tally.n_kept else "no"
    raise ValueError(
        f"X has {found} complete transition, and at least {at_least} must remain. "
        + _explain(tally, clock, stack)
    )


def warn_of_losses(
    tally: Tally, clock: Clock, stack: Stack | None, *, streaming: bool = False
) -> Tally:
    """Warn, once for a stream, if over a fifth of the transitions are lost."""
    too_early = streaming and tally.n_pairs < _MIN_STREAM_PAIRS
    if tally.warned or too_early or tally.n_lost <= MAX_LOST * tally.n_pairs:
        return tally
    warnings.warn(
        f"Only {tally.n_kept} of {tally.n_pairs} transitions can be used. "
        + _explain(tally, clock, stack),
        PathWarning,
        stacklevel=4,
    )
    return tally + Tally(warned=True)


def warn_of_empty(names: list[str], owner: str) -> None:
    """Warn that the columns of these ``names``, if any, are left out."""
    if names:
        others = f", as are {len(names) - 1} more" * (len(names) > 1)
        warnings.warn(
            f"Column {names[0]} of {owner} is empty{others}. It is left out, and keeps "
            "its place in the results as a constant zero. Drop it to be rid of that.",
            PathWarning,
            stacklevel=6,
        )


def _explain(tally: Tally, clock: Clock, stack: Stack | None) -> str:
    causes = []
    if tally.n_incomplete:
        causes.append(
            f"{tally.n_incomplete} start or end in a row with a NaN{_blame(stack)}. "
            "Drop the columns with the most missing values to keep more."
        )
    if tally.n_across_gaps and (spacing := clock.spacing):
        causes.append(
            f"{tally.n_across_gaps} span gaps in the index other than the usual "
            f"spacing ({spacing}). Resample X, or set time_unit='{spacing}', where the "
            "estimator has it, to count each gap at its length."
        )
    elif tally.n_across_gaps:
        causes.append(
            f"{tally.n_across_gaps} span gaps in the index beyond the usual spacing. "
            "If its numbers give the time, pass times=X.index. If the rows are evenly "
            "spaced all the same, use X.reset_index(drop=True)."
        )
    return " ".join(causes)


def _blame(stack: Stack | None, n_shown: int = 5) -> str:
    if stack is None:  # the rows are not at hand
        return ""
    counts, names = stack.count_missing(), stack.name_columns()
    worst = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]
    listed = [
        f"column {names[j]} is empty"
        if counts[j] == len(stack.rows) > 1
        else f"column {names[j]} has {counts[j]}"
        for j in worst[:n_shown]
    ]
    if len(worst) > n_shown:
        listed.append(f"{len(worst) - n_shown} more columns have some")
    return f" ({', '.join(listed)})" if listed else ""
