"""The drift as a directed network."""

from __future__ import annotations

import math
from collections.abc import Iterable
from colorsys import hsv_to_rgb
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ouslope._input._groups import read_groups
from ouslope._typing import FloatArray, IndexArray
from ouslope._validation import check_count, check_flag, check_numbers
from ouslope.plot._canvas import BLUE, GREY, RED, get_axes, size_in_points
from ouslope.plot._inputs import (
    check_drift,
    check_labels,
    check_names,
    off_diagonal,
    read_drift,
    read_names,
)

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Points = NDArray[np.complex128]  # x + iy

# Of the pull on an arc: in radii between neighbours, and more for each unit of length.
_LEAST_DEPTH, _DEPTH = 0.22, 0.25
_PARTING = 0.08  # all arcs bend to their right, which parts an edge from its reverse
# Far from the blue and the red of the arrows, for as long as colours last.
_GROUP_COLORS = [
    "#e69f00", "#009e73", "#7b3294", "#56b4e9", "#8c510a", "#f781bf",
    "#222222", "#b5bd22", "#999999", "#00585e", "#fb8072", "#bcaee0",
]  # fmt: skip
_TONES = [(0.9, 0.9), (1.0, 0.5), (0.4, 0.95)]  # (saturation, value): vivid, dark, pale


