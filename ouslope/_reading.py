"""Reading on behalf of an estimator, which remembers the columns and the clock."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from sklearn.utils.validation import validate_data

from ouslope._input import Clock, Paths, Stack, read_paths, stack_paths
from ouslope._input._losses import warn_of_empty
from ouslope._input._numbering import refuse_clocks
from ouslope._moments import DaskSource, Source, is_dask_array
from ouslope._validation import fitted_names

_MANY_SERIES = 1000  # up to here a table the wrong way round costs only seconds
_SERIES_PER_ROW = 10  # beyond this, the rows show next to nothing of a drift
# A covariance is of use with far fewer rows, and a stream has more to come.
_SERIES_PER_ROW_AT_MOST = 500
_MIN_EMPTY_ROWS = 20  # in a shorter first piece, a column of NaN may be a mere hole


class LateStarter(ValueError):
    """A column that was left out as empty has begun to have values."""

    columns: list[int]  # all that have


def read_input(
    estimator: Any, X: Any, clock: Clock | None = None, *, reset: bool, **options: Any
) -> Paths:
    """Return the paths of ``X``, by ``clock`` or else by that of the fit.

    ``options`` are those of ``read_paths``.
    """
    stack = stack_paths(X)
    _match_columns(estimator, stack, reset=reset)
    if reset:
        is_stream = not options.get("need_transitions", True)
        is_lenient = is_stream or options.get("rows_as_given", False)
        _refuse_transposed(len(stack.rows), stack.rows.shape[1], is_lenient)
        refuse_clocks(stack)
        may_be_hole = is_stream and len(stack.rows) < _MIN_EMPTY_ROWS
        _leave_out(estimator, [] if may_be_hole else stack.find_empty())
    elif fitted := getattr(estimator, "_clock", None):
        clock = replace(clock, stride=fitted.stride) if clock else fitted
    if options.get("after"):
        _refuse_late_starters(estimator, stack)
    stack = stack.fill(getattr(estimator, "_empty", []))
    paths = read_paths(stack, clock, reset=reset, **options)
    if reset or options.get("after"):
        estimator._clock = paths.clock
    return paths


def open_source(
    estimator: Any,
    X: Any,
    clock: Clock,
    n_threads: int,
    times: Any,
    *,
    reset: bool,
    fills_holes: bool = False,
) -> Source:
    if not is_dask_array(X):
        paths = read_input(
            estimator, X, clock, reset=reset, times=times, fills_holes=fills_holes
        )
        return Source(paths, n_threads)
    _match_columns(estimator, stack_paths(np.zeros((1, X.shape[-1]))), reset=reset)
    if reset:
        _refuse_transposed(np.prod(X.shape[:-1]), X.shape[-1], False)
        _leave_out(estimator, [])
    return DaskSource(
        X,
        clock,
        times,
        reset=reset,
        empty=getattr(estimator, "_empty", []),
        on_empty=partial(_leave_out, estimator),
        find_holes=reset and hasattr(estimator, "cv"),
        fills_holes=fills_holes,
    )


def learnt_step(estimator: Any) -> Any:
    """The spacing of the time index that counts as one ``dt``."""
    if (spacing := estimator._clock.spacing) is None:
        raise AttributeError("step_ is defined only after a fit with a time index.")
    return spacing.to_offset()


def _match_columns(estimator: Any, stack: Stack, *, reset: bool) -> None:
    """Learn or check the columns. scikit-learn sees only to labels that are text."""
    labels = stack.labels
    is_text = labels is not None and all(type(label) is str for label in labels)
    header = stack.header if is_text else stack.rows
    validate_data(estimator, header, reset=reset, skip_check_array=True)
    if reset:
        estimator._labels = None if is_text else labels
        return
    if labels is None or labels == (known := list(fitted_names(estimator))):
        return
    pairs = enumerate(zip(labels, known, strict=True))
    # A label of NaN is unequal to itself.
    differing = [j for j, (a, b) in pairs if repr(a) != repr(b) and a != b]
    # Columns that were given no labels are numbered, which says nothing against others.
    is_plain = list(range(len(known))) in (labels, known)
    is_shuffled = set(labels) == set(known) and getattr(estimator, "_labels", None)
    if differing and (is_shuffled or not is_plain):
        column = differing[0]
        raise ValueError(
            f"Column {column} of X is {labels[column]!r}, but in fit it was "
            f"{known[column]!r}. Pass the same columns, in the same order."
        )


def _refuse_transposed(n_rows: float, n_series: int, is_lenient: bool) -> None:
    most = _SERIES_PER_ROW_AT_MOST if is_lenient else _SERIES_PER_ROW
    if n_series > max(_MANY_SERIES, most * n_rows):
        raise ValueError(
            f"X has {n_series} series (columns) but only {n_rows} rows; over "
            f"{_MANY_SERIES} series need a row for every {most} of them. Time runs "
            "down the rows: if each row is a series, transpose X."
        )


def _leave_out(estimator: Any, empty: list[int]) -> None:
    estimator._empty = empty
    warn_of_empty([repr(fitted_names(estimator)[j]) for j in empty], "X")


def _refuse_late_starters(estimator: Any, stack: Stack) -> None:
    empty = getattr(estimator, "_empty", [])
    if columns := [j for j in empty if not np.isnan(stack.rows[:, j]).all()]:
        late = LateStarter(
            f"Column {stack.name_columns()[columns[0]]} was empty so far and left out, "
            "but has values in X. A fit with it cannot use the earlier rows; to go "
            "on without it, set it to NaN."
        )
        late.columns = columns
        raise late
