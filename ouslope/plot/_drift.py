"""The drift as a heat map."""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike

from ouslope._typing import FloatArray
from ouslope._validation import check_flag, check_number
from ouslope.plot._canvas import get_axes, size_in_points
from ouslope.plot._inputs import (
    check_drift,
    check_names,
    off_diagonal,
    read_drift,
    read_names,
)

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_SMALLEST_FONT = 5.0
_CELL_FOR_VALUES = 24  # points


class DriftDisplay:
    """The drift as a heat map, with a row for each target and a column for each source.

    Red entries push the target down when the source is above its mean, and blue ones
    pull it up. Zeros are white.

    Parameters
    ----------
    drift : array-like of shape (n_features, n_features)
        The drift, indexed ``[target, source]``.
    feature_names : array-like of shape (n_features,), default=None
        The names of the series; by default their numbers.

    Attributes
    ----------
    image_ : matplotlib AxesImage
        The heat map.
    ax_ : matplotlib Axes
        The axes that hold it.
    figure_ : matplotlib Figure
        Their figure.

    See Also
    --------
    NetworkDisplay : The same entries as arrows.

    Examples
    --------
    >>> from ouslope import OULasso, OUSimulator
    >>> from ouslope.plot import DriftDisplay
    >>> X = OUSimulator([[1, 0], [-1, 1]], dt=0.1, random_state=0).sample(5000)
    >>> display = DriftDisplay.from_estimator(OULasso(dt=0.1).fit(X))
    """

    def __init__(
        self, drift: ArrayLike, *, feature_names: Iterable[Any] | None = None
    ) -> None:
        self.drift = drift
        self.feature_names = feature_names

    @classmethod
    def from_estimator(
        cls,
        estimator: Any,
        *,
        fdr: float | None = None,
        feature_names: Iterable[Any] | None = None,
        ax: Axes | None = None,
        **kwargs: Any,
    ) -> Self:
        """Draw the drift of a fitted estimator.

        Parameters
        ----------
        estimator : estimator instance
            A fitted drift estimator.
        fdr : float, default=None
            If given, the entries off the diagonal are the debiased ones of
            ``estimator.edges(fdr)``. None draws ``drift_``.
        feature_names : array-like of shape (n_features,), default=None
            The names of the series; by default those seen in ``fit``.
        ax : matplotlib Axes, default=None
            Where to draw; by default a new figure.
        **kwargs : dict
            Passed to :meth:`plot`.

        Returns
        -------
        DriftDisplay
            The display, drawn.
        """
        drift = read_drift(estimator, fdr)
        names = read_names(estimator, feature_names)
        return cls(drift, feature_names=names).plot(ax, **kwargs)

    def plot(
        self,
        ax: Axes | None = None,
        *,
        vmax: float | None = None,
        cmap: Any = "RdBu_r",
        colorbar: bool = True,
        include_values: bool | None = None,
    ) -> Self:
        """Draw the heat map.

        Parameters
        ----------
        ax : matplotlib Axes, default=None
            Where to draw; by default a new figure.
        vmax : float, default=None
            The colours span ``-vmax`` to ``vmax``. By default this is the largest
            entry off the diagonal, so that a strong diagonal hides no edge.
        cmap : str or matplotlib Colormap, default="RdBu_r"
            A diverging colour map.
        colorbar : bool, default=True
            Whether to add a colour bar.
        include_values : bool, default=None
            Whether to write the non-zero entries in their cells; by default if they
            have room.

        Returns
        -------
        self
            The display.
        """
        drift = check_drift(self.drift)
        names = check_names(self.feature_names, len(drift))
        largest = np.abs(drift).max()
        if vmax is None:
            vmax = np.abs(off_diagonal(drift)).max() or largest or 1.0
        vmax = check_number(vmax, "vmax", above=0)
        colorbar = check_flag(colorbar, "colorbar")
        if include_values is not None:
            check_flag(include_values, "include_values")

        side = min(4 + len(drift) / 12, 10)
        [self.ax_] = get_axes(ax, (side + 1.4, side))
        self.figure_ = self.ax_.figure
        self.image_ = self.ax_.imshow(
            np.ma.masked_equal(drift, 0),
            cmap=cmap,
            vmin=-vmax,
            vmax=vmax,
            interpolation="nearest",
        )
        cell = size_in_points(self.ax_).min() / len(drift)
        self._label(names, cell)
        if include_values or (include_values is None and cell >= _CELL_FOR_VALUES):
            self._write_values(drift, vmax, cell)
        if colorbar:
            self.figure_.colorbar(
                self.image_,
                ax=self.ax_,
                label="Drift",
                shrink=0.7,
                extend="both" if largest > vmax else "neither",
            )
        return self

    def _label(self, names: list[str], cell: float) -> None:
        """Name every series, or as many as stay legible."""
        every = math.ceil(_SMALLEST_FONT / cell)
        ticks, labels = range(0, len(names), every), names[::every]
        size = min(0.95 * every * cell, 10)
        is_wide = 0.7 * size * max(map(len, labels)) > every * cell
        self.ax_.set_xticks(ticks, labels, fontsize=size, rotation=90 * is_wide)
        self.ax_.set_yticks(ticks, labels, fontsize=size)
        self.ax_.tick_params(length=0)
        self.ax_.set(xlabel="Source", ylabel="Target")
        self.ax_.grid(False)

    def _write_values(self, drift: FloatArray, vmax: float, cell: float) -> None:
        # Two or three digits of the largest edge, and as many decimals for the rest.
        decimals = max(2 - math.ceil(math.log10(vmax / 2)), 0)
        form = f"z.{decimals}f" if decimals <= 4 and vmax < 1e5 else ".1e"
        size = min(1.5 * cell / len(format(-np.abs(drift).max(), form)), 10)
        for target, source in np.argwhere(drift):
            value = drift[target, source]
            is_dark = np.mean(self.image_.to_rgba(value)[:3]) < 0.55
            self.ax_.text(
                source,
                target,
                format(value, form),
                color="white" if is_dark else "black",
                fontsize=size,
                ha="center",
                va="center",
            )
