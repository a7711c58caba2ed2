"""The combinations of series whose moves and states are compared."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ouslope._state import stored
from ouslope._typing import FloatArray, IndexArray
from ouslope.monitor._design import without_spikes

# A series with more of its variance to itself shows its own part well enough.
_HIDDEN_SHARE = 0.1
# Lets the boldest bet suit the largest mean that clipped errors can have, about 1.
_CONSTANT = 2.0


@stored("views")
@dataclass(frozen=True)
class Views:
    """Each series, then the own part of each that the others nearly explain.

    Series that move together, as yields do, all show their common level. A change in
    how their spreads behave is seen only in what is left of each, given the others.
    Every view is a target and a source; a constant comes first among the sources.
    """

    weights: FloatArray  # [regressor, source]
    series: IndexArray  # that each view stands for

    @classmethod
    def plain(cls, n_series: int) -> Self:
        """Return the series alone."""
        return cls(np.diag([_CONSTANT] + n_series * [1.0]), np.arange(n_series))

    @classmethod
    def of(cls, regressors: FloatArray, moves: FloatArray) -> Self:
        """Choose the views on a reference, less the spikes that would swell them."""
        return cls._choose(cls._choose(regressors).extend(regressors, moves)[0])

    @classmethod
    def _choose(cls, regressors: FloatArray) -> Self:
        gram = regressors.T @ regressors
        inverse, n_rows = np.linalg.inv(gram), gram[0, 0]
        own = 1 / inverse.diagonal()[1:]
        whole = gram.diagonal()[1:] - gram[0, 1:] ** 2 / n_rows
        hidden = np.flatnonzero(own < _HIDDEN_SHARE * whole)
        parts = inverse[:, 1 + hidden] * np.sqrt(n_rows * own[hidden])
        plain = cls.plain(len(own))
        return cls(np.hstack([plain.weights, parts]), np.append(plain.series, hidden))

    def extend(
        self, regressors: FloatArray, moves: FloatArray
    ) -> tuple[FloatArray, FloatArray]:
        """Add the moves of the own parts, and drop the spikes that only these show."""
        parts = self.weights[:, len(self.weights) :]
        if not parts.size:
            return regressors, moves
        moves = np.hstack([moves, moves @ parts[1:]])
        return without_spikes(regressors, moves, regressors @ parts)
