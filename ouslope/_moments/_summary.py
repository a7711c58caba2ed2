"""The two readings of the rows, and the summary that they leave."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Self

import numpy as np

from ouslope._moments._chunks import WHOLE, Bins, Chunk, Groups
from ouslope._moments._jumps import Forecast, JumpFilter, Jumps
from ouslope._moments._moments import Moments, Table
from ouslope._moments._sample import NO_SAMPLE, SAMPLE_SIZE, Sample, draw
from ouslope._moments._source import Source
from ouslope._moments._spikes import Spike
from ouslope._typing import FloatArray


@dataclass(frozen=True)
class Summary:
    """All that the estimators keep of the rows. Its size does not grow with them."""

    raw: Table[Moments] = field(default_factory=Table)
    filtered: Table[Moments] = field(default_factory=Table)
    jumps: Jumps = field(default_factory=Jumps)
    probe: Sample = NO_SAMPLE  # pairs of rows, which give the filter its scales
    # The first step anchors the bins, so that they depend neither on the unit of time
    # nor on the pieces in which the rows arrive.
    bins: Bins | None = None
    n_pairs: int = 0

    @property
    def n_transitions(self) -> int:
        return sum(part.count for (group, _), part in self.raw.items() if group >= 0)

    def faults(self) -> Iterator[tuple[int, Spike]]:
        """Yield each column that faulty readings seem to distort, and its worst one."""
        raw, filtered = (
            np.sum(
                [m.square.diagonal() for (k, _), m in table.items() if k >= 0], axis=0
            )
            for table in (self.raw, self.filtered)
        )
        for j, spikes in sorted(self.jumps.spikes.items()):
            probe = replace(self.probe, values=self.probe.values[..., j])
            if spikes.are_faults(raw[j], filtered[j], probe):
                yield j, spikes.largest

    def noise(
        self, forecast: Forecast, threshold: float
    ) -> tuple[FloatArray, FloatArray]:
        """Return a sample of states, and the filtered residuals that followed them."""
        assert self.bins is not None
        return JumpFilter(forecast, _as_chunk(self.probe), self.bins, threshold).noise()


@dataclass(frozen=True)
class _Reading:
    raw: Table[Moments]
    probe: Sample

    def __add__(self, other: Self) -> Self:
        return type(self)(self.raw + other.raw, self.probe + other.probe)


def _first_reading(
    chunk: Chunk, groups: Groups, bins: Bins, share: float, before: int
) -> _Reading:
    raw = chunk.measure(groups, bins)
    if not share:
        return _Reading(raw, NO_SAMPLE)
    index = chunk.starts()
    index = index[draw(before + chunk.offset + index, share)]
    pairs = chunk.rows[index[:, None] + np.arange(2)].astype(np.float64, copy=False)
    probe = Sample(before + chunk.offset + index, chunk.steps[index], pairs)
    return _Reading(raw, probe)


def _as_chunk(probe: Sample) -> Chunk:
    steps = np.full(2 * len(probe) - 1, np.nan)
    steps[::2] = probe.steps
    return Chunk(probe.values.reshape(2 * len(probe), -1), steps, 0, even=False)


def summarize(
    source: Source,
    *,
    jump_threshold: float | None = None,
    pilot: Callable[[dict[int, Moments]], Forecast | None] | None = None,
    groups: Groups = WHOLE,
    past: Summary | None = None,
) -> Summary:
    """Read the rows once, and once more if there is a jump filter.

    ``pilot`` fits the raw moments for the filter, or returns None if they are too few.
    ``groups`` splits the transitions into sets whose moments are kept apart. ``past``
    is the summary of the rows before these.
    """
    past = past or Summary()
    n_pairs = past.n_pairs + source.n_pairs
    if not source.paths.n_transitions:
        return replace(past, n_pairs=n_pairs)

    bins = past.bins or Bins(source.first_step)
    n_sure = max(past.n_transitions + source.n_sure, 1)
    share = 0 if jump_threshold is None else 1.25 * SAMPLE_SIZE / n_sure
    read = partial(
        _first_reading, groups=groups, bins=bins, share=share, before=past.n_pairs
    )
    piece = source.reduce(read, "moments")
    raw, probe = past.raw + piece.raw, past.probe + piece.probe

    filtered, jumps = piece.raw, Jumps()
    if jump_threshold and pilot and len(probe) and (forecast := pilot(raw.by_bin())):
        sieve = JumpFilter(forecast, _as_chunk(probe), bins, jump_threshold)
        if past.raw and len(probe) == n_sure:
            # The probe still holds every transition: undo the early pilots' mistakes.
            filtered, past = raw, Summary()
            found = sieve.reader(WHOLE)(_as_chunk(probe))
        else:
            found = source.reduce(sieve.reader(groups), "jumps")
        filtered = Table(filtered)
        for cell, correction in found.corrections.items():
            filtered[cell] = correction.apply(filtered[cell], forecast.centre)
        sample = found.jumps.sample
        sample = replace(sample, positions=sample.positions + past.n_pairs)
        jumps = replace(found.jumps, sample=sample)

    jumps = past.jumps + jumps
    filtered = past.filtered + filtered if jumps.n_entries else raw
    return Summary(raw, filtered, jumps, probe, bins, n_pairs)
