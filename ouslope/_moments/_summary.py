"""The two readings of the rows, and the summary that they leave."""

from dataclasses import dataclass, field, replace
from functools import partial
from typing import Self

import numpy as np

from ouslope._moments._chunks import N_RECENT, Bins, Chunk, Groups
from ouslope._moments._jumps import FoundJumps, JumpFilter, Sums
from ouslope._moments._moments import Moments, Table
from ouslope._moments._reservoir import EMPTY, SAMPLE_SIZE, Reservoir, draw
from ouslope._moments._residuals import Forecast, Residuals, Volatility
from ouslope._moments._source import Source
from ouslope._moments._weights import WeighingFilter
from ouslope._state import stored
from ouslope._typing import FloatArray

_ROUNDING = 1e-9  # relative, that differences of times leave in equal steps
_SPARE = 1.25  # lots drawn for each one needed, since the number below a share varies


@stored("summary")
@dataclass(frozen=True)
class Summary:
    """All that the estimators keep of the rows. Its size does not grow with them."""

    raw: Table[Moments] = field(default_factory=Table)
    sums: Sums = field(default_factory=Sums)
    jumps: FoundJumps = field(default_factory=FoundJumps)
    volatility: Volatility | None = None
    # The first step anchors the bins, so that they depend neither on the unit of time
    # nor on the pieces in which the rows arrive.
    bins: Bins | None = None
    n_pairs: int = 0
    recent: Chunk | None = None  # the last rows, or all those of a young stream
    is_weighted: bool = False  # whether any of the rows were not calm

    @property
    def filtered(self) -> Table[Moments]:
        """The moments to fit the drift to."""
        return self.sums.filtered

    @property
    def is_raw(self) -> bool:
        """Whether the filter has changed nothing."""
        return not (self.is_weighted or self.jumps.n_entries)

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
        return all(abs(part.step / mean - 1) < _ROUNDING for part in self.raw.values())

    @property
    def n_recent(self) -> int:
        return 0 if self.recent is None else len(self.recent.rows)

    def with_rows_of(self, other: Self) -> Self:
        """Keep the rows of ``other`` if it holds them all, to be read again."""
        return replace(self, recent=other.recent) if other.holds_all_rows else self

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


def stays_young(past: Summary, source: Source) -> bool:
    """Return whether a stream still holds all its rows, once these are added."""
    return not past.n_pairs and len(source.whole.steps) <= SAMPLE_SIZE


def sum_rows(
    source: Source, groups: Groups, past: Summary, *, probe: bool, is_stream: bool
) -> tuple[Summary, Reading]:
    """Add the rows to the ``past`` as they are; return the result and their own part.

    ``groups`` splits the transitions into sets whose moments are kept apart.
    """
    bins, piece = past.bins, Reading()
    if source.n_possible:
        bins = bins or Bins(source.first_step)
        share = probe * _SPARE * SAMPLE_SIZE / max(source.n_sure, 1)
        read = partial(_read, groups=groups, bins=bins, share=share)
        piece = source.reduce(read, "moments")
    n_pairs = past.n_pairs + len(source.whole.steps)
    n_recent = n_pairs + 1 if is_stream and stays_young(past, source) else N_RECENT
    recent = source.last(n_recent)
    if past.recent and len(recent.rows) < n_recent:
        recent = past.recent.then(recent).last(n_recent)
    raw = past.raw + piece.raw
    if past.is_weighted:
        sums = past.sums + Sums.unweighted(piece.raw, piece.raw)
    else:
        sums = Sums.unweighted(raw if past.is_raw else past.filtered + piece.raw, raw)
    summary = replace(
        past, raw=raw, sums=sums, bins=bins, n_pairs=n_pairs, recent=recent
    )
    return summary, piece


def filter_jumps(
    source: Source,
    groups: Groups,
    past: Summary,
    piece: Reading,
    threshold: float,
    summary: Summary,
    forecast: Forecast,
    *,
    trims_wild: bool = True,
    least_scale: FloatArray | float = 0.0,
) -> Summary:
    """Read the rows of ``piece`` again, and take their jumps out of ``summary``.

    That may be the result of an earlier call, with a worse ``forecast``. Unless it
    ``trims_wild`` rows too, those that are not calm are only weighted.
    """
    assert summary.bins is not None
    probe = piece.probe
    if past.n_pairs and len(probe) < N_RECENT and summary.recent:  # too few to go by
        probe = _read(summary.recent, {}, summary.bins, 1.0).probe
    if not len(piece.probe) or not len(probe):
        return summary
    count = sum(part.count for part in piece.raw.by_bin().values())
    share = count / summary.n_transitions

    def blend(own: Volatility) -> Volatility:
        return past.volatility.blend(own, share) if past.volatility else own

    residuals = Residuals(forecast, probe, summary.bins)
    volatility = blend(residuals.volatility(threshold))
    rule = residuals, np.maximum(volatility.scale, least_scale), threshold, groups
    is_weighted = summary.is_weighted or not residuals.are_calm(
        summary.raw.by_bin(), past.volatility
    )
    if not is_weighted:
        filtered, jumps = JumpFilter(*rule).run(source, piece.raw)
        sums = Sums.unweighted(past.filtered + filtered, summary.raw)
        is_weighted = jumps.are_bunched(count)  # in a crisis too short for the probe
    if is_weighted:
        sums, jumps, own = WeighingFilter(*rule, past.recent, trims_wild).run(source)
        sums, volatility = past.sums + sums, blend(own)

    sample = replace(jumps.sample, positions=jumps.sample.positions + past.n_pairs)
    jumps = past.jumps + replace(jumps, sample=sample)
    faults = jumps.find_faults(summary.raw, sums.smooth, probe)
    return replace(
        summary,
        sums=sums,
        jumps=replace(jumps, faults=faults),
        volatility=volatility,
        is_weighted=is_weighted,
    )
