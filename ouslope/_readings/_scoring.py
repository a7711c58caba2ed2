"""One step of Fisher's scoring for the noise of the process and of its readings."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from ouslope._moments import Moments, Table
from ouslope._process import Process
from ouslope._readings._evidence import Evidence
from ouslope._readings._response import Response
from ouslope._readings._sensor import Sensor
from ouslope._typing import FloatArray

_LEAST_SEEN = 0.25  # of the rows; for less, the share is too rough a guide to a step
_LEAST_DENSITY = 1e-3


class Scoring:
    """What the ``evidence`` on a ``process`` and its ``sensor`` calls for.

    Holes have left each entry the share ``seen`` of the time. The correlations of the
    noise are multiplied by ``kept``, or if that is None, shrunk as far as they deserve.
    The Brownian noise stays as it is if it ``is_known``.
    """

    def __init__(
        self,
        process: Process,
        sensor: Sensor,
        evidence: Evidence,
        seen: FloatArray,
        kept: float | None,
        *,
        is_known: bool,
    ) -> None:
        self.process, self.sensor, self.evidence = process, sensor, evidence
        self.seen, self.kept, self.is_known = seen, kept, is_known
        # Scattered holes act as more noise on whole rows would.
        spans = evidence.count * np.maximum(seen.diagonal(), _LEAST_DENSITY)
        self.density = np.clip(evidence.readings / spans, _LEAST_DENSITY, 1)
        steps = [(part.step, part.count) for part in evidence.expected.values()]
        self.response = Response(
            process.step * process.drift,
            process.step * process.noise,
            sensor.white(process) / self.density,
            np.transpose(steps) / [[process.step], [evidence.count]],
            sensor.is_averaged,
            is_known,
        )
        usual = 1 - evidence.n_unusual / evidence.count
        counts = evidence.count * np.maximum(usual * seen, _LEAST_SEEN)
        self.scores = evidence.noise / counts, evidence.white / counts.diagonal()
        # A stream's earlier rows have had their say.
        self.weight = evidence.count / (evidence.count + sensor.count)

    def _changes(self, drift: FloatArray) -> tuple[FloatArray, FloatArray]:
        moved = self.process.step * (drift - self.process.drift)
        noise, white = self.response.nuisance(
            *self.scores, moved, is_noisy=self.sensor.is_noisy
        )
        return noise / self.process.step, white

    def _measured(self, change: FloatArray) -> FloatArray:
        """Return the Brownian noise of all the rows so far, not yet shrunk."""
        before = self.process.units.standard_covariance(self.sensor.measured)
        return before + self.weight * (self.process.noise + change - before)

    @cached_property
    def _own(self) -> tuple[FloatArray, FloatArray]:
        return self._changes(self.process.drift)

    @cached_property
    def freedom(self) -> FloatArray:
        """The share of each measured entry of the Brownian noise to keep."""
        d = len(self.seen)
        if self.is_known:
            return np.zeros((d, d))
        freedom = np.full((d, d), self.kept or 0.0)
        if self.kept is None and d > 1:
            count = (self.evidence.count + self.sensor.count) * self.seen
            own = np.outer(*2 * [self.process.noise.diagonal()])
            chance = self.response.noise_variance / self.process.step**2 / own
            chance /= np.maximum(count, 1)
            squares = np.maximum(self._measured(self._own[0]) ** 2 / own, 1e-6 * chance)
            off = ~np.eye(d, dtype=bool)
            spread = max(
                np.average((squares - chance)[off], weights=1 / chance[off]), 0
            )
            # Most are shrunk alike, but a pair that stands out keeps its own.
            alone = 1 - (2 * np.log(1 + off.sum() / 2) * chance / squares) ** 2
            freedom = np.maximum(spread / (spread + chance), alone)
        np.fill_diagonal(freedom, 1)
        return freedom

    @cached_property
    def worth(self) -> FloatArray:
        return self.response.worth(self.freedom, self.sensor.is_noisy)

    def _shrunk(self, measured: FloatArray) -> FloatArray:
        """Return the change of a step's noise that shrinks the ``measured`` one."""
        change = (self.freedom * measured - self.process.noise) * (not self.is_known)
        return self.process.step * change

    def expected(self) -> Table[Moments]:
        """Return the expected moments, as they would be after this step."""
        (change, white), process = self._own, self.process
        noise = self._shrunk(process.noise + change)
        if self.weight == 1:  # a stream's piece must stay linear, to be unbiased
            noise = self.response.bounded(noise)
        mean_step = self.evidence.duration / self.evidence.count
        taken = self.seen * self.response.on_drift(noise, white) / mean_step
        law = process.scheme.law(process.drift, noise / process.step, process.step)
        added = (law - self.evidence.noise / self.evidence.count) / process.step
        taken, added = map(process.units.natural_covariance, (taken, added))
        return Table(
            (
                cell,
                replace(
                    part,
                    cross=part.cross - part.mass * taken,
                    square=part.square + part.weight * part.count * added,
                ),
            )
            for cell, part in self.evidence.expected.items()
        )

    def advance(self, drift: FloatArray) -> Sensor:
        """Return the sensor that goes with a new ``drift``."""
        process, units, sensor = self.process, self.process.units, self.sensor
        change, white = self._changes(drift)
        measured = self._measured(change)
        noise = (
            process.noise + self.response.bounded(self._shrunk(measured)) / process.step
        )
        variance = sensor.variance.copy()
        variance[units.varying] += self.weight * white * self.density * units.scale**2
        noise, measured = (
            units.natural_covariance((part + part.T) / 2) for part in (noise, measured)
        )
        return replace(
            sensor, variance=np.maximum(variance, 0), noise=noise, measured=measured
        )

    def white_size(self, change: FloatArray) -> float:
        """Return the mean square of a change of the white noise, in standard errors."""
        information = self.response.white_information
        change = (
            change / self.density * np.sqrt(self.evidence.count * self.seen.diagonal())
        )
        return float(change @ information @ change / (2 * len(change)))

    @cached_property
    def white_scores(self) -> FloatArray:
        """The z-score of more white noise on each series."""
        response, counts = self.response, self.evidence.count * self.seen.diagonal()
        score = response.white_score(*self.scores, 0 * self.seen)
        information = response.white_information.diagonal()
        return np.asarray(score * np.sqrt(counts / (2 * np.abs(information))))
