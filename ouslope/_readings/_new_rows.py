"""Holes and faults in the rows that a fitted model predicts from, or scores."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ouslope._input import Clock, Paths, Timeline, read_paths
from ouslope._moments import Chunk, Source
from ouslope._moments._chunks import N_RECENT
from ouslope._moments._moments import M
from ouslope._moments._views import Joint, Tapped, View
from ouslope._process import Process, _whole
from ouslope._readings._census import Census
from ouslope._readings._chain import Chain, first_precision
from ouslope._readings._completed import blocks_of
from ouslope._readings._faults import Faults, Masked
from ouslope._readings._links import links_of, without_outages
from ouslope._readings._record import Readings
from ouslope._readings._sensor import nothing_known
from ouslope._readings._survey import Survey
from ouslope._readings._tracking import Track
from ouslope._typing import FloatArray, IndexArray


@dataclass(frozen=True)
class Reader:
    """All that a fitted model needs to mend new rows."""

    readings: Readings
    plain: Callable[[], Process]  # which fills the holes
    step: float
    finds_faults: bool
    # Behind a sensor, the filter needs the rows' timeline if the process has
    # surroundings, and how far ahead the rows are to predict.
    timeline: Timeline | None = None
    horizon: float = np.inf

    @property
    def survey(self) -> Callable[[Chunk], Survey]:
        return partial(Survey.of, self.readings.survey, finds_faults=self.finds_faults)

    def is_odd(self, survey: Survey) -> bool:
        """Return whether rows deserve a closer look. One alone shows no move."""
        is_blind = self.finds_faults and not survey.count
        return survey.is_odd or is_blind or bool(self.readings.faults)

    def faults(self, chunk: Chunk) -> Faults:
        if not self.finds_faults:
            return Faults()
        return self.readings.faults + Faults.codes_of(chunk.rows, self.plain())

    def masked(self, bounds: IndexArray, chunk: Chunk) -> Chunk:
        """Return the chunk with NaN for each fault that no later row is needed for."""
        if not self.is_odd(self.survey(chunk)):
            return chunk
        gaps = links_of(chunk, bounds, self.step) / self.step
        rows = self.faults(chunk).mask(chunk.rows, gaps, is_causal=True)
        return replace(chunk, rows=rows)

    def track(self, chunk: Chunk) -> Track:
        """Follow the states behind a sensor's readings."""
        assert self.readings.sensor is not None
        follow = partial(Track.of, self.plain(), self.readings.sensor, chunk=chunk)
        track = follow(nothing_known)
        if self.timeline is None or track.process.surroundings is None:
            return track
        filtered = replace(chunk, rows=track.rows(np.inf))
        known = _whole.explain(track.process, self.timeline, filtered)
        return follow(lambda _: known)


def filter_rows(reader: Reader, bounds: IndexArray, chunk: Chunk) -> NDArray[Any]:
    """Return the rows, each hole, fault or state at its mean given no later row."""
    masked = reader.masked(bounds, chunk)
    if reader.readings.sensor:
        return reader.track(masked).rows(reader.horizon)
    if masked is chunk or not np.isnan(masked.rows).any():
        return masked.rows
    links = links_of(chunk, bounds, reader.step)
    return Chain(reader.plain(), masked.rows, links).filter()


def filter_paths(reader: Reader | None, paths: Paths) -> Paths:
    """Return the paths with those rows."""
    if reader is None:
        return paths
    whole = Chunk(paths.rows, paths.steps, 0, paths.step is not None)
    if (rows := filter_rows(reader, paths.bounds, whole)) is paths.rows:
        return paths
    return paths.completed(rows)


def filter_lazily(
    reader_for: Callable[[Paths], Reader | None], X: Any, clock: Clock, times: Any
) -> Any:
    """Return a Dask array with those rows. Each block looks back a little."""
    if not X.size:
        return X
    if np.isnan(X.shape).any():
        X = X.copy().compute_chunk_sizes()
    outline = np.broadcast_to(0.0, (*X.shape[:-1], 1))
    paths = read_paths(outline, clock, reset=False, times=times, need_transitions=False)
    if (reader := reader_for(paths)) is None:
        return X
    reader = replace(reader, plain=partial(replace, reader.plain()))
    rows, parts = X.reshape(-1, X.shape[-1]).rechunk({1: -1}), []
    for start, stop in pairwise(np.unique(np.cumsum([0, *rows.chunks[0]])).tolist()):
        first = max(start - N_RECENT, 0)
        steps = paths.steps[first : stop - 1]
        read = partial(_filter_block, reader, paths.bounds, steps, first)
        block = rows[first:stop].rechunk(-1).map_blocks(read, meta=np.empty((0, 0)))
        parts.append(block[start - first :])
    return np.concatenate(parts).reshape(X.shape)


