"""The readings that a forecast is compared with, in a score or in a picture."""

from dataclasses import replace
from typing import Any

from ouslope._input import Paths
from ouslope._moments import Chunk
from ouslope.drift._prediction import _open


def observed_paths(estimator: Any, X: Any, times: Any = None) -> Paths:
    """Read ``X`` as a fitted estimator does, with NaN for codes and faulty readings."""
    with estimator._fitted() as process:
        paths = _open(estimator, process, X, times)
        if (reader := estimator._fit.reader()) is None:
            return paths
        chunk = Chunk(paths.rows, paths.steps, 0, paths.step is not None)
        return replace(paths, rows=reader.masked(paths.bounds, chunk).rows)
