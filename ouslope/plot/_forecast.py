"""The forecast as a fan."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ouslope._validation import check_count, check_numbers
from ouslope.plot._canvas import BLUE, get_axes
from ouslope.plot._history import read_history
from ouslope.plot._inputs import (
    check_estimator,
    check_labels,
    check_names,
    find_columns,
    read_names,
)

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_N_PANELS = 6


class ForecastDisplay:
    """The latest rows of a path and the fan of its forecast, a panel for each series.

    Parameters
    ----------
    history : array-like of shape (n_history, n_features)
        The latest rows, in time order.
    mean : array-like of shape (n_steps, n_features)
        The expected rows after them.
    bands : dict
        For each level, the ``(lower, upper)`` ends of its band, shaped like ``mean``.
    times : array-like of shape (n_history + n_steps,), default=None
        The date or time of each row of ``history``, then of ``mean``. By default the
        steps are counted from the latest row.
    feature_names : array-like of shape (n_features,), default=None
        The names of the series; by default their numbers.

    Attributes
    ----------
    lines_ : list of matplotlib Line2D
        The mean in each panel. It starts at the latest row.
    axes_ : list of matplotlib Axes
        The panels.
    figure_ : matplotlib Figure
        Their figure.

    Examples
    --------
    >>> from ouslope import OULasso, OUSimulator
    >>> from ouslope.plot import ForecastDisplay
    >>> X = OUSimulator([[1, 0], [-1, 1]], dt=0.1, random_state=0).sample(5000)
    >>> display = ForecastDisplay.from_estimator(OULasso(dt=0.1).fit(X), X, 20)
    >>> len(display.axes_)
    2
    """

    def __init__(
        self,
        history: ArrayLike,
        mean: ArrayLike,
        bands: Mapping[float, tuple[ArrayLike, ArrayLike]],
        *,
        times: ArrayLike | None = None,
        feature_names: Iterable[Any] | None = None,
    ) -> None:
        self.history = history
        self.mean = mean
        self.bands = bands
        self.times = times
        self.feature_names = feature_names

    @classmethod
    def from_estimator(
        cls,
        estimator: Any,
        X: Any,
        n_steps: int,
        *,
        features: Any = None,
        levels: ArrayLike = (0.5, 0.8, 0.95),
        n_history: int | None = None,
        exog: Any = None,
        feature_names: Iterable[Any] | None = None,
        ax: Any = None,
    ) -> Self:
        """Compute and draw the forecast that follows a path.

        Parameters
        ----------
        estimator : estimator instance
            A fitted drift estimator.
        X : array-like of shape (n_times, n_features)
            The path so far. If it has dates, as in ``fit``, they label the time axis.
        n_steps : int
            The number of steps of ``dt`` to look ahead.
        features : str, int or list of them, default=None
            The series to draw, by name or by position; by default the first six.
        levels : float or array-like, default=(0.5, 0.8, 0.95)
            The probability of each band.
        n_history : int, default=None
            The number of rows of ``X`` to draw; by default three times ``n_steps``, and
            at least 30.
        exog : array-like of shape (n_times + n_steps, n_inputs), default=None
            The known inputs, if ``fit`` was given them.
        feature_names : array-like of shape (n_features,), default=None
            The names of the series; by default those seen in ``fit``.
        ax : matplotlib Axes or array of them, default=None
            Where to draw, one for each of ``features``; by default a new figure.

        Returns
        -------
        ForecastDisplay
            The display, drawn.
        """
        check_estimator(estimator, "forecast", "a drift estimator, such as OULasso")
        n_steps = check_count(n_steps, "n_steps")
        n_history = max(3 * n_steps, 30) if n_history is None else n_history
        n_history = check_count(n_history, "n_history")
        bands = {}
        for level in np.ravel(check_numbers(levels, "levels")).tolist():
            mean, lower, upper = estimator.forecast(X, n_steps, level=level, exog=exog)
            bands[level] = lower, upper
        if not bands:
            mean = estimator.forecast(X, n_steps, exog=exog)[0]
        history, times = read_history(estimator, X, n_history, n_steps)
        names = read_names(estimator, feature_names)
        display = cls(history, mean, bands, times=times, feature_names=names)
        return display.plot(ax, features=features)

    def plot(self, ax: Any = None, *, features: Any = None) -> Self:
        """Draw the fans.

        Parameters
        ----------
        ax : matplotlib Axes or array of them, default=None
            Where to draw, one for each of ``features``; by default a new figure.
        features : str, int or list of them, default=None
            The series to draw, by name or by position; by default the first six.

        Returns
        -------
        self
            The display.
        """
        n_history, (n_steps, n_features) = self._check_shapes()
        labels = check_labels(self.feature_names, n_features)
        names = check_names(labels, n_features)
        columns = find_columns(features, labels, "features", _N_PANELS)
        steps = np.arange(1 - n_history, n_steps + 1)
        times = steps if self.times is None else np.asarray(self.times)

        n_columns = 1 if len(columns) <= 3 else 2
        size = (7 if n_columns == 1 else 4.8, 3.5 if len(columns) == 1 else 2.2)
        self.axes_ = get_axes(ax, size, len(columns), n_columns)
        self.figure_ = self.axes_[0].figure
        self.lines_ = []
        for panel, column in zip(self.axes_, columns, strict=True):
            self.lines_.append(self._draw_fan(panel, column, times))
            panel.set_title(names[column], loc="left", fontsize="medium")
        if self.times is None:
            for panel in self.axes_[-n_columns:]:
                panel.set_xlabel("Steps from the latest row")
        self.axes_[0].legend(
            loc="lower right",
            bbox_to_anchor=(1, 1),
            ncols=len(self.bands) + 1,
            frameon=False,
            fontsize="small",
            borderaxespad=0,
            handlelength=1,
            columnspacing=1,
        )
        if ax is None and features is None and len(columns) < n_features:
            self.figure_.suptitle(f"The first {len(columns)} of {n_features} series")
        return self

    def _check_shapes(self) -> tuple[int, tuple[int, ...]]:
        history, mean = np.shape(self.history), np.shape(self.mean)
        ends = [end for band in self.bands.values() for end in band]
        if (
            not len(history) == len(mean) == 2
            or history[1] != mean[1]
            or any(np.shape(end) != mean for end in ends)
            or (self.times is not None and np.size(self.times) != history[0] + mean[0])
        ):
            raise ValueError(
                "history and mean must be tables with the same columns, the ends of "
                "each band shaped like mean, and times as long as both together; got "
                f"history of shape {history} and mean of shape {mean}."
            )
        return history[0], mean

    def _draw_fan(self, ax: Axes, column: int, times: NDArray[Any]) -> Any:
        from matplotlib import dates
        from matplotlib.colors import to_rgb

        past = np.asarray(self.history)[:, column]
        ahead = times[len(past) - 1 :]

        def from_latest(rows: ArrayLike) -> NDArray[Any]:
            return np.append(past[-1], np.asarray(rows)[:, column])

        ax.plot(times[: len(past)], past, color="0.2", linewidth=1)
        [line] = ax.plot(ahead, from_latest(self.mean), color=BLUE, label="Mean")
        # Opaque tints, so that the legend shows each band as it looks.
        for k, level in enumerate(sorted(self.bands, reverse=True), start=1):
            lower, upper = map(from_latest, self.bands[level])
            tint = 1 - 0.55 * k / (len(self.bands) + 0.5) * (1 - np.array(to_rgb(BLUE)))
            label = f"{100 * level:g}%"
            ax.fill_between(ahead, lower, upper, color=tuple(tint), lw=0, label=label)
        ax.set_xmargin(0)
        if times.dtype.kind == "M":
            locator = dates.AutoDateLocator(minticks=3, maxticks=8)  # type: ignore[no-untyped-call]
            ax.xaxis.set_major_locator(locator)
            ax.xaxis.set_major_formatter(dates.ConciseDateFormatter(locator))  # type: ignore[no-untyped-call]
        return line
