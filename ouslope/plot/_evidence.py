"""The monitor's evidence over time."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike

from ouslope._validation import check_number, fitted_names
from ouslope.plot._canvas import BLUE, GREY, RED, get_axes
from ouslope.plot._inputs import check_estimator, check_labels, check_names

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class EvidenceDisplay:
    """The evidence of a change in the drift, with the threshold and any alarm.

    Evidence grows without bound after a change. Once its log passes 100, the scale
    turns logarithmic above 10, so that the threshold stays in view.

    Parameters
    ----------
    times : array-like of shape (n_blocks,)
        The model time since the reference, at the end of each block.
    log_evidence : array-like of shape (n_blocks,)
        The log of the evidence then.
    log_threshold : float
        The log evidence that raises the alarm.
    alarm_time : float, default=None
        The time of the alarm, if there was one.
    edge : tuple, default=None
        The names ``(source, target)`` of the edge that the alarm blames, or
        ``(None, target)`` for a mean that has moved.

    Attributes
    ----------
    line_ : matplotlib Line2D
        The evidence, from zero at time zero.
    threshold_line_ : matplotlib Line2D
        The threshold.
    alarm_line_ : matplotlib Line2D or None
        The alarm.
    ax_ : matplotlib Axes
        The axes that hold them.
    figure_ : matplotlib Figure
        Their figure.

    Examples
    --------
    >>> from ouslope import DriftMonitor, OUSimulator
    >>> from ouslope.plot import EvidenceDisplay
    >>> before = OUSimulator([[1, 0], [0, 1]], dt=0.1, random_state=0).sample(2000)
    >>> after = OUSimulator([[1, 0], [-1, 1]], dt=0.1, random_state=1).sample(2000)
    >>> monitor = DriftMonitor(dt=0.1).fit(before).partial_fit(after)
    >>> EvidenceDisplay.from_estimator(monitor).edge
    (0, 1)
    """

    def __init__(
        self,
        times: ArrayLike,
        log_evidence: ArrayLike,
        *,
        log_threshold: float,
        alarm_time: float | None = None,
        edge: tuple[Any, Any] | None = None,
    ) -> None:
        self.times = times
        self.log_evidence = log_evidence
        self.log_threshold = log_threshold
        self.alarm_time = alarm_time
        self.edge = edge

    @classmethod
    def from_estimator(
        cls,
        estimator: Any,
        *,
        feature_names: Iterable[Any] | None = None,
        ax: Axes | None = None,
    ) -> Self:
        """Draw the evidence that a monitor has gathered.

        Parameters
        ----------
        estimator : DriftMonitor
            The fitted monitor.
        feature_names : array-like of shape (n_features,), default=None
            The names of the series; by default those seen in ``fit``.
        ax : matplotlib Axes, default=None
            Where to draw; by default a new figure.

        Returns
        -------
        EvidenceDisplay
            The display, drawn.
        """
        check_estimator(estimator, "log_evidence_", "a DriftMonitor")
        edge = estimator.edge_
        if feature_names is not None:
            seen = list(fitted_names(estimator))
            renamed = dict(
                zip(seen, check_labels(feature_names, len(seen)), strict=True)
            )
            edge = edge and (renamed.get(edge[0]), renamed[edge[1]])
        return cls(
            estimator.evidence_times_,
            estimator.log_evidence_,
            log_threshold=estimator.log_threshold_,
            alarm_time=estimator.alarm_time_,
            edge=edge,
        ).plot(ax)

    def plot(self, ax: Axes | None = None) -> Self:
        """Draw the evidence.

        Parameters
        ----------
        ax : matplotlib Axes, default=None
            Where to draw; by default a new figure.

        Returns
        -------
        self
            The display.
        """
        times, evidence = np.append(0, self.times), np.append(0, self.log_evidence)
        if len(times) != len(evidence):
            raise ValueError(
                "times and log_evidence must be equally long; got "
                f"{len(times) - 1} and {len(evidence) - 1} values."
            )
        threshold = check_number(self.log_threshold, "log_threshold")
        [self.ax_] = get_axes(ax, (6.4, 3.8))
        self.figure_ = self.ax_.figure
        if np.abs(evidence).max() > 100:
            self.ax_.set_yscale("symlog", linthresh=10, subs=range(2, 10))
            self.ax_.yaxis.set_major_formatter("{x:g}")

        [self.line_] = self.ax_.plot(times, evidence, color=BLUE, label="Evidence")
        self.threshold_line_ = self.ax_.axhline(
            threshold, color=GREY, ls="--", lw=1, label=f"Threshold, {threshold:.2g}"
        )
        self.alarm_line_ = None
        if self.alarm_time is not None:
            label = f"Alarm at {self.alarm_time:g}"
            if self.edge is not None:
                source, target = check_names(self.edge, 2)
                is_mean = self.edge[0] is None
                label += f": mean of {target}" if is_mean else f": {source} → {target}"
            self.alarm_line_ = self.ax_.axvline(self.alarm_time, color=RED, label=label)
        self.ax_.set(xlabel="Model time since the reference", ylabel="Log evidence")
        self.ax_.set_xmargin(0)
        self.ax_.legend(loc="best")
        return self
