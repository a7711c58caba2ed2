"""Read the ``times`` argument."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ouslope._input._stack import Stack
from ouslope._input._stamps import Stamps


def read_times(times: Any, stack: Stack) -> Stamps:
    """Return one time for each row, from times per row, per path or shared."""
    lengths = np.diff(stack.bounds)
    if _is_ragged(times):
        parts = [np.asarray(part) for part in times]
        if [part.shape for part in parts] != [(n,) for n in lengths.tolist()]:
            raise _wrong_shape(stack, f"{len(parts)} sequences that do not match")
        values = np.concatenate(parts)
    else:
        values = np.asarray(times)
        if values.ndim > 0 and (lengths == values.shape[-1]).all():
            if values.ndim == 1 and len(lengths) > 1:
                values = np.tile(values, len(lengths))
            elif values.shape[:-1] == lengths.shape:
                values = values.ravel()
        if values.shape != (len(stack.rows),):
            raise _wrong_shape(stack, f"shape {values.shape}")
    values = _check_values(values)
    if (infinite := np.isinf(values)).any():
        row = stack.name_row(int(infinite.argmax()))
        raise ValueError(f"times must be finite; it has an infinity for {row}.")
    return Stamps("times=", values)


def _is_ragged(times: Any) -> bool:
    is_list = isinstance(times, list | tuple) or (
        isinstance(times, np.ndarray) and times.ndim == 1 and times.dtype == object
    )
    return is_list and len(times) > 0 and np.ndim(times[0]) > 0


def _check_values(values: NDArray[Any]) -> NDArray[Any]:
    if values.dtype == object:
        values = np.array(values.tolist())
    if values.dtype.kind not in "iuf":
        raise ValueError(
            f"times must hold numbers, in model time; got dtype {values.dtype}. Dates "
            "and durations go in the index or a column of X, with time_unit='1h' or "
            "the like to count each gap at its length."
        )
    # Narrow integers would overflow when subtracted.
    return values if values.dtype.kind == "f" else values.astype(np.int64, copy=False)


def _wrong_shape(stack: Stack, got: str) -> ValueError:
    n_paths = len(stack.bounds) - 1
    expected = f"one number for each of the {len(stack.rows)} rows of X"
    if not stack.is_one_table:
        expected += (
            f": a sequence for each of its {n_paths} paths, or one that they all share"
        )
    return ValueError(f"times must hold {expected}; got {got}.")
