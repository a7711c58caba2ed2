"""Find the holes and the faults, and the process by which to fill them."""

from dataclasses import dataclass, replace
from functools import partial
from typing import ClassVar

import numpy as np

from ouslope._adjust import Adjustment
from ouslope._fit._describe import describe
from ouslope._fit._filtering import sum_without_jumps
from ouslope._fit._method import Method
from ouslope._fit._pilot import fit_pilot, make_loss
from ouslope._fit._regression import Regression
from ouslope._fit._result import Fit
from ouslope._fit._settings import Settings
from ouslope._fit._sparse import sparse_fit
from ouslope._input._steps import between_complete
from ouslope._linalg import whitener
from ouslope._moments import (
    WHOLE,
    Bins,
    Chunk,
    Groups,
    Moments,
    Source,
    Summary,
    Table,
    TooLittleData,
    sum_rows,
)
from ouslope._moments._jumps import Sums
from ouslope._process import Process
from ouslope._readings import (
    NAMES,
    Census,
    Drawn,
    Faults,
    Filler,
    Masked,
    Readings,
    Shortfall,
    lost_time,
)
from ouslope._typing import FloatArray, IndexArray

_MAX_ROUNDS = 40  # random holes take three to six, and late starters up to twenty
# The mean square of a round's change, in standard errors. Maximum likelihood is held to
# less, since there is no shrinkage to dwarf what remains.
_SETTLED, _SETTLED_EXACTLY = 0.05, 1e-4
_PATIENCE = 4  # rounds without a smaller change
# For each series. On fewer rows a search for the best fit is slow, and gains little.
_SHORT_PANEL = 10
_MOST_GAIN = 4.0  # in the length of a step; beyond it the share is too rough a guide
_MOST = 0.9  # of the rows, for a fit to them to be a better start than a guess


@dataclass(frozen=True)
class Mending:
    """Rows with NaN for their holes and faults, and the process that fills them."""

    rows: Source
    bounds: IndexArray
    process: Process
    is_volatile: bool
    message: str | None


class Filled(Drawn):
    """The rows with one draw in their holes."""

    troubles: ClassVar[dict[str, str]] = {}

    def __init__(self, mending: Mending, groups: Groups, past: Summary) -> None:
        rows, bounds, process = mending.rows, mending.bounds, mending.process
        bins = past.bins or Bins(rows.first_step)
        fill = Filler(process, mending.is_volatile, bounds, groups, bins, past.n_pairs)
        super().__init__(rows, fill)
        self._mending, self._past = mending, past

    def settle(
        self, summary: Summary, readings: Readings, adjustment: Adjustment | None
    ) -> tuple[Summary, Readings]:
        """Take the luck of the draw out if possible, and record what the holes cost."""
        mending, is_drawn = self._mending, summary.is_weighted or bool(adjustment)
        lost = lost_time(mending.rows, mending.bounds, mending.process)
        own = Shortfall.of(lost, mending.process, is_drawn=is_drawn)
        summary = summary if is_drawn else self.without_draws(summary)
        return summary, readings.with_shortfall(own)

    def without_draws(self, summary: Summary) -> Summary:
        expected = filtered = self._past.raw + self.extra
        if not summary.is_raw:
            filtered = Table(
                (cell, part.shifted(summary.raw[cell], expected[cell]))
                for cell, part in summary.filtered.items()
            )
        return replace(summary, raw=expected, sums=Sums.unweighted(filtered, expected))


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
        start, most = None, _MOST * rows.n_possible
        if last.summary.n_transitions > most:
            start = last.plain
        elif census.shortest_span < most:  # a series starts late, or ends early
            start = _fit_whole_rows(rows, settings)
        if start and np.array_equal(start.units.varying, process.units.varying):
            process = start
        process, is_volatile = _learn(rows, bounds, settings, method, process)
    return Mending(rows, bounds, process, is_volatile, message), readings


def _fit_whole_rows(rows: Source, settings: Settings) -> Process | None:
    """Return the process of the rows that have no hole, if they are enough.

    A guess fills a late starter about its own mean, far from any series that it
    follows. Those rows then deny the tie, and later rounds never find it.
    """
    bins = Bins(rows.first_step)
    sums = rows.reduce(partial(_measure_whole_rows, bins), "holes")
    if sum(part.count for part in sums.values()) < _SHORT_PANEL * rows.n_series:
        return None
    summary = Summary(sums, Sums.unweighted(sums, sums), bins=bins)
    try:
        regression = Regression.of(sums.by_bin(), settings)
    except TooLittleData:
        return None
    return describe(summary, regression, sparse_fit(make_loss(regression), None))


def _measure_whole_rows(bins: Bins, chunk: Chunk) -> Table[Moments]:
    steps = between_complete(chunk.steps, ~np.isnan(chunk.rows).any(axis=1))
    return replace(chunk, steps=steps).measure(WHOLE, bins)


def _learn(
    rows: Source, bounds: IndexArray, settings: Settings, method: Method, last: Process
) -> tuple[Process, bool]:
    """Fill the holes and refit in turn, until the process that fills them settles.

    Returns it, and whether the size of the noise changes over time.
    """
    threshold, blank = settings.jump_threshold, Summary()
    level = _SETTLED_EXACTLY if method.is_plain else _SETTLED
    lost, summary = lost_time(rows, bounds, last), blank
    changes: list[float] = []
    for _ in range(_MAX_ROUNDS):
        mending = Mending(rows, bounds, last, summary.is_weighted, None)
        source = Filled(mending, WHOLE, blank)
        summary, piece = sum_rows(
            source, WHOLE, blank, probe=threshold is not None, is_stream=False
        )
        try:
            regression = Regression.of(summary.filtered.by_bin(), settings)
        except TooLittleData:  # which the fit itself will meet
            break
        summary, regression, pilot = sum_without_jumps(
            source, WHOLE, blank, piece, summary, regression
        )
        if not summary.is_weighted:
            summary = source.without_draws(summary)
            regression = Regression.of(summary.filtered.by_bin(), settings)
        shortfall = Shortfall.of(lost, last, is_drawn=summary.is_weighted)
        deviations = shortfall.deviations(summary.duration)
        if method.is_plain:
            folds = method.folds(rows.paths)
            drift = method.solve(regression, pilot, summary, folds).solution.drift
        elif regression.count < _SHORT_PANEL * regression.size:
            drift = make_loss(regression, pilot).start
        else:
            drift = sparse_fit(make_loss(regression, pilot), deviations)
        start = regression.units.standard_drift(last.units.natural_drift(last.drift))
        drift = hasten(drift, start, regression.units.select(deviations) ** 2)
        last, before = describe(summary, regression, drift), last
        changes.append(_change(before, last, regression))
        # Entries at the edge of a sparse fit may come and go for ever.
        is_stalled = (
            len(changes) - np.argmin(changes) > _PATIENCE and not method.is_plain
        )
        if changes[-1] < level or is_stalled:
            break
    return last, summary.is_weighted


def hasten(drift: FloatArray, start: FloatArray, share: FloatArray) -> FloatArray:
    """Complete each entry's step from ``start``, of which it has made a ``share``."""
    gain = np.minimum(1 / share, _MOST_GAIN)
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
