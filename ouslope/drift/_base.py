"""The one base of the drift estimators: parameters in, one call down, results out."""

import warnings
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import timedelta
from functools import partial
from typing import Any, ClassVar, Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, clone
from sklearn.callback import CallbackSupportMixin, with_callbacks
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags
from sklearn.utils.metaestimators import available_if

from ouslope._fit import Choice, Fit, Method, fit_drift
from ouslope._fit._whiteness import check_whiteness
from ouslope._input import Clock, Tail, Timeline
from ouslope._moments import (
    Source,
)
from ouslope._progress import reporting
from ouslope._reading import LateStarter, learnt_step, read_input
from ouslope._state import versioned
from ouslope._typing import FloatArray
from ouslope._validation import (
    all_or_nothing,
)
from ouslope.drift._dynamics import DynamicsMixin
from ouslope.drift._forecasting import ForecastingMixin
from ouslope.drift._joint import JointTestsMixin
from ouslope.drift._network import NetworkMixin
from ouslope.drift._parameters import (
    check_alphas,
    check_n_jobs,
    settings_of,
)
from ouslope.drift._tables import TablesMixin
from ouslope.exceptions import PathWarning

# Any path looks like a random walk at first, so a stream is judged only from a piece of
# this many transitions on, or from ten times as many in all.
_JUDGED_PIECE = 200


@versioned
@dataclass(eq=False, repr=False, kw_only=True)
class BaseDrift(
    ForecastingMixin,
    DynamicsMixin,
    NetworkMixin,
    JointTestsMixin,
    TablesMixin,
    CallbackSupportMixin,
    BaseEstimator,
    ABC,
):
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

    def _run(
        self, source: Source, exog: Any, method: Method, past: Fit | None
    ) -> tuple[Fit, Choice | None, dict[str, str]]:
        settings, before = settings_of(self), past.timeline if past else None
        needs_times = len(settings.periods) > 0
        timeline = Timeline.of(source.paths, exog, before, needs_times=needs_times)
        with self._algebra():
            fit, choice, troubles = fit_drift(source, timeline, settings, method, past)
        if choice is not None:
            self._whiteness = check_whiteness(fit, source, timeline)
        return fit, choice, troubles

    def _learn(self, source: Source, exog: Any, past: Fit | None) -> None:
        method = self._method()
        fit, choice, troubles = self._run(source, exog, method, past)
        self._clock = source.paths.clock
        self._tail = source.tail()
        self._fit = fit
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
