"""Work out the model time from each row to the next."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ouslope._input._losses import Tally
from ouslope._input._stamps import Stamps
from ouslope._input._track import Track
from ouslope._typing import BoolArray, FloatArray

# The steps, the length that they share if they do, and their tally.
Steps: TypeAlias = tuple[FloatArray, float | None, Tally]


def even_steps(track: Track, dt: float, is_step: BoolArray | None = None) -> Steps:
    """Return steps of ``dt``, except where ``is_step`` shows a gap."""
    n_steps = len(track.rows) - 1
    if is_step is None and track.complete is None and len(track.bounds) == 2:
        return np.broadcast_to(dt, n_steps), dt, Tally(n_steps)
    kept, tally = _find_transitions(track, is_step)
    return _where(kept, dt), dt, tally


def uneven_steps(track: Track, stamps: Stamps, unit: float) -> Steps:
    """Return every gap at its length in ``unit``."""
    with np.errstate(over="ignore"):
        lengths = stamps.gaps(track.bounds) / unit
    if np.isinf(lengths).any():
        raise ValueError("The gaps between times overflow. Use a larger unit of time.")
    kept, tally = _find_transitions(track, None)
    step = _shared_length(lengths[kept], stamps.values)
    return _where(kept, lengths if step is None else step), step, tally


def _find_transitions(
    track: Track, is_step: BoolArray | None
) -> tuple[BoolArray, Tally]:
    kept = np.ones(len(track.rows) - 1, dtype=bool) if is_step is None else is_step
    kept[track.bounds[1:-1] - 1] = False
    n_pairs = len(track.rows) - (len(track.bounds) - 1)
    n_spaced = int(np.count_nonzero(kept))
    if track.complete is not None:
        kept &= track.complete[1:]
        kept &= track.complete[:-1]
    n_kept = int(np.count_nonzero(kept))
    return kept, Tally(n_kept, n_pairs - n_spaced, n_spaced - n_kept)


def _where(kept: BoolArray, lengths: float | FloatArray) -> FloatArray:
    if kept.all():
        return np.broadcast_to(lengths, len(kept))
    return np.where(kept, lengths, np.nan)


def _shared_length(lengths: FloatArray, times: NDArray[Any]) -> float | None:
    if len(lengths) == 0:
        return None
    shortest, longest = float(lengths.min()), float(lengths.max())
    if shortest == longest:
        return shortest
    # Times read from text have lost digits, and large ones have few to spare.
    rounding = 1e-6 * shortest
    if times.dtype.kind == "f":
        rounding += min(4 * float(np.spacing(np.abs(times).max())), 0.05 * shortest)
    return float(lengths.mean()) if longest - shortest <= rounding else None
