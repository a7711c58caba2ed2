"""The one base of the drift estimators: parameters in, one call down, results out."""

import warnings
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, replace
from datetime import timedelta
from functools import partial
from typing import Any, ClassVar, Literal, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import ndtri
from sklearn.base import BaseEstimator, clone
from sklearn.callback import CallbackSupportMixin, with_callbacks
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from ouslope._fit import Choice, Fit, Method, fit_drift
from ouslope._fit._inference import edge_table
from ouslope._fit._intervals import intervals
from ouslope._input import Clock, Tail, Timeline
from ouslope._moments import (
    Source,
)
from ouslope._process import Memory, Process, variance_shares
from ouslope._progress import reporting
from ouslope._reading import LateStarter, learnt_step, open_source, read_input
from ouslope._readings import may_fill, score_rows
from ouslope._state import versioned
from ouslope._threads import algebra
from ouslope._typing import FloatArray
from ouslope._validation import (
    all_or_nothing,
    check_count,
    check_flag,
    check_number,
    check_numbers,
    fitted_names,
)
from ouslope.bounds import normal_mixture_boundary
from ouslope.drift import _prediction
from ouslope.drift._parameters import (
    check_adjust,
    check_alphas,
    check_n_jobs,
    settings_of,
)
from ouslope.exceptions import PathWarning
from ouslope.simulation import CompoundPoisson, OUSimulator

_PLANNED_STEPS = 5000  # twenty years of trading days
# Any path looks like a random walk at first, so a stream is judged only from a piece of
# this many transitions on, or from ten times as many in all.
_JUDGED_PIECE = 200
# A forecast may have two years of minutes, and 400 MB in each of its arrays.
_MOST_STEPS, _MOST_VALUES = 10**6, 5 * 10**7