class NetworkDisplay:
    """The drift as a directed network, with an arrow from each source to its targets.

    A blue arrow is a negative entry: the target follows the source. A red one is a
    positive entry: the target moves against it. Larger entries have thicker arrows, and
    series with more targets have larger nodes.

    Parameters
    ----------
    drift : array-like of shape (n_features, n_features)
        The drift, indexed ``[target, source]``. Each non-zero entry off the diagonal is
        an edge.
    feature_names : array-like of shape (n_features,), default=None
        The names of the series; by default their numbers.
    groups : array-like of shape (n_features,), dict or Series, default=None
        The group of each series, in the order of the columns or by their names. A group
        has one colour, and one arc of the circle.
    scales : array-like of shape (n_features,), default=None
        The typical size of each series' moves. An edge's size is then free of units:
        ``abs(drift[i, j]) * scales[j] / scales[i]``. ``from_estimator`` takes the
        standard deviations of the noise.

    Attributes
    ----------
    arrows_ : dict of matplotlib FancyArrowPatch
        The arrow of each edge, keyed by the column numbers ``(source, target)``.
    nodes_ : matplotlib PathCollection
        The nodes.
    labels_ : list of matplotlib Annotation
        Their names.
    ax_ : matplotlib Axes
        The axes that hold the network.
    figure_ : matplotlib Figure
        Their figure.

    See Also
    --------
    DriftDisplay : The same entries as a heat map, which suits dense networks.

    Examples
    --------
    >>> from ouslope import OULasso, OUSimulator
    >>> from ouslope.plot import NetworkDisplay
    >>> X = OUSimulator([[1, 0], [-1, 1]], dt=0.1, random_state=0).sample(5000)
    >>> display = NetworkDisplay.from_estimator(OULasso(dt=0.1).fit(X), fdr=0.01)
    >>> list(display.arrows_)
    [(0, 1)]
    """

    def __init__(
        self,
        drift: ArrayLike,
        *,
        feature_names: Iterable[Any] | None = None,
        groups: Any = None,
        scales: ArrayLike | None = None,
    ) -> None:
        self.drift = drift
        self.feature_names = feature_names
        self.groups = groups
        self.scales = scales

    @classmethod
    def from_estimator(
        cls,
        estimator: Any,
        *,
        fdr: float | None = 0.1,
        feature_names: Iterable[Any] | None = None,
        groups: Any = None,
        ax: Axes | None = None,
        **kwargs: Any,
    ) -> Self:
        """Draw the significant edges of a fitted estimator.

        Parameters
        ----------
        estimator : estimator instance
            A fitted drift estimator.
        fdr : float or None, default=0.1
            The edges are those of ``estimator.edges(fdr)``. None draws the non-zero
            entries of ``drift_``, of which many more may be false.
        feature_names : array-like of shape (n_features,), default=None
            The names of the series; by default those seen in ``fit``.
        groups : array-like of shape (n_features,), dict or Series, default=None
            The group of each series, in the order of the columns or by their names. A
            group has one colour, and one arc of the circle.
        ax : matplotlib Axes, default=None
            Where to draw; by default a new figure.
        **kwargs : dict
            Passed to :meth:`plot`.

        Returns
        -------
        NetworkDisplay
            The display, drawn.
        """
        drift = read_drift(estimator, fdr)
        names = read_names(estimator, feature_names)
        variances = np.diag(estimator.noise_covariance_ + estimator.jump_covariance_)
        scales = np.sqrt(np.where(variances > 0, variances, 1))
        display = cls(drift, feature_names=names, groups=groups, scales=scales)
        return display.plot(ax, **kwargs)

    def plot(
        self,
        ax: Axes | None = None,
        *,
        positions: ArrayLike | None = None,
        max_edges: int = 500,
        legend: bool = True,
    ) -> Self:
        """Draw the network.

        Parameters
        ----------
        ax : matplotlib Axes, default=None
            Where to draw; by default a new figure.
        positions : array-like of shape (n_features, 2), default=None
            The place of each node, as on a map. By default they run clockwise round a
            circle from its top, in the order of the columns and group by group.
        max_edges : int, default=500
            Only so many of the largest edges are drawn. The title tells of any others.
        legend : bool, default=True
            Whether to explain the colours.

        Returns
        -------
        self
            The display.
        """
        drift = _standardize(off_diagonal(check_drift(self.drift)), self.scales)
        labels = check_labels(self.feature_names, len(drift))
        names = check_names(labels, len(drift))
        codes = np.zeros(len(drift), dtype=np.intp)
        groups: list[Any] = []
        if self.groups is not None:
            codes, groups = read_groups(self.groups, labels)
        points = _place(positions, codes)
        max_edges = check_count(max_edges, "max_edges")
        legend = check_flag(legend, "legend")

        side = min(4.5 + len(drift) / 14, 10)
        [self.ax_] = get_axes(ax, (side + min(max(map(len, names)) / 6, 4), side))
        self.figure_ = self.ax_.figure
        # The distance between neighbours on the circle, in points.
        room = (
            0.75 * math.pi * size_in_points(self.ax_).min() / (len(drift) + len(groups))
        )
        n_targets = np.count_nonzero(drift, axis=0)
        growth = np.sqrt(n_targets / max(n_targets.max(), 1))
        radii = min(0.4 * room, 9) * (0.45 + 0.55 * growth)
        colors = _group_colors(len(groups))
        self.nodes_ = self.ax_.scatter(
            points.real,
            points.imag,
            (2 * radii) ** 2,
            [colors[code] for code in codes],
            linewidths=0,
            zorder=3,
        )

        edges = np.argwhere(drift)
        edges = edges[np.argsort(np.abs(drift[drift != 0]), kind="stable")]
        self._draw_arrows(drift, edges[-max_edges:], points, radii, positions is None)
        if len(edges) > max_edges:
            self.ax_.set_title(f"The {max_edges:,} largest of {len(edges):,} edges")
        elif not len(edges):
            self.ax_.set_title("No edges")
        self._draw_names(names, points, radii, room, positions is None)
        if legend:
            self._draw_legend(groups, colors, has_edges=len(edges) > 0)
        self.ax_.set_axis_off()
        return self

    def _draw_arrows(
        self,
        drift: FloatArray,
        edges: IndexArray,
        points: Points,
        radii: FloatArray,
        on_circle: bool,
    ) -> None:
        from matplotlib.patches import FancyArrowPatch

        largest = np.abs(drift).max()
        thickness = np.clip(12 / math.sqrt(len(edges) + 1), 1.0, 2.4)
        self.arrows_ = {}
        for target, source in edges.tolist():
            start, end = points[source], points[target]
            strength = abs(drift[target, source]) / largest
            bend = _bend(start, end) if on_circle else _PARTING
            self.arrows_[source, target] = arrow = FancyArrowPatch(
                (start.real, start.imag),
                (end.real, end.imag),
                arrowstyle="-|>",
                connectionstyle=f"arc3,rad={bend}",
                color=RED if drift[target, source] > 0 else BLUE,
                alpha=0.35 + 0.5 * strength,
                linewidth=thickness * (0.25 + 0.75 * strength),
                mutation_scale=4 + 4 * thickness,
                shrinkA=radii[source],
                shrinkB=radii[target] + 1,
            )
            self.ax_.add_artist(arrow)

    def _draw_names(
        self,
        names: list[str],
        points: Points,
        radii: FloatArray,
        room: float,
        on_circle: bool,
    ) -> None:
        size = min(0.8 * room, 10)
        width = 0.6 * size * max(map(len, names))
        is_radial = on_circle and width > room
        self.labels_ = []
        for name, point, radius in zip(names, points, radii, strict=True):
            outwards = point if on_circle else 1j
            offset = (radius + 3) * outwards
            label = self.ax_.annotate(
                name,
                (point.real, point.imag),
                (offset.real, offset.imag),
                textcoords="offset points",
                fontsize=size,
                **_alignment(outwards, is_radial),
            )
            self.labels_.append(label)
        # Keep the names inside the axes, clear of the title and the legend.
        reach = np.array([width, width if is_radial else size]) + radii.max() + 4
        places = np.column_stack([points.real, points.imag])
        span = np.ptp(places, axis=0).max() or 1.0
        whole = size_in_points(self.ax_)
        pad = span * reach / np.maximum(whole - 2 * reach, whole / 3).min()
        xlim, ylim = zip(
            places.min(axis=0) - pad, places.max(axis=0) + pad, strict=True
        )
        self.ax_.set(xlim=xlim, ylim=ylim, aspect="equal")

    def _draw_legend(self, groups: list[Any], colors: Any, *, has_edges: bool) -> None:
        from matplotlib.lines import Line2D

        n_rows = max(math.ceil(len(groups) / 4), 2) if groups else 1
        handles, labels = [], []
        if has_edges:  # in a column of their own
            n_blanks = n_rows - 2
            strokes = [BLUE, RED] + ["none"] * n_blanks
            handles += [Line2D([], [], color=c, linewidth=2) for c in strokes]
            labels += ["Follows (drift < 0)", "Opposes (drift > 0)"] + [""] * n_blanks
        for label, color in zip(check_names(groups, len(groups)), colors, strict=False):
            handles.append(Line2D([], [], color=color, marker="o", linestyle=""))
            labels.append(label)
        if labels:
            self.ax_.legend(
                handles,
                labels,
                loc="upper center",
                bbox_to_anchor=(0.5, 0),
                ncols=math.ceil(len(labels) / n_rows),
                frameon=False,
                fontsize="small",
            )


