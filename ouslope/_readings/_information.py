"""What holes and blur cost each entry of the drift."""

from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np
from scipy.special import exprel

from ouslope._core._holes import measure_spans
from ouslope._linalg import own_shares
from ouslope._moments import Chunk, Source
from ouslope._process import Process
from ouslope._readings._links import links_of, without_outages
from ouslope._state import stored
from ouslope._typing import FloatArray, IndexArray

_LEAST_SHARE = 1e-4  # for series never seen together, whose intervals are then vast
# Readings show one shock however far apart, and less of it jointly if they do not
# coincide. This power is exact for random holes in half of the cells.
_PAIRED = 0.7
_MOST_DECAY = 50.0  # between two readings; nothing is left, and nothing overflows


@stored("shortfall")
@dataclass(frozen=True)
class Shortfall:
    """Sums over time, for each entry. They merge.

    Filled cells follow the drift that filled them, so a fit to completed rows lies
    between that drift and the one that the readings alone would give.
    """

    lost: FloatArray  # the time that the holes cost
    lent: FloatArray  # that, times the drift that filled them
    noisy: FloatArray  # the part of ``lost`` that still adds noise to the sums
    unpaired: FloatArray | float = 0.0  # the time lost on each entry of the noise
    is_blind: bool = True  # whether that drift knew nothing of the other adjustments

    @classmethod
    def of(cls, losses: FloatArray, process: Process, *, is_drawn: bool) -> Self:
        """Return that of holes that ``process`` filled, with draws or in expectation.

        Even then, the noise that a series shares with the others is filled in by them.
        """
        (lost, unpaired), units = losses, process.units
        shared = np.ones(len(lost))
        if not is_drawn:
            law = process.covariance(process.step, with_jumps=False)
            shared[units.varying] = np.maximum(1 - own_shares(law), 0)
        return cls(
            lost,
            lost * units.natural_drift(process.drift),
            lost * shared[:, None],
            unpaired,
        )

    def __add__(self, other: Self) -> Self:
        return type(self)(
            self.lost + other.lost,
            self.lent + other.lent,
            self.noisy + other.noisy,
            self.unpaired + other.unpaired,
            self.is_blind or other.is_blind,
        )

    def blurred(
        self,
        worth: FloatArray,
        duration: float,
        process: Process,
        *,
        is_drawn: bool,
    ) -> Self:
        """Add a blur, given what it leaves; see ``Response.worth``."""
        share, variance, paired = (process.units.embed(part - 1) + 1 for part in worth)
        unpaired = duration - paired * (duration - self.unpaired)
        lost = duration - share * (duration - self.lost)
        quiet = (not is_drawn) * (1 - variance * self.deviations(duration) ** 2)
        lent = lost * process.units.natural_drift(process.drift)
        return type(self)(lost, lent, lost - duration * quiet, unpaired)

    def share(self, duration: float) -> FloatArray:
        """Return how far a fit to completed rows follows each true entry."""
        return np.maximum(1 - self.lost / duration, _LEAST_SHARE)

    def deviations(self, duration: float) -> FloatArray:
        """Return that of each entry's score, over what whole rows would give."""
        return np.sqrt(
            np.clip(1 - (self.lost - self.noisy) / duration, _LEAST_SHARE, 1)
        )

    def restore(
        self,
        drift: FloatArray,
        error: FloatArray,
        duration: float,
        *,
        is_adjusted: bool,
    ) -> tuple[FloatArray, FloatArray]:
        """Return an estimate and its errors, from those that take the rows for whole.

        If the model ``is_adjusted``, it may not see the plain drift that filled them.
        """
        share = self.share(duration)
        lent = np.where(error > 0, self.lent / duration, 0)
        error = np.hypot(
            error * self.deviations(duration), (is_adjusted and self.is_blind) * lent
        )
        return (drift - lent) / share, error / share


def lost_time(source: Source, bounds: IndexArray, process: Process) -> FloatArray:
    """Return the time that the holes of these rows cost the drift, and the noise."""
    rates = np.maximum(process.units.embed(process.drift).diagonal(), 0)
    return source.reduce(partial(_lost_time, bounds, process.step, rates), "holes")


def _lost_time(
    bounds: IndexArray, step: float, rates: FloatArray, chunk: Chunk
) -> FloatArray:
    holes = np.isnan(chunk.rows)
    links = without_outages(links_of(chunk, bounds, step), holes)
    used = chunk.steps * links > 0
    spans = measure_spans(holes.view(np.uint8), links)[used]
    steps, kept = links[used, None], np.ones((2, *spans.shape))
    # Readings that are a decay x apart keep x / (eˣ - 1) of a continuous path's worth.
    at, series = np.nonzero(spans > steps)
    spans, own = spans[at, series], steps[at, 0]
    is_bridged = np.isfinite(spans)
    decays = rates[series] * np.array([own, np.where(is_bridged, spans, 0)])
    whole, left = exprel(np.minimum(decays, _MOST_DECAY))
    kept[0, at, series] = is_bridged * whole / left
    kept[1, at, series] = (own / spans) ** _PAIRED
    kept *= np.sqrt(steps)
    return np.asarray(np.maximum(steps.sum() - kept.mT @ kept, 0))
