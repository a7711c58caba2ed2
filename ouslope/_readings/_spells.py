"""Spells in which all the series move far more, or less, than the model says.

A smoother that did not know of them would take a crisis for noise on the readings, and
leave the true noise in the calm rows.
"""

import numpy as np
from scipy import special
from scipy.ndimage import uniform_filter1d

from ouslope._linalg import or_infinite
from ouslope._process import Process
from ouslope._readings._sensor import Sensor
from ouslope._typing import FloatArray, IndexArray

_WINDOW = 41  # rows, which follow a crisis and give one series' variance to a third
_LONG = 10  # windows, most of which are then usual
_CHANCE = 5.0  # standard errors, which no Gaussian path of a million rows reaches
_SLIGHT = 1.5  # octaves of the variance, which change a gain by too little to matter
_OCTAVES = -3, 14  # the calmest spell that noise lets show, and a far start
# The deviation of a log variance over the median difference: 4 for the power, 1.05 for
# the median, and 1.2 for the shared readings.
_PER_SCATTER = 5.0
# Roots of sizes heed jumps little. This is the mean one of a standard normal number.
_MEAN_ROOT = 2**0.25 * special.gamma(0.75) / np.sqrt(np.pi)


def find_spells(
    process: Process, sensor: Sensor, moves: FloatArray, steps: FloatArray
) -> IndexArray:
    """Return the power of two by which each step's noise exceeds the usual."""
    slopes, law = sensor.law(process, process.step)
    d, white = slopes.shape[1], 2 * sensor.white(process)
    own = 2 * law.diagonal()[-d:] / (1 + slopes[-d:].diagonal().clip(0, 1))
    own *= 2 / 3 if sensor.is_averaged else 1
    lengths = np.minimum(steps / process.step, 1 / own.mean())[:, None]
    # A series that is unchanged on most days is measured by the days it moves.
    sizes = np.abs(moves)
    sizes[np.isnan(steps)] = np.nan
    is_moving = sizes > 0
    moving = is_moving.sum(axis=0) / or_infinite(np.sum(sizes >= 0, axis=0))
    roots = np.sqrt(sizes * np.sqrt(moving / (own * lengths + white)), dtype=np.float32)
    counts = is_moving.sum(axis=1).astype(float)
    totals = np.where(is_moving, roots, 0).sum(axis=1) / _MEAN_ROOT
    if np.count_nonzero(counts) < _WINDOW:
        return np.zeros(len(steps), np.intp)

    # Successive moves share a reading, so those two apart show what chance does.
    means = totals[counts > 0] / counts[counts > 0]
    scatter = (
        _PER_SCATTER * np.median(np.abs(means[2:] - means[:-2])) / np.median(means)
    )
    totals, counts, n_rows = (
        _WINDOW * uniform_filter1d(part, _WINDOW)
        for part in (totals, counts, np.sign(counts))
    )
    ratios = ((totals + 1) / (counts + 1)) ** 4
    if len(means) > _LONG * _WINDOW:  # whatever the shape of the noise
        ratios /= np.median(ratios[n_rows > 1])
    is_clear = np.abs(np.log(ratios)) * np.sqrt(n_rows.clip(0)) > _CHANCE * scatter
    share = np.mean(own / (own + white))
    octaves = np.log2(np.maximum(1 + (ratios - 1) / share, 2.0 ** _OCTAVES[0]))
    is_clear &= np.abs(octaves) > _SLIGHT
    return np.asarray(is_clear * np.rint(octaves.clip(*_OCTAVES)), np.intp)
