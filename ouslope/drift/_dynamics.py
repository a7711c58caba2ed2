"""How shocks decay and spread in a fitted process."""

from typing import NamedTuple, overload

import numpy as np
from numpy.typing import ArrayLike

from ouslope._fit._half_lives import rate_intervals
from ouslope._fit._response_bands import response_bands
from ouslope._process._modes import portfolios
from ouslope._typing import FloatArray
from ouslope._validation import check_number, check_numbers
from ouslope.drift._fitted import Fitted, require_stable
from ouslope.simulation import CompoundPoisson, OUSimulator


class HalfLife(NamedTuple):
    estimate: FloatArray
    lower: FloatArray
    upper: FloatArray


class DynamicsMixin(Fitted):
    @property
    def half_lives_(self) -> FloatArray:
        """The half-life of each mode, longest first; infinite if it does not decay."""
        with self._fitted() as process:
            return self._half_lives(process.dynamics.rates)

    def _half_lives(self, rates: FloatArray) -> FloatArray:
        finite = np.log(2) / rates[rates > 0]
        return np.append(np.full(len(self.drift_) - len(finite), np.inf), finite)

    @property
    def modes_(self) -> FloatArray:
        """Row ``k`` is the portfolio that decays with ``half_lives_[k]``."""
        with self._fitted() as process:
            return portfolios(process)

    def half_life(self, level: float = 0.95) -> HalfLife:
        """Return the half-life of each mode without bias, and an interval for it.

        A short path seems to revert faster than it does, so ``half_lives_`` are too
        short. This estimate is as often too long as too short; see :ref:`half_lives`.

        Parameters
        ----------
        level : float, default=0.95
            The probability that an interval holds its half-life.

        Returns
        -------
        estimate : ndarray of shape (n_features,)
            In model time, longest first. The three arrays form a named tuple.
        lower : ndarray of shape (n_features,)
            The lower ends; zero if the mode may be too fast for the rows to show.
        upper : ndarray of shape (n_features,)
            The upper ends; infinite if the mode may be a random walk.
        """
        level = check_number(level, "level", above=0, below=1)
        with self._fitted() as process:
            rates = rate_intervals(process, self._fit.wald, level)
        upper, estimate, lower = map(self._half_lives, rates)
        return HalfLife(estimate, lower, upper)

    @property
    def is_stable_(self) -> bool:
        """Whether every mode decays, constant columns aside."""
        with self._fitted() as process:
            return process.dynamics.is_stable

    @overload
    def impulse_response(
        self, horizons: ArrayLike, *, level: None = None
    ) -> FloatArray: ...

    @overload
    def impulse_response(
        self, horizons: ArrayLike, *, level: float
    ) -> tuple[FloatArray, FloatArray, FloatArray]: ...

    def impulse_response(
        self, horizons: ArrayLike, *, level: float | None = None
    ) -> FloatArray | tuple[FloatArray, FloatArray, FloatArray]:
        """Return how a unit shock to each series spreads.

        Parameters
        ----------
        horizons : array-like of shape (n_horizons,)
            The model times since the shock.
        level : float, default=None
            The probability that a band holds one response at one horizon; see
            :ref:`responses`. By default there are no bands.

        Returns
        -------
        response : ndarray of shape (n_horizons, n_features, n_features)
            What the shock adds to ``predict``, indexed ``[horizon, target, source]``.
            With exact steps and no moving mean or drivers, that is
            ``expm(-drift_ * h)``.
        lower : ndarray of shape (n_horizons, n_features, n_features)
            The lower ends of the bands. Only with a ``level``.
        upper : ndarray of shape (n_horizons, n_features, n_features)
            The upper ends of the bands. Only with a ``level``.
        """
        times = np.atleast_1d(check_numbers(horizons, "horizons"))
        if times.ndim > 1 or (times < 0).any():
            raise ValueError("horizons must be a list of model times, none negative.")
        with self._fitted() as process:
            responses = np.reshape(
                [process.natural_transition(time) for time in times],
                (len(times), *self.drift_.shape),
            )
            if level is None:
                return responses
            level = check_number(level, "level", above=0, below=1)
            lower, upper = response_bands(self._fit, process, times, level)
        # The bands are those of any estimator, and a penalty may shrink beyond them.
        return responses, np.minimum(lower, responses), np.maximum(upper, responses)

    def to_simulator(self) -> OUSimulator:
        """Return a simulator of the fitted drift, about a fixed mean.

        Returns
        -------
        OUSimulator
            With the fitted drift, mean and noise, and jumps resampled from those found.
        """
        with self._fitted() as process:
            require_stable(process, "to_simulator", ValueError)
            units, step = process.units, self._dt(process)
        sizes = np.zeros((len(process.jump_sizes), len(units.varying)))
        sizes[:, units.varying] = process.jump_sizes * units.scale
        return OUSimulator(
            # Any pull holds a series without noise at its mean.
            self.drift_ + np.diag(~units.varying) / step,
            noise_covariance=self.noise_covariance_,
            mean=self.mean_.copy(),
            jumps=CompoundPoisson(process.jump_rate, sizes) if len(sizes) else None,
            dt=step,
        )