def _filter_block(
    reader: Reader, bounds: IndexArray, steps: FloatArray, offset: int, rows: Any
) -> FloatArray:
    chunk = Chunk(rows, steps, offset, even=False)
    return np.asarray(filter_rows(reader, bounds, chunk), np.float64)


def score_rows(
    reader: Reader | None, source: Source, score: Callable[[Source], tuple[float, int]]
) -> float:
    """Return the mean log-likelihood of the true readings.

    ``score`` returns the total of whole rows, and the number of their transitions.
    """
    if reader is None:
        total, count = score(source)
        return total / count
    tapped, total, count = Tapped(source, reader.survey), 0.0, 0
    if source.n_possible and not reader.readings.sensor:
        total, count = score(tapped)
    if tapped.total is None or reader.is_odd(tapped.total):
        rows, bounds = source.opened(), source.paths.bounds
        faults = Faults()
        if reader.finds_faults:
            known = partial(Faults.codes_of, known=reader.plain())
            found = rows.reduce(partial(_of_rows, known), "faults")
            faults = reader.readings.faults + found
        rows = Masked(rows, bounds, faults)
        census = rows.reduce(Census.of, "holes")
        is_filled = faults or reader.readings.names or census.calls_for_filling()
        if reader.readings.sensor:
            total, count = rows.reduce(partial(_score_readings, reader), "readings")
        elif census.has_nan and is_filled:
            smoothed = _Smoothed(rows, bounds, reader.plain())
            total, count = score(smoothed)
            total += smoothed.excess
    if not count:
        raise ValueError(
            "X has no transition to score, since it is mostly NaN. Pass more rows."
        )
    return total / count


def _score_readings(reader: Reader, chunk: Chunk) -> Joint:
    steps = without_outages(chunk.steps, np.isnan(chunk.rows))
    track = reader.track(replace(chunk, steps=steps))
    return Joint((track.log_likelihood, int(np.count_nonzero(steps > 0))))


def _of_rows(function: Callable[[NDArray[Any]], M], chunk: Chunk) -> M:
    return function(chunk.rows)


class _Smoothed(View):
    """Rows with holes at their means. The readings' log-likelihood has ``excess``."""

    def __init__(self, source: Source, bounds: IndexArray, process: Process) -> None:
        super().__init__(source)
        self._smooth, self.excess = partial(_smooth, bounds, process), 0.0

    def reduce(self, read: Callable[[Chunk], M], name: str) -> M:
        result: M
        result, self.excess = self._source.reduce(partial(self._smooth, read), name)
        return result


def _smooth(
    bounds: IndexArray, process: Process, read: Callable[[Chunk], M], chunk: Chunk
) -> Joint:
    links = without_outages(links_of(chunk, bounds, process.step), np.isnan(chunk.rows))
    links[np.isnan(chunk.steps)] = np.nan
    whole = replace(chunk, rows=np.array(chunk.rows, float), steps=links)
    excess, rng, prior = 0.0, np.random.default_rng(0), first_precision(process)

    def log_prior(rows: FloatArray) -> float:
        states = process.units.apply(rows)
        return -float(np.vdot(states @ prior, states)) / 2

    for part in blocks_of(whole):
        # The likelihood is given the readings in the first row of each stretch.
        is_step = part.steps > 0
        is_first = is_step & ~np.append(False, is_step[:-1])
        starts = np.flatnonzero(is_first & np.isnan(part.rows[:-1]).any(axis=1))
        if len(starts):
            alone = Chain(process, part.rows[starts], np.full(len(starts) - 1, np.nan))
            excess -= log_prior(alone.smooth(rng)[0]) + alone.log_volume()
        chain = Chain(process, part.rows, part.steps, keeps_lone_rows=True)
        part.rows[:] = chain.smooth(rng)[0]
        excess += chain.log_volume() + log_prior(part.rows[starts])
    return Joint((read(whole), excess))
