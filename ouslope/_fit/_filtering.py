"""The jump filter and its pilot, each refitted to the other until they agree."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from ouslope._fit._pilot import fit_pilot, forecast_of
from ouslope._fit._regression import Regression
from ouslope._moments import (
    WHOLE,
    Forecast,
    Groups,
    Moments,
    Reading,
    Source,
    Summary,
    Table,
    filter_jumps,
)
from ouslope._moments._jumps import FoundJumps
from ouslope._typing import FloatArray

_MAX_PASSES = 25  # over the rows; stable noise of index 1.1 takes about twenty
# A pilot has settled once its forecasts move by this share of the noise's variance,
# plus what so many more parameters for each series would move them by chance.
_SETTLED, _SLACK = 0.01, 5


def sum_without_jumps(
    source: Source,
    groups: Groups,
    past: Summary,
    piece: Reading,
    summary: Summary,
    regression: Regression,
    **lenience: Any,
) -> tuple[Summary, Regression, FloatArray | None]:
    """Return the filtered summary, its regression, and the pilot in the data's units.

    The arguments are those of ``filter_jumps``. Calm rows are read once.
    """
    if (threshold := regression.settings.jump_threshold) is None:
        return summary, regression, None
    read = partial(filter_jumps, source, groups, past, piece, threshold)

    def refit(last: FloatArray | None) -> tuple[FloatArray, Forecast]:
        drift = fit_pilot(regression, last)
        forecast = forecast_of(regression, drift, summary.raw.by_bin())
        return regression.units.natural_drift(drift), forecast

    pilot, forecast = refit(None)
    for _ in range(_MAX_PASSES):
        summary, last = read(summary, forecast, **lenience), forecast
        if not summary.is_raw:
            regression = Regression.of(summary.filtered.by_bin(), regression.settings)
        if not summary.is_weighted or summary.volatility is None:
            return summary, regression, pilot
        pilot, forecast = refit(pilot)
        moves = forecast.distance(last, summary.filtered.by_bin())
        noise = summary.volatility.scale**2
        is_moving = moves > (_SETTLED + _SLACK / regression.count) * noise
        if not is_moving[noise > 0].any():
            return summary, regression, pilot
    jumps = replace(summary.jumps, is_settled=False)
    return replace(summary, jumps=jumps), regression, pilot


def find_faults(
    source: Source,
    summary: Summary,
    piece: Reading,
    regression: Regression,
    threshold: float,
) -> FoundJumps:
    """Return the jumps of the rows as they are, since adjusted ones show no spikes."""
    forecast = forecast_of(regression, regression.separate, summary.raw.by_bin())
    piece = replace(
        piece, raw=Table(((0, key), part) for key, part in piece.raw.by_bin().items())
    )
    return filter_jumps(
        source, WHOLE, Summary(), piece, threshold, summary, forecast
    ).jumps


def restate(regression: Regression, table: Table[Moments]) -> Regression:
    """Return other sums over the same transitions, in the units of ``regression``."""
    settings, units = regression.settings, regression.units
    by_bin = {key: part.normalize() for key, part in table.by_bin().items()}
    other = Regression.of(by_bin, settings, pool=len(regression.bins) == 1)
    centre = None if settings.fit_intercept else (np.zeros_like(units.location),) * 2
    bins = [part.standardize(units, centre) for part in other.moments]
    return replace(regression, bins=bins, moments=other.moments, pooled=other.pooled)
