"""The first sums of the rows, which are made again if they show holes or faults."""

from dataclasses import dataclass, replace
from functools import partial

from ouslope._adjust import Request, sketch
from ouslope._fit._folds import Folds
from ouslope._fit._mending import Mending, mend
from ouslope._fit._method import Method
from ouslope._fit._result import Fit
from ouslope._fit._settings import Settings
from ouslope._input import Timeline
from ouslope._moments import Reading, Source, Summary, sum_rows
from ouslope._moments._views import Tapped
from ouslope._readings import Completed, Readings, Survey, may_fill


@dataclass(frozen=True)
class FirstSums:
    source: Source  # of whole rows
    folds: Folds
    summary: Summary
    piece: Reading
    readings: Readings
    mending: Mending | None = None
    completed: Completed | None = None


def first_sums(
    given: Source,
    timeline: Timeline,
    settings: Settings,
    method: Method,
    request: Request,
    past: Fit,
    last: Fit,
) -> FirstSums:
    """Add the rows to a stream's ``past``; its ``last`` fit may have had some."""
    before, readings, first = past.summary, past.readings, None
    probe = settings.jump_threshold is not None
    read = partial(sum_rows, past=before, probe=probe, is_stream=request.is_stream)

    if may_fill(settings.adjust) and not (given.has_nan or readings.names):
        folds, source = method.folds(given.paths), sketch(given, timeline, request)
        surveyed = Tapped(source, partial(Survey.of, readings.survey))
        first = FirstSums(source, folds, *read(surveyed, folds.groups), readings)
        if surveyed.total and not surveyed.total.is_odd:
            return replace(first, readings=readings.with_survey(surveyed.total))

    mending = None
    if may_fill(settings.adjust):
        mending, readings = mend(given, timeline.bounds, settings, method, past, last)
    if first and not mending:
        return replace(first, readings=readings)
    folds = method.folds((mending.rows if mending else given).paths)
    completed = mending.complete(folds.groups, before) if mending else None
    source = sketch(completed or given, timeline, request)
    sums = read(source, folds.groups)
    return FirstSums(source, folds, *sums, readings, mending, completed)
