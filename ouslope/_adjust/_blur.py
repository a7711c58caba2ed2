"""Whether the series' own memory is of the kind that noise or averaging makes.

Both leave one exponential memory, which the fastest running mean shows best. A moving
mean shows on the slow ones.
"""

import numpy as np
from scipy import special

from ouslope._adjust._checks import Checks
from ouslope._adjust._drivers import Drivers
from ouslope._typing import FloatArray

# With these, three in a thousand clean paths are tried.
_POOLED, _TYPICAL, _SINGLE = 3.3, 0.75, 0.001
_ROWS_PER_SERIES = 15  # fewer cannot tell two kinds of noise apart
_CHANCE = 3.5  # deviations of a mean of squared scores
# What each running mean may add, over what the faster ones do. Noise of 0.1 to 2
# deviations and averages gave at most 0.7, 0.15 and then 0.011.
_MOST_ADDED = np.array([1.5, 0.2, 0.025, 0.025])


def stands_out(scores: FloatArray, alike: FloatArray) -> int:
    """Return the sign of z-scores that chance does not explain, or else zero.

    Averaging, which is positive, shows in all series. Noise may in one alone.
    """
    top = -special.ndtri(_SINGLE / len(scores))
    pooled = scores.sum() / np.sqrt(max(alike.sum(), len(scores)))
    is_common = abs(pooled) > _POOLED and abs(scores.mean()) > _TYPICAL
    if is_common and pooled > 0:
        return 1
    return -int((is_common or scores.min() < -top) and scores.max() < top)


def suspect_blur(checks: Checks) -> str | None:
    """Return the adjustment of the readings that is worth a trial, if any."""
    if checks.design.count < _ROWS_PER_SERIES * checks.design.size:
        return None
    _, added, alike = checks.own_scores(Drivers.none(checks.root, checks.design))
    if not (sign := stands_out(added[:, 0], alike)):
        return None
    d, k = added.shape
    usual = 1 + checks.spurious
    excess = np.mean(added**2, axis=0) - usual
    chance = _CHANCE * usual * np.sqrt(2 * max(np.vdot(alike, alike), d)) / d
    allowed = _MOST_ADDED[: k - 1] * np.maximum(excess, 0).cumsum()[:-1] + chance[1:]
    if (excess[1:] > allowed).any():
        return None
    if sign < 0:
        return "measurement_noise"
    # The memory of averages alternates in sign, unlike that of smoothed series.
    return "averages" if added[:, 1:2].sum() < np.sqrt(d) else None
