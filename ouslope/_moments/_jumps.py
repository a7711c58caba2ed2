"""The jump filter: find the residuals that are jumps, and take them out of moments."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
from scipy.special import ndtri

from ouslope._core._transitions import extract_jumps, gather
from ouslope._moments._chunks import WHOLE, Bins, Chunk, Groups
from ouslope._moments._moments import Keyed, Moments, Table
from ouslope._moments._reservoir import EMPTY, Reservoir
from ouslope._moments._spikes import Spikes, find_spikes
from ouslope._state import Lazy, stored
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


@stored("jumps")
@dataclass(frozen=True)
class FoundJumps:
    """How many entries and transitions jumped, and a sample of the latter's jumps."""

    n_entries: int = 0
    n_transitions: int = 0
    sample: Reservoir = EMPTY
    spikes: Keyed[int, Spikes] = field(default_factory=Keyed)  # by column
    faults: tuple[int, ...] = ()  # the columns that these seem to distort

    def __add__(self, other: Self) -> Self:
        return type(self)(
            self.n_entries + other.n_entries,
            self.n_transitions + other.n_transitions,
            self.sample + other.sample,
            self.spikes + other.spikes,
        )

    def find_faults(
        self, raw: Table[Moments], filtered: Table[Moments], probe: Reservoir
    ) -> tuple[int, ...]:
        """Return the columns that faulty readings seem to distort."""
        before, after = (
            np.sum([m.square.diagonal() for (k, _), m in table.items() if k >= 0], 0)
            for table in (raw, filtered)
        )
        return tuple(
            j
            for j, spikes in sorted(self.spikes.items())
            if spikes.are_faults(
                before[j], after[j], replace(probe, values=probe.values[..., j])
            )
        )


@stored("volatility")
@dataclass(frozen=True)
class Volatility:
    """The size of the noise ``e``, jumps aside, and how it grows with the states."""

    scale: FloatArray  # robust
    squares: Lazy[FloatArray]  # <e_i² x_j²>, and <e_i²> <x_j²>

    def blend(self, other: Self, share: float) -> Self:
        """Move towards ``other`` by ``share``."""
        squares = (1 - share) * self.squares.get() + share * other.squares.get()
        scale = (1 - share) * self.scale + share * other.scale
        return type(self)(scale, Lazy(lambda: squares))

    @property
    def inflation(self) -> FloatArray:
        """White's variance of each entry over the classical one, if it is larger."""
        joint, apart = self.squares.get()
        return np.asarray(np.maximum(joint / np.where(apart > 0, apart, np.inf), 1))


def white_squares(noise: FloatArray, states: FloatArray, limits: FloatArray) -> Any:
    """Return ``Volatility.squares``, without the noise beyond ``limits``."""
    noise, states = (noise * (np.abs(noise) <= limits)) ** 2, states**2
    apart = np.outer(noise.mean(axis=0), states.mean(axis=0))
    return np.array([noise.T @ states / len(noise), apart])


@dataclass(frozen=True)
class Findings:
    """What the filter finds in some chunks."""

    corrections: Table[Correction] = field(default_factory=Table)
    jumps: FoundJumps = field(default_factory=FoundJumps)

    def __add__(self, other: Self) -> Self:
        corrections = self.corrections + other.corrections
        return type(self)(corrections, self.jumps + other.jumps)


class JumpFilter:
    """Flags residuals beyond ``threshold`` robust standard deviations of a probe's."""

    def __init__(
        self,
        forecast: Forecast,
        sample: Reservoir,
        bins: Bins,
        threshold: float,
        past: Volatility | None = None,
        share: float = 1.0,
    ) -> None:
        """``sample`` stands for a ``share`` of the rows, and ``past`` for the rest."""
        self.forecast, self.bins = forecast, bins
        self.offsets: dict[int, FloatArray] = {}  # of the velocity, by bin
        steps = np.full(2 * len(sample) - 1, np.nan)
        steps[::2] = sample.steps
        probe = Chunk(sample.values.reshape(2 * len(sample), -1), steps, 0, even=False)
        parts = []
        for (_, key), index in probe.cells(WHOLE, bins):
            roots, states, increments, residuals = self._read(probe, index, key)
            # One-sided jumps shift the mean residual, but hardly the median.
            if len(index) >= min(50, len(probe.rows) / 4):
                self.offsets[key] = _quantiles(residuals / roots[:, None], 0.5)
                residuals -= np.outer(roots, self.offsets[key])
            sizes = np.abs(residuals, out=residuals)
            sizes /= forecast.spreads[key]
            # A series that is unchanged on most days is measured by the days it moves.
            sizes[increments == 0] = np.nan
            parts.append((states, sizes))
        states, sizes = (
            map(np.vstack, zip(*parts, strict=True)) if parts[1:] else parts[0]
        )
        median, upper = _quantiles(sizes, np.array([[0.5], [0.8]]))
        # However peaked the noise, at most a fifth of the moves are four scales long.
        scale = np.nan_to_num(np.maximum(median / ndtri(0.75), upper / 4))
        squares = Lazy(
            lambda: white_squares(np.nan_to_num(sizes), states, threshold * scale)
        )
        self.volatility = Volatility(scale, squares)
        if past is not None:
            self.volatility = past.blend(self.volatility, share)
        scale = self.volatility.scale
        self.cutoffs = np.where(scale > 0, threshold * scale, np.inf)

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
        jumps = FoundJumps()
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
            sample = Reservoir(chunk.offset + block[hit], roots[hit] ** 2, sizes)
            spikes = find_spikes(chunk, block[hit], sizes != 0)
            jumps += FoundJumps(int(counts.sum()), len(hit), sample, spikes)
        found = {cell: Correction(total, cross, square)} if jumps.n_entries else {}
        return Findings(Table(found), jumps if cell[0] >= 0 else FoundJumps())


def _quantiles(values: FloatArray, levels: float | FloatArray) -> FloatArray:
    """Quantiles of each column without its NaNs; ``nanquantile`` is far slower."""
    ordered = np.sort(np.ascontiguousarray(values.T))
    ranks = levels * np.maximum(len(values) - np.isnan(ordered).sum(axis=1) - 1, 0)
    series = np.arange(len(ordered))
    below, above = np.floor(ranks).astype(np.intp), np.ceil(ranks).astype(np.intp)
    return np.asarray((ordered[series, below] + ordered[series, above]) / 2)
