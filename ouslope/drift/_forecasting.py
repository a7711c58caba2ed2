"""The methods that put new rows to a fitted estimator."""

from functools import partial
from typing import Any

from numpy.typing import ArrayLike, NDArray

from ouslope._readings import score_rows
from ouslope._typing import FloatArray
from ouslope._validation import (
    check_count,
    check_number,
)
from ouslope.drift import _prediction
from ouslope.drift._fitted import Fitted
from ouslope.drift._parameters import (
    check_n_jobs,
)

# A forecast may have two years of minutes, and 400 MB in each of its arrays.
_MOST_STEPS, _MOST_VALUES = 10**6, 5 * 10**7


class ForecastingMixin(Fitted):
    def score(
        self, X: Any, y: Any = None, *, times: ArrayLike | None = None, exog: Any = None
    ) -> float:
        """Return the mean Gaussian log-likelihood of the transitions in ``X``.

        The Gaussian has the mean and the variance of the fitted model, jumps included.
        No jump is filtered out, but holes and faults add nothing. Columns that were
        constant in ``fit`` are left out.

        Parameters
        ----------
        X : array-like of shape (n_times, n_features) or (n_paths, n_times, \
                n_features), or list of 2-D array-likes
            The paths to score.
        y : None
            Ignored.
        times : array-like of shape (n_times,) or (n_paths, n_times), default=None
            The model time of each row. Needed if ``fit`` was given ``times``.
        exog : array-like of shape (n_times, n_inputs), default=None
            Known inputs, laid out like ``X``; each acts over the step after its row.

        Returns
        -------
        float
            The log-likelihood per transition. Higher is better.
        """
        with self._fitted() as process:
            if self._clock.is_timed and times is None:
                raise ValueError(
                    "The model was fitted with times, so score needs times too. In a "
                    "search, call sklearn.set_config(enable_metadata_routing=True), or "
                    "index X by durations and set time_unit."
                )
            score = partial(_prediction.score, process, exog=exog)
            source = self._open(X, times, reset=False)
            return score_rows(self._fit.reader(), source, score)

    def predict(
        self,
        X: Any,
        *,
        horizon: float | None = None,
        times: ArrayLike | None = None,
        exog: Any = None,
    ) -> NDArray[Any] | list[NDArray[Any]]:
        """Return the expected state some time after each row.

        An adjusted model also uses the earlier rows of the same path, never later ones.

        Parameters
        ----------
        X : array-like of shape (n_times, n_features) or (n_paths, n_times, \
                n_features), or list of 2-D array-likes
            The paths.
        horizon : float, default=None
            How far to look ahead, in model time; by default ``dt``. Needed if ``fit``
            was given ``times``.
        times : array-like of shape (n_times,) or (n_paths, n_times), default=None
            The model time of each row, for seasons and the weights of earlier rows.
        exog : array-like of shape (n_times, n_inputs), default=None
            The known inputs at each row, which are held over the horizon.

        Returns
        -------
        ndarray or list of ndarray
            In the shape and the row order of ``X``. A Dask array gives a Dask array.
            If ``adjust`` leaves holes alone, a row with a NaN gives NaN.
        """
        with self._fitted() as process:
            if horizon is None and self._clock.is_timed:
                raise ValueError(
                    "The model was fitted with times, so no dt says how far to look "
                    "ahead. Pass horizon, in the units of times."
                )
            horizon = self._clock.dt if horizon is None else horizon
            horizon = check_number(horizon, "horizon", at_least=0)
            n_threads = check_n_jobs(self.n_jobs)
            expected: NDArray[Any] = _prediction.predict(
                self, process, X, horizon, times, exog, n_threads
            )
        return expected

    def forecast(
        self, X: Any, n_steps: int, *, level: float = 0.95, exog: Any = None
    ) -> tuple[FloatArray, FloatArray, FloatArray]:
        """Forecast the rows that follow the last one of a path.

        The bands allow for the noise, the jumps and the error of the fit.

        Parameters
        ----------
        X : array-like of shape (n_times, n_features)
            The path so far. A model with no adjustments uses only its latest row,
            unless that has holes.
        n_steps : int
            The number of steps of ``dt`` to look ahead: at most a million, and 50
            million over ``n_features``.
        level : float, default=0.95
            The probability that a series is within its band at a given step.
        exog : array-like of shape (n_times + n_steps, n_inputs), default=None
            The known inputs at the rows of ``X``, and then at the steps after them.

        Returns
        -------
        mean : ndarray of shape (n_steps, n_features)
            The expected states.
        lower : ndarray of shape (n_steps, n_features)
            The lower ends of the bands.
        upper : ndarray of shape (n_steps, n_features)
            The upper ends of the bands.
        """
        n_steps = check_count(n_steps, "n_steps")
        level = check_number(level, "level", above=0, below=1)
        with self._fitted() as process:
            if n_steps > (most := min(_MOST_STEPS, _MOST_VALUES // len(process.mean))):
                raise ValueError(
                    f"n_steps must be at most {most:,}; got {n_steps:,}. To look "
                    "further ahead, use predict(X, horizon=...)."
                )
            if self._clock.is_timed and not self._fit.summary.is_even:
                raise ValueError(
                    "The model was fitted with uneven times, so it has no step to "
                    "forecast by. Use predict(X, horizon=...), or index X by durations "
                    "and fit with time_unit and dt."
                )
            mean, lower, upper = _prediction.forecast(
                self, process, X, exog, self._dt(process), n_steps, level
            )
        return mean, lower, upper
