"""Predictions and scores of a process in its surroundings, from earlier rows only."""

from collections import deque

import numpy as np

from ouslope._input import Clock, Timeline
from ouslope._moments import WHOLE, Bins, Chunk, Moments, Table
from ouslope._moments._regressors import Regressors
from ouslope._process._process import Process
from ouslope._typing import FloatArray


def expect(
    process: Process, clock: Clock, horizon: float, regressors: Regressors, chunk: Chunk
) -> FloatArray:
    """Return the expected row ``horizon`` after each start of a step of ``chunk``."""
    around, units = process.surroundings, process.units
    assert around is not None
    slopes = (
        process.dynamics.advance(horizon)[: len(units.scale)] * units.scale[:, None]
    )
    expected = np.empty((len(chunk.steps), len(units.varying)))
    for part, states, means in around.states(units, regressors, chunk):
        first = part.offset - chunk.offset
        rows = expected[first : first + len(states)]
        rows[:] = means
        rows[:, ~units.varying] = part.rows[: len(states), ~units.varying]
        rows[:, process.columns] += states @ slopes.T
        if around.cycles.size:
            clocks = regressors.timeline.clocks(part.offset, part.offset + len(states))
            rows += around.season(clock.later(clocks, horizon))[:, : rows.shape[1]]
    return expected


def explain(
    process: Process, timeline: Timeline, chunk: Chunk
) -> tuple[FloatArray | float, FloatArray]:
    """Return the season of each row, and what the rest of the model adds to each move.

    That is beside the pull of the plain process towards its fixed mean.
    """
    around, units, step = process.surroundings, process.units, process.step
    assert around is not None
    whole = process.dynamics.advance(step)[: len(units.scale)]
    plain, moves = process.transition(step), np.zeros_like(chunk.rows[1:], float)
    for part, states, means in around.states(units, around.regressors(timeline), chunk):
        shifts = units.apply(np.broadcast_to(means, (len(states), len(units.varying))))
        pushes = shifts + states @ whole.T - units.apply(part.rows[:-1]) @ plain.T
        first = part.offset - chunk.offset
        moves[first : first + len(states), process.columns] = pushes * units.scale
    lengths = np.minimum(np.nan_to_num(chunk.steps), around.plan.longest)
    clocks = timeline.clocks(chunk.offset, chunk.offset + len(chunk.rows))
    seasons = around.season(clocks)[:, : moves.shape[1]] if around.cycles.size else 0.0
    return seasons, moves * (lengths / step)[:, None]


def measure(
    process: Process, regressors: Regressors, bins: Bins, chunk: Chunk
) -> Table[Moments]:
    """Return the moments of the states and the moves, in standard units, by bin."""
    around, units, table = process.surroundings, process.units, Table[Moments]()
    assert around is not None
    for part, states, _ in around.states(units, regressors, chunk):
        rows = np.asarray(part.rows[:, process.columns], float)
        moves = np.diff(rows, axis=0) / units.scale
        for cell, index in part.cells(WHOLE, bins):
            roots = np.sqrt(part.steps[index, None])
            moments = Moments.of(
                roots[:, 0], states[index] * roots, moves[index] / roots
            )
            table += Table({cell: moments})
    return table


def mean_path(
    process: Process,
    chunk: Chunk,
    timeline: Timeline,
    clock: Clock,
    step: float,
    exog: FloatArray,
) -> tuple[FloatArray, FloatArray]:
    """Return the last row as if about the fixed mean, and the expected rows after it.

    ``exog`` has a row for each step ahead.
    """
    around, units, dynamics = process.surroundings, process.units, process.dynamics
    assert around is not None
    n_steps, d = len(exog), len(units.varying)
    parts = around.states(units, around.regressors(timeline), chunk)
    [(part, states, means)] = deque(parts, maxlen=1)
    mean = np.where(units.varying, np.atleast_2d(means)[-1], part.rows[len(states) - 1])
    state, start = states[-1], units.restore(states[-1:, : len(units.scale)])[0]
    now = timeline.clocks(len(timeline) - 1, len(timeline)).repeat(n_steps, axis=0)
    seasons = around.season(clock.later(now, step * np.arange(1, n_steps + 1)))
    inputs = exog - around.exog_mean - seasons[:, d:]

    transition, n_own = dynamics.advance(step), len(state) - exog.shape[1]
    path = np.tile(mean, (n_steps, 1))
    for row, held in zip(path, inputs, strict=True):
        state = transition @ state
        row[units.varying] += state[: len(units.scale)] * units.scale
        state[n_own:] = held
    return start, path + seasons[:, :d]
