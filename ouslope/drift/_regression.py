"""The regression of velocities on states, in units that no series dominates."""

import operator
from dataclasses import dataclass, replace
from functools import reduce
from typing import NamedTuple, Self

import numpy as np
from scipy import special

from ouslope._moments import Moments
from ouslope._typing import BoolArray, FloatArray


class TooLittleData(ValueError):
    """The rows cannot be fitted, but more of them could."""


class Bin(NamedTuple):
    """Transitions of about one length; the matrices are means weighted by length."""

    count: int  # type: ignore[assignment]
    duration: float
    step: float
    gram: FloatArray  # C = <x x'>
    target: FloatArray  # B = -<v x'>
    square: FloatArray  # <v v'>

    def residual_sum(self, pull: FloatArray) -> FloatArray:
        """Return ``Σ Δ r r'`` for the residuals ``r = v + pull x``."""
        half = (pull @ self.gram / 2 - self.target) @ pull.T
        return self.duration * (self.square + half + half.T)


@dataclass(frozen=True)
class Frame:
    """The series that vary, and their standard deviations."""

    active: BoolArray
    scale: FloatArray

    def select(self, matrix: np.ndarray) -> np.ndarray:
        return matrix if self.active.all() else matrix[np.ix_(self.active, self.active)]

    def embed(self, matrix: FloatArray) -> FloatArray:
        if self.active.all():
            return matrix
        full = np.zeros(2 * self.active.shape)
        full[np.ix_(self.active, self.active)] = matrix
        return full

    def standard_drift(self, drift: FloatArray) -> FloatArray:
        return np.asarray(self.select(drift) * np.outer(1 / self.scale, self.scale))

    def natural_drift(self, drift: FloatArray) -> FloatArray:
        return self.embed(drift * np.outer(self.scale, 1 / self.scale))

    def standard_covariance(self, covariance: FloatArray) -> FloatArray:
        return np.asarray(
            self.select(covariance) * np.outer(1 / self.scale, 1 / self.scale)
        )

    def natural_covariance(self, covariance: FloatArray) -> FloatArray:
        return self.embed(covariance * np.outer(self.scale, self.scale))

    def bin(
        self, moments: Moments, centre: tuple[FloatArray, FloatArray] | None
    ) -> Bin:
        """Standardise moments about a state and a velocity, by default their own."""
        sums = moments.gram, moments.cross, moments.square
        units = np.outer(1 / self.scale / moments.duration, 1 / self.scale)
        gram, cross, square = (
            self.select(total) * units
            for total in (sums if centre is None else moments.about(*centre))
        )
        return Bin(moments.count, moments.duration, moments.step, gram, -cross, square)


@dataclass(frozen=True)
class Regression:
    frame: Frame
    bins: list[Bin]
    moments: list[Moments]  # of the same bins, in the units of the data
    pooled: Moments
    step: float  # the typical one
    has_intercept: bool
    memory: FloatArray  # of each series alone: what is left of it after a typical step

    @classmethod
    def of(cls, by_bin: dict[int, Moments], *, intercept: bool, pool: bool) -> Self:
        """Standardise moments; ``pool`` puts all step lengths into one bin."""
        count = sum(moments.count for moments in by_bin.values())
        if count < 2:
            raise TooLittleData(
                f"There are {count} transitions to fit, and at least 2 are needed: "
                "pass three or more consecutive complete rows."
            )
        pooled = reduce(operator.add, by_bin.values())
        if not np.isfinite(pooled.gram.trace() + pooled.square.trace()):
            raise ValueError("The squares of X overflow. Divide X by a constant.")
        variance = pooled.gram.diagonal() / pooled.duration
        active = variance > 0
        if not active.any():
            raise TooLittleData(
                "Every column of X is constant, the last row of each path aside, so "
                "there is no drift to learn. Pass transitions from different states."
            )
        frame = Frame(active, np.sqrt(variance[active]))

        if pool or len(by_bin) == 1 or count < 4 * len(by_bin):
            moments, step = [pooled], pooled.step
        else:
            moments, step = _coarsen(by_bin)
        centre = None if intercept else (np.zeros(len(active)),) * 2
        bins = [frame.bin(part, centre) for part in moments]
        if len(bins) > 1 and not np.all(sum(part.gram.diagonal() for part in bins)):
            return cls.of(by_bin, intercept=intercept, pool=True)
        if len(bins) == 1:
            variance = bins[0].gram.diagonal()
            pulls = bins[0].target.diagonal() / np.where(variance > 0, variance, 1)
            return cls(frame, bins, moments, pooled, step, intercept, 1 - step * pulls)
        rates = _separate_rates(bins)
        # If the usual step is too long for some series, the short ones must speak.
        step = min(step, max(1.5 / rates.max(), bins[0].step))
        return cls(frame, bins, moments, pooled, step, intercept, np.exp(-step * rates))

    def held_out(self, by_bin: dict[int, Moments], *, pool: bool) -> Self:
        """Return other transitions in this frame, and about this centre."""
        centre = self.pooled.state, self.pooled.velocity
        if not self.has_intercept:
            centre = 0 * centre[0], 0 * centre[1]
        pooled = reduce(operator.add, by_bin.values())
        moments = [pooled] if pool else list(by_bin.values())
        bins = [self.frame.bin(part, centre) for part in moments]
        return replace(self, bins=bins, moments=moments, pooled=pooled)

    @property
    def size(self) -> int:
        return len(self.frame.scale)

    @property
    def count(self) -> int:
        return sum(part.count for part in self.bins)

    @property
    def duration(self) -> float:
        return sum(part.duration for part in self.bins)

    @property
    def dof(self) -> int:
        """The transitions less the intercepts."""
        return self.count - self.has_intercept * len(self.bins)

    @property
    def main(self) -> Bin:
        """The bin with the most transitions."""
        return max(self.bins, key=lambda part: part.count)


def _coarsen(by_bin: dict[int, Moments]) -> tuple[list[Moments], float]:
    """Return the bins worth keeping apart, and the typical step."""
    keys = sorted(by_bin)
    counts = np.cumsum([by_bin[key].count for key in keys])
    median = keys[np.searchsorted(counts, counts[-1] / 2)]
    # Over very short steps all lengths act alike.
    short = [by_bin[key] for key in keys if key <= median - 3]
    bins = [by_bin[key] for key in keys if key > median - 3]
    if short:
        bins.insert(0, reduce(operator.add, short))
    steps = np.minimum([part.step for part in bins], 4 * by_bin[median].step)
    return bins, float(np.average(steps, weights=[part.count for part in bins]))


def _separate_rates(bins: list[Bin]) -> FloatArray:
    """Return the likeliest rate of each series alone, on a grid of ratio 1.1."""
    counts, steps = np.transpose([(part.count, part.step) for part in bins])
    slowest = 0.1 / sum(part.duration for part in bins)
    rates = np.exp(np.arange(np.log(4 / steps[0] / slowest), 0, -0.1)) * slowest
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
