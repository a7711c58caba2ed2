"""What a fitted drift estimator holds, and the attributes that it shows."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from datetime import timedelta
from typing import Any, Literal

import numpy as np
from sklearn.utils.validation import check_is_fitted

from ouslope._fit import Fit
from ouslope._input import Clock
from ouslope._moments import (
    Source,
)
from ouslope._process import Memory, Process
from ouslope._reading import open_source
from ouslope._readings import may_fill
from ouslope._threads import algebra
from ouslope._typing import FloatArray
from ouslope._validation import (
    fitted_names,
)
from ouslope.drift._parameters import (
    check_adjust,
    check_n_jobs,
)


class Fitted:
    """The common ground of the parts of ``BaseDrift``."""

    dt: float
    time_unit: str | timedelta | None
    discretization: Literal["exact", "euler"]
    n_jobs: int | None
    adjust: Literal["auto"] | Sequence[str] | None
    drift_: FloatArray
    _fit: Fit
    _clock: Clock

    def _algebra(self) -> AbstractContextManager[object]:
        return algebra(len(fitted_names(self)), check_n_jobs(self.n_jobs))

    def _open(self, X: Any, times: Any, *, reset: bool) -> Source:
        """Validate ``X``, and return it ready to be read in chunks."""
        clock = Clock.of(self.dt, self.time_unit) if reset else self._clock
        return open_source(
            self,
            X,
            clock,
            check_n_jobs(self.n_jobs),
            times,
            reset=reset,
            fills_holes=self._fills_holes(reset=reset),
        )

    def _fills_holes(self, *, reset: bool) -> bool:
        if reset:
            return may_fill(check_adjust(self.adjust, self.discretization))
        return may_fill(self._fit.settings.adjust)

    @contextmanager
    def _fitted(self) -> Iterator[Process]:
        """Yield the process, with the threads that suit its algebra."""
        check_is_fitted(self)
        assert self._fit.process is not None
        with self._algebra():
            yield self._fit.process.get()

    def _dt(self, process: Process) -> float:
        """Return the ``dt`` of the fit, or after ``times`` their typical step."""
        return process.step if self._clock.is_timed else self._clock.dt

    @property
    def mean_(self) -> FloatArray:
        """The level to which each series reverts, jumps included."""
        with self._fitted() as process:
            return process.mean

    @property
    def intercept_(self) -> FloatArray:
        """The constant term ``drift_ @ mean_``."""
        return self.mean_ @ self.drift_.T

    @property
    def noise_covariance_(self) -> FloatArray:
        """The covariance of the Brownian noise, per unit of time."""
        with self._fitted() as process:
            return process.units.natural_covariance(process.noise)

    @property
    def jump_covariance_(self) -> FloatArray:
        """The covariance that the jumps add, per unit of time."""
        with self._fitted() as process:
            return process.units.natural_covariance(process.jump_noise)

    @property
    def measurement_variance_(self) -> FloatArray:
        """The variance of the white noise on each series' readings."""
        check_is_fitted(self)
        sensor = self._fit.readings.sensor
        return sensor.variance.copy() if sensor else np.zeros(len(self.drift_))

    @property
    def stationary_covariance_(self) -> FloatArray:
        """The long-run covariance of the series, jumps included."""
        with self._fitted() as process:
            require_stable(process.dynamics, "stationary_covariance_", AttributeError)
            return process.units.natural_covariance(
                process.dynamics.stationary_covariance
            )

    @property
    def exog_effect_(self) -> FloatArray:
        """What a unit of each known input adds to each series, per unit of time."""
        with self._fitted() as process:
            if process.inputs is None or not process.inputs.size:
                raise AttributeError(
                    "exog_effect_ is defined only after a fit with exog."
                )
        effect = np.zeros((len(self.drift_), process.inputs.shape[1]))
        effect[process.units.varying] = process.inputs * process.units.scale[:, None]
        return effect


def require_stable(dynamics: Process | Memory, what: str, error: Any) -> None:
    if not dynamics.is_stable:
        raise error(
            f"{what} needs a stationary process, but the fitted drift is unstable: an "
            f"eigenvalue has the real part {dynamics.rates[0]:.3g}. Fit a longer path, "
            "or remove trends first."
        )
