"""The jump filter for rows that are not calm: local cutoffs, and weights.

A cutoff or a weight depends only on earlier rows and the state, so the noise that is
kept still has no bearing on the regressors.
"""

from dataclasses import dataclass, field, replace
from functools import partial
from typing import Self

import numpy as np

from ouslope._core._volatility import follow_volatility
from ouslope._linalg import RIDGE, or_infinite, whitener
from ouslope._moments._chunks import WHOLE, Chunk, Groups
from ouslope._moments._jumps import FoundJumps, Sums, block_size
from ouslope._moments._moments import Moments, Table
from ouslope._moments._residuals import (
    Residuals,
    Volatility,
    in_order,
    quantiles,
)
from ouslope._moments._seams import Seamed
from ouslope._moments._source import Source
from ouslope._state import Lazy
from ouslope._typing import FloatArray

_GAIN = 0.1  # of the running volatility: it follows a fivefold rise in about ten rows
_MEMORY = 256  # rows, after which 2e-12 of a running volatility is left
_CALM = 2.0  # mean squared volatility that chance seldom reaches, even in one series
_BULK = 0.9  # quantile of the states; the way back from a far start seldom takes more
_FAR = 100.0  # squared distance over its upper decile, which no steady path reaches
_MAX_LEVEL = 4.0  # half ranges between the deciles; five deviations of a normal
_LEAST_WEIGHT = 1e-100  # so that every set of rows has a mean
_LEAST_KEPT = 0.5  # share of a series; less occurs only by chance, in a few rows


@dataclass(frozen=True)
class _Totals:
    """Sums over the weights ``w``, the states ``x`` and the kept noise ``e``."""

    sums: Sums = field(default_factory=Sums)
    jumps: FoundJumps = field(default_factory=FoundJumps)
    weight: float = 0.0  # Σ w
    kept: FloatArray | float = 0.0  # the same, over each series' entries but its jumps
    squares: FloatArray | float = 0.0  # Σ w² e_i² x_j², Σ w e_i² and Σ w x_j², stacked

    def __add__(self, other: Self) -> Self:
        return type(self)(
            self.sums + other.sums,
            self.jumps + other.jumps,
            self.weight + other.weight,
            self.kept + other.kept,
            self.squares + other.squares,
        )


