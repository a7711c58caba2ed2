"""Impulse responses and their bands, as a grid."""

from __future__ import annotations

from collections.abc import Iterable
from itertools import product
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from ouslope._typing import FloatArray
from ouslope._validation import check_numbers
from ouslope.plot._canvas import BLUE, GREY, get_axes
from ouslope.plot._inputs import (
    check_estimator,
    check_labels,
    check_names,
    find_columns,
    read_names,
)

_N_SERIES = 4  # a larger grid is no longer read


class ImpulseResponseDisplay:
    """Responses to unit shocks: a row for each target and a column for each source.

    Parameters
    ----------
    horizons : array-like of shape (n_horizons,)
        The model times since the shock.
    response : array-like of shape (n_horizons, n_features, n_features)
        The responses, indexed ``[horizon, target, source]``.
    band : pair of array-likes, default=None
        The ``(lower, upper)`` ends of their bands, each shaped like ``response``.
    feature_names : array-like of shape (n_features,), default=None
        The names of the series; by default their numbers.

    Attributes
    ----------
    lines_ : dict of matplotlib Line2D
        Each response, keyed by the column numbers ``(source, target)``.
    axes_ : ndarray of matplotlib Axes, of shape (n_targets, n_sources)
        The panels.
    figure_ : matplotlib Figure
        Their figure.

    Examples
    --------
    >>> from ouslope import OULasso, OUSimulator
    >>> from ouslope.plot import ImpulseResponseDisplay
    >>> X = OUSimulator([[1, 0], [-1, 1]], dt=0.1, random_state=0).sample(5000)
    >>> model = OULasso(dt=0.1).fit(X)
    >>> display = ImpulseResponseDisplay.from_estimator(model, range(6), sources=0)
    >>> display.axes_.shape
    (2, 1)
    """

    def __init__(
        self,
        horizons: ArrayLike,
        response: ArrayLike,
        *,
        band: tuple[ArrayLike, ArrayLike] | None = None,
        feature_names: Iterable[Any] | None = None,
    ) -> None:
        self.horizons = horizons
        self.response = response
        self.band = band
        self.feature_names = feature_names

    @classmethod
    def from_estimator(
        cls,
        estimator: Any,
        horizons: ArrayLike,
        *,
        sources: Any = None,
        targets: Any = None,
        level: float | None = 0.95,
        feature_names: Iterable[Any] | None = None,
        ax: Any = None,
    ) -> Self:
        """Compute and draw the responses of a fitted estimator.

        Parameters
        ----------
        estimator : estimator instance
            A fitted drift estimator.
        horizons : array-like of shape (n_horizons,)
            The model times since the shock, such as ``range(21)``.
        sources : str, int or list of them, default=None
            The series to shock, by name or by position; by default the first four.
        targets : str, int or list of them, default=None
            The series that respond, in the same way.
        level : float or None, default=0.95
            The probability of the bands. None draws none.
        feature_names : array-like of shape (n_features,), default=None
            The names of the series; by default those seen in ``fit``.
        ax : matplotlib Axes or array of them, default=None
            Where to draw, one for each target and source; by default a new figure.

        Returns
        -------
        ImpulseResponseDisplay
            The display, drawn.
        """
        kind = "a drift estimator, such as OULasso"
        check_estimator(estimator, "impulse_response", kind)
        response, band = estimator.impulse_response(horizons, level=level), None
        if level is not None:
            response, band = response[0], response[1:]
        names = read_names(estimator, feature_names)
        display = cls(horizons, response, band=band, feature_names=names)
        return display.plot(ax, sources=sources, targets=targets)

    def plot(self, ax: Any = None, *, sources: Any = None, targets: Any = None) -> Self:
        """Draw the responses.

        Parameters
        ----------
        ax : matplotlib Axes or array of them, default=None
            Where to draw, one for each target and source; by default a new figure.
        sources : str, int or list of them, default=None
            The series to shock, by name or by position; by default the first four.
        targets : str, int or list of them, default=None
            The series that respond, in the same way.

        Returns
        -------
        self
            The display.
        """
        horizons, curves = self._curves()
        labels = check_labels(self.feature_names, curves.shape[-1])
        names = check_names(labels, len(labels))
        columns = find_columns(sources, labels, "sources", _N_SERIES)
        rows = find_columns(targets, labels, "targets", _N_SERIES)
        size = (2.6, 1.9) if len(columns) > 1 else (5.0, 3.2 if len(rows) == 1 else 1.9)
        panels = get_axes(ax, size, len(rows) * len(columns), len(columns))
        self.axes_ = np.array(panels).reshape(len(rows), len(columns))
        self.figure_ = panels[0].figure
        self.lines_ = {}
        for panel, (target, source) in zip(panels, product(rows, columns), strict=True):
            response, *band = curves[:, :, target, source]
            panel.axhline(0, color=GREY, linewidth=0.8)
            if band:
                panel.fill_between(horizons, *band, color=BLUE, alpha=0.2, linewidth=0)
            [self.lines_[source, target]] = panel.plot(horizons, response, color=BLUE)
            panel.set_title(f"{names[source]} → {names[target]}", fontsize="medium")
            panel.set_xmargin(0)
        for panel in self.axes_[-1]:
            panel.set_xlabel("Time since the shock")
        if ax is None and sources is targets is None and len(rows) < len(names):
            self.figure_.suptitle(f"The first {len(rows)} of {len(names)} series")
        return self

    def _curves(self) -> tuple[FloatArray, FloatArray]:
        """Return the horizons in order, and the response and any ends at each."""
        horizons = np.ravel(check_numbers(self.horizons, "horizons"))
        curves = [self.response, *(() if self.band is None else self.band)]
        shape = len(horizons), *np.shape(self.response)[-1:] * 2
        if len(curves) not in (1, 3) or any(np.shape(each) != shape for each in curves):
            raise ValueError(
                "response, and both ends of a band, must hold a square matrix for each "
                f"of the {len(horizons)} horizons; got {np.shape(self.response)}."
            )
        if len(horizons) < 2:
            raise ValueError("horizons must list two times or more, such as range(21).")
        order = np.argsort(horizons)
        return horizons[order], np.array(curves, dtype=float)[:, order]
