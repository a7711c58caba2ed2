"""The axes to draw on, and the colours that the pictures share."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

import numpy as np

from ouslope._typing import FloatArray

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# The two sides of the "RdBu_r" colour map, so that a sign has one colour everywhere.
BLUE, RED = "#2166ac", "#b2182b"
GREY = "0.45"


def get_axes(
    ax: Any,
    size: tuple[float, float],
    n_panels: int = 1,
    n_columns: int = 1,
) -> list[Axes]:
    """Return the given axes, or those of a new figure of ``size`` inches a panel."""
    try:
        from matplotlib.axes import Axes
    except ImportError as error:
        raise ImportError(
            "Drawing needs matplotlib, which comes with the plot extra. Run "
            "pip install matplotlib."
        ) from error
    if ax is None:
        return _new_axes(size, n_panels, n_columns)
    axes = list(np.ravel(ax))
    if len(axes) != n_panels or not all(isinstance(one, Axes) for one in axes):
        raise ValueError(
            f"ax must be None or {n_panels} matplotlib Axes, one for each panel; "
            f"got {ax!r}."
        )
    return axes


def _new_axes(size: tuple[float, float], n_panels: int, n_columns: int) -> list[Axes]:
    # Only here: axes of the user's own need no pyplot, nor its global state.
    import matplotlib.pyplot as plt

    n_rows = math.ceil(n_panels / n_columns)
    figure = plt.figure(
        figsize=(n_columns * size[0], n_rows * size[1]), layout="compressed"
    )
    return [figure.add_subplot(n_rows, n_columns, k + 1) for k in range(n_panels)]


def size_in_points(ax: Axes) -> FloatArray:
    """Return the width and the height of ``ax``, to which labels must be fitted."""
    return np.array([72 * side / ax.figure.dpi for side in ax.bbox.size])
