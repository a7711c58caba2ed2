"""The methods that put new rows to a fitted estimator."""

from typing import Any

from numpy.typing import ArrayLike

from ouslope._input._labels import as_frames, index_after
from ouslope._process import Process
from ouslope._typing import FloatArray, Seed
from ouslope._validation import (
    check_count,
    check_flag,
    check_number,
    fitted_names,
)
from ouslope.drift import _prediction
from ouslope.drift._fitted import Fitted
from ouslope.drift._parameters import check_n_jobs
from ouslope.simulation._limits import MAX_NUMBERS, check_size
from ouslope.simulation._random import make_generator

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
            self._require_times(times)
            source = self._open(X, times, reset=False)
            return _prediction.score(self, process, source, exog)

    def predict(
        self,
        X: Any,
        *,
        horizon: float | None = None,
        times: ArrayLike | None = None,
        exog: Any = None,
        as_frame: bool = False,
    ) -> Any:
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
        as_frame : bool, default=False
            Whether to return a pandas frame with the labels of ``X``, or a list of them
            for several paths. A row keeps the label of the row that it starts from.

        Returns
        -------
        ndarray or DataFrame, or a list of them
            In the shape and the row order of ``X``. A Dask array gives a Dask array.
            If ``adjust`` leaves holes alone, a row with a NaN gives NaN.
        """
        as_frame = check_flag(as_frame, "as_frame")
        with self._fitted() as process:
            if horizon is None and self._clock.is_timed:
                raise ValueError(
                    "The model was fitted with times, so no dt says how far to look "
                    "ahead. Pass horizon, in the units of times."
                )
            horizon = self._clock.dt if horizon is None else horizon
            horizon = check_number(horizon, "horizon", at_least=0)
            n_threads = check_n_jobs(self.n_jobs)
            expected = _prediction.predict(
                self, process, X, horizon, times, exog, n_threads
            )
        if as_frame:
            return as_frames(expected, X, list(fitted_names(self)))
        return expected

    def forecast(
        self,
        X: Any,
        n_steps: int,
        *,
        level: float = 0.95,
        exog: Any = None,
        as_frame: bool = False,
    ) -> tuple[Any, Any, Any]:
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
        as_frame : bool, default=False
            Whether to return pandas frames. Their index continues that of ``X``, by
            the calendar that was learnt.

        Returns
        -------
        mean : ndarray or DataFrame of shape (n_steps, n_features)
            The expected states.
        lower : ndarray or DataFrame of shape (n_steps, n_features)
            The lower ends of the bands.
        upper : ndarray or DataFrame of shape (n_steps, n_features)
            The upper ends of the bands.
        """
        level = check_number(level, "level", above=0, below=1)
        as_frame = check_flag(as_frame, "as_frame")
        with self._fitted() as process:
            step, n_steps = self._steps_ahead(process, n_steps)
            outlook = _prediction.look_ahead(self, process, X, exog, step, n_steps)
            bands = outlook.mean, *outlook.band(level)
            if not as_frame:
                return bands[0], bands[1], bands[2]
            paths = _prediction._open(self, process, X, None)
        import pandas as pd

        labels = index_after(X, paths, n_steps), list(fitted_names(self))
        mean, lower, upper = (pd.DataFrame(band, *labels) for band in bands)
        return mean, lower, upper

    def scenarios(
        self,
        X: Any,
        n_steps: int,
        *,
        n_paths: int = 1000,
        exog: Any = None,
        random_state: Seed = None,
    ) -> FloatArray:
        """Draw futures of a path from the whole fitted model.

        They scatter about the mean of ``forecast``, by the noise, the jumps and the
        error of the fit.

        Parameters
        ----------
        X : array-like of shape (n_times, n_features)
            The path so far.
        n_steps : int
            The number of steps of ``dt`` to look ahead.
        n_paths : int, default=1000
            The number of futures.
        exog : array-like of shape (n_times + n_steps, n_inputs), default=None
            The known inputs at the rows of ``X``, and then at the steps after them.
        random_state : int, Generator or RandomState, default=None
            The source of the draws.

        Returns
        -------
        ndarray of shape (n_paths, n_steps, n_features)
            The rows that follow the last one of ``X``.
        """
        n_paths, rng = check_count(n_paths, "n_paths"), make_generator(random_state)
        with self._fitted() as process:
            step, n_steps = self._steps_ahead(process, n_steps)
            size = n_paths * n_steps * len(process.mean)
            check_size(size, MAX_NUMBERS, "numbers", "Lower n_paths or n_steps.")
            outlook = _prediction.look_ahead(self, process, X, exog, step, n_steps)
            return outlook.draw(n_paths, rng)

    def _require_times(self, times: Any) -> None:
        if self._clock.is_timed and times is None:
            raise ValueError(
                "The model was fitted with times, so score needs times too. In a "
                "search, call sklearn.set_config(enable_metadata_routing=True), or "
                "index X by durations and set time_unit."
            )

    def _steps_ahead(self, process: Process, n_steps: int) -> tuple[float, int]:
        """Return the length and the number of the steps of a forecast."""
        n_steps = check_count(n_steps, "n_steps")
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
        return self._dt(process), n_steps
