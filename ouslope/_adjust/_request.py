"""What the user asked to be adjusted, and the regressors that this takes."""

from dataclasses import dataclass

import numpy as np

from ouslope._adjust import _seasons
from ouslope._adjust._path_means import LEAST_LENGTH
from ouslope._input import Timeline
from ouslope._moments import Bins, Source
from ouslope._moments._regressors import Plan
from ouslope._typing import BoolArray, FloatArray

# Steps. Means closer in span than this are nearly alike.
_SPANS = np.array([1.0, 5.0, 25.0, 125.0, 625.0])
_ROWS_PER_SPAN = 12  # of a path, for a running mean to be more than its overall mean
_LONG = 2  # octaves above the typical step, beyond which a move is far from linear
_SAMPLED_STEPS = 4096  # from which the typical one is taken


def spans_for(length: float) -> FloatArray:
    """Return the spans of the running means that paths of this ``length`` can show."""
    return np.asarray(_SPANS[length >= _ROWS_PER_SPAN * _SPANS])


@dataclass(frozen=True)
class Request:
    named: list[str] | None  # the adjustments to make; None leaves it to the checks
    periods: FloatArray
    support: BoolArray
    jump_threshold: float | None
    is_stream: bool  # whether more rows may come
    is_open: bool  # and these cannot be read again then
    fit_intercept: bool
    may_blur: bool = False  # whether noise or averages can be tried in place of memory

    @property
    def is_auto(self) -> bool:
        return self.named is None

    def may_make(self, *names: str) -> bool:
        return self.named is None or any(name in self.named for name in names)

    def by_path(self, timeline: Timeline) -> bool:
        """Return whether each path may get a mean of its own."""
        is_long = timeline.n_paths == 1 or timeline.length >= LEAST_LENGTH
        return is_long and self.may_make("path_means")

    def check(self, source: Source, timeline: Timeline) -> None:
        """Refuse what these rows cannot give."""
        if not source.n_possible:
            return
        if not (self.fit_intercept or self.is_stream or timeline.exog is None):
            is_constant = np.ptp(timeline.exog, axis=0) == 0
            if timeline.exog[0, is_constant].any():
                raise ValueError(
                    "A constant column of exog is an intercept. Drop it, and set "
                    "fit_intercept=True."
                )
        if len(self.periods) and self.may_make("seasons"):
            span = np.inf if self.is_stream else timeline.extent()[0]
            _seasons.check_periods(self.periods, _typical_step(source), span)
        if self.named is None:
            return
        plan = self.plan(source, timeline, Bins(source.first_step))
        if "seasons" in self.named and not (self.is_stream or len(plan.waves)):
            raise ValueError(
                "'seasons' needs a cycle that the rows span and can resolve. Pass "
                "periods, in model time, or index X by dates."
            )
        least = {"path_means": LEAST_LENGTH, "moving_mean": _ROWS_PER_SPAN}
        for name in self.named if timeline.n_paths > 1 else ():
            needed = 0 if name == "seasons" else least.get(name, _ROWS_PER_SPAN)
            if timeline.length < needed:
                raise ValueError(
                    f"{name!r} needs paths of over {needed} rows, and these have "
                    f"{timeline.length + 1:.0f} on average. Pass whole paths, not "
                    "transitions(X), or leave it out of adjust."
                )

    def plan(self, source: Source, timeline: Timeline, bins: Bins) -> Plan:
        """Choose the regressors. An open stream gets all that it may come to need."""
        step, spans = _typical_step(source), _SPANS[:0]
        longest = bins.unit * 2.0 ** (bins.of(np.array([step]))[0] + _LONG + 0.5)
        if self.may_make("moving_mean", "drivers"):
            length = max(timeline.length, _ROWS_PER_SPAN * (not self.is_auto))
            spans = _SPANS if self.is_open else spans_for(length)
        n_rows = np.inf if self.is_open else len(timeline)
        waves = _seasons.candidate_waves(timeline, self.periods, step, n_rows)
        if not self.may_make("seasons"):
            waves = waves[np.arange(0)]
        elif len(waves) and not self.is_open:
            waves = waves[_seasons.resolved(waves, timeline.extent())]
        origin = np.zeros(source.n_series)
        return Plan(step, float(longest), spans, waves, origin, timeline.labels)


def _typical_step(source: Source) -> float:
    steps = source.whole.steps
    if source.whole.even:
        return source.first_step
    steps = steps[:: -(-len(steps) // _SAMPLED_STEPS) | 1]
    return (
        float(np.median(steps[steps > 0])) if (steps > 0).any() else source.first_step
    )
