"""What a fit keeps of its readings."""

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from ouslope._moments import Summary
from ouslope._process import Process
from ouslope._readings._faults import Faults
from ouslope._readings._information import Shortfall
from ouslope._readings._sensor import BLURS, Sensor
from ouslope._readings._survey import Survey
from ouslope._state import Lazy, stored
from ouslope._typing import FloatArray

NAMES = *BLURS, "holes", "faults"


def may_fill(adjust: list[str] | None) -> bool:
    """Return whether these adjustments let a NaN cost its cell alone."""
    return adjust is None or any(name in adjust for name in NAMES)


@stored("readings")
@dataclass(frozen=True)
class Readings:
    names: tuple[str, ...] = ()  # of the adjustments that were made
    survey: Survey | None = None
    faults: Faults = field(default_factory=Faults)
    n_faults: int = 0
    shortfall: Shortfall | None = None
    # What fills the holes of later rows, if the fitted process is not a plain one.
    plain: Lazy[Process] | None = None
    sensor: Sensor | None = None

    def with_sensor(self, sensor: Sensor) -> Self:
        names = tuple(name for name in NAMES if name in self.names + sensor.names)
        return replace(self, names=names, sensor=sensor)

    def with_shortfall(self, own: Shortfall) -> Self:
        return replace(self, shortfall=self.shortfall + own if self.shortfall else own)

    def with_survey(self, survey: Survey) -> Self:
        """Add the moves of true readings, by which later ones are judged."""
        return replace(self, survey=self.survey + survey if self.survey else survey)

    def deviations(self, duration: float) -> FloatArray | None:
        """Return that of each entry's score, over what whole rows would give."""
        return self.shortfall.deviations(duration) if self.shortfall else None

    def noise_inflation(self, summary: Summary) -> FloatArray:
        """Return the variance of each entry of the noise, over that from exact rows."""
        paired = np.ones_like(summary.raw.pooled().square)
        if self.shortfall:
            paired -= self.shortfall.unpaired / summary.duration
        return 1 / np.maximum(paired, 1 / summary.n_transitions)
