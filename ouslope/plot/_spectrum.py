"""The raw and the cleaned spectrum, against that of pure noise."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike

from ouslope._typing import FloatArray
from ouslope._validation import check_number, check_numbers
from ouslope.plot._canvas import BLUE, GREY, RED, get_axes
from ouslope.plot._inputs import check_estimator

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_ROUNDING = 1e-10  # eigenvalues below this share of the largest are zeros


class SpectrumDisplay:
    """The eigenvalues before and after cleaning, against the Marchenko-Pastur law.

    The law gives the eigenvalue that pure noise would have at each rank. It is scaled
    to match the typical sample eigenvalue, so a few strong factors do not shift it.
    What rises well above its range is structure. The scale is logarithmic, and leaves
    out the zeros that come of having more series than rows.

    Parameters
    ----------
    sample_eigenvalues : array-like of shape (n_features,)
        The spectrum before cleaning, largest first.
    eigenvalues : array-like of shape (n_features,)
        The spectrum after cleaning, in the same order.
    ratio : float
        The number of series over the effective number of rows.

    Attributes
    ----------
    sample_line_ : matplotlib Line2D
        The spectrum before cleaning.
    cleaned_line_ : matplotlib Line2D
        The spectrum after cleaning.
    noise_line_ : matplotlib Line2D
        The quantiles of the Marchenko-Pastur law.
    ax_ : matplotlib Axes
        The axes that hold them.
    figure_ : matplotlib Figure
        Their figure.

    Examples
    --------
    >>> import numpy as np
    >>> from ouslope import RIECovariance
    >>> from ouslope.plot import SpectrumDisplay
    >>> X = np.random.default_rng(0).standard_normal((200, 50))
    >>> display = SpectrumDisplay.from_estimator(RIECovariance().fit(X))
    >>> print(f"{display.ratio:.2f}")
    0.25
    """

    def __init__(
        self, sample_eigenvalues: ArrayLike, eigenvalues: ArrayLike, *, ratio: float
    ) -> None:
        self.sample_eigenvalues = sample_eigenvalues
        self.eigenvalues = eigenvalues
        self.ratio = ratio

    @classmethod
    def from_estimator(cls, estimator: Any, *, ax: Axes | None = None) -> Self:
        """Draw the spectra of a fitted estimator.

        Parameters
        ----------
        estimator : RIECovariance
            The fitted estimator.
        ax : matplotlib Axes, default=None
            Where to draw; by default a new figure.

        Returns
        -------
        SpectrumDisplay
            The display, drawn.
        """
        check_estimator(estimator, "sample_eigenvalues_", "an RIECovariance")
        sample = estimator.sample_eigenvalues_
        ratio = len(sample) / estimator.effective_n_samples_
        return cls(sample, estimator.eigenvalues_, ratio=ratio).plot(ax)

    def plot(self, ax: Axes | None = None) -> Self:
        """Draw the spectra by rank.

        Parameters
        ----------
        ax : matplotlib Axes, default=None
            Where to draw; by default a new figure.

        Returns
        -------
        self
            The display.
        """
        sample = check_numbers(self.sample_eigenvalues, "sample_eigenvalues")
        cleaned = check_numbers(self.eigenvalues, "eigenvalues")
        if sample.ndim != 1 or sample.shape != cleaned.shape or not (sample > 0).any():
            raise ValueError(
                "sample_eigenvalues and eigenvalues must be equally long lists, of at "
                f"least one series that varies; got shapes {sample.shape} and "
                f"{cleaned.shape}."
            )
        ratio = check_number(self.ratio, "ratio", above=0)
        sample = np.where(sample > _ROUNDING * sample.max(), sample, np.nan)
        noise = _marchenko_pastur(len(sample), ratio)
        scale = np.nanmedian(sample / noise)
        lower, upper = scale * (1 + np.array([-1, 1]) * np.sqrt(ratio)) ** 2

        [self.ax_] = get_axes(ax, (6.4, 4.2))
        self.figure_ = self.ax_.figure
        ranks = np.arange(1, len(sample) + 1)
        size = 8 if len(ranks) <= 30 else 3.5
        [self.sample_line_] = self.ax_.plot(
            ranks, sample, "o", color=RED, ms=size, fillstyle="none", label="Sample"
        )
        [self.cleaned_line_] = self.ax_.plot(
            ranks, cleaned, ".", color=BLUE, ms=size, label="Cleaned"
        )
        label = f"Marchenko-Pastur law, ratio {ratio:.2g}"
        [self.noise_line_] = self.ax_.plot(
            ranks, scale * noise, color=GREY, zorder=1.5, label=label
        )
        self.ax_.set(xlabel="Rank", ylabel="Eigenvalue", yscale="log")
        # Near a ratio of one the law reaches down to zero, and must not set the view.
        lower = max(lower, self.ax_.get_ylim()[0])
        self.ax_.axhspan(lower, upper, color="0.92", zorder=0, label="Its range")
        self._format_ticks()
        self.ax_.legend(loc="upper right")
        return self

    def _format_ticks(self) -> None:
        from matplotlib import ticker

        self.ax_.locator_params("x", integer=True)
        low, high = self.ax_.get_ylim()
        if high < 1000 * low:
            self.ax_.yaxis.set_major_locator(ticker.LogLocator(subs=(1, 2, 5)))
            self.ax_.yaxis.set_major_formatter("{x:g}")
            self.ax_.yaxis.set_minor_formatter(ticker.NullFormatter())


def _marchenko_pastur(n_features: int, ratio: float) -> FloatArray:
    """Return the law's quantile at each rank, largest first; NaN for its zeros."""
    # In the angle that sweeps the support, the density has no singular edges.
    n_cells = 2000
    bounds = np.linspace(0, np.pi, n_cells + 1)

    def eigenvalue(angle: FloatArray) -> FloatArray:
        return np.asarray(1 + ratio + 2 * np.sqrt(ratio) * np.cos(angle))

    middles = (bounds[1:] + bounds[:-1]) / 2
    masses = 2 * np.sin(middles) ** 2 / eigenvalue(middles) / n_cells
    above = np.append(0, np.cumsum(masses))
    shares = (np.arange(n_features) + 0.5) / n_features
    return eigenvalue(np.interp(shares, above, bounds, right=np.nan))
