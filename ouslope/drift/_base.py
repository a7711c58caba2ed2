"""Fitting and scoring, as all drift estimators do them."""

import warnings
from abc import ABC, abstractmethod
from contextlib import suppress
from functools import partial
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.callback import CallbackSupportMixin, with_callbacks
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags

from ouslope._input import Tail, read_paths
from ouslope._moments import (
    WHOLE,
    Bins,
    Chunk,
    DaskSource,
    Groups,
    Source,
    Summary,
    is_dask_array,
)
from ouslope._progress import reporting
from ouslope._solvers import Solution
from ouslope._threads import blas_threads
from ouslope._validation import all_or_nothing
from ouslope.drift._criterion import TOL
from ouslope.drift._diagnostics import diagnose
from ouslope.drift._forecasting import ForecastMixin
from ouslope.drift._inference import InferenceMixin
from ouslope.drift._likelihood import Likelihood
from ouslope.drift._model import Model
from ouslope.drift._options import Options, check_n_jobs
from ouslope.drift._reading import Reading
from ouslope.drift._regression import TooLittleData
from ouslope.exceptions import PathWarning


class BaseDrift(
    ForecastMixin, InferenceMixin, CallbackSupportMixin, BaseEstimator, ABC
):
    """A drift estimator."""

    __metadata_request__fit: ClassVar = {"times": True}
    __metadata_request__predict: ClassVar = {"horizon": True}
    # Pipeline.score passes a sample_weight of None, and raises unless it is expected.
    __metadata_request__score: ClassVar = {"times": True, "sample_weight": None}

    n_jobs: int | None
    _summary: Summary
    _tail: Tail

    def __sklearn_tags__(self) -> Tags:
        tags: Tags = super().__sklearn_tags__()  # type: ignore[no-untyped-call]
        tags.input_tags.allow_nan = True
        tags.input_tags.three_d_array = True
        return tags

    @abstractmethod
    def _fit(self, source: Source) -> None:
        """Read ``source`` and keep a fit."""

    @with_callbacks  # type: ignore[untyped-decorator]
    @all_or_nothing
    def fit(self, X: Any, y: Any = None, *, times: ArrayLike | None = None) -> Self:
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

        Returns
        -------
        self
            The fitted estimator.
        """
        with reporting(self, "fit", X, times):
            self._is_timed = times is not None
            self._fit(self._open(X, times, reset=True))
            self._warn_if_unconverged(self.dual_gap_)
            self._warn_of_troubles(ignored=frozenset())
        return self

    def _open(self, X: Any, times: Any, *, reset: bool, **stream: Any) -> Source:
        """Validate ``X``, and return it ready to be read in chunks."""
        timing = {"dt": self.dt, "time_unit": self.time_unit, "times": times}
        n_threads = check_n_jobs(self.n_jobs)
        if is_dask_array(X) and not stream:
            return DaskSource(self, X, reset=reset, **timing)
        return Source(read_paths(self, X, reset=reset, **timing, **stream), n_threads)

    def _read(
        self, source: Source, groups: Groups = WHOLE, past: Summary | None = None
    ) -> Reading:
        reading = Reading(source, Options.of(self), groups, past)
        self._summary, self._tail = reading.summary, source.tail()
        return reading

    def _keep(self, likelihood: Likelihood, alpha: float, fit: Solution) -> None:
        self._model = Model(self._summary, likelihood, fit.drift)
        self.drift_ = likelihood.frame.natural_drift(fit.drift) + 0.0  # no -0.0
        self.alpha_, self.dual_gap_ = float(alpha), float(fit.gap)
        self.n_iter_ = max(fit.n_iter, 1)
        self.n_transitions_ = self._summary.n_transitions
        self.n_jumps_ = self._summary.jumps.n_entries

    def _warn_if_unconverged(self, gap: float) -> None:
        tol = getattr(self, "tol", None)
        remedy = "Raise max_iter, tol or alpha." if tol is not None else ""
        if not getattr(self, "standardize", True):
            remedy += " If the series differ in scale, set standardize=True."
        tol = 100 * TOL if tol is None else tol
        if gap > tol:
            warnings.warn(
                f"The solver stopped at a relative duality gap of {gap:.3g}, above "
                f"the tolerance {tol:.3g}. {remedy}".strip(),
                ConvergenceWarning,
                stacklevel=5,
            )

    def _warn_of_troubles(self, ignored: frozenset[str]) -> None:
        with self._model.likelihood.options.algebra():
            troubles = diagnose(self._model)
        self._troubles = ignored.union(troubles)
        if messages := [text for kind, text in troubles.items() if kind not in ignored]:
            warnings.warn(" ".join(messages), PathWarning, stacklevel=5)

    def score(self, X: Any, y: Any = None, *, times: ArrayLike | None = None) -> float:
        """Return the mean Gaussian log-likelihood of the transitions in ``X``.

        The Gaussian has the mean and the variance of the fitted model, jumps included.
        No row is filtered out. Columns that were constant in ``fit`` are left out.

        Parameters
        ----------
        X : array-like of shape (n_times, n_features) or (n_paths, n_times, \
                n_features), or list of 2-D array-likes
            The paths to score.
        y : None
            Ignored.
        times : array-like of shape (n_times,) or (n_paths, n_times), default=None
            The model time of each row. Needed if ``fit`` was given ``times``.

        Returns
        -------
        float
            The log-likelihood per transition. Higher is better.
        """
        model = self._fitted_model()
        if self._is_timed and times is None:
            raise ValueError(
                "The model was fitted with times, so score needs times too. In a "
                "search, call sklearn.set_config(enable_metadata_routing=True), or "
                "index X by durations and set time_unit."
            )
        source = self._open(X, times, reset=False)
        # Within a bin the law of a step is taken as linear in its length.
        fastest = np.abs(model.drift).sum(axis=1).max() or 1 / model.step
        bins = Bins(model.step, per_octave=4, shortest=0.01 / fastest)
        with blas_threads(1):
            read = partial(Chunk.measure, groups=WHOLE, bins=bins)
            parts = source.reduce(read, "moments").values()
        with model.likelihood.options.algebra(), np.errstate(all="ignore"):
            total = sum(map(model.log_likelihood, parts))
        return total / sum(part.count for part in parts)


class StreamingDrift(BaseDrift):
    """A drift estimator that can also take its rows in pieces."""

    __metadata_request__partial_fit: ClassVar = {"times": True}

    @abstractmethod
    def _solve(self, likelihood: Likelihood) -> tuple[float, Solution]:
        """Return ``alpha`` and the fit."""

    def _fit(self, source: Source) -> None:
        self._learn(self._read(source))

    def _learn(self, reading: Reading) -> None:
        with reading.options.algebra():
            likelihood = reading.likelihood()
            self._keep(likelihood, *self._solve(likelihood))

    @with_callbacks  # type: ignore[untyped-decorator]
    @all_or_nothing
    def partial_fit(
        self, X: Any, y: Any = None, *, times: ArrayLike | None = None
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

        Returns
        -------
        self
            The estimator.
        """
        with reporting(self, "partial_fit", X, times):
            past = getattr(self, "_summary", None)
            if past is None:
                source = self._open(X, times, reset=True, need_transitions=False)
            else:
                source = self._open(X, times, reset=False, after=self._tail)
            self._is_timed = times is not None
            reading = self._read(source, past=past)
            with suppress(TooLittleData):
                self._learn(reading)
                self._warn_if_unconverged(self.dual_gap_)
                # Any path looks like a random walk at first.
                if source.n_sure >= 200 or self.n_transitions_ >= 2000:
                    self._warn_of_troubles(getattr(self, "_troubles", frozenset()))
        return self
