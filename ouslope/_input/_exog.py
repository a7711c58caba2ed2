"""Read the known inputs, and match them with the rows."""

from typing import Any

import numpy as np

from ouslope._input._index import read_index
from ouslope._input._paths import Paths
from ouslope._input._stack import Stack, stack_paths
from ouslope._input._stamps import Stamps
from ouslope._typing import FloatArray, IndexArray


def read_exog(
    exog: Any, paths: Paths, fitted: list[str] | None, n_ahead: int = 0
) -> tuple[FloatArray | None, list[str] | None]:
    """Return a row for each given row in time order, ``n_ahead`` more, and the labels.

    ``fitted`` are the labels that the inputs had in ``fit``.
    """
    if exog is None:
        return None, fitted
    stack = _stack(exog, paths, n_ahead)
    rows = np.asarray(stack.rows, dtype=np.float64)
    if not np.isfinite(rows).all():
        row, column = np.argwhere(~np.isfinite(rows))[0]
        raise ValueError(
            f"exog has a NaN or an infinity in row {row}, column {column}, but known "
            "inputs can have no holes. Fill it in, as by ffill() or with zeros."
        )
    has_labels = stack.labels is not None and len(stack.labels) > 1
    labels = list(map(str, stack.labels or ())) if has_labels else None
    if labels and fitted and labels != fitted:
        raise ValueError(
            f"exog has the columns {labels}, but in fit it had {fitted}. Pass the same "
            "ones, in that order."
        )
    return rows[_time_order(stack, paths)], fitted or labels


def exog_order(exog: Any, paths: Paths) -> IndexArray:
    """Return the row of ``exog`` that goes with each row of the ``paths``."""
    return _time_order(_stack(exog, paths, 0), paths)


def _stack(exog: Any, paths: Paths, n_ahead: int) -> Stack:
    try:
        stack = stack_paths(_as_tables(exog, paths))
    except ValueError as error:
        raise ValueError(f"Cannot read exog, here called X: {error}") from error
    if len(stack.rows) != paths.n_given + n_ahead:
        ahead = f" and each of the {n_ahead} steps after them" * (n_ahead > 0)
        raise ValueError(
            f"exog must have a row for each of the {paths.n_given} rows of X{ahead}; "
            f"got {len(stack.rows)}."
        )
    return stack


def _as_tables(exog: Any, paths: Paths) -> Any:
    """Give a single input its axis, in one path or in each of several."""
    is_list = isinstance(exog, list | tuple) and len(exog) > 0
    n_axes = np.ndim(exog[0]) + 1 if is_list else len(np.shape(exog))
    if n_axes == 1:
        is_series = hasattr(exog, "to_frame")
        return exog.to_frame() if is_series else np.asarray(exog)[:, None]
    if n_axes == 2 and 1 < len(exog) == len(paths.bounds) - 1:
        return [_as_tables(each, paths) for each in exog]
    return exog


def _time_order(stack: Stack, paths: Paths) -> IndexArray:
    """Match the rows by their dates if both have them, and else by position."""
    given, ahead = np.split(np.arange(len(stack.rows)), [paths.n_given])
    order = np.append(paths.arrange(given), ahead)
    stamps = read_index(stack, rows_as_given=True)
    if not (isinstance(stamps, Stamps) and paths.stamps):
        return order
    if not (stamps.kind == paths.stamps.kind and stamps.kind.startswith("dates")):
        return order
    if stack.is_one_table and len(paths.bounds) == 2:
        order = np.argsort(stamps.values, kind="stable")[: len(order)]
    wanted = paths.stamps[paths.n_carried :]
    found = stamps[order[: len(wanted.values)]]
    if (differs := found.values != wanted.values).any():
        row = int(differs.argmax())
        raise ValueError(
            f"exog has a row for {found.name(row)} where X has {wanted.name(row)}. "
            "Align it by exog.reindex(X.index), or pass exog.to_numpy() to match the "
            "rows by position."
        )
    return order


def check_exog(exog: FloatArray | None, n_fitted: int) -> None:
    """Refuse inputs that differ from those of the fit."""
    n_given = 0 if exog is None else exog.shape[1]
    if n_given == n_fitted:
        return
    if not n_given:
        raise ValueError(
            "The model was fitted with exog, so this call needs exog too. In a search "
            "or a Pipeline, call sklearn.set_config(enable_metadata_routing=True)."
        )
    raise ValueError(
        f"The model was fitted with {n_fitted or 'no'} column(s) of exog, but this "
        f"call has {n_given}. Pass the same inputs as to fit."
    )
