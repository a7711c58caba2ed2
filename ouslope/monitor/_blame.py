"""Say what an alarm is about: an edge, or the mean of a series."""

import numpy as np

from ouslope._typing import FloatArray, IndexArray
from ouslope.monitor._evidence import Evidence
from ouslope.monitor._forecaster import HuberRegression

_N_LATEST = 10  # rows that tell where the series are now
_FAR = 3.5  # deviations; chance seldom keeps one of many series there
# In log wealth. A state far from its old mean is nearly constant, so the two tie.
_HEAD_START = 1.0
_OWN_LEAD = 2.0  # in log wealth, over the usual entry; chance seldom gives more


def blame(
    evidence: Evidence,
    forecaster: HuberRegression,
    series: IndexArray,
    states: FloatArray,
) -> tuple[int | None, int]:
    """Return the source and the target, or ``None`` and the series whose mean moved.

    A series whose mean has moved stays on one side, as do the errors that this causes.
    They line up with it as if an edge from it had changed, but also with a constant.
    ``series`` are those of the views. ``forecaster`` has not seen ``states``, the last.
    """
    wealth = evidence.by_entry()
    constant, edges = wealth[:, 0], wealth[:, 1:]
    target, source = divmod(int(edges.argmax()), len(edges))

    displacements = forecaster.displacements(np.median(states[-_N_LATEST:], axis=0))
    # Bets saturate on a large move, and then favour no source.
    suspect = displacements.argmax() if displacements.max() > _FAR else series[source]
    # A source that has leapt marks the row of its leap, which a constant cannot.
    head_start = _HEAD_START + displacements[series[source]]
    is_constant = constant[target] + head_start > edges.max()
    # An edge from the suspect would leave its own forecast as good as before.
    own = np.maximum(constant, edges.diagonal())[series == suspect].max()
    if is_constant and own > np.median(edges) + _OWN_LEAD:
        return None, int(suspect)
    return int(series[source]), int(series[target])
