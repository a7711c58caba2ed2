"""The two readings of the rows, and the summary that they leave."""

from dataclasses import dataclass, field, replace
from functools import partial
from typing import Self

import numpy as np

from ouslope._moments._chunks import N_RECENT, Bins, Chunk, Groups
from ouslope._moments._jumps import Forecast, FoundJumps, JumpFilter, Volatility
from ouslope._moments._moments import Moments, Table
from ouslope._moments._reservoir import EMPTY, SAMPLE_SIZE, Reservoir, draw
from ouslope._moments._source import Source
from ouslope._state import stored

_SPARE = 1.25  # lots drawn for each one needed, since the number below a share varies


@stored("summary")
@dataclass(frozen=True)
class Summary:
    """All that the estimators keep of the rows. Its size does not grow with them."""

    raw: Table[Moments] = field(default_factory=Table)
    filtered: Table[Moments] = field(default_factory=Table)
    jumps: FoundJumps = field(default_factory=FoundJumps)
    volatility: Volatility | None = None
    # The first step anchors the bins, so that they depend neither on the unit of time
    # nor on the pieces in which the rows arrive.
    bins: Bins | None = None
    n_pairs: int = 0
    recent: Chunk | None = None  # the last rows, or all those of a young stream

    @property
    def n_transitions(self) -> int:
        return sum(part.count for (group, _), part in self.raw.items() if group >= 0)

    @property
    def duration(self) -> float:
        return sum(part.duration for (group, _), part in self.raw.items() if group >= 0)

    @property
    def is_even(self) -> bool:
        """Whether all the steps had one length."""
        mean = self.duration / self.n_transitions
        return all(abs(part.step / mean - 1) < 1e-9 for part in self.raw.values())

    @property
    def holds_all_rows(self) -> bool:
        return self.recent is not None and len(self.recent.steps) == self.n_pairs


@dataclass(frozen=True)
class Reading:
    """The moments of some rows, and a sample of their transitions for the filter."""

    raw: Table[Moments] = field(default_factory=Table)
    probe: Reservoir = EMPTY

    def __add__(self, other: Self) -> Self:
        return type(self)(self.raw + other.raw, self.probe + other.probe)


def _read(chunk: Chunk, groups: Groups, bins: Bins, share: float) -> Reading:
    raw = chunk.measure(groups, bins)
    if not share:
        return Reading(raw)
    index = chunk.starts()
    index = index[draw(chunk.offset + index, share)]
    pairs = chunk.rows[index[:, None] + np.arange(2)].astype(np.float64, copy=False)
    return Reading(raw, Reservoir(chunk.offset + index, chunk.steps[index], pairs))


def sum_rows(
    source: Source, groups: Groups, past: Summary, *, probe: bool, is_stream: bool
) -> tuple[Summary, Reading]:
    """Add the rows to the ``past`` as they are; return the result and their own part.

    ``groups`` splits the transitions into sets whose moments are kept apart.
    """
    bins, piece = past.bins, Reading()
    if source.n_sure or source.paths.n_transitions:
        bins = bins or Bins(source.first_step)
        share = probe * _SPARE * SAMPLE_SIZE / max(source.n_sure, 1)
        read = partial(_read, groups=groups, bins=bins, share=share)
        piece = source.reduce(read, "moments")
    n_pairs = past.n_pairs + len(source.whole.steps)
    is_young = is_stream and not past.n_pairs and n_pairs <= SAMPLE_SIZE
    n_recent = n_pairs + 1 if is_young else N_RECENT
    recent = source.last(n_recent)
    if past.recent and len(recent.rows) < n_recent:
        recent = past.recent.then(recent).last(n_recent)
    raw = past.raw + piece.raw
    filtered = past.filtered + piece.raw if past.jumps.n_entries else raw
    summary = Summary(raw, filtered, past.jumps, past.volatility, bins, n_pairs, recent)
    return summary, piece


def filter_jumps(
    source: Source,
    groups: Groups,
    past: Summary,
    summary: Summary,
    piece: Reading,
    forecast: Forecast,
    threshold: float,
) -> Summary:
    """Read the rows of ``piece`` again, and take their jumps out of ``summary``."""
    assert summary.bins is not None
    probe = piece.probe
    if past.n_pairs and len(probe) < N_RECENT and summary.recent:  # too few to go by
        probe = _read(summary.recent, {}, summary.bins, 1.0).probe
    if not len(piece.probe) or not len(probe):
        return summary
    share = sum(m.count for m in piece.raw.by_bin().values()) / summary.n_transitions
    sieve = JumpFilter(forecast, probe, summary.bins, threshold, past.volatility, share)
    found = source.reduce(sieve.reader(groups), "jumps")
    filtered = Table(piece.raw)
    for cell, correction in found.corrections.items():
        filtered[cell] = correction.apply(filtered[cell], forecast.centre)
    sample = found.jumps.sample
    sample = replace(sample, positions=sample.positions + past.n_pairs)
    jumps = past.jumps + replace(found.jumps, sample=sample)
    filtered = past.filtered + filtered if jumps.n_entries else summary.raw
    faults = jumps.find_faults(summary.raw, filtered, probe)
    return replace(
        summary,
        filtered=filtered,
        jumps=replace(jumps, faults=faults),
        volatility=sieve.volatility,
    )
