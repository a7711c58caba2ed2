"""The steps of a fit, in order."""

from dataclasses import replace
from functools import partial

from ouslope._adjust import (
    NAMES,
    Findings,
    History,
    Request,
    Review,
    carry_over,
    surround,
)
from ouslope._fit._describe import describe
from ouslope._fit._diagnostics import diagnose
from ouslope._fit._filtering import find_faults, sum_without_jumps
from ouslope._fit._first_sums import FirstSums, Task
from ouslope._fit._mending import plain_process
from ouslope._fit._method import Choice, Method
from ouslope._fit._regression import Regression
from ouslope._fit._result import Fit
from ouslope._fit._settings import Settings
from ouslope._input import Timeline
from ouslope._moments import Source, Summary, TooLittleData, sum_rows
from ouslope._moments._summary import stays_young
from ouslope._moments._views import Paired
from ouslope._process import Process
from ouslope._state import Lazy
from ouslope._typing import FloatArray


def fit_drift(
    source: Source,
    timeline: Timeline,
    settings: Settings,
    method: Method,
    past: Fit | None = None,
) -> tuple[Fit, Choice | None, dict[str, str]]:
    """Fit the rows of ``source``, and of the stream whose ``past`` they continue.

    Returns what is kept, how it was chosen, and a message for each kind of trouble. A
    stream has no process and no choice until its rows suffice.
    """
    task = _task(source, timeline, settings, method, past)

    # 1. Fill any holes and faults, and sum the rows, keeping apart any folds.
    first = task.first_sums(past or task.past)
    try:
        # 2. Check what else moves the series, and whether the readings blur them.
        first, plain, found = task.check(first)

        # 3. Take that out of the sums, and the jumps too, judged by a pilot fit.
        summary, regression, pilot = _clean_sums(task, first, plain, found)
        readings = first.readings
        if first.drawn:
            adjustment = found.adjustment or task.past.adjustment
            summary, readings = first.drawn.settle(summary, readings, adjustment)
            regression = Regression.of(summary.filtered.by_bin(), settings)

        # 4. Weigh the residuals by the noise, choose alpha, and solve.
        method = replace(method, deviations=readings.deviations(summary.duration))
        method = replace(
            method, shortfall=readings.shortfall, is_adjusted=bool(found.adjustment)
        )
        choice = method.solve(regression, pilot, summary, first.folds)
    except TooLittleData:
        if past is None:
            raise
        return _unsolved(task, first), None, {}

    # 5. Find the mean and the noise that go with the drift, when they are asked for.
    adjusted = found.history, found.findings
    whole = partial(_whole, summary, choice, *adjusted)
    rough = Lazy(partial(plain_process, first.summary, plain))
    if task.past.adjustment and readings.plain:  # whose sums are no longer plain
        rough = readings.plain
    fit = replace(
        _unsolved(task, replace(first, readings=readings)),
        summary=summary.with_rows_of(first.summary),
        pilot=pilot,
        process=Lazy(whole),
        history=found.history,
        adjustment=found.adjustment,
        readings=replace(
            readings, plain=rough if found.adjustment and not readings.sensor else None
        ),
        loss=choice.loss,
        found=choice.posterior,
    )
    return fit, choice, _troubles(task, first, plain, found, summary, choice)


def _task(
    source: Source,
    timeline: Timeline,
    settings: Settings,
    method: Method,
    past: Fit | None,
) -> Task:
    is_stream, past = past is not None, past or Fit(settings)
    if past.backlog or past.summary.holds_all_rows:  # to undo early mistakes
        source, timeline, past = past.replay(source, timeline)
    request = Request(
        settings.adjust and [name for name in settings.adjust if name in NAMES],
        settings.periods,
        settings.support,
        settings.jump_threshold,
        is_stream,
        is_stream and not stays_young(past.summary, source),
        settings.fit_intercept,
    )
    return Task(source, timeline, settings, method, request, past)


def _clean_sums(
    task: Task, first: FirstSums, regression: Regression, found: Review
) -> tuple[Summary, Regression, FloatArray | None]:
    past, threshold = task.past, task.settings.jump_threshold
    rows, groups, before = first.source, first.folds.groups, past.summary
    summary, piece = first.summary, first.piece
    if found.adjustment or past.adjustment:
        before = carry_over(before, past.history, past.adjustment, found.adjustment)
        if found.source is not None:
            groups, rows = Paired.regroup(groups), found.source
        probe, is_stream = threshold is not None, task.request.is_stream
        summary, piece = sum_rows(
            rows, groups, before, probe=probe, is_stream=is_stream
        )
        regression = Regression.of(summary.filtered.by_bin(), task.settings)
    return sum_without_jumps(
        rows, groups, before, piece, summary, regression, **found.lenience
    )


def _unsolved(task: Task, first: FirstSums) -> Fit:
    """Return what is kept of the rows, whether or not they suffice for a fit."""
    past, summary = task.past, first.summary
    fit = Fit(
        task.settings,
        summary,
        timeline=task.timeline.last(summary.n_recent),
        history=past.history,
        adjustment=past.adjustment,
        readings=first.readings,
    )
    if task.request.is_stream and first.readings.names:
        is_young = not task.request.is_open
        return fit.holding(task.given, task.timeline, past, is_young=is_young)
    return fit


def _whole(
    summary: Summary, choice: Choice, history: History | None, findings: Findings | None
) -> Process:
    regression = choice.regression
    process = describe(summary, regression, choice.solution.drift, choice.sparse)
    if history is None or findings is None:
        return process
    has_mean = regression.settings.fit_intercept
    return surround(process, history, findings, has_mean=has_mean)


def _troubles(
    task: Task,
    first: FirstSums,
    plain: Regression,
    found: Review,
    summary: Summary,
    choice: Choice,
) -> dict[str, str]:
    jumps, threshold = summary.jumps, task.settings.jump_threshold
    if found.adjustment and threshold is not None and not task.past.summary.n_pairs:
        jumps = find_faults(first.source, first.summary, first.piece, plain, threshold)
    troubles = diagnose(jumps, choice.regression, choice.solution.drift, found, plain)
    if first.mending and first.mending.message:
        troubles = {"faults": first.mending.message} | troubles
    if first.unmet:
        troubles["blur"] = first.unmet
    return troubles | (first.drawn.troubles if first.drawn else {})
