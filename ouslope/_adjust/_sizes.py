"""The size of the noise: how it goes with the past, and where it is clipped."""

import operator
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from scipy.special import ndtri

from ouslope._linalg import or_infinite, whitener
from ouslope._moments import Moments
from ouslope._moments._reservoir import Reservoir
from ouslope._moments._residuals import quantiles
from ouslope._state import stored
from ouslope._typing import FloatArray, IndexArray

N_FAST = 3  # running means; slower ones show no driver that these miss
_LEVEL = 0.8  # the quantile of the sizes that gives their scale, past any peak at zero
_STICKY = 0.1  # share of moves that are zero, from which they narrow a robust scale
_ENOUGH = 50  # transitions for that
_ROWS_PER_SERIES = 3  # for a regression on all series to leave most of the noise


@stored("trimmer")
@dataclass(frozen=True)
class Trimmer:
    """Clips moves far from a plain forecast, so that no single one steers a check."""

    pull: FloatArray
    scale: FloatArray  # of the moves
    limits: FloatArray | None = None
    # The deviation of the noise on the days it moves, of a series that often does not.
    sticky: FloatArray | float = 0.0

    @classmethod
    def of(cls, plain: Moments) -> Self:
        """Return one that clips nothing yet, about the least-squares forecast."""
        gram, cross, square = plain.gram, plain.cross, plain.square.diagonal()
        if plain.count < _ROWS_PER_SERIES * len(gram):
            gram, cross = np.diag(gram.diagonal()), np.diag(cross.diagonal())
        units = np.sqrt(or_infinite(gram.diagonal()))
        root = whitener(gram / np.outer(units, units)) / units
        return cls(-cross @ root.T @ root, np.sqrt(or_infinite(square)))

    def widened(self, probe: Reservoir, origin: FloatArray, threshold: float) -> Self:
        """Let all within ``threshold`` robust deviations of the ``probe`` pass too."""
        if len(probe) < _ENOUGH:
            return self
        roots, moves = (
            np.sqrt(probe.steps)[:, None],
            np.diff(probe.values, axis=1)[:, 0],
        )
        noise = moves / roots + roots * (probe.values[:, 0] - origin) @ self.pull.T
        sizes = quantiles(np.where(moves == 0, np.nan, np.abs(noise)), _LEVEL)
        sizes = np.nan_to_num(sizes) / ndtri((1 + _LEVEL) / 2)
        limits = threshold * or_infinite(sizes)
        limits = limits if self.limits is None else np.maximum(limits, self.limits)
        sticky = sizes * (np.mean(moves == 0, axis=0) > _STICKY)
        return replace(self, limits=limits, sticky=sticky)

    def trim(self, states: FloatArray, lags: FloatArray, moves: FloatArray) -> "Sizes":
        """Clip the ``moves`` in place. ``lags`` is indexed ``[row, span, series]``."""
        noise = states @ self.pull.T
        noise += moves
        whole = np.einsum("tj,tj->j", noise, noise) / self.scale**2
        if self.limits is not None:
            moves -= noise
            np.clip(noise, -self.limits, self.limits, out=noise)
            moves += noise
        noise, lags = (noise / self.scale) ** 2, (lags[:, :N_FAST] / self.scale) ** 2
        totals, own = lags @ np.ones(len(whole)), np.einsum("tkj->kj", lags)
        sums = np.array([own, np.broadcast_to(own.sum(axis=1)[:, None], own.shape)])
        joint = np.array([np.einsum("tj,tkj->kj", noise, lags), totals.T @ noise])
        return Sizes(len(noise), whole, np.einsum("tj->j", noise), sums, joint)


class Inflation(NamedTuple):
    """White's variance of a score over the classical one, by ``[lag, series]``."""

    own: FloatArray  # on the series' own lag
    total: FloatArray  # on that of any series

    @classmethod
    def none(cls, n_series: int) -> Self:
        return cls(*np.ones((2, N_FAST, n_series)))


@stored("sizes")
@dataclass(frozen=True)
class Sizes:
    """Sums over clipped noise ``e`` and lags ``l``: ``x`` less each fast mean."""

    count: int = 0
    whole: FloatArray | float = 0.0  # Σ e² before clipping
    noise: FloatArray | float = 0.0  # Σ e²
    lags: FloatArray | float = 0.0  # Σ l², laid out like ``Inflation``
    joint: FloatArray | float = 0.0  # Σ e² l²

    def __add__(self, other: Self) -> Self:
        return type(self)(*map(operator.add, vars(self).values(), vars(other).values()))

    def inflation(self, series: IndexArray) -> Inflation:
        if not self.count:
            return Inflation.none(len(series))
        apart = np.asarray(self.lags * self.noise / self.count)
        ratios = np.maximum(self.joint / or_infinite(apart), 1)
        return Inflation(*ratios[..., series])

    def clipped(self) -> FloatArray:
        """Return the factor by which clipping has cut each series' deviation."""
        return np.sqrt(self.whole / or_infinite(self.noise)).clip(1)
