"""Cut paths into their transitions."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ouslope._input._reader import read_paths


def transitions(X: Any) -> NDArray[np.floating[Any]]:
    """Cut paths into pairs of consecutive rows, which can be split in any way.

    A splitter that takes rows out of a plain array joins rows that were not
    neighbours. Each pair returned here is a path of its own, so every splitter,
    shuffled or not, hands an estimator true transitions only.

    Parameters
    ----------
    X : array-like of shape (n_times, n_features) or (n_paths, n_times, n_features), \
            or list of 2-D array-likes
        One path or several, read as the estimators read them. No pair spans two
        paths, a row with a NaN, or a gap in a time index other than its usual spacing.

    Returns
    -------
    ndarray of shape (n_transitions, 2, n_features)
        The state before and after each transition, path by path and in time order.
        It is float32 if ``X`` is, and float64 otherwise.

    Examples
    --------
    >>> from ouslope import transitions
    >>> first, second = [[0, 10], [1, 11], [2, 12]], [[7, 17], [8, 18]]
    >>> pairs = transitions([first, second])
    >>> pairs.shape
    (3, 2, 2)
    >>> pairs[:, :, 0]
    array([[0., 1.],
           [1., 2.],
           [7., 8.]])
    """
    paths = read_paths(X)
    starts = np.flatnonzero(~np.isnan(paths.transitions))
    return np.asarray(paths.rows[starts[:, None] + np.arange(2)])
