"""What a fitted covariance says of new rows that have holes."""

import math
from dataclasses import replace

import numpy as np

from ouslope._input import Paths
from ouslope._typing import FloatArray
from ouslope.covariance._completion import last_seen
from ouslope.covariance._sample import spans


def condition(deviations: FloatArray, precision: FloatArray) -> float:
    """Put their conditional means in the NaN of ``deviations``, row by row.

    Returns what the rows' log-densities gain in all, if those cells are integrated out.
    """
    holes = np.isnan(deviations)
    deviations[holes] = 0
    holes &= precision.diagonal() > 0  # a constant series stays at its value
    counts, gain = holes.sum(axis=1), 0.0
    for count in np.unique(counts[counts > 0]).tolist():
        alike = np.flatnonzero(counts == count)
        for span in spans(0, len(alike), count**2 + len(precision), products=False):
            at = alike[slice(*span)]
            columns = np.nonzero(holes[at])[1].reshape(len(at), count)
            blocks = precision[columns[:, :, None], columns[:, None]]
            pull = np.take_along_axis(deviations[at] @ precision, columns, axis=1)
            means = -np.linalg.solve(blocks, pull[..., None])[..., 0]
            deviations[at[:, None], columns] = means
            gain += columns.size * math.log(math.tau) / 2
            gain -= np.linalg.slogdet(blocks)[1].sum() / 2
    return gain


def fill_forward(
    paths: Paths, location: FloatArray, memory: FloatArray, precision: FloatArray | None
) -> Paths:
    """Return the paths with a guess in each hole, from that row and earlier ones.

    A series fades from its last value by its ``memory``, and given a ``precision``
    shares in the surprises of the others. Rows with no value at all stay incomplete.
    """
    deviations = paths.rows - location
    holes = np.isnan(deviations)
    latest = last_seen(holes)
    firsts = np.repeat(paths.bounds[:-1], np.diff(paths.bounds))
    faded = memory ** (np.arange(len(holes))[:, None] - latest)
    faded *= np.take_along_axis(deviations, latest, axis=0)
    faded[latest < firsts[:, None]] = 0
    deviations -= faded
    if precision is None:
        deviations[holes] = 0
    else:
        condition(deviations, precision)
    observed = ~holes.all(axis=1)
    guesses = location + faded + deviations
    rows = np.where(holes & observed[:, None], guesses, paths.rows)
    return replace(paths, rows=rows, complete=observed)
