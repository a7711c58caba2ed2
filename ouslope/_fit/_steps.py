"""The steps of a fit, in order."""

from dataclasses import replace
from functools import partial

from ouslope._adjust import NAMES, Request, carry_over, review, surround
from ouslope._fit._describe import describe
from ouslope._fit._diagnostics import diagnose
from ouslope._fit._filtering import find_faults, settle_filter
from ouslope._fit._first_sums import first_sums
from ouslope._fit._mending import plain_process
from ouslope._fit._method import Choice, Method
from ouslope._fit._regression import Regression
from ouslope._fit._result import Fit
from ouslope._fit._settings import Settings
from ouslope._input import Timeline
from ouslope._moments import Source, TooLittleData, filter_jumps, sum_rows
from ouslope._moments._summary import stays_young
from ouslope._moments._views import Paired
from ouslope._process import Process
from ouslope._state import Lazy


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
    is_stream, past = past is not None, past or Fit(settings)
    last = past
    if past.backlog or past.summary.holds_all_rows:  # to undo early mistakes
        source, timeline, past = past.replay(source, timeline)
    before, threshold = past.summary, settings.jump_threshold
    is_open = is_stream and not stays_young(before, source)
    request = Request(
        settings.adjust and [name for name in settings.adjust if name in NAMES],
        settings.periods,
        settings.support,
        threshold,
        is_stream,
        is_open,
        settings.fit_intercept,
    )

    # 1. Fill any holes and faults, and sum the rows, keeping apart any folds.
    first = first_sums(source, timeline, settings, method, request, past, last)
    folds, readings, mending = first.folds, first.readings, first.mending
    summary, piece = plain = first.summary, first.piece
    fit = Fit(
        settings,
        summary,
        timeline=timeline.last(summary.n_recent),
        history=past.history,
        readings=readings,
    )
    if is_stream and readings.names:
        fit = fit.holding(source, timeline, past, is_young=not is_open)
    source = first.source
    try:
        regression = Regression.of(summary.filtered.by_bin(), settings)

        # 2. Check what else moves the series.
        found = review(
            source,
            timeline,
            summary,
            piece.probe,
            request,
            past.history,
            past.adjustment,
        )
        fit = replace(fit, history=found.history, adjustment=found.adjustment)

        # 3. Take that out of the rows, and sum them again.
        groups, rows, unadjusted = folds.groups, source, regression
        if found.adjustment or past.adjustment:
            before = carry_over(before, past.history, past.adjustment, found.adjustment)
            if found.source is not None:
                groups, rows = Paired.regroup(groups), found.source
            summary, piece = sum_rows(
                rows, groups, before, probe=threshold is not None, is_stream=is_stream
            )
            regression = Regression.of(summary.filtered.by_bin(), settings)

        # 4. Take the jumps out of the sums, judging them by a pilot fit.
        pilot = None
        if threshold is not None:
            sieve = partial(
                filter_jumps,
                rows,
                groups,
                before,
                piece,
                threshold,
                **found.lenience,
            )
            summary, regression, pilot = settle_filter(sieve, summary, regression)
        if mending and first.completed:
            is_drawn = summary.is_weighted or bool(found.adjustment or past.adjustment)
            readings = mending.record(readings, is_drawn=is_drawn)
            if not is_drawn:
                summary = first.completed.without_draws(summary)
                regression = Regression.of(summary.filtered.by_bin(), settings)

        # 5. Weigh the residuals by the noise, choose alpha, and solve.
        method = replace(method, deviations=readings.deviations(summary.duration))
        method = replace(method, shortfall=readings.shortfall)
        choice = method.solve(regression, pilot, summary, folds)
    except TooLittleData:
        if is_stream:
            return (
                replace(fit, history=past.history, adjustment=past.adjustment),
                None,
                {},
            )
        raise

    # 6. Find the mean and the noise that go with the drift, when they are asked for.
    def whole() -> Process:
        process = describe(summary, regression, choice.solution.drift, choice.sparse)
        if found.history is None or found.findings is None:
            return process
        has_mean = settings.fit_intercept
        return surround(process, found.history, found.findings, has_mean=has_mean)

    jumps = summary.jumps
    if found.adjustment and threshold is not None and not before.n_pairs:
        jumps = find_faults(source, *plain, unadjusted, threshold)
    troubles = diagnose(jumps, regression, choice.solution.drift, found, unadjusted)
    if mending and mending.message:
        troubles = {"faults": mending.message} | troubles
    if not found.adjustment:
        readings = replace(readings, plain=None)
    elif not (past.adjustment and readings.plain):  # whose sums are no longer plain
        rough = Lazy(partial(plain_process, plain[0], unadjusted))
        readings = replace(readings, plain=rough)
    fit = replace(fit, readings=readings, found=choice.posterior)
    kept = summary.with_rows_of(plain[0])
    return (
        replace(fit, summary=kept, pilot=pilot, process=Lazy(whole), loss=choice.loss),
        choice,
        troubles,
    )
