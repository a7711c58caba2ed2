"""Turn transitions into a regression of moves on states, in units of the reference."""

import numpy as np

from ouslope._linalg import independent_part
from ouslope._moments._residuals import quantiles
from ouslope._typing import BoolArray, FloatArray
from ouslope._units import Units

# A state this many spreads from the centre may be a misprint, whose leverage would
# bend the fit for good.
_SPIKE = 6.0
# Keeps the Gram sums invertible when a path explodes.
_FARTHEST = 1e4
# A series with less than this share of its variance to itself repeats the others.
_OWN_VARIANCE = 1e-8
_Z_90 = 1.645  # the 90% quantile of the size of a standard normal variable


def watched_units(states: FloatArray) -> Units:
    """Leave out each series that is constant or a combination of earlier ones."""
    varying, centre = np.ptp(states, axis=0) > 0, quantiles(states, 0.5)
    if not varying.any():
        raise ValueError(
            "Every series is constant over the reference, so there is no drift to "
            "watch. Fit on a stretch in which the series move."
        )
    distances = np.ascontiguousarray(abs(states - centre).T[varying])
    distances.sort()
    # Their standard deviation if Gaussian, and positive even if mostly at rest.
    ranks = np.arange(len(states))
    places = 0.9 * ranks[-1] + 0.1 * np.count_nonzero(distances == 0, axis=1)
    pairs = zip(places, distances, strict=True)
    spread = np.array([np.interp(place, ranks, x) for place, x in pairs]) / _Z_90
    regressors, _ = regression(Units(centre, varying, spread), states, states)
    if regressors[:, 0].sum() < len(spread) + 2:
        raise ValueError(
            "Nearly every row of the reference has an outlier in some series. Watch "
            "fewer series at a time, or fit on a stretch with more ordinary rows."
        )
    gram = regressors.T @ regressors
    kept = gram.diagonal() > 0
    if not _are_independent(gram, kept):
        for j in np.flatnonzero(kept):
            kept[j] = _are_independent(gram[: j + 1, : j + 1], kept[: j + 1])
    varying[varying] = kept[1:]
    return Units(centre, varying, spread[kept[1:]])


def _are_independent(gram: FloatArray, kept: BoolArray) -> bool:
    found, _ = independent_part(gram[np.ix_(kept, kept)], _OWN_VARIANCE)
    return bool(len(found) == kept.sum())


def regression(
    units: Units, starts: FloatArray, ends: FloatArray
) -> tuple[FloatArray, FloatArray]:
    """Return a constant and the states, and the moves; zeros after a spike."""
    moves = (ends - starts).compress(units.varying, axis=1) / units.scale
    regressors = np.ones((len(starts), 1 + len(units.scale)))
    regressors[:, 1:] = units.apply(starts)
    return without_spikes(regressors, moves, regressors)


def without_spikes(
    regressors: FloatArray, moves: FloatArray, states: FloatArray
) -> tuple[FloatArray, FloatArray]:
    """Put zeros in the rows at which one of the standardised ``states`` has a spike."""
    distances = abs(states)
    if distances.max(initial=0) <= _SPIKE:
        return regressors, moves
    # A series that stays far away has wandered there.
    usual = np.maximum(quantiles(distances, 0.5), 1)
    kept = (distances <= _SPIKE * usual).all(axis=1, keepdims=True)
    return kept * regressors.clip(-_FARTHEST, _FARTHEST), np.where(kept, moves, 0)
