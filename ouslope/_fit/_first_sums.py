"""The first sums of the rows, which are made again if the rows are not the state."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from ouslope._adjust import Explained, Request, Review, review, sketch
from ouslope._fit._describe import describe
from ouslope._fit._folds import Folds
from ouslope._fit._linearize import tame
from ouslope._fit._mending import Filled, Mending, mend
from ouslope._fit._method import Method
from ouslope._fit._pilot import make_loss
from ouslope._fit._regression import Regression
from ouslope._fit._result import Fit
from ouslope._fit._sensor_rounds import learn_sensor
from ouslope._fit._settings import Settings
from ouslope._fit._sharpening import Sharpened, Sharpening
from ouslope._fit._sparse import sparse_fit
from ouslope._input import Timeline
from ouslope._linalg import independent_part
from ouslope._moments import Bins, Reading, Source, Summary, TooLittleData, sum_rows
from ouslope._moments._views import Tapped
from ouslope._process import Process
from ouslope._readings import Readings, Sensor, Survey, may_fill, nothing_known

_ROWS_PER_SERIES, _FEWEST_ROWS = 3, 20  # for two kinds of noise and a drift
_LEAST_LENGTH = 2  # steps of a path, since noise shows in successive moves
_COLLINEAR = 1e-6  # of a variance; a spread saved beside its legs has only rounding
_UNMET = (
    "The rows look as if they called for {!r}, so the rates may be far off. It is not "
    "allowed for, since {}"
)
_UNSETTLED = "its fit did not settle. If you know that it applies, name it in adjust."


@dataclass(frozen=True)
class FirstSums:
    source: Source  # of whole rows
    folds: Folds
    summary: Summary
    piece: Reading
    readings: Readings
    mending: Mending | None
    drawn: Filled | Sharpened | None  # the source, if any of its cells are draws
    unmet: str | None = None  # why a blur that the rows call for is not allowed for


@dataclass(frozen=True)
class Task:
    """Rows to add to a stream's ``past``, which is blank for a single fit."""

    given: Source
    timeline: Timeline
    settings: Settings
    method: Method
    request: Request
    past: Fit

    def first_sums(self, last: Fit) -> FirstSums:
        """Sum the rows, holes and faults filled. The ``last`` fit may have had some."""
        given, settings, past = self.given, self.settings, self.past
        readings, first = past.readings, None
        if not may_fill(settings.adjust):
            return self._sum(readings)
        if not (given.has_nan or readings.names):
            source = sketch(given, self.timeline, self.request)
            surveyed = Tapped(source, partial(Survey.of, readings.survey))
            first = replace(self._sum(readings, source=surveyed), source=source)
            if surveyed.total and not surveyed.total.is_odd:
                return replace(first, readings=readings.with_survey(surveyed.total))

        bounds = self.timeline.bounds
        mending, readings = mend(given, bounds, settings, self.method, past, last)
        if readings.sensor and past.process:  # a long stream goes on from what it knows
            found = Review(past.history, past.adjustment)
            process = self._learnt()
            model = self._model(
                mending, found, process, readings.sensor.widened(process)
            )
            model = model.with_holes() if mending else model
            return self._sum(readings, mending, Sharpened(model, past.summary))
        if first and not mending:
            return replace(first, readings=readings)
        return self._sum(readings, mending)

    def check(self, first: FirstSums) -> tuple[FirstSums, Regression, Review]:
        """Find what else moves the series, and any noise or averaging of the rows."""
        is_fresh = not self.past.summary.n_pairs
        regression, found = self._review(first, may_blur=is_fresh)
        names = [found.blur] if found.blur else self.settings.adjust or ()
        sensor = Sensor.named(names, self.given.n_series)
        if sensor is None or first.readings.sensor:
            return first, regression, found

        needed = max(_ROWS_PER_SERIES * regression.size, _FEWEST_ROWS)
        if regression.count < needed:
            raise TooLittleData(
                f"{sensor.names[0]!r} needs {needed} transitions of these series, and "
                f"there are {regression.count}. Pass more rows."
            )
        obstacle = _obstacle(regression, self.timeline)
        if obstacle and not found.blur:
            raise ValueError(f"{sensor.names[0]!r} cannot be allowed for: {obstacle}")
        if obstacle:
            return _unsharpened(first, regression, found, obstacle)
        return self._sharpen(first, regression, found, sensor)

    def _sharpen(
        self, first: FirstSums, regression: Regression, found: Review, sensor: Sensor
    ) -> tuple[FirstSums, Regression, Review]:
        """Learn the sensor and sum the states behind it, unless it fails a trial."""
        rough = describe(first.summary, regression, regression.separate)
        model, is_settled = learn_sensor(
            self._model(first.mending, found, rough, sensor),
            regression,
            self.method,
            is_trial=found.blur is not None,
            has_holes=first.mending is not None,
        )
        if found.blur and not is_settled:
            obstacle = _UNSETTLED if model.is_loud else None
            return _unsharpened(first, regression, found, obstacle)
        drawn = Sharpened(model, self.past.summary, is_settled=is_settled)
        sharp = self._sum(
            first.readings.with_sensor(model.sensor), first.mending, drawn
        )
        sharper, left = self._review(sharp, may_blur=False)
        # Under "auto" the sensor must explain the memory that it was tried for.
        if found.blur and left.contradicts(found.blur):
            return _unsharpened(first, regression, found, None)
        return sharp, sharper, left

    def _sum(
        self,
        readings: Readings,
        mending: Mending | None = None,
        drawn: Filled | Sharpened | None = None,
        source: Source | None = None,
    ) -> FirstSums:
        before, request = self.past.summary, self.request
        folds = self.method.folds((mending.rows if mending else self.given).paths)
        if mending and not drawn:
            drawn = Filled(mending, folds.groups, before)
        source = source or sketch(drawn or self.given, self.timeline, request)
        probe = self.settings.jump_threshold is not None
        sums = sum_rows(
            source, folds.groups, before, probe=probe, is_stream=request.is_stream
        )
        return FirstSums(source, folds, *sums, readings, mending, drawn)

    def _review(self, first: FirstSums, *, may_blur: bool) -> tuple[Regression, Review]:
        regression = Regression.of(first.summary.filtered.by_bin(), self.settings)
        return regression, review(
            first.source,
            self.timeline,
            first.summary,
            first.piece.probe,
            replace(self.request, may_blur=may_blur),
            self.past.history,
            self.past.adjustment,
        )

    def _learnt(self) -> Process:
        """Return a stream's process so far, without the shrinkage of its estimator."""
        past = self.past
        assert past.process is not None
        if self.method.is_plain:
            return past.process.get()
        regression = Regression.of(past.summary.filtered.by_bin(), self.settings)
        deviations = past.readings.deviations(past.summary.duration)
        drift = sparse_fit(make_loss(regression, past.pilot), deviations)
        return replace(past.process.get(), drift=tame(regression, drift))

    def _model(
        self, mending: Mending | None, found: Review, process: Process, sensor: Sensor
    ) -> Sharpening:
        rows, known = mending.rows if mending else self.given, nothing_known
        n_means = 1
        if found.history and found.adjustment:
            known = Explained.of(found.history, found.adjustment, rows, self.timeline)
            n_means = self.timeline.n_paths if found.history.is_by_path else 1
        return Sharpening(
            rows,
            self.timeline.bounds,
            known,
            n_means,
            self.past.summary.bins or Bins(rows.first_step),
            self.settings,
            self.method.is_plain,
            sensor.under(process) if sensor.count else process,
            sensor,
        )