@versioned
@dataclass(eq=False, repr=False, kw_only=True)
class BaseDrift(CallbackSupportMixin, BaseEstimator, ABC):
    """A drift estimator. Each kind says only by which ``Method`` it fits."""

    __metadata_request__fit: ClassVar = {"times": True, "exog": True}
    __metadata_request__partial_fit: ClassVar = {"times": True, "exog": True}
    __metadata_request__predict: ClassVar = {
        "horizon": True,
        "times": True,
        "exog": True,
    }
    # Pipeline.score passes a sample_weight of None, and raises unless it is expected.
    __metadata_request__score: ClassVar = {
        "times": True,
        "exog": True,
        "sample_weight": None,
    }

    dt: float = 1.0
    time_unit: str | timedelta | None = None
    discretization: Literal["exact", "euler"] = "exact"
    noise_covariance: Literal["auto", "diagonal"] | ArrayLike = "auto"
    jump_threshold: float | None = 4.0
    fit_intercept: bool = True
    support: ArrayLike | None = None
    n_jobs: int | None = None
    adjust: Literal["auto"] | Sequence[str] | None = "auto"
    periods: ArrayLike | None = None

    step_ = property(learnt_step)

    def __sklearn_tags__(self) -> Tags:
        tags: Tags = super().__sklearn_tags__()  # type: ignore[no-untyped-call]
        tags.input_tags.allow_nan = True
        tags.input_tags.three_d_array = True
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_fit") and self._fit.process is not None

    @abstractmethod
    def _method(self) -> Method:
        """Check the parameters of the penalty and the solver."""

    # Fitting

    @with_callbacks  # type: ignore[untyped-decorator]
    @all_or_nothing
    def fit(
        self, X: Any, y: Any = None, *, times: ArrayLike | None = None, exog: Any = None
    ) -> Self:
        """Learn the drift from one path or several.

        Parameters
        ----------
        X : array-like of shape (n_times, n_features) or (n_paths, n_times, \
                n_features), or list of 2-D array-likes
            The paths; see :ref:`paths`.
        y : None
            Ignored.
        times : array-like of shape (n_times,) or (n_paths, n_times), default=None
            The model time of each row. It replaces ``dt``.
        exog : array-like of shape (n_times, n_inputs), default=None
            Known inputs, laid out like ``X``; each acts over the step after its row.

        Returns
        -------
        self
            The fitted estimator.
        """
        with reporting(self, "fit", X):
            self._troubles: list[str] = []
            self._learn(self._open(X, times, reset=True), exog, None)
        return self

    @available_if(lambda self: not hasattr(self, "cv"))  # type: ignore[untyped-decorator]
    @with_callbacks  # type: ignore[untyped-decorator]
    @all_or_nothing
    def partial_fit(
        self, X: Any, y: Any = None, *, times: ArrayLike | None = None, exog: Any = None
    ) -> Self:
        """Continue the path with more rows, and refit on all so far.

        The memory needed does not grow with the rows. The estimator stays unfitted
        until they suffice for a fit.

        Parameters
        ----------
        X : array-like of shape (n_times, n_features) or (n_paths, n_times, \
                n_features), or list of 2-D array-likes
            A 2-D piece continues the path from the last row seen. Anything else starts
            new paths.
        y : None
            Ignored.
        times : array-like of shape (n_times,) or (n_paths, n_times), default=None
            The model time of each row. It replaces ``dt``.
        exog : array-like of shape (n_times, n_inputs), default=None
            Known inputs, laid out like ``X``; each acts over the step after its row.

        Returns
        -------
        self
            The estimator.
        """
        with reporting(self, "partial_fit", X):
            clock, past = Clock.of(self.dt, self.time_unit), getattr(self, "_fit", None)
            fills = self._fills_holes(reset=True)
            read = partial(read_input, self, X, times=times, fills_holes=fills)
            try:
                if past is not None:
                    known = replace(clock, calendar=self._clock.calendar)
                    paths = read(known, reset=False, after=self._tail)
            except LateStarter as late:
                past = self._admit(late.columns, self._tail) if fills else None
                if past is None:
                    warnings.warn(
                        f"{late} The stream starts again here.", PathWarning, 5
                    )
                else:
                    paths = read(known, reset=False, after=self._tail)
            if past is None:
                self._troubles = []
                paths = read(clock, reset=True, need_transitions=False)
            source = Source(paths, check_n_jobs(self.n_jobs))
            self._learn(source, exog, past or Fit(settings_of(self)))
        return self

    def _admit(self, columns: list[int], tail: Tail) -> Fit | None:
        """Return the stream's past with holes in ``columns``, if it holds its rows."""
        if (past := self._fit.with_holes(columns)) is not None:
            self._empty: list[int] = [j for j in self._empty if j not in columns]
            rows = tail.rows.astype(float)
            rows[:, columns] = np.nan
            self._tail: Tail = replace(tail, rows=rows)
        return past

    def regularization_path(
        self,
        X: Any,
        *,
        alphas: int | ArrayLike = 30,
        times: ArrayLike | None = None,
        exog: Any = None,
    ) -> tuple[FloatArray, FloatArray]:
        """Fit the drift for each of a sequence of ``alpha``.

        The estimator is left as it was.

        Parameters
        ----------
        X : array-like of shape (n_times, n_features) or (n_paths, n_times, \
                n_features), or list of 2-D array-likes
            The paths.
        alphas : int or array-like, default=30
            The values to try, or their number. They then fall geometrically from the
            least one that selects no edge to one that is all but no penalty.
        times : array-like of shape (n_times,) or (n_paths, n_times), default=None
            The model time of each row. It replaces ``dt``.
        exog : array-like of shape (n_times, n_inputs), default=None
            Known inputs, laid out like ``X``; each acts over the step after its row.

        Returns
        -------
        alphas : ndarray of shape (n_alphas,)
            Largest first.
        drifts : ndarray of shape (n_alphas, n_features, n_features)
            The drift at each.
        """
        path: tuple[FloatArray, FloatArray]
        path = clone(self)._path(X, check_alphas(alphas), times, exog)
        return path

    @with_callbacks  # type: ignore[untyped-decorator]
    def _path(self, X: Any, alphas: Any, times: Any, exog: Any) -> tuple[Any, Any]:
        with reporting(self, "regularization_path", X):
            source = self._open(X, times, reset=True)
            method = replace(self._method(), alpha="path", alphas=alphas)
            choice = self._run(source, exog, method, None)[1]
        assert choice is not None
        self._warn_if_unconverged(choice.solution.gap, method)
        return choice.alphas, choice.table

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

    def _run(
        self, source: Source, exog: Any, method: Method, past: Fit | None
    ) -> tuple[Fit, Choice | None, dict[str, str]]:
        settings, before = settings_of(self), past.timeline if past else None
        needs_times = len(settings.periods) > 0
        timeline = Timeline.of(source.paths, exog, before, needs_times=needs_times)
        with self._algebra():
            return fit_drift(source, timeline, settings, method, past)

    def _learn(self, source: Source, exog: Any, past: Fit | None) -> None:
        method = self._method()
        fit, choice, troubles = self._run(source, exog, method, past)
        self._clock: Clock = source.paths.clock
        self._tail = source.tail()
        self._fit: Fit = fit
        if choice is None:
            return
        regression, solution = choice.regression, choice.solution
        self.adjustments_ = fit.adjustments
        self.n_faults_ = fit.readings.n_faults
        self.n_drivers_ = fit.adjustment.n_drivers if fit.adjustment else 0
        self.drift_ = regression.units.natural_drift(solution.drift) + 0.0  # no -0.0
        self.alpha_, self.dual_gap_ = float(choice.alpha), float(solution.gap)
        self.n_iter_ = max(solution.n_iter, 1)
        self.n_transitions_ = fit.summary.n_transitions
        self.n_jumps_ = fit.summary.jumps.n_entries
        if choice.alphas is not None:
            self.alphas_, self.cv_scores_ = choice.alphas, choice.table
        self._warn_if_unconverged(solution.gap, method)
        news = {k: text for k, text in troubles.items() if k not in self._troubles}
        seen = max(source.n_sure, self.n_transitions_ / 10)
        if news and (past is None or seen >= _JUDGED_PIECE):
            self._troubles = [*self._troubles, *news]
            warnings.warn(" ".join(news.values()), PathWarning, stacklevel=5)

    def _warn_if_unconverged(self, gap: float, method: Method) -> None:
        has_tol = hasattr(self, "tol")
        tol = method.tol if has_tol else 100 * method.tol
        remedy = " Raise max_iter, tol or alpha." * has_tol
        if not getattr(self, "standardize", True):
            remedy += " If the series differ in scale, set standardize=True."
        if gap > tol:
            warnings.warn(
                f"The solver stopped at a relative duality gap of {gap:.3g}, above "
                f"the tolerance {tol:.3g}.{remedy}",
                ConvergenceWarning,
                stacklevel=6,
            )

    # The fitted process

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
    def stationary_covariance_(self) -> FloatArray:
        """The long-run covariance of the series, jumps included."""
        with self._fitted() as process:
            _require_stable(process.dynamics, "stationary_covariance_", AttributeError)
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

    @property
    def half_lives_(self) -> FloatArray:
        """The half-life of each mode, longest first; infinite if it does not decay."""
        with self._fitted() as process:
            rates = process.dynamics.rates
        finite = np.log(2) / rates[rates > 0]
        return np.append(np.full(len(self.drift_) - len(finite), np.inf), finite)

    @property
    def is_stable_(self) -> bool:
        """Whether every mode decays, constant columns aside."""
        with self._fitted() as process:
            return process.dynamics.is_stable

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

    def impulse_response(self, horizons: ArrayLike) -> FloatArray:
        """Return how a unit shock to each series spreads.

        Parameters
        ----------
        horizons : array-like of shape (n_horizons,)
            The model times since the shock.

        Returns
        -------
        ndarray of shape (n_horizons, n_features, n_features)
            What the shock adds to ``predict``, indexed ``[horizon, target, source]``.
            With exact steps and no moving mean or drivers, that is
            ``expm(-drift_ * h)``.
        """
        times = np.atleast_1d(check_numbers(horizons, "horizons"))
        if times.ndim > 1 or (times < 0).any():
            raise ValueError("horizons must be a list of model times, none negative.")
        with self._fitted() as process:
            responses = [process.natural_transition(time) for time in times]
        return np.reshape(responses, (len(times), *self.drift_.shape))

    def spillover(self, horizon: float) -> FloatArray:
        """Return the share of each series' forecast variance that each shock explains.

        This is the table of Diebold and Yilmaz, "Better to give than to receive": the
        generalised variance decomposition of the process at the step of the fitted
        rows, scaled to sum to one for each target. It does not depend on the order of
        the columns.

        Parameters
        ----------
        horizon : float
            How far to look ahead, in model time.

        Returns
        -------
        ndarray of shape (n_features, n_features)
            The shares, indexed ``[target, source]``.
        """
        horizon = check_number(horizon, "horizon", above=0)
        with self._fitted() as process:
            shares = variance_shares(process, horizon)
        return process.units.embed(shares) + np.diag(~process.units.varying)

    def to_simulator(self) -> OUSimulator:
        """Return a simulator of the fitted drift, about a fixed mean.

        Returns
        -------
        OUSimulator
            With the fitted drift, mean and noise, and jumps resampled from those found.
        """
        with self._fitted() as process:
            _require_stable(process, "to_simulator", ValueError)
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

    # Inference, which is the same whichever estimator read the rows

    def conf_int(
        self,
        level: float = 0.95,
        *,
        anytime: bool = False,
        planned_time: float | None = None,
    ) -> tuple[FloatArray, FloatArray]:
        """Return a confidence interval for each entry of the drift.

        The intervals are centred on a debiased estimate, not on ``drift_``. They are
        asymptotic; see :ref:`edges` for what they promise.

        Parameters
        ----------
        level : float, default=0.95
            The probability that an interval holds its entry.
        anytime : bool, default=False
            Whether an interval must hold at all times at once, however often it is
            looked at as rows arrive. This needs the exact discretisation.
        planned_time : float, default=None
            The length of path, in model time, at which anytime intervals are tightest;
            by default 5,000 rows. Fix it before looking at the data.

        Returns
        -------
        lower : ndarray of shape (n_features, n_features)
            The lower ends. Outside ``support`` and for constant columns both are zero.
        upper : ndarray of shape (n_features, n_features)
            The upper ends. A rate too fast for the rows to show has an infinite one,
            and the edges into its series have no end away from zero.
        """
        miss = 1 - check_number(level, "level", above=0, below=1)
        width: Any = -ndtri(miss / 2)
        with self._fitted() as process:
            if check_flag(anytime, "anytime"):
                if process.scheme.is_linear:
                    raise ValueError(
                        "Anytime intervals need discretization='exact': sooner or "
                        "later they become narrower than the bias of 'euler'."
                    )
                if planned_time is None:
                    planned_time = _PLANNED_STEPS * process.step
                planned = check_number(planned_time, "planned_time", above=0)
                share = self._fit.summary.duration / planned
                width = normal_mixture_boundary(share, miss, v_opt=1.0) / np.sqrt(share)
            elif planned_time is not None:
                raise ValueError(
                    "planned_time is for anytime intervals: pass anytime=True."
                )
            return intervals(process, *self._fit.debiased, width)

    def edges(self, fdr: float = 0.1) -> dict[str, NDArray[Any]]:
        """Return the edges that pass the Benjamini-Hochberg procedure.

        Parameters
        ----------
        fdr : float, default=0.1
            The expected share of false edges among those returned; see :ref:`edges`.

        Returns
        -------
        dict of ndarray
            The columns of a table, for ``pandas.DataFrame``, smallest p-value first:
            ``source`` and ``target`` (column names, or numbers), ``drift`` (the
            debiased ``drift_[target, source]``), ``std_error`` and ``p_value``.
        """
        fdr = check_number(fdr, "fdr", above=0, at_most=1)
        with self._fitted():
            return edge_table(*self._fit.debiased, self._fit.settings.names, fdr)


def _require_stable(dynamics: Process | Memory, what: str, error: Any) -> None:
    if not dynamics.is_stable:
        raise error(
            f"{what} needs a stationary process, but the fitted drift is unstable: an "
            f"eigenvalue has the real part {dynamics.rates[0]:.3g}. Fit a longer path, "
            "or remove trends first."
        )