class WeighingFilter:
    """Flags residuals beyond ``threshold`` local scales, and weighs wild rows down."""

    def __init__(
        self,
        residuals: Residuals,
        scale: FloatArray,
        threshold: float,
        groups: Groups,
        earlier: Chunk | None,
        trims: bool,
    ) -> None:
        """``earlier`` holds the last rows of the stream that these continue."""
        self.residuals, self.threshold, self.groups = residuals, threshold, groups
        self.trims = trims
        self.scale = or_infinite(scale)
        states = residuals.probe.values[:, 0]
        lower, self.centre, upper = quantiles(states, np.c_[[1 - _BULK, 0.5, _BULK]])
        self.extent = or_infinite((upper - lower) / 2)
        levels = (states - self.centre) / self.extent
        self.far = _FAR * max(np.quantile(_mean_squares(levels), _BULK), 1)

        # Untrimmed noise can be wild where series that move together part for a while,
        # so White's ratio then takes what the other series leave of each.
        self.partials = None
        if not trims:
            gram = np.atleast_2d(np.cov(levels.T, bias=True))
            root = whitener(gram + RIDGE * np.eye(len(gram)))
            inverse = root.T @ root
            self.partials = inverse / inverse.diagonal() / self.extent[:, None]
            self.partials *= (upper - lower) / 2

        # How the noise of each series grows with its own level.
        moved = ~np.isnan(residuals.sizes)
        levels = levels.clip(-_MAX_LEVEL, _MAX_LEVEL) * moved
        levels -= moved * levels.sum(axis=0) / or_infinite(moved.sum(axis=0))
        sizes = np.fmin(residuals.sizes / self.scale, threshold) * np.sqrt(np.pi / 2)
        self.slope = np.sum(levels * sizes, 0) / or_infinite(np.sum(levels**2, 0))

        self.start = np.ones(len(scale))  # the running volatility
        if earlier is not None:
            self._follow(earlier, self.start)

    def run(self, source: Source) -> tuple[Sums, FoundJumps, Volatility]:
        """Read the rows, and return what they alone give."""
        found = source.reduce(partial(Seamed.of, self._read, _MEMORY), "jumps").total
        gains = 1 / np.maximum(np.asarray(found.kept) / found.weight, _LEAST_KEPT)
        filtered = Table(
            (cell, self._amplify(moments, cell[1], gains))
            for cell, moments in found.sums.filtered.items()
        )
        count = sum(part.count for part in filtered.by_bin().values())
        squares = np.asarray(found.squares) / count
        squares[:-2] /= or_infinite(np.outer(*squares[-2:]))
        squares[-2] *= np.nan_to_num(self.scale, posinf=0) ** 2  # e was in scales
        volatility = Volatility(self.residuals.scale, Lazy(lambda: squares))
        return replace(found.sums, filtered=filtered), found.jumps, volatility

    def _amplify(self, moments: Moments, key: int, gains: FloatArray) -> Moments:
        """Scale up the residuals, or the forecasts put in would drag to the pilot."""
        forecast, offset = self.residuals.forecast, self.residuals.offsets.get(key, 0)
        pull = (gains - 1)[:, None] * forecast.pulls[key]
        shift = pull @ (moments.state - forecast.centre) - (gains - 1) * offset
        cross, pulled = gains[:, None] * moments.cross, pull @ moments.gram
        half = (cross + pulled / 2) @ pull.T
        return replace(
            moments,
            velocity=gains * moments.velocity + shift,
            cross=cross + pulled,
            square=np.outer(gains, gains) * moments.square + half + half.T,
        )

    def _read(self, chunk: Chunk, n_skipped: int) -> _Totals:
        current = np.ones_like(self.start) if chunk.offset else self.start.copy()
        self._follow(chunk.cut(0, n_skipped), current)
        totals, size = _Totals(), block_size(len(current))
        for first in range(n_skipped, len(chunk.steps), size):
            totals += self._sum(chunk, first, first + size, current)
        return totals

    def _follow(self, block: Chunk, current: FloatArray) -> list[FloatArray]:
        """Read transitions in order, and take the ``current`` volatility past them."""
        residuals, forecast, parts = self.residuals, self.residuals.forecast, []
        for (_, key), index in block.cells(WHOLE, residuals.bins):
            roots, states, increments, errors = residuals.read(block, index, key)
            sizes = np.abs(errors) / (self.scale * forecast.spreads[key])
            parts.append((index, roots, states, increments, errors, sizes))
        if not parts:
            return []
        *arrays, sizes = in_order(parts)
        return [*arrays, sizes, follow_volatility(sizes, current, _GAIN)]

    def _sum(self, chunk: Chunk, start: int, stop: int, current: FloatArray) -> _Totals:
        block = chunk.cut(start, stop)
        if not (arrays := self._follow(block, current)):
            return _Totals()
        _, roots, states, increments, errors, sizes, volatility = arrays
        index, origin = block.starts(), self.residuals.forecast.centre
        levels = (block.rows[index] - self.centre) / self.extent

        local = 1 + self.slope * levels.clip(-_MAX_LEVEL, _MAX_LEVEL)
        local = np.maximum(np.maximum(volatility, 1), local)
        kept = (sizes <= self.threshold * local) | (not self.trims)
        jumps = np.where(kept, 0, errors)
        smooth = increments - jumps

        near = (self.far / np.maximum(_mean_squares(levels), self.far)) ** 2
        near = np.maximum(near, _LEAST_WEIGHT)
        weights = near * _CALM / np.maximum(_mean_squares(volatility), _CALM)

        sums = Sums()
        for cell, starts in block.cells(self.groups, self.residuals.bins):
            at = np.searchsorted(index, starts) if len(starts) < len(index) else ...
            measure = partial(Moments.weigh, roots[at], states[at], origin)
            (sums.filtered[cell],) = measure(weights[at], smooth[at])
            sums.smooth[cell], sums.whole[cell] = measure(
                near[at], smooth[at], increments[at]
            )

        noise = weights[:, None] * (sizes * kept) ** 2
        states = states if self.partials is None else states @ self.partials
        states = weights[:, None] * states**2
        squares = np.vstack([noise.T @ states, noise.sum(axis=0), states.sum(axis=0)])
        # From a far state, what is flagged is mostly the error of the pilot.
        hit = np.flatnonzero(~kept.all(axis=1) & (near == 1))
        found = FoundJumps.at(chunk, start + index[hit], roots[hit], jumps[hit])
        return _Totals(sums, found, weights.sum(), weights @ kept, squares)


def _mean_squares(rows: FloatArray) -> FloatArray:
    return np.asarray(np.einsum("ki,ki->k", rows, rows) / rows.shape[1])
