"""Find the holes and the faults, and the process by which to fill them."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from ouslope._fit._describe import describe
from ouslope._fit._filtering import settle_filter
from ouslope._fit._method import Method
from ouslope._fit._pilot import fit_pilot, make_loss
from ouslope._fit._regression import Regression
from ouslope._fit._result import Fit
from ouslope._fit._settings import Settings
from ouslope._fit._sparse import sparse_fit
from ouslope._linalg import whitener
from ouslope._moments import (
    WHOLE,
    Groups,
    Source,
    Summary,
    TooLittleData,
    filter_jumps,
    sum_rows,
)
from ouslope._process import Process
from ouslope._readings import (
    NAMES,
    Census,
    Completed,
    Faults,
    Masked,
    Readings,
    Shortfall,
    lost_time,
)
from ouslope._typing import FloatArray, IndexArray
from ouslope._units import Units

_MAX_ROUNDS = 40  # random holes take three to six, and late starters up to twenty
# The mean square of a round's change, in standard errors. Maximum likelihood is held to
# less, since there is no shrinkage to dwarf what remains.
_SETTLED, _SETTLED_EXACTLY = 0.05, 1e-4
_MOST_GAIN = (
    4.0  # in the length of a step; beyond it the share lost is too rough a guide
)
_MOST = 0.9  # of the rows, for a fit to them to be a better start than a guess


@dataclass(frozen=True)
class Mending:
    """Rows with NaN for their holes and faults, and the process that fills them."""

    rows: Source
    bounds: IndexArray
    process: Process
    is_volatile: bool
    message: str | None

    def complete(self, groups: Groups, past: Summary) -> Completed:
        return Completed(
            self.rows,
            self.bounds,
            self.process,
            groups,
            past,
            is_volatile=self.is_volatile,
        )

    def record(self, readings: Readings, *, is_drawn: bool) -> Readings:
        """Add what these holes cost to the ``readings``."""
        lost, past = lost_time(self.rows, self.bounds, self.process), readings.shortfall
        own = Shortfall.of(lost, self.process, is_drawn=is_drawn)
        return replace(readings, shortfall=past + own if past else own)


def mend(
    source: Source,
    bounds: IndexArray,
    settings: Settings,
    method: Method,
    past: Fit,
    last: Fit,
) -> tuple[Mending | None, Readings]:
    """Return how to mend the rows, unless they need nothing, and what they showed.

    ``last`` is a stream's latest fit, which may have had some of them.
    """
    rows, readings, known = source.opened(), past.readings, past.plain
    if not rows.n_possible:
        return None, readings
    names, message = set(readings.names), None
    census = rows.reduce(Census.of, "holes")
    if census.calls_for_filling(past.summary.n_pairs) or (
        census.has_nan and (names or settings.adjust)
    ):
        names.add("holes")
    is_needed = census.has_nan and "holes" in names

    if settings.adjust is None or "faults" in settings.adjust:
        look = partial(Faults.of, bounds, rows.first_step, known)
        readings = replace(
            readings, faults=readings.faults + rows.reduce(look, "faults")
        )
    if readings.faults:
        masked = Masked(rows, bounds, readings.faults)
        if (tally := masked.tally(past.summary.n_pairs > 0)).count:
            names.add("faults")
            message = tally.describe(settings.names)
        rows, census = masked, masked.reduce(Census.of, "holes")
        is_needed = census.has_nan
        readings = replace(readings, n_faults=readings.n_faults + tally.count)

    readings = replace(readings, names=tuple(name for name in NAMES if name in names))
    guess = census.guess(rows.first_step) if is_needed else None
    if not is_needed or (process := known or guess) is None:
        return None, readings
    is_volatile = past.summary.is_weighted
    if known is None:  # a long stream goes by what its earlier rows taught it
        start = (
            last.plain if last.summary.n_transitions > _MOST * rows.n_possible else None
        )
        if start and np.array_equal(start.units.varying, process.units.varying):
            process = start
        process, is_volatile = _learn(rows, bounds, settings, method, process)
    return Mending(rows, bounds, process, is_volatile, message), readings


def _learn(
    rows: Source, bounds: IndexArray, settings: Settings, method: Method, last: Process
) -> tuple[Process, bool]:
    """Fill the holes and refit in turn, until the process that fills them settles.

    Returns it, and whether the size of the noise changes over time.
    """
    threshold, blank = settings.jump_threshold, Summary()
    level = _SETTLED_EXACTLY if method.is_plain else _SETTLED
    lost, summary = lost_time(rows, bounds, last), blank
    for _ in range(_MAX_ROUNDS):
        source, pilot = (
            Completed(
                rows, bounds, last, WHOLE, blank, is_volatile=summary.is_weighted
            ),
            None,
        )
        summary, piece = sum_rows(
            source, WHOLE, blank, probe=threshold is not None, is_stream=False
        )
        try:
            regression = Regression.of(summary.filtered.by_bin(), settings)
        except TooLittleData:  # which the fit itself will meet
            break
        if threshold is not None:
            sieve = partial(filter_jumps, source, WHOLE, blank, piece, threshold)
            summary, regression, pilot = settle_filter(sieve, summary, regression)
        if not summary.is_weighted:
            summary = source.without_draws(summary)
            regression = Regression.of(summary.filtered.by_bin(), settings)
        shortfall = Shortfall.of(lost, last, is_drawn=summary.is_weighted)
        deviations = shortfall.deviations(summary.duration)
        if method.is_plain:
            folds = method.folds(rows.paths)
            drift = method.solve(regression, pilot, summary, folds).solution.drift
        else:
            drift = sparse_fit(make_loss(regression, pilot), deviations)
        drift = _hasten(drift, last, regression.units, deviations)
        last, before = describe(summary, regression, drift), last
        if _change(before, last, regression) < level:
            break
    return last, summary.is_weighted


def _hasten(
    drift: FloatArray, last: Process, units: Units, deviations: FloatArray
) -> FloatArray:
    """Lengthen each entry's step, as far as the filled cells held it back."""
    start = units.standard_drift(last.units.natural_drift(last.drift))
    gain = np.minimum(units.select(deviations) ** -2.0, _MOST_GAIN)
    further = start + gain * (drift - start)
    return np.where(further * drift > 0, further, drift)


def _change(before: Process, after: Process, regression: Regression) -> float:
    """Return a round's move of the drift or the noise, in squared standard errors."""
    units, step = after.units, after.step
    if not np.array_equal(before.units.varying, units.varying):
        return np.inf
    ratio = before.units.scale / units.scale
    moved = after.transition(step) - before.transition(step) * np.outer(
        ratio, 1 / ratio
    )
    law, old = (each.covariance(step, with_jumps=False) for each in (after, before))
    white = whitener(law)
    moved, noise = white @ moved, white @ (law - old * np.outer(ratio, ratio)) @ white.T
    sizes = np.vdot(moved @ regression.gram, moved), np.vdot(noise, noise) / 2
    return float(regression.count * max(sizes) / moved.size)


def plain_process(summary: Summary, regression: Regression) -> Process:
    """Return a rough process of the rows as they are, to fill later holes by."""
    return describe(summary, regression, fit_pilot(regression))
