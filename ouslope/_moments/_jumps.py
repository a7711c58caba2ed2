"""The jump filter: find the residuals that are jumps, and take them out of moments."""

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from ouslope._core._transitions import extract_jumps
from ouslope._linalg import or_infinite
from ouslope._moments._chunks import Chunk, Groups
from ouslope._moments._moments import Keyed, Moments, Table
from ouslope._moments._reservoir import EMPTY, Reservoir
from ouslope._moments._residuals import Residuals
from ouslope._moments._source import Source
from ouslope._moments._spikes import Spikes, find_spikes
from ouslope._state import stored
from ouslope._typing import FloatArray, IndexArray

# How many of its standard errors the pilot may be off, its shrinkage included.
_DOUBT = 6.0
# Independent jumps make twice their expected runs, plus ten, in one path in a million.
_BUNCHED, _FEW_RUNS = 2, 10
_BLOCK_ENTRIES = 2**17  # a megabyte, which stays in cache
_LEAST_BLOCK = 1024  # rows, so that the work on them outweighs that on d x d sums


def block_size(n_series: int) -> int:
    """Return how many rows to filter at a time."""
    return max(_BLOCK_ENTRIES // n_series, _LEAST_BLOCK)


@stored("sums")
@dataclass(frozen=True)
class Sums:
    """The moments that the filter leaves. None heeds a state far from all others."""

    # For the drift: no jumps, and volatile rows weighed down.
    filtered: Table[Moments] = field(default_factory=Table)
    # For the Brownian noise: no jumps.
    smooth: Table[Moments] = field(default_factory=Table)
    # For the mean and the whole noise.
    whole: Table[Moments] = field(default_factory=Table)

    @classmethod
    def unweighted(cls, filtered: Table[Moments], raw: Table[Moments]) -> Self:
        return cls(filtered, filtered, raw)

    def __add__(self, other: Self) -> Self:
        return type(self)(
            self.filtered + other.filtered,
            self.smooth + other.smooth,
            self.whole + other.whole,
        )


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
    is_settled: bool = True  # whether another pilot would find much the same
    n_runs: int = 0  # transitions that jumped right after another

    @classmethod
    def at(
        cls, chunk: Chunk, starts: IndexArray, roots: FloatArray, jumps: FloatArray
    ) -> Self:
        """Describe the transitions that jumped, given in the scaling of ``gather``."""
        if not len(starts):
            return cls()
        sample = Reservoir(chunk.offset + starts, roots**2, jumps * roots[:, None])
        jumped = jumps != 0
        spikes = find_spikes(chunk, starts, jumped)
        counts = int(np.count_nonzero(jumped)), len(starts)
        n_runs = int(np.count_nonzero(np.diff(starts) == 1))
        return cls(*counts, sample, spikes, n_runs=n_runs)

    def are_bunched(self, count: int) -> bool:
        """Whether they follow each other too often, in ``count`` transitions."""
        chance = self.n_transitions**2 / count
        return self.n_runs > _BUNCHED * chance + _FEW_RUNS

    def __add__(self, other: Self) -> Self:
        return type(self)(
            self.n_entries + other.n_entries,
            self.n_transitions + other.n_transitions,
            self.sample + other.sample,
            self.spikes + other.spikes,
            n_runs=self.n_runs + other.n_runs,
        )

    def find_faults(
        self, raw: Table[Moments], filtered: Table[Moments], probe: Reservoir
    ) -> tuple[int, ...]:
        """Return the columns that faulty readings seem to distort."""
        if not self.spikes:
            return ()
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


@dataclass(frozen=True)
class Findings:
    """What the filter finds in some chunks."""

    corrections: Table[Correction] = field(default_factory=Table)
    jumps: FoundJumps = field(default_factory=FoundJumps)

    def __add__(self, other: Self) -> Self:
        corrections = self.corrections + other.corrections
        return type(self)(corrections, self.jumps + other.jumps)


class JumpFilter:
    """Flags residuals beyond ``threshold`` scales, in rows that are calm.

    It sums only the jumps, so it costs one matrix product in single precision.
    """

    def __init__(
        self, residuals: Residuals, scale: FloatArray, threshold: float, groups: Groups
    ) -> None:
        self.residuals, self.groups = residuals, groups
        self.cutoffs = threshold * or_infinite(scale)

    def run(
        self, source: Source, raw: Table[Moments]
    ) -> tuple[Table[Moments], FoundJumps]:
        """Read the rows whose moments are ``raw``, and return what they alone give."""
        found, filtered = source.reduce(self._read, "jumps"), Table(raw)
        for cell, correction in found.corrections.items():
            filtered[cell] = correction.apply(raw[cell], self.residuals.forecast.centre)
        return filtered, found.jumps

    def _read(self, chunk: Chunk) -> Findings:
        findings = Findings()
        for cell, index in chunk.cells(self.groups, self.residuals.bins):
            findings += self._search(chunk, cell, index)
        return findings

    def _search(
        self, chunk: Chunk, cell: tuple[int, int], index: IndexArray
    ) -> Findings:
        d, key, forecast = len(self.cutoffs), cell[1], self.residuals.forecast
        spread = forecast.spreads[key]
        doubts = _DOUBT * forecast.volatility * spread**2
        limits = self.cutoffs * spread, doubts, forecast.extent
        total, (cross, square) = np.zeros(d), np.zeros((2, d, d))
        jumps, size = FoundJumps(), block_size(d)
        index = self.residuals.suspects(chunk, index, key, limits[0])
        for first in range(0, len(index), size):
            block = index[first : first + size]
            roots, states, increments, errors = self.residuals.read(chunk, block, key)
            counts = extract_jumps(errors, *limits, states, increments, cross, square)
            hit = np.flatnonzero(counts)
            roots, errors = roots[hit], errors[hit]
            total += roots @ errors
            jumps += FoundJumps.at(chunk, block[hit], roots, errors)
        found = {cell: Correction(total, cross, square)} if jumps.n_entries else {}
        return Findings(Table(found), jumps if cell[0] >= 0 else FoundJumps())
