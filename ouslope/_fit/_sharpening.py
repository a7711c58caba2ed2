"""Rows that blur the state, the model by which to undo that, and what it is worth."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np

from ouslope._adjust import Adjustment, demeaning_loss
from ouslope._fit._settings import Settings
from ouslope._moments import Bins, Moments, Source, Summary, Table
from ouslope._moments._jumps import Sums
from ouslope._process import Process
from ouslope._readings import (
    Drawn,
    Evidence,
    Examiner,
    Known,
    Readings,
    Scoring,
    Sensor,
    Shortfall,
    lost_time,
)
from ouslope._typing import FloatArray, IndexArray

_LOUD = 0.05  # of the noise of a step; a rate grows by twice this share
_UNSETTLED = (
    "The fit of the measurement noise or the averages did not settle, so the rows may "
    "not follow that model. Try adjust='auto', or pass more rows."
)


@dataclass(frozen=True)
class Sharpening:
    """Rows with NaN for their holes and faults, and the model that blurred them."""

    rows: Source
    bounds: IndexArray
    known: Known
    n_means: int  # that it takes out, one for each path
    bins: Bins
    settings: Settings
    is_plain: bool  # whether the noise is left unshrunk, for maximum likelihood
    process: Process
    sensor: Sensor
    lost: FloatArray | None = None  # the time that holes cost; see ``lost_time``
    has_spells: bool = True  # until the rows have shown none

    @property
    def examiner(self) -> Examiner:
        threshold = self.settings.jump_threshold
        model, has_spells = (
            (self.process, self.sensor),
            self.has_spells and threshold is not None,
        )
        return Examiner(*model, self.known, self.bins, threshold, has_spells)

    @property
    def white(self) -> FloatArray:
        return self.sensor.white(self.process)

    @property
    def is_loud(self) -> bool:
        """Whether to ignore the blur would change a typical rate by over a tenth."""
        steps = self.process.step * self.process.noise.diagonal()
        return self.sensor.is_averaged or bool(np.median(self.white / steps) > _LOUD)

    def with_holes(self) -> Self:
        return replace(self, lost=lost_time(self.rows, self.bounds, self.process))

    def demeaned(self, count: int) -> FloatArray:
        """Return what the paths' own means take from noise times state, a step."""
        process = self.process
        law = process.transition(process.step), process.covariance(process.step)
        return demeaning_loss(*law, count / self.n_means, self.n_means)

    def score(self, evidence: Evidence) -> Scoring:
        settings, seen = self.settings, np.ones_like(self.process.drift)
        if self.lost is not None:
            seen -= self.process.units.select(self.lost[0]) / evidence.duration
        if self.n_means > 1:
            pull = np.eye(len(seen)) - self.process.transition(self.process.step)
            half = evidence.count / 2 * self.demeaned(evidence.count) @ pull.T
            evidence = replace(evidence, noise=evidence.noise + half + half.T)
        kept = 0.0 if settings.diagonal_noise else 1.0 if self.is_plain else None
        model, is_known = (self.process, self.sensor), settings.known_noise is not None
        return Scoring(*model, evidence, seen.clip(0), kept, is_known=is_known)

    def shortfall(self, scoring: Scoring, *, is_drawn: bool) -> Shortfall:
        process, duration = self.process, scoring.evidence.duration
        lost = (
            np.zeros((2, *self.sensor.noise.shape)) if self.lost is None else self.lost
        )
        holes = Shortfall.of(lost, process, is_drawn=is_drawn)
        return holes.blurred(scoring.worth, duration, process, is_drawn=is_drawn)


class Sharpened(Drawn):
    """One draw of the states behind the rows."""

    def __init__(
        self, model: Sharpening, past: Summary, *, is_settled: bool = True
    ) -> None:
        super().__init__(
            model.rows, partial(model.examiner.draw, n_before=past.n_pairs)
        )
        self._model = model
        self.troubles = {} if is_settled else {"sensor": _UNSETTLED}

    def settle(
        self, summary: Summary, readings: Readings, adjustment: Adjustment | None
    ) -> tuple[Summary, Readings]:
        """Take the luck of the draw out if possible, and record what was learnt."""
        if self.extra is None or not (evidence := self.extra[0]).count:
            return summary, readings
        model, scoring = self._model, self._model.score(evidence)
        sensor = scoring.advance(model.process.drift)
        sensor = replace(sensor, count=sensor.count + evidence.count)
        has_memory = bool(adjustment and adjustment.has_memory)
        is_drawn = summary.is_weighted or has_memory
        own = replace(model.shortfall(scoring, is_drawn=is_drawn), is_blind=has_memory)
        readings = readings.with_sensor(sensor).with_shortfall(own)
        if is_drawn:
            return summary, readings
        drawn, expected = self.extra[1].by_bin(), scoring.expected().by_bin()
        totals = summary.raw.by_bin()

        def undraw(table: Table[Moments]) -> Table[Moments]:
            """Give each fold its share of the change."""
            result = Table(table)
            for (group, key), part in table.items():
                if key in drawn:
                    shares = (
                        each.count / totals[key].count for each in (part, drawn[key])
                    )
                    result[group, key] = part.shifted(
                        drawn[key], expected[key], *shares
                    )
            return result

        raw = undraw(summary.raw)
        sums = Sums.unweighted(raw if summary.is_raw else undraw(summary.filtered), raw)
        return replace(summary, raw=raw, sums=sums), readings
