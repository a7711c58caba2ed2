"""Standard errors that match the spread of the entries that are no edges.

A moving mean only approximates real series. What it leaves, such as a weekly pattern
that changes, makes all the estimates vary more than the model says. In a sparse network
most of them show by how much: this is Efron's empirical null.
"""

import numpy as np
from scipy import stats

from ouslope._typing import FloatArray

_CUT = 2.5  # deviations, beyond which an entry may be an edge
_MOST = 1.6  # the widest null seen on real panels; beyond it the network is dense
_N_ROUNDS = 8  # each of which about halves the error of the spread


def with_empirical_null(drift: FloatArray, errors: FloatArray) -> FloatArray:
    """Return ``errors``, raised off the diagonal as the bulk of z-scores asks."""
    is_tested = (errors > 0) & ~np.eye(len(errors), dtype=bool)
    sizes, spread = np.abs(drift[is_tested] / errors[is_tested]), 1.0
    if not (sizes < _CUT).any():
        return errors
    nominal = stats.truncnorm.var(-_CUT, _CUT)
    for _ in range(_N_ROUNDS):
        variance = np.mean(sizes[sizes < _CUT * spread] ** 2) / nominal
        spread = float(np.clip(np.sqrt(variance), 1, _MOST))
    spread = max(spread - len(sizes) ** -0.5, 1)  # less about its standard error
    return np.where(is_tested, spread * errors, errors)
