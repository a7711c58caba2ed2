"""The regression of velocities on states, in units that no series dominates."""

import operator
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from typing import Self

import numpy as np
from scipy import special

from ouslope._fit._settings import Settings
from ouslope._fit._turns import with_fast_turns
from ouslope._linalg import redundant, to_correlation
from ouslope._moments import Bin, Moments, TooLittleData
from ouslope._process import MAX_DECAY, SCHEMES, Scheme
from ouslope._solvers import Penalty
from ouslope._typing import BoolArray, FloatArray
from ouslope._units import Units

_LEAST_PER_BIN = 4  # transitions on average; each bin spends one on its intercept
_SHORT = 3  # octaves below the median step, from where all lengths act alike
# A total saved beside its parts differs from their sum by rounding alone: by less than
# these shares of its variance, or of that of its moves. So little tells no edge.
_REDUNDANT, _ROUNDED = 1e-6, 1e-3
_TIED = 1.5  # a ratio of two costs that the curvature of a step could overturn
_LONG = 4  # times the median; longer steps, such as outages, are not typical
# Rates are sought from a decay that the whole path would hardly show to one that the
# shortest step all but completes, in steps of 10%, which is near enough for a start.
_SLOWEST, _FASTEST, _GRID_STEP = 0.1, 4, 0.1


@dataclass(frozen=True)
class Regression:
    settings: Settings
    units: Units
    bins: list[Bin]
    moments: list[Moments]  # of the same bins, in the units of the data
    pooled: Moments
    step: float  # the typical one
    memory: FloatArray  # of each series alone: what is left of it after a typical step

    @classmethod
    def of(
        cls,
        by_bin: dict[int, Moments],
        settings: Settings,
        *,
        pool: bool = False,
        without: Sequence[int] = (),
    ) -> Self:
        """Standardise moments, ``without`` some columns; ``pool`` makes one bin."""
        count = sum(moments.count for moments in by_bin.values())
        if count < 2:
            raise TooLittleData(
                f"There are {count} transitions to fit, and at least 2 are needed: "
                "pass three or more consecutive rows, not too many of them NaN."
            )
        pooled = reduce(operator.add, by_bin.values())
        if not np.isfinite(pooled.gram.trace() + pooled.square.trace()):
            raise ValueError("The squares of X overflow. Divide X by a constant.")
        variance = pooled.gram.diagonal() / pooled.duration
        active = variance > 0
        active[list(without)] = False
        if not active.any():
            raise TooLittleData(
                "Every column of X is constant, the last row of each path aside, so "
                "there is no drift to learn. Pass transitions from different states."
            )
        units = Units(pooled.state, active, np.sqrt(variance[active]))

        pool |= SCHEMES[settings.discretization].is_linear
        if pool or len(by_bin) == 1 or count < _LEAST_PER_BIN * len(by_bin):
            moments, step = [pooled], pooled.step
        else:
            moments, step = _coarsen(by_bin)
        centre = None if settings.fit_intercept else (np.zeros(len(active)),) * 2
        bins = [part.standardize(units, centre) for part in moments]
        if len(bins) == 1:
            variance = bins[0].gram.diagonal()
            pulls = bins[0].target.diagonal() / np.where(variance > 0, variance, 1)
            return cls(settings, units, bins, moments, pooled, step, 1 - step * pulls)
        if not np.all(sum(part.gram.diagonal() for part in bins)):
            return cls.of(by_bin, settings, pool=True, without=without)
        rates = _separate_rates(bins)
        # If the usual step is too long for some series, the short ones must speak.
        step = min(step, max(MAX_DECAY / 2 / rates.max(), bins[0].step))
        return cls(settings, units, bins, moments, pooled, step, np.exp(-step * rates))

    def held_out(self, by_bin: dict[int, Moments]) -> Self:
        """Return other transitions in these units, and about this centre."""
        centre = self.pooled.state, self.pooled.velocity
        if not self.settings.fit_intercept:
            centre = 0 * centre[0], 0 * centre[1]
        pooled = reduce(operator.add, by_bin.values())
        moments = [pooled] if self.scheme.is_linear else list(by_bin.values())
        bins = [part.standardize(self.units, centre) for part in moments]
        return replace(self, bins=bins, moments=moments, pooled=pooled)

    @property
    def scheme(self) -> Scheme:
        return SCHEMES[self.settings.discretization]

    @cached_property
    def support(self) -> BoolArray:
        return self.units.select(self.settings.support)

    @cached_property
    def lasso(self) -> Penalty:
        """The standardised l1 norm off the diagonal."""
        factors = np.where(self.support, 1 - np.eye(self.size), np.inf)
        return self.break_ties(Penalty(factors))

    def break_ties(self, lasso: Penalty) -> Penalty:
        """Let the first of two duplicate series have their effects on the others.

        Any split costs the same, and a fit would swing between them without end.
        """
        if not self.is_redundant.any():
            return lasso
        alike = np.triu(to_correlation(self.gram)[1] ** 2, 1) > 1 - _ROUNDED
        factors, rows = lasso.factors.copy(), np.arange(self.size)
        costs = factors if lasso.units is None else factors / lasso.units
        for copy in np.flatnonzero(self.is_redundant & alike.any(axis=0)):
            first = alike[:, copy].argmax()
            low, high = np.sort(costs[:, [first, copy]]).T
            dearer = np.where(rows == copy, first, copy)  # each keeps its own rate
            factors[rows, dearer] *= np.where(high < _TIED * low, _TIED**2, 1)
        return replace(lasso, factors=factors)

    @cached_property
    def separate(self) -> FloatArray:
        """The drift of the series taken one at a time, but for modes that turn fast."""
        if self.scheme.is_linear:
            rates = 1 - self.memory
        else:
            rates = -np.log(self.memory.clip(*np.exp([-MAX_DECAY, 1])))
        drift = np.diag(rates / self.step)
        if not self.scheme.is_linear:
            drift = with_fast_turns(drift, self.main)
        return np.asarray(drift * self.support)

    @property
    def gram(self) -> FloatArray:
        """The mean square of the states, over all the bins."""
        total = sum(part.duration * part.gram for part in self.bins)
        return np.asarray(total / self.duration)

    @cached_property
    def is_redundant(self) -> BoolArray:
        """Which series repeat or combine earlier ones, given rows enough.

        A narrow support may well keep them apart.
        """
        if self.dof < 2 * self.size or self.support.mean() <= 0.5:
            return np.zeros(self.size, dtype=bool)
        gram, main = self.gram, self.main
        moves = main.step**2 * main.square.diagonal() / gram.diagonal()
        return redundant(gram, (_ROUNDED * moves).clip(_REDUNDANT, _ROUNDED))

    @property
    def redundant(self) -> list[int]:
        """Their columns in the data."""
        return list(map(int, np.flatnonzero(self.units.varying)[self.is_redundant]))

    @property
    def size(self) -> int:
        return len(self.units.scale)

    @property
    def count(self) -> int:
        return sum(part.count for part in self.bins)

    @property
    def duration(self) -> float:
        return sum(part.duration for part in self.bins)

    @property
    def dof(self) -> int:
        """The transitions less the intercepts."""
        return self.count - self.settings.fit_intercept * len(self.bins)

    @property
    def main(self) -> Bin:
        """The bin with the most transitions."""
        return max(self.bins, key=lambda part: part.count)


