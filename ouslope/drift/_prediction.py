"""Read new rows for a fitted estimator, and put them to its process."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from scipy.special import ndtri

from ouslope._input import Paths, Timeline
from ouslope._input._exog import check_exog, read_exog
from ouslope._input._timeline import MODEL_TIME
from ouslope._moments import WHOLE, Bins, Chunk, DaskSource, Source, is_dask_array
from ouslope._moments._dask import unmask
from ouslope._process import Process, _whole, draw_errors, error_band, mean_path
from ouslope._reading import open_source, read_input
from ouslope._readings import Reader, Track, filter_lazily, filter_paths, score_rows
from ouslope._typing import FloatArray

# Within a bin the law of a step is taken as linear in its length. It all but is, over a
# ratio of 1.19, or over steps in which the fastest series decays by 1%.
_BINS_PER_OCTAVE, _SHORT_DECAY = 4, 0.01


def predict(
    estimator: Any,
    process: Process,
    X: Any,
    horizon: float,
    times: Any,
    exog: Any,
    n_threads: int,
) -> Any:
    """Return the expected state ``horizon`` after each row, in the layout of ``X``."""
    around, is_lazy = process.surroundings, is_dask_array(X)
    if is_lazy:
        clock = _clock(estimator, process, has_stamps=times is not None)
        X = unmask(X, getattr(estimator, "_empty", []))
        reader = partial(reader_for, estimator, process, exog=exog, horizon=horizon)
        X = filter_lazily(reader, X, clock, times)
    if around is None:
        check_exog(None if exog is None else np.empty((0, 1)), 0)
        paths = _read(
            estimator,
            process,
            np.zeros((1, X.shape[-1])) if is_lazy else X,
            None if is_lazy else times,
            horizon=horizon,
        )
        rows = X if is_lazy else paths.rows
        expected = (rows - process.mean) @ process.natural_transition(horizon).T
        expected += process.mean
        return expected if is_lazy else paths.restore(expected)

    expect = partial(_whole.expect, process, estimator._clock, horizon)
    if not is_lazy:
        paths = _read(estimator, process, X, times, exog, horizon)
        regressors = around.regressors(_timeline(process, paths, exog))
        return paths.restore(
            expect(regressors, _with_last_row(paths.rows, paths.steps, 0))
        )
    source = open_source(estimator, X, clock, n_threads, times, reset=False)
    assert isinstance(source, DaskSource)
    regressors = around.regressors(_timeline(process, source.paths, exog)).through(
        source
    )[0]
    read = partial(_expect_block, partial(expect, regressors), source.paths.steps)
    return source.map_blocks(read).reshape(X.shape)


def _expect_block(expect: Any, steps: FloatArray, rows: FloatArray, offset: int) -> Any:
    return expect(_with_last_row(rows, steps[offset : offset + len(rows) - 1], offset))


def _with_last_row(rows: FloatArray, steps: FloatArray, offset: int) -> Chunk:
    """Return a chunk in which every row starts a step, and so gets a state."""
    return Chunk(rows, np.append(steps, np.nan), offset, even=False)


def score(estimator: Any, process: Process, source: Source, exog: Any) -> float:
    """Return the mean log-likelihood of the true readings."""
    if process.surroundings is None:
        check_exog(None if exog is None else np.empty((0, 1)), 0)
    reader = reader_for(estimator, process, source.paths, exog)
    return score_rows(reader, source, partial(_score_whole, process, exog))


def _score_whole(process: Process, exog: Any, source: Source) -> tuple[float, int]:
    """Return the log-likelihood of the transitions, and their number."""
    fastest = np.abs(process.drift).sum(axis=1).max() or 1 / process.step
    bins = Bins(process.step, _BINS_PER_OCTAVE, _SHORT_DECAY / fastest)
    if (around := process.surroundings) is None:
        table = source.reduce(
            partial(Chunk.measure, groups=WHOLE, bins=bins), "moments"
        )
        parts = [part.in_units(process.units) for part in table.values()]
    else:
        regressors = around.regressors(_timeline(process, source.paths, exog))
        read = partial(_whole.measure, process, regressors.through(source)[0], bins)
        parts = list(source.reduce(read, "moments").values())
    with np.errstate(all="ignore"):
        total = process.log_likelihood(parts)
    return total, sum(part.count for part in parts)


@dataclass(frozen=True)
class Outlook:
    """The expected rows after a path, and what the law of their errors depends on."""

    process: Process
    step: float
    start: FloatArray  # the last row, as if about the fixed mean
    mean: FloatArray
    track: Track | None  # behind a sensor

    def band(self, level: float) -> FloatArray:
        """Return the lower and the upper ends."""
        process, n_steps = self.process, len(self.mean)
        errors = error_band(process, self.start, self.step, n_steps, level)
        if self.track is not None:
            added = self.track.added_variances(self.step, n_steps)
            squares = errors**2 + ndtri((1 + level) / 2) ** 2 * added
            errors = np.sqrt(squares.clip(0)) * [[[-1]], [[1]]]
        return self._add(errors)

    def draw(self, n_paths: int, rng: np.random.Generator) -> FloatArray:
        """Return futures, indexed ``[path, step, series]``."""
        step, n_steps = self.step, len(self.mean)
        errors = draw_errors(self.process, self.start, step, n_steps, n_paths, rng)
        if self.track is not None:
            self.track.read(errors, step, rng)
        return self._add(errors.transpose(1, 0, 2))

    def _add(self, errors: FloatArray) -> FloatArray:
        """Spend a stack of errors in standard units on the rows that they lead to."""
        errors *= self.process.units.scale
        rows = np.tile(self.mean, (len(errors), 1, 1))
        rows[:, :, self.process.columns] += errors
        return rows


def look_ahead(
    estimator: Any, process: Process, X: Any, exog: Any, step: float, n_steps: int
) -> Outlook:
    """Return what follows the last row of ``X``."""
    paths, around = _open(estimator, process, X, None), process.surroundings
    inputs = read_exog(exog, paths, around.plan.labels if around else None, n_steps)[0]
    check_exog(inputs, len(around.exog_mean) if around else 0)
    inputs = np.empty((len(paths.rows) + n_steps, 0)) if inputs is None else inputs
    past, reader, track = inputs[:-n_steps], estimator._fit.reader(), None
    if around is not None:
        timeline = replace(_timeline(process, paths, None, is_checked=False), exog=past)
    if reader and reader.readings.sensor:
        reader = replace(reader, timeline=timeline if around else None)
        chunk = Chunk(paths.rows, paths.steps, 0, paths.step is not None)
        track = reader.track(reader.masked(paths.bounds, chunk))
        paths = paths.completed(track.rows(step))
    else:
        paths = filter_paths(reader, paths)

    start = paths.last_state()
    if around is None:
        mean = mean_path(process, start, step, n_steps)[1:]
    else:
        chunk, ahead = _with_last_row(paths.rows, paths.steps, 0), inputs[-n_steps:]
        clock = estimator._clock
        start, mean = _whole.mean_path(process, chunk, timeline, clock, step, ahead)
    return Outlook(process, step, start, mean, track)


def _clock(estimator: Any, process: Process, *, has_stamps: bool) -> Any:
    """Rows that do not say their time are as far apart as those of the fit."""
    clock = estimator._clock
    return (
        replace(clock, dt=process.step) if clock.is_timed and not has_stamps else clock
    )


def reader_for(
    estimator: Any,
    process: Process,
    paths: Paths,
    exog: Any,
    horizon: float = np.inf,
) -> Reader | None:
    """Return what mends these ``paths``, unless they count as they are."""
    reader: Reader | None = estimator._fit.reader()
    if reader and reader.readings.sensor and process.surroundings:
        reader = replace(reader, timeline=_timeline(process, paths, exog))
    return reader and replace(reader, horizon=horizon)


def _read(
    estimator: Any,
    process: Process,
    X: Any,
    times: Any,
    exog: Any = None,
    horizon: float = np.inf,
) -> Paths:
    paths = _open(estimator, process, X, times)
    return filter_paths(reader_for(estimator, process, paths, exog, horizon), paths)


def _open(estimator: Any, process: Process, X: Any, times: Any) -> Paths:
    clock = _clock(estimator, process, has_stamps=times is not None)
    paths = read_input(
        estimator, X, clock, reset=False, need_transitions=False, times=times
    )
    if clock.unit is not None and paths.stamps is None:
        paths = replace(paths, steps=paths.steps * (process.step / clock.dt))
    return paths


def _timeline(
    process: Process, paths: Paths, exog: Any, *, is_checked: bool = True
) -> Timeline:
    assert process.surroundings is not None
    needs_times = bool((process.surroundings.plan.waves.clocks == MODEL_TIME).any())
    labels = process.surroundings.plan.labels
    timeline = Timeline.of(paths, exog, needs_times=needs_times, labels=labels)
    if is_checked:
        check_exog(timeline.exog, len(process.surroundings.exog_mean))
    return timeline
