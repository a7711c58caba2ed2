"""Intervals for each series' mean, and for the size of its noise."""

import numpy as np

from ouslope._fit._result import Fit
from ouslope._linalg import RIDGE
from ouslope._process import Process
from ouslope._typing import FloatArray

_WALK = 14.1  # relaxation times; a random walk seems to last more on 5% of its paths
_RATE_BIAS = 6.0  # over the length of the path, as forecast bands take it


def mean_errors(fit: Fit, process: Process) -> FloatArray:
    """Return the standard error of each mean; infinite if a series may not revert.

    The mean errs by the mean of the noise, times the long-run effect of a steady push.
    """
    units, duration, d = process.units, fit.summary.duration, len(process.drift)
    if not fit.settings.fit_intercept:
        return np.zeros(d)
    if (memory := process.memory) is None:
        pull, entry, noise = process.drift, np.eye(d), process.total_noise
    else:
        pull = (np.eye(len(memory.entry)) - memory.transition) / memory.step
        entry, noise = memory.entry, memory.noise / memory.step
    effect = np.linalg.solve(pull + RIDGE / duration * np.eye(len(pull)), entry)[:d]
    variances = np.vecdot(effect @ noise, effect).clip(0)
    share = np.sqrt(variances / noise.diagonal()) / duration  # of a relaxation time
    errors = np.full(d, np.inf)
    reverts = _WALK * share < 1
    errors[reverts] = np.sqrt(variances / duration)[reverts] * units.scale[reverts]
    errors[reverts] /= 1 - _RATE_BIAS * share[reverts]

    between = fit.history.between if fit.history else None
    if "path_means" in fit.adjustments and between and between.count > 1:
        spread = between.gram.diagonal()[units.varying] / between.duration
        errors = np.maximum(errors, np.sqrt(spread / (between.count - 1)))
    return errors


def noise_ratios(
    fit: Fit, process: Process, rates: FloatArray, width: float
) -> FloatArray:
    """Return the ends of each noise's deviation, over the deviation itself.

    ``rates`` holds the estimates, and their lower and upper ends at ``width`` standard
    errors. The faster a series reverts, the more noise its steps imply.
    """
    if fit.settings.known_noise is not None:
        return np.ones((2, len(process.drift)))
    dof = process.doubt.dof if process.doubt else fit.summary.n_transitions
    inflation = fit.readings.noise_inflation(fit.summary).diagonal()[
        process.units.varying
    ]
    with np.errstate(divide="ignore"):
        seen = np.log([process.scheme.spread(np.diag(x), process.step) for x in rates])
    margins = np.hypot(seen[1:] - seen[0], width * np.sqrt(inflation / (2 * dof)))
    return np.asarray(np.exp(margins * [[-1], [1]]))
