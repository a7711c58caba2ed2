"""Fits on a window that moves along a path."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import clone

from ouslope._input import read_paths, stack_paths
from ouslope._input._exog import exog_order
from ouslope._input._labels import row_labels
from ouslope._input._tables import loaded, take_rows
from ouslope._validation import check_count
from ouslope.compose._many_fits import Job, fit_each
from ouslope.drift._parameters import check_n_jobs


def rolling(
    estimator: Any,
    X: Any,
    window: int,
    *,
    step: int = 1,
    times: ArrayLike | None = None,
    exog: Any = None,
    n_jobs: int | None = None,
) -> Iterator[tuple[Any, Any]]:
    """Fit an estimator to each window of consecutive rows.

    Each fit sees its own rows alone. A kind of warning is raised once, for the first
    window that gives it.

    Parameters
    ----------
    estimator : estimator
        A drift or covariance estimator, or a pipeline or search. It is left as it was.
    X : array-like of shape (n_times, n_features)
        One path; see :ref:`paths`.
    window : int
        The number of rows in a window.
    step : int, default=1
        The number of rows from one window to the next. The last one ends with ``X``.
    times : array-like of shape (n_times,), default=None
        The model time of each row, cut with the rows.
    exog : array-like of shape (n_times, n_inputs), default=None
        Known inputs, cut with the rows.
    n_jobs : int, default=None
        The number of processes; -1 for one on each core.

    Returns
    -------
    iterator of (label, estimator)
        In time order: the label of a window's last row, or else its position in ``X``,
        and a clone fitted to the window. The fits are made as they are asked for.

    Examples
    --------
    >>> from ouslope import OULasso, OUSimulator, rolling
    >>> X = OUSimulator([[1, 0], [-1, 1]], dt=0.5, random_state=0).sample(1000)
    >>> for last, model in rolling(OULasso(dt=0.5), X, 500, step=200):
    ...     print(last, model.n_transitions_)
    599 499
    799 499
    999 499
    """
    window, step = check_count(window, "window", at_least=2), check_count(step, "step")
    estimator, X, exog = clone(estimator), loaded(X), loaded(exog)
    stack = stack_paths(X)
    check_n_jobs(n_jobs)
    if not stack.is_one_table:
        raise ValueError(
            "rolling moves along one path, a 2-D table, but X holds "
            f"{len(stack.bounds) - 1}. Pass them one at a time."
        )
    paths = read_paths(stack, times=times, need_transitions=False, rows_as_given=True)
    order = paths.arrange(np.arange(paths.n_given))
    if window > len(order):
        raise ValueError(
            f"window is {window} rows, but X has only {len(order)}. Pass more rows, or "
            "a shorter window."
        )
    known = {} if times is None else {"times": (np.asarray(times), order)}
    if exog is not None:
        known["exog"] = exog, exog_order(exog, paths)

    stops, index = range(len(order), window - 1, -step)[::-1], row_labels(X)
    lasts = [int(order[stop - 1]) for stop in stops]
    labels = lasts if index is None else [index[last] for last in lasts]

    def job(label: Any, stop: int) -> Job:
        span = slice(stop - window, stop)
        params = {
            key: take_rows(each, rows[span]) for key, (each, rows) in known.items()
        }
        return Job(
            f"the window that ends at {label}", take_rows(X, order[span]), params
        )

    return zip(
        labels, fit_each(estimator, map(job, labels, stops), n_jobs), strict=True
    )
