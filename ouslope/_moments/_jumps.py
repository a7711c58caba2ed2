"""The jump filter: find the residuals that are jumps, and take them out of moments."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
from scipy.special import ndtri

from ouslope._core._transitions import extract_jumps, gather
from ouslope._moments._chunks import WHOLE, Bins, Chunk, Groups
from ouslope._moments._moments import Keyed, Moments, Table
from ouslope._moments._sample import NO_SAMPLE, Sample
from ouslope._moments._spikes import Spikes, find_spikes
from ouslope._typing import FloatArray, IndexArray

# How many of its standard errors the pilot may be off, its shrinkage included.
_DOUBT = 6.0


@dataclass(frozen=True)
class Forecast:
    """A pilot fit: over a step in bin ``b`` the velocity is ``-pulls[b] (x - centre)``.

    ``spreads[b]`` is the noise of each series in that bin, up to a factor per series.
    The pilot's pull of ``j`` on ``i`` errs by about ``volatility[i] / extent[j]``.
    """

    centre: FloatArray
    extent: FloatArray  # √(Σ Δ x²)
    volatility: FloatArray  # jumps included
    pulls: dict[int, FloatArray]
    spreads: dict[int, FloatArray]


@dataclass(frozen=True)
class Correction:
    """Sums over the jumps ``e``, in the scaling of ``gather``."""

    total: FloatArray  # Σ e √Δ
    cross: FloatArray  # Σ e state'
    square: FloatArray  # Σ e (increment - e / 2)'

    def __add__(self, other: Self) -> Self:
        return type(self)(
            self.total + other.total,
            self.cross + other.cross,
            self.square + other.square,
        )

    def apply(self, raw: Moments, centre: FloatArray) -> Moments:
        """Return the moments with each jump replaced by its forecast."""
        velocity = raw.velocity - self.total / raw.duration
        half = np.outer(self.total, (raw.velocity + velocity) / 2) - self.square
        return replace(
            raw,
            velocity=velocity,
            cross=raw.cross - self.cross + np.outer(self.total, raw.state - centre),
            square=raw.square + half + half.T,
        )


@dataclass(frozen=True)
class Jumps:
    """How many entries and transitions jumped, and a sample of the latter's jumps."""

    n_entries: int = 0
    n_transitions: int = 0
    sample: Sample = NO_SAMPLE
    spikes: Keyed[int, Spikes] = field(default_factory=Keyed)  # by column

    def __add__(self, other: Self) -> Self:
        return type(self)(
            self.n_entries + other.n_entries,
            self.n_transitions + other.n_transitions,
            self.sample + other.sample,
            self.spikes + other.spikes,
        )


@dataclass(frozen=True)
class Findings:
    """What the filter finds in some chunks."""

    corrections: Table[Correction] = field(default_factory=Table)
    jumps: Jumps = field(default_factory=Jumps)

    def __add__(self, other: Self) -> Self:
        corrections = self.corrections + other.corrections
        return type(self)(corrections, self.jumps + other.jumps)


