"""Standard errors that match the spread of the entries that are no edges."""

import numpy as np
from scipy import stats

from ouslope._fit._inference import is_tested
from ouslope._fit._regression import Regression
from ouslope._typing import FloatArray

_CUT = 2.5  # deviations, beyond which an entry may be an edge
_MOST = 1.6  # the widest null seen on real panels; beyond it the network is dense
_N_ROUNDS = 8  # each of which about halves the error of the spread
# On independent autoregressions, the z-scores of a pair had a variance of about 1 + 10
# over their relaxation times, of which a random walk shows 4, and of 1 from 100 on.
_SPURIOUS, _WALK, _STEADY = 10, 4, 100


def relaxations(regression: Regression) -> FloatArray:
    """Return how many of each series' relaxation times the path seems to last."""
    return np.asarray(np.maximum(regression.count * (1 - regression.memory), _WALK))


def spurious_inflation(regression: Regression) -> FloatArray:
    """Return how much more an entry varies between two series that wander."""
    each = relaxations(regression)
    both = np.add.outer(each, each)
    inflation = 1 + _SPURIOUS * np.maximum(1 / both - 1 / _STEADY, 0)
    np.fill_diagonal(inflation, 1)  # own rates allow for their bias instead
    return np.asarray(inflation)


def with_empirical_null(drift: FloatArray, errors: FloatArray) -> FloatArray:
    """Return ``errors``, raised off the diagonal as the bulk of z-scores asks.

    A moving mean only approximates real series. What it leaves, such as a weekly
    pattern that changes, makes all the estimates vary more than the model says. In a
    sparse network most of them show by how much: this is Efron's empirical null.
    """
    tested = is_tested(errors)
    sizes, spread = np.abs(drift[tested] / errors[tested]), 1.0
    if not (sizes < _CUT).any():
        return errors
    nominal = stats.truncnorm.var(-_CUT, _CUT)
    for _ in range(_N_ROUNDS):
        variance = np.mean(sizes[sizes < _CUT * spread] ** 2) / nominal
        spread = float(np.clip(np.sqrt(variance), 1, _MOST))
    spread = max(spread - len(sizes) ** -0.5, 1)  # less about its standard error
    return np.where(tested, spread * errors, errors)
