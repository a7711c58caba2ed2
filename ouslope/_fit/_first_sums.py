"""The first sums of the rows, which are made again if the rows are not the state."""

from dataclasses import dataclass, replace
from functools import partial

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
from ouslope._moments import Bins, Reading, Source, Summary, sum_rows
from ouslope._moments._views import Tapped
from ouslope._process import Process
from ouslope._readings import Readings, Sensor, Survey, may_fill, nothing_known


@dataclass(frozen=True)
class FirstSums:
    source: Source  # of whole rows
    folds: Folds
    summary: Summary
    piece: Reading
    readings: Readings
    mending: Mending | None
    drawn: Filled | Sharpened | None  # the source, if any of its cells are draws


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
            model = self._model(mending, found, self._learnt(), readings.sensor)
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

        rough = describe(first.summary, regression, regression.separate)
        model, is_settled = learn_sensor(
            self._model(first.mending, found, rough, sensor),
            regression,
            self.method,
            is_trial=bool(found.blur),
        )
        if is_settled or not found.blur:
            readings = first.readings.with_sensor(model.sensor)
            drawn = Sharpened(model, self.past.summary, is_settled=is_settled)
            sharp = self._sum(readings, first.mending, drawn)
            sharper, left = self._review(sharp, may_blur=False)
            # Under "auto" the sensor must explain the memory that it was tried for.
            if not (found.blur and left.contradicts(found.blur)):
                return sharp, sharper, left
        assert found.without_blur is not None
        return first, regression, found.without_blur()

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
        model = Sharpening(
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
        return model.with_holes() if mending else model
