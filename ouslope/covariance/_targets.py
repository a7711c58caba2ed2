"""The second set of series, matched row for row with the first."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from narwhals.stable.v2.dependencies import is_pandas_dataframe, is_pandas_series
from numpy.typing import NDArray

from ouslope._input import Paths, Screen, blank_codes, read_paths, stack_paths
from ouslope._input._losses import warn_of_empty
from ouslope._typing import BoolArray, FloatArray, IndexArray
from ouslope.covariance._sample import observed_rows


@dataclass(frozen=True)
class Targets:
    """``y`` beside the paths of ``X``.

    ``rows[order[k]]`` goes with their row ``k`` (``None``: ``rows[k]``).
    ``observed[k]`` tells that both have a value, and ``whole[k]`` that neither has a
    NaN. A ``flat`` ``y`` had no axis of series. Its ``n_faults`` codes are NaN by now.
    """

    rows: NDArray[Any]
    order: IndexArray | None
    observed: BoolArray
    whole: BoolArray
    flat: bool
    screen: Screen
    n_faults: int

    def positions(self, index: IndexArray | None) -> IndexArray | None:
        """Return the rows that go with those of ``X`` at ``index``."""
        if index is None or self.order is None:
            return self.order if index is None else index
        return self.order[index]


def read_targets(
    y: Any, X: Any, paths: Paths, *, at_least: int, screen: Screen | None = None
) -> Targets:
    """Read ``y`` and pair it with the ``paths`` of ``X``, however those were sorted.

    Its codes are those of the ``screen`` of a fit, or else its own.
    """
    if y is None:
        raise ValueError(
            "RIECrossCovariance requires y to be passed, but the target y is None. For "
            "one set of series, use RIECovariance."
        )
    x_places = _places(paths)
    if isinstance(x_places, list) and isinstance(y, list | tuple):
        pairs = [_as_columns(*pair, 1) for pair in zip(y, X, strict=False)]
        y, flat = (
            [part for part, _ in pairs] + list(y[len(X) :]),
            all(f for _, f in pairs),
        )
    else:
        y, flat = _as_columns(y, X, 2 if isinstance(x_places, list) else x_places.ndim)
    try:
        stack = stack_paths(y)
        empty = stack.find_empty()
        targets = read_paths(
            stack.fill(empty), need_transitions=False, rows_as_given=True
        )
    except ValueError as error:
        raise ValueError(f"Cannot read y, here called X: {error}") from error
    warn_of_empty([stack.name_columns()[j] for j in empty], "y")
    if screen is None:
        screen, codes = Screen.of(targets.rows)
    elif (n_fitted := screen.codes.shape[1]) != targets.rows.shape[1]:
        raise ValueError(
            f"y has a different number of columns, {targets.rows.shape[1]}, than the "
            f"{n_fitted} of the fit. Pass the same columns, in the same order."
        )
    else:
        codes = screen.find(targets.rows)
    targets, n_faults = blank_codes(targets, codes, stack.labels, owner="y")

    y_places = _places(targets)
    if (x_lengths := _lengths(x_places)) != (y_lengths := _lengths(y_places)):
        raise ValueError(
            f"X and y must match row for row, but their paths have {x_lengths[:10]} "
            f"and {y_lengths[:10]} samples. Mark missing rows with NaN."
        )
    x_flat, y_flat = _flatten(x_places), _flatten(y_places)
    order, observed = None, observed_rows(paths)
    if np.array_equal(x_flat, y_flat, equal_nan=True) or _same_dates(paths, targets):
        observed = observed & observed_rows(targets)
        whole = paths.complete & targets.complete
    else:
        both = ~np.isnan(x_flat + y_flat)
        order = np.zeros(len(paths.rows), dtype=np.intp)
        order[x_flat[both].astype(np.intp)] = y_flat[both]
        paired = np.zeros(len(paths.rows), dtype=bool)
        paired[x_flat[both].astype(np.intp)] = True
        observed = observed & paired & observed_rows(targets)[order]
        whole = paired & paths.complete & targets.complete[order]
    if observed.sum() < at_least:
        raise ValueError(
            f"X and y share {observed.sum()} sample(s) in which each has a cell "
            f"without NaN, and {at_least} are needed. Pass a stretch that both cover."
        )
    return Targets(targets.rows, order, observed, whole, flat, screen, n_faults)


def _as_columns(y: Any, X: Any, n_row_axes: int) -> tuple[Any, bool]:
    """Give a single series its axis, and a frame labelled like ``X`` its order."""
    if hasattr(y, "dims") and getattr(y, "ndim", 0) == 1:  # xarray
        y = y.to_pandas()
    is_pandas = is_pandas_dataframe(y) or is_pandas_series(y)
    labelled = is_pandas_dataframe(X) and is_pandas and len(X) == len(y)
    if labelled and X.index.is_unique and X.index.isin(y.index).all():
        y = y.loc[X.index]
    if not hasattr(y, "shape"):
        y = np.asarray(y)
    if len(y.shape) != n_row_axes:
        return y, False
    return y.to_frame() if hasattr(y, "to_frame") else y[..., None], True


def _same_dates(paths: Paths, targets: Paths) -> bool:
    """Tell whether the rows match by their stamps, in whichever order they came."""
    x, y = paths.stamps, targets.stamps
    return bool(x and y and x.kind == y.kind and np.array_equal(x.values, y.values))


def _places(paths: Paths) -> FloatArray | list[FloatArray]:
    """Return where each row of the input went, or NaN if it was left out."""
    return paths.restore(np.arange(len(paths.rows), dtype=float))


def _lengths(places: FloatArray | list[FloatArray]) -> list[int]:
    if isinstance(places, list):
        return [len(path) for path in places]
    return [places.shape[-1]] * (places.size // places.shape[-1])


def _flatten(places: FloatArray | list[FloatArray]) -> FloatArray:
    return np.concatenate(places) if isinstance(places, list) else places.ravel()
