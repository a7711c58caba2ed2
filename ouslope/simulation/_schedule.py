"""The decreasing steps of a chain, and which of its states are kept."""

import math
from dataclasses import dataclass

import numpy as np
from scipy import special

from ouslope._typing import FloatArray, IndexArray

_OFFSET = 100  # without it, the first Euler steps overshoot a steep drift
_MAX_NUMBERS = 2**22  # in the sample
_MIN_KEPT = 16  # states of a chain, for the checks to compare


@dataclass(frozen=True)
class Schedule:
    """Step ``k`` lasts ``scale * (k + 100) ** -exponent``, for ``k`` from 1."""

    n_steps: int
    exponent: float
    scale: float = 0.25

    def durations(self, marks: IndexArray) -> FloatArray:
        """Return the time between the states numbered ``marks``, the start being 0."""
        # The integral of the step is its sum to five digits, and needs no memory.
        clock = special.boxcox(marks + (_OFFSET + 0.5), 1 - self.exponent)
        return np.asarray(self.scale * np.diff(clock))

    def marks(self, state_size: int) -> IndexArray:
        """Return the evenly spaced numbers of the states to keep, then ``n_steps``.

        The first tenth of the steps is left out, for the chains to forget their starts.
        """
        first = self.n_steps // 10
        n_kept = max(_MAX_NUMBERS // state_size, _MIN_KEPT)
        stride = math.ceil((self.n_steps - first) / n_kept)
        return np.arange(self.n_steps, first - 1, -stride)[::-1]