def _standardize(drift: FloatArray, scales: ArrayLike | None) -> FloatArray:
    if scales is None:
        return drift
    sizes = check_numbers(scales, "scales")
    if sizes.shape != (len(drift),) or (sizes <= 0).any():
        raise ValueError(
            f"scales must hold a positive number for each of the {len(drift)} series."
        )
    return np.asarray(drift * sizes / sizes[:, None])


def _group_colors(n_groups: int) -> list[Any]:
    """Return a colour of its own for each group, or grey if there are none."""
    if n_groups <= len(_GROUP_COLORS):
        return _GROUP_COLORS[:n_groups] or [GREY]
    # Evenly spaced hues, where neighbours differ in tone.
    return [hsv_to_rgb(k / n_groups, *_TONES[k % len(_TONES)]) for k in range(n_groups)]


def _bend(start: complex, end: complex) -> float:
    """Return how far to its right an arc across the circle bends, over its length.

    It dives towards the centre however near its ends are, clear of the nodes between.
    """
    half = float(np.angle(end / start)) / 2
    depth = (_LEAST_DEPTH / abs(end - start) + _DEPTH) * math.cos(half)
    return _PARTING * (1 + depth) - math.copysign(depth, half)


def _place(positions: ArrayLike | None, codes: IndexArray) -> Points:
    n_features = len(codes)
    if positions is None:  # with an empty place after each group, if there are several
        slots = np.argsort(np.argsort(codes, kind="stable")) + codes
        n_slots = slots.max() + 1 + codes.any()
        return np.asarray(1j * np.exp(-2j * np.pi * slots / n_slots))
    places = check_numbers(positions, "positions")
    if places.shape != (n_features, 2):
        raise ValueError(
            f"positions must have shape ({n_features}, 2), an x and a y for each "
            f"series; got {places.shape}."
        )
    return np.asarray(places @ [1, 1j])


def _alignment(outwards: complex, is_radial: bool) -> dict[str, Any]:
    """Return how to set a name that lies in the unit direction ``outwards``."""
    if is_radial:
        is_right = outwards.real > -1e-9
        return {
            "ha": "left" if is_right else "right",
            "va": "center",
            "rotation": np.angle(outwards if is_right else -outwards, deg=True),
            "rotation_mode": "anchor",
        }
    x, y = np.digitize([outwards.real, outwards.imag], [-0.2, 0.2])
    return {"ha": ("right", "center", "left")[x], "va": ("top", "center", "bottom")[y]}
