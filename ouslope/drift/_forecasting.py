"""What a fitted model says of the future."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ouslope import _process
from ouslope._input import Paths, read_paths
from ouslope._moments import is_dask_array
from ouslope._typing import FloatArray
from ouslope._validation import check_count, check_number, check_numbers
from ouslope.drift._attributes import FittedMixin
from ouslope.drift._errors import error_quantiles, variance_shares
from ouslope.simulation import CompoundPoisson, OUSimulator


class ForecastMixin(FittedMixin):
    """Predictions, responses to shocks and simulation."""

    time_unit: Any

    def _states(self, X: Any) -> Paths:
        return read_paths(
            self, X, reset=False, time_unit=self.time_unit, need_transitions=False
        )

    def _row_step(self) -> float:
        """Return the model time between rows; after uneven ``times``, a typical one."""
        if self._is_timed:
            return self._model.step
        return check_number(self.dt, "dt", above=0)

    def predict(
        self, X: Any, *, horizon: float | None = None
    ) -> NDArray[Any] | list[NDArray[Any]]:
        """Return the expected state some time after each row.

        Parameters
        ----------
        X : array-like of shape (n_times, n_features) or (n_paths, n_times, \
                n_features), or list of 2-D array-likes
            The states.
        horizon : float, default=None
            How far to look ahead, in model time; by default ``dt``. Needed if ``fit``
            was given ``times``.

        Returns
        -------
        ndarray or list of ndarray
            In the shape and the row order of ``X``. A row with a NaN gives NaN. A Dask
            array gives a Dask array.
        """
        model = self._fitted_model()
        if horizon is None and self._is_timed:
            raise ValueError(
                "The model was fitted with times, so no dt says how far to look "
                "ahead. Pass horizon, in the units of times."
            )
        horizon = self._row_step() if horizon is None else horizon
        horizon = check_number(horizon, "horizon", at_least=0)
        with model.likelihood.options.algebra():
            transition, mean = model.natural_transition(horizon), model.natural_mean
        if is_dask_array(X):
            self._states(np.zeros((1, X.shape[-1])))
            lazy: NDArray[Any] = (X - mean) @ transition.T + mean
            return lazy
        paths = self._states(X)
        expected = (paths.rows - mean) @ transition.T
        expected += mean
        return paths.restore(expected)

    def forecast(
        self, X: Any, n_steps: int, *, level: float = 0.95
    ) -> tuple[FloatArray, FloatArray, FloatArray]:
        """Forecast the rows that follow the last one of a path.

        The bands allow for the noise and the jumps, but not for the error of the fit.

        Parameters
        ----------
        X : array-like of shape (n_times, n_features)
            The path so far. Only its latest row is used.
        n_steps : int
            The number of steps of ``dt`` to look ahead.
        level : float, default=0.95
            The probability that a series is within its band at a given step.

        Returns
        -------
        mean : ndarray of shape (n_steps, n_features)
            The expected states.
        lower : ndarray of shape (n_steps, n_features)
            The lower ends of the bands.
        upper : ndarray of shape (n_steps, n_features)
            The upper ends of the bands.
        """
        model = self._fitted_model()
        n_steps = check_count(n_steps, "n_steps")
        tail = (1 - check_number(level, "level", above=0, below=1)) / 2
        if self._is_timed and not model.is_even:
            raise ValueError(
                "The model was fitted with uneven times, so it has no step to forecast "
                "by. Use predict(X, horizon=...), or index X by durations and fit "
                "with time_unit and dt."
            )
        state, step = _last_row(self._states(X)) - model.natural_mean, self._row_step()

        bands = np.zeros((3, n_steps, len(state)))
        with model.likelihood.options.algebra():
            transition = model.natural_transition(step)
            for k in range(n_steps):
                bands[:, k] = state = transition @ state
            errors = error_quantiles(model, step, n_steps, np.array([tail, 1 - tail]))
        bands[1:, :, model.frame.active] += errors * model.frame.scale
        mean, lower, upper = bands + model.natural_mean
        return mean, lower, upper

    def impulse_response(self, horizons: ArrayLike) -> FloatArray:
        """Return how a unit shock to each series spreads.

        Parameters
        ----------
        horizons : array-like of shape (n_horizons,)
            The model times since the shock.

        Returns
        -------
        ndarray of shape (n_horizons, n_features, n_features)
            ``expm(-drift_ * h)`` for each, indexed ``[horizon, target, source]``.
        """
        model = self._fitted_model()
        times = np.atleast_1d(check_numbers(horizons, "horizons"))
        if times.ndim > 1 or (times < 0).any():
            raise ValueError("horizons must be a list of model times, none negative.")
        responses = np.empty((len(times), *self.drift_.shape))
        with model.likelihood.options.algebra():
            for response, time in zip(responses, times, strict=True):
                response[:] = _process.transition_matrix(self.drift_, time)
        return responses

    def spillover(self, horizon: float) -> FloatArray:
        """Return the share of each series' forecast variance that each shock explains.

        This is the table of Diebold and Yilmaz, "Better to give than to receive": the
        generalised variance decomposition of the process sampled every ``dt``, with
        rows scaled to sum to one. It does not depend on the order of the columns.

        Parameters
        ----------
        horizon : float
            How far to look ahead, in model time.

        Returns
        -------
        ndarray of shape (n_features, n_features)
            The shares, indexed ``[target, source]``.
        """
        model = self._fitted_model()
        horizon = check_number(horizon, "horizon", above=0)
        n_steps = max(round(horizon / self._row_step()), 1)
        with model.likelihood.options.algebra():
            shares = variance_shares(model, horizon / n_steps, n_steps)
        return model.frame.embed(shares) + np.diag(~model.frame.active)

    def to_simulator(self) -> OUSimulator:
        """Return a simulator of the fitted model.

        Returns
        -------
        OUSimulator
            With the fitted drift, mean and noise, and jumps resampled from those found.
        """
        model = self._stable_model("to_simulator", ValueError)
        frame, step, jumps = model.frame, self._row_step(), None
        if model.summary.jumps.n_entries:
            rate, standard = model.jumps
            sizes = np.zeros((len(standard), len(frame.active)))
            sizes[:, frame.active] = standard * frame.scale
            jumps = CompoundPoisson(rate, sizes)
        return OUSimulator(
            # Any pull holds a series without noise at its mean.
            self.drift_ + np.diag(~frame.active) / step,
            noise_covariance=self.noise_covariance_,
            mean=self.mean_.copy(),
            jumps=jumps,
            dt=step,
        )


def _last_row(paths: Paths) -> FloatArray:
    if len(paths.bounds) > 2:
        raise ValueError(
            f"forecast continues one path, but X has {len(paths.bounds) - 1}. "
            "Pass them one at a time."
        )
    if not paths.complete[-1]:
        raise ValueError(
            "The latest row of X has a NaN, so there is no state to forecast from. "
            "Fill it in, or pass X up to its last complete row."
        )
    return np.asarray(paths.rows[-1], dtype=np.float64)
