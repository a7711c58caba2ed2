"""A score for searches, by the error of forecasts."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.utils.metadata_routing import MetadataRequest

from ouslope._input import Paths, Timeline, stack_paths
from ouslope._moments import Bins
from ouslope._typing import FloatArray, IndexArray
from ouslope._validation import check_number
from ouslope.compose._nested import unwrap
from ouslope.drift._observed import observed_paths

_ROUNDING = 1e-6  # of a horizon; sums of steps have lost digits
_BINS_PER_OCTAVE = 8  # of uneven gaps; each is forecast at its length to within 5%


def forecast_scorer(horizon: float | None = None) -> Callable[..., float]:
    """Return a scorer that compares forecasts with those of a random walk.

    The score is an out-of-sample R², ``1 - SSE / SSE of "no change"``, summed over the
    rows and the series: 0 is no better than a random walk, and 1 is perfect. Series
    count by the size of their moves, so scale them if their units differ. In a
    pipeline, the errors are those of the series that reach its last step. Missing and
    faulty readings are skipped.

    Parameters
    ----------
    horizon : float, default=None
        How far to look ahead, in model time. Each row forecasts the first one of its
        path that is at least that much later; by default the next one. A pair of rows
        may span a gap in the index, such as a holiday, no longer than the horizon.

    Returns
    -------
    callable
        For ``scoring=`` in scikit-learn: ``scorer(estimator, X, y=None, *, times=None,
        exog=None)``. With metadata routing, it asks for ``times`` and ``exog``.

    Examples
    --------
    >>> from sklearn.model_selection import TimeSeriesSplit, cross_val_score
    >>> from ouslope import OULasso, OUSimulator, forecast_scorer
    >>> X = OUSimulator([[1, 0], [-1, 1]], dt=0.5, random_state=0).sample(5000)
    >>> scorer, cv = forecast_scorer(horizon=10), TimeSeriesSplit(3)
    >>> cross_val_score(OULasso(dt=0.5), X, scoring=scorer, cv=cv).round(1)
    array([0.5, 0.5, 0.5])
    """
    if horizon is not None:
        horizon = check_number(horizon, "horizon", above=0, alternatives="None")
    return ForecastScorer(horizon)


@dataclass(frozen=True, repr=False)
class ForecastScorer:
    horizon: float | None

    def __repr__(self) -> str:
        return f"forecast_scorer(horizon={self.horizon})"

    def get_metadata_routing(self) -> Any:
        request: Any = MetadataRequest(owner=repr(self))
        for name in "times", "exog":
            request.score.add_request(param=name, alias=True)
        return request

    def __call__(
        self,
        estimator: Any,
        X: Any,
        y: Any = None,
        *,
        times: Any = None,
        exog: Any = None,
    ) -> float:
        transformers, model = unwrap(estimator)
        for transformer in transformers:
            X = transformer.transform(X)
        with model._fitted() as process:
            model._require_times(times)
        paths = observed_paths(model, X, times)
        rows = np.asarray(paths.rows, float)
        starts, ends, gaps = _pairs(paths, self.horizon or 0)
        keys = Bins(process.step, _BINS_PER_OCTAVE).of(gaps)
        errors = rows[ends]
        for key in np.unique(keys):
            at = keys == key
            horizon = float(gaps[at].mean())
            expected = model.predict(X, horizon=horizon, times=times, exog=exog)
            errors[at] -= paths.arrange(stack_paths(expected).rows)[starts[at]]
        moves = rows[ends] - rows[starts]
        is_known = ~np.isnan(moves + errors)
        if not moves[is_known].any():
            raise ValueError(
                "X has no two rows of a path that are a horizon apart and differ, so "
                "there is nothing to score. Pass more rows, or a shorter horizon."
            )
        return float(1 - np.sum(errors[is_known] ** 2) / np.sum(moves[is_known] ** 2))


def _pairs(paths: Paths, horizon: float) -> tuple[IndexArray, IndexArray, FloatArray]:
    """Return rows, the first ones a ``horizon`` later with no break, and the gaps."""
    steps = paths.steps
    if (clock := Timeline.of(paths, None, needs_times=True).times) is not None:
        # Few months have no holiday, so a long horizon must reach across short breaks.
        lengths = np.diff(clock)
        is_short = (lengths > 0) & (lengths <= (1 + _ROUNDING) * horizon)
        is_short[paths.bounds[1:-1] - 1] = False
        steps = np.where(np.isnan(steps) & is_short, lengths, steps)
    times = np.append(0, np.nancumsum(steps))
    breaks = np.append(0, np.isnan(steps).cumsum())
    starts = np.arange(len(times))
    ends = np.searchsorted(times, times + (1 - _ROUNDING) * horizon).clip(starts + 1)
    starts, ends = starts[ends < len(times)], ends[ends < len(times)]
    is_joined = breaks[starts] == breaks[ends]
    starts, ends = starts[is_joined], ends[is_joined]
    return starts, ends, times[ends] - times[starts]
