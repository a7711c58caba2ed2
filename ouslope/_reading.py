"""Reading on behalf of an estimator, which remembers the columns and the clock."""

from typing import Any

import numpy as np
from sklearn.utils.validation import validate_data

from ouslope._input import Clock, Paths, read_paths, stack_paths
from ouslope._moments import DaskSource, Source, is_dask_array


def read_input(
    estimator: Any, X: Any, clock: Clock | None = None, *, reset: bool, **options: Any
) -> Paths:
    """Return the paths of ``X``, by ``clock`` or else by that of the fit.

    ``options`` are those of ``read_paths``.
    """
    stack = stack_paths(X)
    validate_data(estimator, stack.header, reset=reset, skip_check_array=True)
    clock = clock if reset else clock or getattr(estimator, "_clock", None)
    paths = read_paths(stack, clock, reset=reset, **options)
    if reset or options.get("after"):
        estimator._clock = paths.clock
    return paths


def open_source(
    estimator: Any, X: Any, clock: Clock, n_threads: int, times: Any, *, reset: bool
) -> Source:
    if not is_dask_array(X):
        paths = read_input(estimator, X, clock, reset=reset, times=times)
        return Source(paths, n_threads)
    header = np.zeros((1, X.shape[-1]))
    read_input(estimator, header, Clock(), reset=reset, need_transitions=False)
    return DaskSource(X, clock, times, reset=reset)


def learnt_step(estimator: Any) -> Any:
    """The spacing of the time index that counts as one ``dt``."""
    if (spacing := estimator._clock.spacing) is None:
        raise AttributeError("step_ is defined only after a fit with a time index.")
    return spacing
