"""Turn transitions into a regression of moves on states, in units of the reference."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ouslope._typing import FloatArray, IndexArray

# A state this many spreads from the centre may be a misprint, whose leverage would
# bend the fit for good.
_SPIKE = 6.0
# Keeps the Gram sums invertible when a path explodes.
_FARTHEST = 1e4
# A series with less than this share of its variance to itself repeats the others.
_OWN_VARIANCE = 1e-8


@dataclass(frozen=True)
class Design:
    """The series that are watched, and their usual range."""

    columns: IndexArray
    centre: FloatArray
    spread: FloatArray

    @classmethod
    def from_states(cls, states: FloatArray) -> Self:
        """Leave out each series that is constant or a combination of earlier ones."""
        columns = np.flatnonzero(np.ptp(states, axis=0) > 0)
        if not len(columns):
            raise ValueError(
                "Every series is constant over the reference, so there is no drift to "
                "watch. Fit on a stretch in which the series move."
            )
        centre = np.median(states, axis=0)[columns]
        distances = (
            abs(states[:, j] - c) for j, c in zip(columns, centre, strict=True)
        )
        # Their standard deviation if Gaussian, and positive even if mostly at rest.
        spread = np.array([np.quantile(x[x > 0], 0.9) / 1.645 for x in distances])
        regressors, _ = cls(columns, centre, spread).regression(states, states)
        if regressors[:, 0].sum() < len(columns) + 2:
            raise ValueError(
                "Nearly every row of the reference has an outlier in some series. Fit "
                "on a longer stretch, or transform heavy-tailed series, as by a log."
            )
        kept = _independent(regressors.T @ regressors)[1:] - 1
        return cls(columns[kept], centre[kept], spread[kept])

    def regression(
        self, starts: FloatArray, ends: FloatArray
    ) -> tuple[FloatArray, FloatArray]:
        """Return a constant and the states, and the moves; zeros after a spike."""
        starts = starts.take(self.columns, axis=1)
        moves = (ends.take(self.columns, axis=1) - starts) / self.spread
        regressors = np.ones((len(starts), 1 + len(self.columns)))
        regressors[:, 1:] = (starts - self.centre) / self.spread
        distances = abs(regressors)
        if distances.max() > _SPIKE:
            # A series that stays far away has wandered there.
            usual = np.maximum(np.median(distances, axis=0), 1)
            spikes = (distances > _SPIKE * usual).any(axis=1)
            regressors[spikes] = moves[spikes] = 0
            regressors = regressors.clip(-_FARTHEST, _FARTHEST)
        return regressors, moves


def _independent(gram: FloatArray) -> IndexArray:
    """Return the columns that earlier ones do not span, by Gaussian elimination."""
    kept, rest = [], gram.copy()
    for j in range(len(gram)):
        if rest[j, j] > _OWN_VARIANCE * gram[j, j]:
            kept.append(j)
            rest -= np.outer(rest[j], rest[j] / rest[j, j])
    return np.array(kept, dtype=np.intp)