class JumpFilter:
    """Flags residuals beyond ``threshold`` robust standard deviations of a probe's."""

    def __init__(
        self, forecast: Forecast, probe: Chunk, bins: Bins, threshold: float
    ) -> None:
        self.forecast, self.probe, self.bins = forecast, probe, bins
        self.offsets: dict[int, FloatArray] = {}  # of the velocity, by bin
        parts = []
        for (_, key), index in probe.cells(WHOLE, bins):
            roots, _, increments, residuals = self._read(probe, index, key)
            # One-sided jumps shift the mean residual, but hardly the median.
            if len(index) >= min(50, len(probe.rows) / 4):
                self.offsets[key] = _quantiles(residuals / roots[:, None], 0.5)
                residuals -= np.outer(roots, self.offsets[key])
            # A series that is unchanged on most days is measured by the days it moves.
            residuals[increments == 0] = np.nan
            parts.append(np.abs(residuals) / forecast.spreads[key])
        median, upper = _quantiles(np.vstack(parts), np.array([[0.5], [0.8]]))
        # However peaked the noise, at most a fifth of the moves are four scales long.
        self.cutoffs = threshold * np.maximum(median / ndtri(0.75), upper / 4)
        self.cutoffs[~(self.cutoffs > 0)] = np.inf

    def _read(
        self, chunk: Chunk, index: IndexArray, key: int
    ) -> tuple[FloatArray, FloatArray, FloatArray, FloatArray]:
        roots, states, increments = gather(
            chunk.rows, chunk.steps, index, self.forecast.centre
        )
        residuals = states @ self.forecast.pulls[key].T
        residuals += increments
        if key in self.offsets:
            residuals -= np.outer(roots[:1] if chunk.even else roots, self.offsets[key])
        return roots, states, increments, residuals

    def _limits(self, key: int) -> tuple[FloatArray, FloatArray, FloatArray]:
        """Return the cutoffs, the doubts and the extents for ``extract_jumps``."""
        forecast, spread = self.forecast, self.forecast.spreads[key]
        doubts = _DOUBT * forecast.volatility * spread**2
        return self.cutoffs * spread, doubts, forecast.extent

    def noise(self) -> tuple[FloatArray, FloatArray]:
        """Return the probe's states, and its residuals with the jumps taken out."""
        parts = []
        for (_, key), index in self.probe.cells(WHOLE, self.bins):
            _, states, increments, residuals = self._read(self.probe, index, key)
            jumps, sums = (
                residuals.copy(),
                np.zeros((2, *self.forecast.pulls[key].shape)),
            )
            extract_jumps(jumps, *self._limits(key), states, increments, *sums)
            parts.append((states, (residuals - jumps) / self.forecast.spreads[key]))
        states, residuals = map(np.vstack, zip(*parts, strict=True))
        return states, residuals

    def reader(self, groups: Groups) -> Callable[[Chunk], Findings]:
        """Return the second reading of a chunk."""

        def read(chunk: Chunk) -> Findings:
            findings = Findings()
            for cell, index in chunk.cells(groups, self.bins):
                findings += self._search(chunk, cell, index)
            return findings

        return read

    def _search(
        self, chunk: Chunk, cell: tuple[int, int], index: IndexArray
    ) -> Findings:
        d, limits = len(self.cutoffs), self._limits(cell[1])
        total, (cross, square) = np.zeros(d), np.zeros((2, d, d))
        jumps = Jumps()
        size = max(2**17 // d, 1024)
        for first in range(0, len(index), size):
            block = index[first : first + size]
            roots, states, increments, residuals = self._read(chunk, block, cell[1])
            counts = extract_jumps(
                residuals, *limits, states, increments, cross, square
            )
            hit = np.flatnonzero(counts)
            sizes = residuals[hit] * roots[hit, None]
            total += sizes.sum(axis=0)
            sample = Sample(chunk.offset + block[hit], roots[hit] ** 2, sizes)
            spikes = find_spikes(chunk, block[hit], sizes != 0)
            jumps += Jumps(int(counts.sum()), len(hit), sample, spikes)
        found = {cell: Correction(total, cross, square)} if jumps.n_entries else {}
        return Findings(Table(found), jumps if cell[0] >= 0 else Jumps())


def _quantiles(values: FloatArray, levels: float | FloatArray) -> FloatArray:
    """Quantiles of each column without its NaNs; ``nanquantile`` is far slower."""
    ordered = np.sort(np.ascontiguousarray(values.T))
    ranks = levels * np.maximum(len(values) - np.isnan(ordered).sum(axis=1) - 1, 0)
    series = np.arange(len(ordered))
    below, above = np.floor(ranks).astype(np.intp), np.ceil(ranks).astype(np.intp)
    return np.asarray((ordered[series, below] + ordered[series, above]) / 2)
