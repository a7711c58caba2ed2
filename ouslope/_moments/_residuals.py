"""The residuals of a pilot fit, and what a sample of them says of the noise."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy.special import ndtri

from ouslope._core._transitions import find_suspects, gather
from ouslope._core._volatility import size_correlations
from ouslope._linalg import or_infinite
from ouslope._moments._chunks import WHOLE, Bins, Chunk
from ouslope._moments._moments import Moments
from ouslope._moments._reservoir import Reservoir
from ouslope._state import Lazy, stored
from ouslope._typing import FloatArray, IndexArray

_ENOUGH = 50  # transitions, for a median or a correlation to mean something
# A series' squared moves over its squared scale, from which they ruin a pilot.
_WILD = 20.0
_CHANCE = 4.5  # standard errors, which one correlation in 150,000 exceeds
_SLIGHT = 0.02  # a correlation of the sizes that moves no cutoff by over a few percent
_USUAL = 3.0  # scales, to which the sizes are clipped so that jumps count for little
# However peaked the noise, at most a fifth of the moves are four scales long.
_UPPER, _LONG = 0.8, 4
_REMOTE = 1e6  # spreads of the states; only a huge outlier takes their mean that far
_FEW = 16  # states, which give their spread to well within such a factor
_SINGLE = 1e-5  # the relative error of a long sum in single precision, at most
_SHIFT = 1.75  # of a stream's scale; six standard errors in a piece of 100 rows


@dataclass(frozen=True)
class Forecast:
    """A pilot fit: over a step in bin ``b`` the velocity is ``-pulls[b] (x - centre)``.

    ``spreads[b]`` is the noise of each series in that bin, up to a factor per series.
    The pilot's pull of ``j`` on ``i`` errs by about ``volatility[i] / extent[j]``.
    """

    centre: FloatArray
    extent: FloatArray  # √(Σ Δ x²)
    volatility: FloatArray  # of the moves that it was fitted to
    pulls: dict[int, FloatArray]
    spreads: dict[int, FloatArray]

    def near(self, states: FloatArray) -> Self:
        """Move a centre that is so far from ``states`` as to cost them their digits."""
        few = np.sort(states[:: len(states) // _FEW + 1], axis=0)
        lower, middle, upper = few[len(few) * np.arange(1, 4) // 4]
        is_lost = np.abs(self.centre - middle) > _REMOTE * or_infinite(upper - lower)
        return replace(self, centre=np.where(is_lost, middle, self.centre))

    def distance(self, other: Self, by_bin: dict[int, Moments]) -> FloatArray:
        """Return the mean square by which each series' residuals differ."""
        total = np.zeros_like(self.centre)
        for key, part in by_bin.items():
            change = (self.pulls[key] - other.pulls[key]) / self.spreads[key][:, None]
            total += np.sum(change @ part.gram * change, axis=1)
        return total / sum(part.count for part in by_bin.values())


@stored("volatility")
@dataclass(frozen=True)
class Volatility:
    """The size of the noise ``e``, jumps aside, and how it grows with the states."""

    scale: FloatArray  # robust
    # The rows of White's ratio <e_i² x_j²> / <e_i²> <x_j²>, then <e_i²>, then <x_j²>.
    # Fourth powers themselves could overflow.
    squares: Lazy[FloatArray]

    def blend(self, other: Self, share: float) -> Self:
        """Move towards ``other`` by ``share``."""
        parts = (1 - share, self.squares.get()), (share, other.squares.get())
        means = sum(weight * part[-2:] for weight, part in parts)
        ratios = sum(
            weight * part[:-2] * np.outer(*(part[-2:] / or_infinite(means)))
            for weight, part in parts
        )
        squares = np.vstack([ratios, means])
        # A crisis is left to the running volatility.
        limit = _SHIFT * or_infinite(self.scale)
        scale = (1 - share) * self.scale + share * np.minimum(other.scale, limit)
        return type(self)(scale, Lazy(lambda: squares))

    @property
    def inflation(self) -> FloatArray:
        """White's variance of each entry over the classical one, if it is larger."""
        return np.maximum(self.squares.get()[:-2], 1)


def white_squares(noise: FloatArray, states: FloatArray, limits: Any) -> FloatArray:
    """Return ``Volatility.squares``, without the noise beyond ``limits``."""
    squares = np.array([noise * (np.abs(noise) <= limits), states]) ** 2
    means = squares.mean(axis=1)
    noise, states = squares / or_infinite(means)[:, None]
    return np.vstack([noise.T @ states / len(noise), means])


