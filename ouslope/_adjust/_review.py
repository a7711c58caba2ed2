"""Look at the rows as closely as they deserve, and adjust them if they call for it."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from ouslope._adjust._adjustment import Adjustment
from ouslope._adjust._checks import can_check
from ouslope._adjust._decide import Findings, decide
from ouslope._adjust._history import History
from ouslope._adjust._request import Request
from ouslope._adjust._screen import Plain, Sketcher
from ouslope._input import Timeline
from ouslope._moments import Bins, Source, Summary
from ouslope._moments._regressors import Regressors
from ouslope._moments._reservoir import Reservoir
from ouslope._moments._views import Paired, Tapped

_CLIP = 1.5  # jump thresholds, so that the history clips nothing but clear jumps


@dataclass(frozen=True)
class Review:
    history: History | None = None
    adjustment: Adjustment | None = None
    findings: Findings | None = None
    source: Source | None = None  # the adjusted rows
    is_unmet: bool = False  # whether they call for more than their paths allow
    blur: str | None = None  # to be tried in the place of any memory
    without_blur: Callable[[], "Review"] | None = None  # if that fails

    def contradicts(self, blur: str) -> bool:
        """Return whether this review of sharpened rows still finds their memory."""
        names = self.adjustment.names if self.adjustment else ()
        return "moving_mean" in names or (blur == "averages" and "drivers" in names)

    @property
    def lenience(self) -> dict[str, Any]:
        """What the jump filter must know of adjusted rows.

        They no longer show on which days a sticky series moved, so the history gives
        their scale. And real noise is skewed in ways that change slowly. Trimming that
        leaves a bias which a moving mean misses, and other series pick up.
        """
        if self.history is None or self.adjustment is None:
            return {}
        trims_wild = "moving_mean" not in self.adjustment.names
        return {"trims_wild": trims_wild, "least_scale": self.history.trimmer.sticky}


def sketch(source: Source, timeline: Timeline, request: Request) -> Source:
    """Return ``source``, set to sketch its rows for the screen as they are summed."""
    request.check(source, timeline)
    is_screened = request.is_auto and not (request.is_open or timeline.n_exog)
    if not (is_screened and can_check(source.n_possible, source.n_series)):
        return source
    plan = request.plan(source, timeline, Bins(source.first_step))
    return Tapped(source, Sketcher.of(plan, timeline))


def review(
    source: Source,
    timeline: Timeline,
    summary: Summary,
    probe: Reservoir,
    request: Request,
    history: History | None,
    last: Adjustment | None,
) -> Review:
    """Add the rows, already in ``summary``, to the ``history``, if they need one.

    ``last`` is how the earlier rows of a stream were adjusted.
    """
    if summary.bins is None or not len(source.whole.steps):
        return Review(history)
    is_required, is_repeated = bool(request.named or timeline.n_exog), bool(history)
    is_faint = False
    if history is None:
        is_tapped = isinstance(source, Tapped)
        # A stream cannot read its rows again, so it sums them whatever they show.
        if not (is_required or is_tapped or (request.is_auto and request.is_open)):
            return Review()
        by_path = request.by_path(timeline)
        if isinstance(source, Tapped):
            sketcher, plan = source.tap, source.tap.plan
            plain = Plain.of(plan.usual_sums(summary.raw))
            by_path = sketcher.paths_differ(source.total, plain.moments)
            is_faint = not (
                by_path or sketcher.suspects(source.total, plain, request.support)
            )
            if is_faint and not (
                request.may_blur and sketcher.echoes(source.total, plain)
            ):
                return Review()
            if not (by_path or len(plan.spans) or len(plan.waves)):
                return Review(is_unmet=True)
        else:
            plan = request.plan(source, timeline, summary.bins)
        history = History.start(
            plan, summary.bins, plan.usual_sums(summary.raw), by_path
        )

    if request.jump_threshold and not timeline.n_exog:  # whose effects could be clipped
        limit = _CLIP * request.jump_threshold
        trimmer = history.trimmer.widened(probe, history.plan.origin, limit)
        history = replace(history, trimmer=trimmer)
    history, regressors = history.read(source, timeline)
    # After a plain fit, the earlier rows are in no history. Adjusting would drop them.
    is_partial = 2 * history.count < summary.n_transitions
    if history.count < 2 or (is_partial and not (is_required or last)):
        return Review(history)
    found = _conclude(source, history, regressors, request, last, is_repeated)
    if not is_faint:
        return found
    # A far start, or jumps in holes, echo a little too. That is no moving mean.
    return replace(found, without_blur=Review) if found.blur else Review()


def _conclude(
    source: Source,
    history: History,
    regressors: Regressors,
    request: Request,
    last: Adjustment | None,
    is_repeated: bool,
) -> Review:
    findings, blur = decide(
        history,
        request.named,
        request.support,
        last,
        is_repeated=is_repeated,
        may_blur=request.may_blur,
    )
    plain = replace(request, may_blur=False)
    again = partial(_conclude, source, history, regressors, plain, last, is_repeated)
    if findings is None:
        return Review(history, blur=blur, without_blur=again)
    if not request.fit_intercept:  # the mean of the inputs then acts too
        centre = findings.adjustment.centre.copy()
        centre[findings.columns.exog] = 0
        adjustment = replace(findings.adjustment, centre=centre)
        findings = replace(findings, adjustment=adjustment)
    change = partial(findings.adjustment.change, regressors, history.bins)
    rows = Paired(source, change)
    return Review(history, findings.adjustment, findings, rows, False, blur, again)