def _coarsen(by_bin: dict[int, Moments]) -> tuple[list[Moments], float]:
    """Return the bins worth keeping apart, and the typical step."""
    keys = sorted(by_bin)
    counts = np.cumsum([by_bin[key].count for key in keys])
    median = keys[np.searchsorted(counts, counts[-1] / 2)]
    short = [by_bin[key] for key in keys if key <= median - _SHORT]
    bins = [by_bin[key] for key in keys if key > median - _SHORT]
    if short:
        bins.insert(0, reduce(operator.add, short))
    steps = np.minimum([part.step for part in bins], _LONG * by_bin[median].step)
    return bins, float(np.average(steps, weights=[part.count for part in bins]))


def _separate_rates(bins: list[Bin]) -> FloatArray:
    """Return the likeliest rate of each series alone, on a grid of ratio 1.1."""
    counts, steps = np.transpose([(part.count, part.step) for part in bins])
    slowest = _SLOWEST / sum(part.duration for part in bins)
    fastest = _FASTEST / steps[0]
    rates = np.exp(np.arange(np.log(fastest / slowest), 0, -_GRID_STEP)) * slowest
    decays = np.outer(rates, steps)
    pulls = -np.expm1(-decays) / steps
    variances = special.exprel(-2 * decays)
    weights = [part.duration for part in bins] / variances
    squares = (
        weights @ [part.square.diagonal() for part in bins]
        - 2 * (weights * pulls) @ [part.target.diagonal() for part in bins]
        + (weights * pulls**2) @ [part.gram.diagonal() for part in bins]
    )
    costs = counts.sum() * np.log(np.maximum(squares, np.finfo(float).tiny))
    costs += (np.log(variances) @ counts)[:, None]
    return np.asarray(rates[costs.argmin(axis=0)])
