"""The states behind new rows, given no later one, and how the next rows will read."""

from dataclasses import dataclass

import numpy as np

from ouslope._linalg import repair, whitener
from ouslope._moments import Chunk
from ouslope._process import Process
from ouslope._readings._sensor import Known, Sensor
from ouslope._readings._smoother import Laws, blocks
from ouslope._typing import FloatArray


@dataclass(frozen=True)
class Track:
    """Kalman's filter over a chunk, in the standard units of ``process``."""

    process: Process
    sensor: Sensor
    chunk: Chunk
    levels: FloatArray | float
    states: FloatArray  # after each row
    covariance: FloatArray  # of the last
    log_likelihood: float  # of the readings, given the first row of each path

    @classmethod
    def of(
        cls, process: Process, sensor: Sensor, known: Known, chunk: Chunk
    ) -> "Track":
        units, (levels, moves) = process.units, known(chunk)
        readings = np.ascontiguousarray(units.apply(chunk.rows - levels))
        laws = Laws.of(process, sensor, chunk.steps)
        pushes, is_read = laws.pushes(readings, moves, units), ~np.isnan(readings)
        values = np.where(is_read, readings, 0)
        costs = is_read @ np.log(np.sqrt(2 * np.pi) * units.scale)
        states = np.zeros((len(values) + 1, laws.size))
        for block in blocks(laws, readings):
            at = block.rows
            after, *surprises = block.filter(states[at.start], values[at], pushes[at])
            states[at.start : at.stop + 1] = after
            costs[at] += block.volumes + np.einsum("tj,tj->t", *surprises) / 2
        total = -float(costs[laws.keys > 0].sum())
        return cls(process, sensor, chunk, levels, states[1:], block.covariance, total)

    def rows(self, horizon: float) -> FloatArray:
        """Return exact rows that would lead to the same expected row at ``horizon``.

        They are the states, unless rows are averages, which lag half a step behind.
        """
        process, states, given = self.process, self.states, self.chunk.rows
        if self.sensor.is_averaged:
            mean, end = np.split(self.sensor.law(process, process.step)[0], 2)
            lag = np.linalg.lstsq(end, mean - end)[0]
            states = states + min(horizon / process.step, 1) * states @ lag.T
        rows, constant = process.units.restore(states), ~process.units.varying
        rows += self.levels
        rows[:, constant] = np.where(np.isnan(given), rows, given)[:, constant]
        return rows

    def added_variances(self, step: float, n_steps: int) -> FloatArray:
        """Return what the sensor adds to the variance of each series' next rows."""
        slopes, law = self.sensor.law(self.process, step)
        d, white = slopes.shape[1], self.sensor.white(self.process)
        variances, doubt, exact = (
            np.empty((n_steps, d)),
            self.covariance,
            0 * law[:d, :d],
        )
        for row in variances:
            joint = slopes @ doubt @ slopes.T + law
            doubt, exact = joint[-d:, -d:], slopes[-d:] @ exact @ slopes[-d:].T
            exact += law[-d:, -d:]
            row[:] = joint.diagonal()[:d] + white - exact.diagonal()
        return variances

    def read(self, errors: FloatArray, step: float, rng: np.random.Generator) -> None:
        """Turn errors from an exact state, ``[step, path, series]``, into the rows'."""
        slopes, law = self.sensor.law(self.process, step)
        d, shape = slopes.shape[1], errors.shape[1:]
        root = whitener(law[-d:, -d:])
        shared = law[:d, -d:] @ root.T
        rest = (
            law[:d, :d] - shared @ shared.T + np.diag(self.sensor.white(self.process))
        )

        def draw(covariance: FloatArray) -> FloatArray:
            covariance = repair(covariance, law.diagonal()[:d], 0)
            return np.asarray(
                rng.standard_normal(shape) @ whitener(covariance) @ covariance
            )

        doubt, last = draw(self.covariance), np.zeros(shape)
        for error in errors:
            shock = error - last @ slopes[-d:].T
            before, last = last + doubt, error.copy()
            error[:] = before @ slopes[:d].T + shock @ (shared @ root).T + draw(rest)
            doubt = doubt @ slopes[-d:].T
