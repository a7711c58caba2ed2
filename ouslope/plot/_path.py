"""The regularisation path and the cross-validation curve."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike

from ouslope._typing import FloatArray
from ouslope._validation import check_count, check_numbers
from ouslope.plot._canvas import BLUE, get_axes
from ouslope.plot._inputs import (
    check_estimator,
    check_names,
    off_diagonal,
    read_names,
)

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class RegularizationPathDisplay:
    """Each edge against ``alpha``, above the cross-validation curve if there is one.

    The penalty falls from left to right. The curve is the held-out log-likelihood less
    that of the best ``alpha``, with the standard error of this difference over folds.

    Parameters
    ----------
    alphas : array-like of shape (n_alphas,)
        The strengths of the penalty.
    drifts : array-like of shape (n_alphas, n_features, n_features)
        The drift at each. The diagonal is not drawn.
    cv_scores : array-like of shape (n_alphas, n_folds), default=None
        The held-out scores at each.
    alpha : float, default=None
        The chosen strength, to be marked.
    feature_names : array-like of shape (n_features,), default=None
        The names of the series; by default their numbers.

    Attributes
    ----------
    lines_ : list of matplotlib Line2D
        The named edges, in the order in which they enter.
    other_lines_ : matplotlib LineCollection
        The other edges that are ever non-zero.
    cv_line_ : matplotlib Line2D or None
        The cross-validation curve.
    ax_ : matplotlib Axes
        The axes of the path.
    cv_ax_ : matplotlib Axes or None
        The axes of the curve.
    figure_ : matplotlib Figure
        Their figure.

    Examples
    --------
    >>> from ouslope import OULassoCV, OUSimulator
    >>> from ouslope.plot import RegularizationPathDisplay
    >>> X = OUSimulator([[1, 0], [-1, 1]], dt=0.1, random_state=0).sample(5000)
    >>> model = OULassoCV(dt=0.1).fit(X)
    >>> display = RegularizationPathDisplay.from_estimator(model, X)
    >>> display.lines_[0].get_label()
    '0 → 1'
    """

    def __init__(
        self,
        alphas: ArrayLike,
        drifts: ArrayLike,
        *,
        cv_scores: ArrayLike | None = None,
        alpha: float | None = None,
        feature_names: Iterable[Any] | None = None,
    ) -> None:
        self.alphas = alphas
        self.drifts = drifts
        self.cv_scores = cv_scores
        self.alpha = alpha
        self.feature_names = feature_names

    @classmethod
    def from_estimator(
        cls,
        estimator: Any,
        X: Any,
        *,
        alphas: int | ArrayLike | None = None,
        times: ArrayLike | None = None,
        exog: Any = None,
        feature_names: Iterable[Any] | None = None,
        ax: Any = None,
        **kwargs: Any,
    ) -> Self:
        """Compute and draw the path of a fitted estimator.

        Parameters
        ----------
        estimator : estimator instance
            A fitted drift estimator with a penalty. It is left as it was.
        X : array-like of shape (n_times, n_features), or several such paths
            The paths that it was fitted on.
        alphas : int or array-like, default=None
            The values to try, or their number. By default they are the ``alphas_`` of a
            cross-validated estimator, whose curve is then drawn too, or else 30.
        times : array-like of shape (n_times,) or (n_paths, n_times), default=None
            The model time of each row, if ``fit`` was given it.
        exog : array-like of shape (n_times, n_inputs), default=None
            The known inputs, if ``fit`` was given them.
        feature_names : array-like of shape (n_features,), default=None
            The names of the series; by default those seen in ``fit``.
        ax : matplotlib Axes or a pair of them, default=None
            Where to draw, with a pair if there is a curve; by default a new figure.
        **kwargs : dict
            Passed to :meth:`plot`.

        Returns
        -------
        RegularizationPathDisplay
            The display, drawn.
        """
        check_estimator(
            estimator, "regularization_path", "a penalised estimator, such as OULasso"
        )
        # The path is fitted anew, so nothing else compares X with the fit.
        estimator.score(X, times=times, exog=exog)
        cv_scores = None
        if alphas is None:
            alphas = getattr(estimator, "alphas_", 30)
            cv_scores = getattr(estimator, "cv_scores_", None)
        grid, drifts = estimator.regularization_path(
            X, alphas=alphas, times=times, exog=exog
        )
        names = read_names(estimator, feature_names)
        return cls(
            grid,
            drifts,
            cv_scores=cv_scores,
            alpha=estimator.alpha_,
            feature_names=names,
        ).plot(ax, **kwargs)

    def plot(self, ax: Any = None, *, n_named: int = 7) -> Self:
        """Draw the path, and the curve if there are scores.

        Parameters
        ----------
        ax : matplotlib Axes or a pair of them, default=None
            Where to draw, with a pair if there is a curve; by default a new figure.
        n_named : int, default=7
            So many of the first edges to enter get a colour and a name.

        Returns
        -------
        self
            The display.
        """
        alphas, drifts, scores = self._check_arrays()
        names = check_names(self.feature_names, drifts.shape[1])
        n_named = check_count(n_named, "n_named", at_least=0)
        axes = get_axes(ax, (7, 4.2)) if scores is None else get_axes(ax, (7, 2.9), 2)
        self.ax_, self.figure_ = axes[0], axes[0].figure
        self.cv_ax_ = self.cv_line_ = None

        self._draw_path(alphas, off_diagonal(drifts), names, n_named)
        if scores is not None:
            self.cv_ax_ = axes[1]
            self.cv_line_ = _draw_curve(self.cv_ax_, alphas, scores)
        marks = []
        for panel in axes:
            if self.alpha is not None:
                marks.append(panel.axvline(self.alpha, color="black", ls="--", lw=1))
                marks[-1].set_label(f"alpha = {self.alpha:.3g}")
            if (alphas > 0).all() and self.alpha != 0:
                panel.set_xscale("log")
            else:
                panel.set_xscale("symlog", linthresh=min(alphas[alphas > 0], default=1))
            panel.set_xmargin(0)
            panel.xaxis.set_inverted(True)
        axes[-1].set_xlabel("alpha")
        if handles := self.lines_ + marks[:1]:
            # matplotlib leaves out labels that start with "_", so they are set later.
            legend = self.ax_.legend(
                handles,
                [""] * len(handles),
                loc="upper left",
                bbox_to_anchor=(1, 1),
                frameon=False,
                fontsize="small",
            )
            for text, handle in zip(legend.get_texts(), handles, strict=True):
                text.set_text(handle.get_label())
        return self

    def _check_arrays(self) -> tuple[FloatArray, FloatArray, FloatArray | None]:
        """Return the alphas, the drifts and the scores, largest alpha first."""
        alphas = np.ravel(check_numbers(self.alphas, "alphas"))
        drifts = check_numbers(self.drifts, "drifts")
        if drifts.shape != (len(alphas), *2 * drifts.shape[-1:]):
            raise ValueError(
                f"drifts must hold a square matrix for each of the {len(alphas)} "
                f"alphas; got shape {drifts.shape}."
            )
        order = np.argsort(-alphas, kind="stable")
        if self.cv_scores is None:
            return alphas[order], drifts[order], None
        scores = np.asarray(self.cv_scores, dtype=np.float64)
        if scores.ndim != 2 or len(scores) != len(alphas):
            raise ValueError(
                f"cv_scores must have a row for each of the {len(alphas)} alphas and a "
                f"column for each fold; got shape {scores.shape}."
            )
        return alphas[order], drifts[order], scores[order]

    def _draw_path(
        self, alphas: FloatArray, drifts: FloatArray, names: list[str], n_named: int
    ) -> None:
        from matplotlib.collections import LineCollection

        targets, sources = np.nonzero(drifts.any(axis=0))
        curves = drifts[:, targets, sources].T
        entry = (curves != 0).argmax(axis=1)
        order = np.lexsort((-np.abs(curves[np.arange(len(curves)), entry]), entry))
        self.other_lines_ = LineCollection(
            [np.column_stack([alphas, curve]) for curve in curves[order[n_named:]]],
            colors="0.6",
            linewidths=0.7,
            alpha=min(max(10 / np.sqrt(len(curves) + 1), 0.2), 0.8),
            zorder=1,
        )
        self.ax_.add_collection(self.other_lines_)
        self.ax_.plot(alphas, np.zeros(len(alphas)), color="0.6", linewidth=0.7)
        self.lines_ = []
        for k in order[:n_named]:
            label = f"{names[sources[k]]} → {names[targets[k]]}"
            self.lines_ += self.ax_.plot(alphas, curves[k], label=label)
        self.ax_.set_ylabel("Drift")


def _draw_curve(ax: Axes, alphas: FloatArray, scores: FloatArray) -> Any:
    # Folds differ far more than alphas do, so each is compared with itself.
    losses = scores - scores[scores.mean(axis=1).argmax()]
    mean, n_folds = losses.mean(axis=1), scores.shape[1]
    if n_folds > 1:
        error = losses.std(axis=1, ddof=1) / np.sqrt(n_folds)
        ax.fill_between(alphas, mean - error, mean + error, color=BLUE, alpha=0.2, lw=0)
    ax.set_ylabel("Held-out log-likelihood\nless the best")
    return ax.plot(alphas, mean, color=BLUE, marker=".")[0]