class Residuals:
    """Those of ``forecast``, centred and measured on a ``probe`` of transitions."""

    def __init__(self, forecast: Forecast, probe: Reservoir, bins: Bins) -> None:
        forecast = forecast.near(probe.values[:, 0])
        self.forecast, self.probe, self.bins = forecast, probe, bins
        self.offsets: dict[int, FloatArray] = {}  # of the velocity, by bin
        steps = np.full(2 * len(probe) - 1, np.nan)
        steps[::2] = probe.steps
        even = bool((probe.steps == probe.steps[0]).all())
        pairs = Chunk(probe.values.reshape(2 * len(probe), -1), steps, 0, even)
        parts = []
        for (_, key), index in pairs.cells(WHOLE, bins):
            roots, states, increments, residuals = self.read(pairs, index, key)
            # One-sided jumps shift the mean residual, but hardly the median.
            if len(index) >= min(_ENOUGH, len(probe) / 2):
                roots = (roots[:1] if even else roots)[:, None]
                residuals /= roots
                self.offsets[key] = quantiles(residuals, 0.5)
                residuals -= self.offsets[key]
                residuals *= roots
            sizes = np.abs(residuals, out=residuals)
            sizes /= forecast.spreads[key]
            # A series that is unchanged on most days is measured by the days it moves.
            sizes[increments == 0] = np.nan
            parts.append((index, states, sizes))
        _, self.states, self.sizes = in_order(parts)
        median, upper = quantiles(self.sizes, np.array([[0.5], [_UPPER]]))
        self.scale = np.fmax(np.maximum(median / ndtri(0.75), upper / _LONG), 0)

    def read(
        self, chunk: Chunk, index: IndexArray, key: int
    ) -> tuple[FloatArray, FloatArray, FloatArray, FloatArray]:
        """Return what ``gather`` does, and the residuals, for transitions of a bin."""
        roots, states, increments = gather(
            chunk.rows, chunk.steps, index, self.forecast.centre
        )
        residuals = states @ self.forecast.pulls[key].T
        residuals += increments
        if key in self.offsets:
            residuals -= np.outer(roots[:1] if chunk.even else roots, self.offsets[key])
        return roots, states, increments, residuals

    def suspects(
        self, chunk: Chunk, index: IndexArray, key: int, cutoffs: FloatArray
    ) -> IndexArray:
        """Return those of the transitions whose residuals may pass the ``cutoffs``."""
        forecast = self.forecast
        gains = 1 / np.array([forecast.extent, cutoffs])
        extent = np.where(gains[0] > 0, forecast.extent, 0)
        pull = forecast.pulls[key] * extent * gains[1][:, None]
        limits = 1 - _SINGLE * (1 + np.abs(pull).sum(axis=1))  # no state is above one
        where = forecast.centre, self.offsets.get(key, 0 * extent), gains
        with np.errstate(over="ignore"):  # which makes all of them suspect
            singles = pull.astype(np.float32), limits.astype(np.float32)
        return index[find_suspects(chunk.rows, chunk.steps, index, *where, *singles)]

    def volatility(self, threshold: float) -> Volatility:
        """Return that of the probe, without the jumps."""
        sizes, states, limits = self.sizes, self.states, threshold * self.scale
        squares = Lazy(lambda: white_squares(np.nan_to_num(sizes), states, limits))
        return Volatility(self.scale, squares)

    def are_calm(self, raw: dict[int, Moments], past: Volatility | None) -> bool:
        """Whether one cutoff and one pilot will do for all the rows.

        They will if the pilot has met nothing huge, and the size of a residual cannot
        be foreseen.
        """
        if len(self.probe) < _ENOUGH:
            return True
        forecast, parts = self.forecast, raw.values()
        moves = sum(part.square.diagonal() for part in parts)
        usual = sum(m.count * forecast.spreads[key] ** 2 for key, m in raw.items())
        is_wild = moves > _WILD * usual * self.scale**2
        if past is not None:
            is_wild |= (self.scale > _SHIFT * past.scale) & (past.scale > 0)
        if (is_wild & (self.scale > 0)).any():
            return False
        deviations = forecast.extent / np.sqrt(sum(part.duration for part in parts))
        states = self.probe.values[:, 0]
        correlations, counts = size_correlations(
            self.sizes, self.scale, states, forecast.centre, deviations
        )
        if (correlations**2 * counts).max() > _CHANCE**2 + 2 * np.log(len(counts)):
            return False
        total = max(counts.sum(), 1)
        pooled = np.abs(correlations @ counts).max() / total
        chance = _CHANCE / np.sqrt(total)
        return bool(pooled < max(chance, _SLIGHT) or pooled < chance * self._overlap())

    def _overlap(self) -> float:
        """Return how much noisier a mean over the series is than if independent."""
        sizes = self.sizes[:, self.scale > 0] / self.scale[self.scale > 0]
        sizes = np.nan_to_num(np.minimum(sizes, _USUAL), nan=1)
        return float(np.sqrt(sizes.sum(axis=1).var() / sizes.var(axis=0).sum()))


def in_order(parts: list[Any]) -> Any:
    """Join the arrays of several bins, in the order of the first: their rows."""
    if len(parts) == 1:
        return parts[0]
    arrays = [np.concatenate(same) for same in zip(*parts, strict=True)]
    order = np.argsort(arrays[0])
    return [array[order] for array in arrays]


def quantiles(values: FloatArray, levels: float | FloatArray) -> FloatArray:
    """Quantiles of each column without its NaNs; ``nanquantile`` is far slower."""
    ordered = np.array(values.T, order="C")
    ordered.sort()
    counts: Any = len(values)
    if np.isnan(ordered[:, -1]).any():
        counts -= np.isnan(ordered).sum(axis=1)
    ranks, series = levels * np.maximum(counts - 1, 0), np.arange(len(ordered))
    below, above = np.floor(ranks).astype(np.intp), np.ceil(ranks).astype(np.intp)
    return np.asarray((ordered[series, below] + ordered[series, above]) / 2)
