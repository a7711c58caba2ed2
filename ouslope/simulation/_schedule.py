"""The decreasing steps of a chain, and which of its states are kept."""

import math
from dataclasses import dataclass, field

import numpy as np
from scipy import special

from ouslope._typing import FloatArray, IndexArray
from ouslope.simulation._pace import Pace

_OFFSET = 100  # without it, the first Euler steps overshoot a steep drift
_MAX_NUMBERS = 2**22  # in the sample
MIN_KEPT = 16  # states of a chain, for the checks to compare
_BURN_IN = (
    10  # one step in so many: the first are the longest, and span a fifth of the time
)


@dataclass(frozen=True)
class Schedule:
    """Step ``k`` lasts ``pace.scale * (k + 100) ** -exponent``, for ``k`` from 1."""

    n_steps: int
    exponent: float
    pace: Pace = field(default_factory=Pace)

    def durations(self, marks: IndexArray) -> FloatArray:
        """Return the time between the states numbered ``marks``, the start being 0."""
        # The integral of the step is its sum to five digits, and needs no memory.
        clock = special.boxcox(marks + (_OFFSET + 0.5), 1 - self.exponent)
        return np.asarray(self.pace.scale * np.diff(clock))

    def marks(self, state_size: int) -> IndexArray:
        """Return the evenly spaced numbers of the states to keep, then ``n_steps``.

        The first tenth of the steps is left out, for the chains to forget their starts.
        """
        first = self.n_steps // _BURN_IN
        n_kept = max(_MAX_NUMBERS // state_size, MIN_KEPT)
        stride = math.ceil((self.n_steps - first) / n_kept)
        return np.arange(self.n_steps, first - 1, -stride)[::-1]