def _unsharpened(
    first: FirstSums, regression: Regression, found: Review, obstacle: str | None
) -> tuple[FirstSums, Regression, Review]:
    """Take the rows for the state after all, and keep any ``obstacle`` to warn of."""
    assert found.without_blur is not None
    unmet = obstacle and _UNMET.format(found.blur, obstacle)
    return replace(first, unmet=unmet), regression, found.without_blur()


def _obstacle(regression: Regression, timeline: Timeline) -> str | None:
    """Return why these rows cannot tell the state from its readings, if they cannot."""
    if timeline.length < _LEAST_LENGTH:
        return "it needs paths of three rows. Pass whole paths, not transitions(X)."
    gram, square = regression.gram, regression.main.square
    is_moving = (
        square.diagonal() > _COLLINEAR * gram.diagonal() / regression.duration**2
    )
    kept = np.flatnonzero(is_moving)
    if len(kept):
        kept = kept[independent_part(square[np.ix_(kept, kept)], _COLLINEAR)[0]]
    if len(kept) == regression.size:
        return None
    spare = np.delete(np.flatnonzero(regression.units.varying), kept)[0]
    return (
        f"column {regression.settings.names[spare]!r} is a counter, a duplicate or a "
        "linear combination of other columns, and has no noise of its own. Drop it."
    )
