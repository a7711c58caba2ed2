"""Noise with infinitely many small jumps: Brownian motion on a random clock."""

import math
from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ouslope._typing import FloatArray
from ouslope._validation import check_number
from ouslope.simulation._flow import Flow
from ouslope.simulation._jumps import Jumps
from ouslope.simulation._random import standard_normal

# A cell is this share of the fastest time scale of the drift or, further back where
# the fast modes have died out, of its own distance to the end of the step.
_CELL_SHARE = 1 / 8


class _Subordinated(Jumps):
    """``skew * T + scale * W(T)`` for each series, on a clock ``T`` of mean speed 1.

    The jumps cannot be listed, so a step is cut into cells. The exact increment of each
    cell, less its mean, acts at a uniform time in the cell. That keeps the first three
    moments exact however wide the cell is.
    """

    @property
    @abstractmethod
    def _parameters(self) -> tuple[float, float, float]:
        """The skew, the scale, and the variance of the clock per unit time."""

    @abstractmethod
    def _clock(self, durations: FloatArray, rng: np.random.Generator) -> FloatArray:
        """Draw the time that the clock shows after each duration."""

    def _covariance(self, d: int) -> FloatArray:
        skew, scale, clock_variance = self._parameters
        return (scale**2 + skew**2 * clock_variance) * np.eye(d)

    def _increments(
        self, durations: FloatArray, d: int, rng: np.random.Generator
    ) -> FloatArray:
        skew, scale, _ = self._parameters
        clock = self._clock(np.repeat(durations[:, None], d, axis=1), rng)
        return skew * clock + scale * np.sqrt(clock) * standard_normal(clock.shape, rng)

    def _n_draws(self, flow: Flow, gaps: FloatArray) -> FloatArray:
        return _cell_edges(flow, gaps).searchsorted(gaps).astype(np.float64)

    def _shocks(
        self, flow: Flow, batches: list[FloatArray], rng: np.random.Generator
    ) -> Iterator[FloatArray]:
        (skew, _, _), d = self._parameters, len(flow.drift)
        for gaps in batches:
            edges = _cell_edges(flow, gaps)
            counts = edges.searchsorted(gaps)
            bounds = np.append(0, counts.cumsum())
            cells = np.arange(bounds[-1]) - bounds[:-1].repeat(counts)
            widths = np.minimum(edges[cells + 1], gaps.repeat(counts)) - edges[cells]
            sizes = self._increments(widths, d, rng) - skew * widths[:, None]
            lags = edges[cells] + widths * rng.random(len(cells))
            yield flow.collect(sizes, lags, bounds)


def _cell_edges(flow: Flow, gaps: FloatArray) -> FloatArray:
    """Return the lags that bound the cells, from 0 to beyond the longest gap."""
    edges, longest = [0.0], gaps.max(initial=0)
    while edges[-1] < longest:
        edges.append(edges[-1] + _CELL_SHARE * max(flow.time_scale, edges[-1]))
    return np.array(edges)


@dataclass(frozen=True)
class VarianceGamma(_Subordinated):
    """Variance gamma noise, independent for each series.

    This is ``theta * T + sigma * W(T)``, where ``T`` is a gamma process with mean 1 and
    variance ``nu`` per unit time. Simulated paths have its exact mean, covariance and
    skewness at any step; higher moments are close.

    Parameters
    ----------
    sigma : float
        Volatility of the Brownian motion, >= 0.
    nu : float
        Variance of the clock per unit time, > 0. The larger, the heavier the tails.
    theta : float, default=0
        Drift of the Brownian motion. Its sign is that of the skewness.

    See Also
    --------
    NormalInverseGaussian : The same on an inverse Gaussian clock.
    CompoundPoisson : Finitely many jumps.

    Examples
    --------
    The variance per unit time is ``sigma**2 + theta**2 * nu``, here 2.

    >>> from ouslope.simulation import OUSimulator, VarianceGamma
    >>> jumps = VarianceGamma(sigma=1.0, nu=0.25, theta=-2.0)
    >>> X = OUSimulator(noise_covariance=0, jumps=jumps, random_state=0).sample(50_000)
    >>> round(float(X.var()), 1)
    1.0
    """

    sigma: float
    nu: float
    theta: float = 0

    def __post_init__(self) -> None:
        check_number(self.sigma, "sigma", at_least=0)
        check_number(self.nu, "nu", above=0)
        check_number(self.theta, "theta")

    @property
    def _parameters(self) -> tuple[float, float, float]:
        return self.theta, self.sigma, self.nu

    def _clock(self, durations: FloatArray, rng: np.random.Generator) -> FloatArray:
        return self.nu * rng.standard_gamma(durations / self.nu)


@dataclass(frozen=True)
class NormalInverseGaussian(_Subordinated):
    """Normal inverse Gaussian noise, independent for each series.

    Over a time ``t`` its increment is ``scipy.stats.norminvgauss(alpha * delta * t,
    beta * delta * t, scale=delta * t)``. Simulated paths have its exact mean,
    covariance and skewness at any step; higher moments are close.

    Parameters
    ----------
    alpha : float
        Steepness of the tails, > 0. The smaller, the heavier they are.
    beta : float
        Asymmetry, strictly between ``-alpha`` and ``alpha``.
    delta : float
        Scale per unit time, > 0.

    See Also
    --------
    VarianceGamma : The same on a gamma clock.
    CompoundPoisson : Finitely many jumps.

    Examples
    --------
    With ``beta = 0`` the variance per unit time is ``delta / alpha``, here 2.

    >>> from ouslope.simulation import NormalInverseGaussian, OUSimulator
    >>> jumps = NormalInverseGaussian(alpha=1.0, beta=0.0, delta=2.0)
    >>> X = OUSimulator(noise_covariance=0, jumps=jumps, random_state=0).sample(50_000)
    >>> round(float(X.var()), 1)
    1.0
    """

    alpha: float
    beta: float
    delta: float

    def __post_init__(self) -> None:
        alpha = check_number(self.alpha, "alpha", above=0)
        check_number(self.beta, "beta", above=-alpha, below=alpha)
        check_number(self.delta, "delta", above=0)

    @property
    def _parameters(self) -> tuple[float, float, float]:
        gamma = math.sqrt((self.alpha - self.beta) * (self.alpha + self.beta))
        speed = self.delta / gamma
        return self.beta * speed, math.sqrt(speed), 1 / (self.delta * gamma)

    def _clock(self, durations: FloatArray, rng: np.random.Generator) -> FloatArray:
        # Michael, Schucany and Haas, arranged so that short durations do not cancel.
        _, _, clock_variance = self._parameters
        w = (
            clock_variance
            * standard_normal(durations.shape, rng) ** 2
            / (2 * durations)
        )
        ratio = 1 + w + np.sqrt(w) * np.sqrt(w + 2)
        is_long = rng.random(durations.shape) * (1 + ratio) < 1
        return np.asarray(np.where(is_long, durations * ratio, durations / ratio))
