"""Whether the errors of one-step forecasts still show memory.

Let ``p_t`` be an error times the sum of those in a band of lags before it, summed over
the series. Without memory it is a martingale difference, so ``(Σ p_t)² / Σ p_t²`` is
chi-squared whatever the series' correlations and volatility. The bands add up.
"""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy.special import chdtrc

from ouslope._fit._result import Fit
from ouslope._input import Clock, Timeline
from ouslope._linalg import or_infinite
from ouslope._moments import Chunk, Source
from ouslope._process import _whole
from ouslope._readings._new_rows import filter_rows
from ouslope._state import Lazy, stored
from ouslope._typing import BoolArray, FloatArray

_N_ROWS = 1000  # latest rows, which show an autocorrelation of 0.13 in a single series
_LAST_LAGS = np.array([1, 4, 16, 64])  # of the bands; slow memory is faint at each lag
_ROWS_PER_LAG = 12  # as for the span of a running mean
_FEWEST_PAIRS = 20  # in a band, for its statistic to be about normal
_ALIKE = 0.1  # of a step; one that differs less from the typical is forecast as such
_TAIL = 0.01  # of the errors at either end are clipped, so that no jump decides


@stored("whiteness")
@dataclass(frozen=True)
class Whiteness:
    n_rows: int
    autocorrelation: float  # after one step, averaged over the series
    n_lags: int
    p_value: float


def check_whiteness(
    fit: Fit, source: Source, timeline: Timeline
) -> Lazy[Whiteness | None]:
    """Hold the latest rows until the test is asked for, or stored."""
    rows = (source.opened() if source.has_nan else source).last(_N_ROWS)
    # A stream's last piece may be shorter than what it keeps, unless that is adjusted.
    recent = None if fit.adjustment else fit.summary.recent
    if recent and fit.timeline and len(recent.rows) > len(rows.rows):
        rows, timeline = recent, fit.timeline
    timeline = timeline.last(len(rows.rows))
    return Lazy(partial(_test, fit, source.paths.clock, rows, timeline))


def _test(fit: Fit, clock: Clock, rows: Chunk, timeline: Timeline) -> Whiteness | None:
    if len(rows.steps) <= _FEWEST_PAIRS:
        return None
    errors = _errors(fit, clock, rows, timeline)
    is_known = np.isfinite(errors)
    errors = _standardized(errors, is_known)
    shortfall = is_known / or_infinite(is_known.sum(axis=0))  # that centring causes
    totals = np.pad([errors, is_known], [(0, 0), (1, 0), (0, 0)]).cumsum(axis=1)
    now = np.arange(len(errors))
    first = timeline.bounds[timeline.path_of(now)]

    squares, n_lags, autocorrelation = [], 0, 0.0
    for last in _LAST_LAGS[len(errors) >= _LAST_LAGS * _ROWS_PER_LAG]:
        start, stop = np.maximum([now - last, now - n_lags], first)
        earlier, counts = totals[:, stop] - totals[:, start]
        products = (errors * earlier + shortfall * counts).sum(axis=1)
        if np.count_nonzero(products) < _FEWEST_PAIRS:
            break
        if last == 1:
            autocorrelation = float(products.sum() / np.vdot(is_known, counts))
        squares.append(products.sum() ** 2 / (products @ products))
        n_lags = int(last)
    if not squares:
        return None
    p_value = float(chdtrc(len(squares), sum(squares)))
    return Whiteness(len(rows.rows), autocorrelation, n_lags, p_value)


def _standardized(errors: FloatArray, is_known: BoolArray) -> FloatArray:
    """Clip, centre and scale each series' errors; unknown ones become zero."""
    result = np.zeros_like(errors)
    for j in np.flatnonzero(is_known.any(axis=0)):
        values = errors[is_known[:, j], j]
        cut = int(_TAIL * len(values))
        values = values.clip(*np.sort(values)[[cut, -1 - cut]])
        result[is_known[:, j], j] = (values - values.mean()) / or_infinite(values.std())
    return result


def _errors(fit: Fit, clock: Clock, rows: Chunk, timeline: Timeline) -> FloatArray:
    """Return the error after each typical step, and NaN for the others and at holes."""
    assert fit.process is not None
    process, reader = fit.process.get(), fit.reader()
    step, units = process.step, process.units
    reader = reader and replace(reader, timeline=timeline)
    known = filter_rows(reader, timeline.bounds, rows) if reader else rows.rows
    if (around := process.surroundings) is None:
        expected = (known[:-1] - process.mean) @ process.natural_transition(step).T
        expected += process.mean
    else:
        chunk = Chunk(known, rows.steps, 0, even=False)
        regressors = around.regressors(timeline)
        expected = _whole.expect(process, clock, step, regressors, chunk)
    errors = (rows.rows[1:] - expected)[:, units.varying] / units.scale
    errors[~(np.abs(rows.steps / step - 1) < _ALIKE)] = np.nan
    return np.asarray(errors)
