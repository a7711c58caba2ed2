"""Complete a process, fitted to adjusted rows, with all that was adjusted for."""

from dataclasses import replace

import numpy as np

from ouslope._adjust._decide import Findings
from ouslope._adjust._forecast import forecast_slopes, trusted_share
from ouslope._adjust._history import History
from ouslope._adjust._inputs import regress
from ouslope._linalg import or_infinite
from ouslope._moments import Moments
from ouslope._process import Memory, Process, Surroundings
from ouslope._typing import FloatArray


def surround(
    process: Process, history: History, findings: Findings, *, has_mean: bool
) -> Process:
    """Return the whole model."""
    adjustment, sums, columns = findings.adjustment, findings.sums, findings.columns
    plan, units, d = history.plan, process.units, len(history.plan.origin)
    has_memory = adjustment.has_memory
    series_and_exog = np.append(np.arange(d), columns.exog)
    cycles = regress(sums, columns.waves)[0][series_and_exog]
    means = sums.state[series_and_exog] - cycles @ sums.state[columns.waves]
    means[:d] += history.level

    # The effect of the inputs on the velocity, given what else predicts it.
    on_states, on_moves = (
        part[:, len(columns.waves) :] for part in regress(sums, columns.inputs)
    )
    pull = process.scheme.pull(units.natural_drift(process.drift), sums.step)
    slopes = columns.natural(findings.separation.nuisance, sums) / sums.step
    slopes[:, adjustment.source * d :][:, :d] -= pull
    effect: FloatArray = (on_moves - slopes @ on_states)[units.varying] / units.scale[
        :, None
    ]
    if len(columns.exog):  # over a step, part of it has decayed
        each = replace(process, inputs=np.eye(len(effect))).advance(sums.step)[
            : len(effect)
        ]
        effect = np.linalg.lstsq(each[:, len(effect) :] / sums.step, effect)[0].astype(
            float
        )

    mean = means[:d] * has_mean
    if not has_memory:  # the process has found its own, which allows for a far start
        mean = process.mean - cycles[:d] @ sums.state[columns.waves] * has_mean
    process = replace(process, units=replace(units, location=mean), inputs=effect)
    memory = (
        _memory(
            process, findings, history, pull, on_states, on_moves, has_mean=has_mean
        )
        if has_memory
        else None
    )
    spans = plan.spans[: len(memory.spans) if memory else 0]
    plan = replace(plan, spans=spans, waves=plan.waves[findings.waves], origin=mean)
    doubts = _path_doubts(history, sums) if "path_means" in adjustment.names else None
    surroundings = Surroundings(plan, cycles, means[d:] * has_mean, doubts)
    return replace(process, surroundings=surroundings, memory=memory)


def _memory(
    process: Process,
    findings: Findings,
    history: History,
    pull: FloatArray,
    on_states: FloatArray,
    on_moves: FloatArray,
    *,
    has_mean: bool,
) -> Memory:
    design, columns, sums = findings.design, findings.columns, findings.sums
    scale, series, units, step = columns.scale, columns.series, process.units, sums.step
    links = -step * pull[np.ix_(series, series)] * (scale / scale[:, None])
    has_own = "moving_mean" in findings.adjustment.names
    slopes = forecast_slopes(design, findings.separation, links, has_own_memory=has_own)

    # Back to the units of the process, in which a series may have failed to vary.
    d, n_blocks = len(units.varying), design.n_blocks
    whole, noise = columns.natural(slopes, sums)[:, : n_blocks * d], np.zeros((d, d))
    n_used = min(n_blocks + len(columns.inputs), design.count / 2)
    noise[np.ix_(series, series)] = (
        design.noise(slopes) * np.outer(scale, scale) / (1 - n_used / design.count)
    )
    gains = history.sizes.clipped() * np.ones(d)
    noise *= np.outer(gains, gains)
    noise *= sums.duration / (design.count * step)  # long steps weigh more
    effect = step * on_moves - whole @ on_states[: n_blocks * d]
    # A trend shows in the mean move, beyond what the mean lags explain of it.
    trend = step * sums.velocity - whole[:, d:] @ sums.state[d : n_blocks * d]
    squares = design.count * trend**2 / np.where(noise.diagonal(), noise.diagonal(), 1)
    effect = np.column_stack([trend * trusted_share(squares) * has_mean, effect])
    whole = whole[np.ix_(units.varying, np.tile(units.varying, n_blocks))]
    return Memory(
        step,
        design.spans * (history.plan.step / step),
        whole * np.outer(1 / units.scale, np.tile(units.scale, n_blocks)),
        effect[units.varying] / units.scale[:, None],
        units.standard_covariance(noise),
        design.count,
    )


def _path_doubts(history: History, sums: Moments) -> FloatArray:
    """Return the rows' worth of one row's mean, and of the overall one, by series.

    After ``t`` rows a path's own mean gets the weight ``(t + a) / (t + a + b)``.
    """
    plain, between, d = history.plain(sums), history.between, len(history.plan.origin)
    if between is None or between.count < 2:
        return np.array([np.zeros(d), np.full(d, np.inf)])
    within = plain.gram.diagonal() / plain.duration
    rates = (
        -plain.step
        * plain.cross.diagonal()
        / np.where(within > 0, plain.gram.diagonal(), 1)
    )
    length = plain.count / between.count
    relaxation = (
        2 / rates.clip(2 / length, 1) - 1
    )  # rows that are worth one independent
    apart = between.gram.diagonal() / between.duration
    apart = np.maximum(apart - within * relaxation / length, apart / between.count)
    return np.array([relaxation - 1, relaxation * within / or_infinite(apart)])
