"""The moments of a set of transitions, which merge exactly."""

import operator
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any, NamedTuple, Protocol, Self, TypeVar

import numpy as np
from numpy.typing import NDArray

from ouslope._core._transitions import accumulate
from ouslope._state import stored
from ouslope._typing import FloatArray, IndexArray
from ouslope._units import Units

_LONG_STRETCH = 16  # rows between breaks, from which their ends cost less than they do


class Bin(NamedTuple):
    """Moments in standard units; the matrices are means weighted by length."""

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


class TooLittleData(ValueError):
    """The rows cannot be fitted, but more of them could."""


@stored("moments")
@dataclass(frozen=True)
class Moments:
    """Means and centred sums of the states ``x`` and the velocities ``v = Δx / Δ``.

    Each transition is weighted by its length Δ, times any weight of its own.
    """

    count: int
    duration: float
    step: float  # the weighted mean of Δ
    log_steps: float  # Σ log Δ
    state: FloatArray
    velocity: FloatArray
    gram: FloatArray  # Σ Δ x x'
    cross: FloatArray  # Σ Δ v x'
    square: FloatArray  # Σ Δ v v'
    weight: float = 1.0  # the mean of the transitions' own weights, by length

    @property
    def mass(self) -> float:
        return self.weight * self.duration

    @classmethod
    @np.errstate(over="ignore", invalid="ignore")  # the regression names the cause
    def measure(
        cls, rows: NDArray[Any], steps: FloatArray, index: IndexArray, even: bool
    ) -> Self:
        """Read the transitions that start at ``rows[index]``, in increasing order."""
        count = len(index)
        if even:
            step = float(steps[index[0]])
            duration, log_steps = count * step, count * np.log(step)
        else:
            lengths = steps[index]
            duration, log_steps = float(lengths.sum()), np.log(lengths).sum()
            step = float(lengths @ lengths) / duration

        # Sums about a row of the data keep their digits at any level of the series.
        origin = rows[index[0]].astype(np.float64)
        unbroken = index[-1] - index[0] < count
        breaks = index[:0] if unbroken else np.flatnonzero(np.diff(index) > 1)
        telescopes = even and _LONG_STRETCH * len(breaks) < count
        sums, (gram, cross, square) = accumulate(
            rows, steps, index, origin, not telescopes
        )
        if telescopes:  # Σ Δx Δx' then follows from the ends of the stretches
            first = rows[index[np.append(0, breaks + 1)]] - origin
            last = rows[index[np.append(breaks, -1)] + 1] - origin
            square += ((last - first).T @ (last + first) / 2 - cross) / step
            square += square.T

        state, velocity = sums / duration
        gram -= np.outer(sums[0], state)
        cross -= np.outer(sums[1], state)
        square -= np.outer(sums[1], velocity)
        state += origin
        return cls(
            count, duration, step, log_steps, state, velocity, gram, cross, square
        )

    @classmethod
    def of(cls, roots: FloatArray, states: FloatArray, increments: FloatArray) -> Self:
        """Sum transitions in the scaling of ``gather``, with states of any width."""
        lengths = roots**2
        duration = float(lengths.sum())
        state, velocity = roots @ states / duration, roots @ increments / duration
        is_even = roots[0] == roots[-1] and (roots == roots[0]).all()
        factors = roots[0] if is_even else roots[:, None]
        x, v = states - factors * state, increments - factors * velocity
        step, log_steps = float(lengths @ lengths) / duration, np.log(lengths).sum()
        sums = x.T @ x, v.T @ x, v.T @ v
        return cls(len(roots), duration, step, log_steps, state, velocity, *sums)

    @classmethod
    def weigh(
        cls,
        roots: FloatArray,
        states: FloatArray,
        origin: FloatArray,
        weights: FloatArray,
        *increments: FloatArray,
    ) -> Iterator[Self]:
        """Sum weighted transitions, once for each version of their ``increments``.

        They are as ``gather`` returns them about ``origin``.
        """
        lengths, factors = roots**2, np.sqrt(weights)[:, None]
        duration, mass = float(lengths.sum()), float(weights @ lengths)
        step, log_steps = float(lengths @ lengths) / duration, np.log(lengths).sum()
        steps = len(roots), duration, step, log_steps
        x, ones = factors * states, factors[:, 0] * roots
        state = ones @ x / mass
        gram = x.T @ x - np.outer(mass * state, state)
        for version in increments:
            v = factors * version
            velocity = ones @ v / mass
            cross = v.T @ x - np.outer(mass * velocity, state)
            square = v.T @ v - np.outer(mass * velocity, velocity)
            means = origin + state, velocity
            yield cls(*steps, *means, gram, cross, square, mass / duration)

    def in_units(self, units: Units) -> Self:
        """Return the moments of the series in standard ``units``."""
        state, velocity = units.apply(self.state[None])[0], self.velocity[units.varying]
        gram, cross, square = map(
            units.standard_covariance, (self.gram, self.cross, self.square)
        )
        return replace(
            self,
            state=state,
            velocity=velocity / units.scale,
            gram=gram,
            cross=cross,
            square=square,
        )

    def shifted(
        self, first: Self, second: Self, sums: float = 1.0, means: float = 1.0
    ) -> Self:
        """Return these, changed as the unweighted ``first`` is to ``second``.

        The ``sums`` and the ``means`` get those shares of their change.
        """
        weight = sums * self.weight
        return replace(
            self,
            state=self.state + means * (second.state - first.state),
            velocity=self.velocity + means * (second.velocity - first.velocity),
            gram=self.gram + weight * (second.gram - first.gram),
            cross=self.cross + weight * (second.cross - first.cross),
            square=self.square + weight * (second.square - first.square),
        )

    def normalize(self) -> Self:
        """Scale the weights to a mean of one."""
        gram, cross, square = (
            np.array([self.gram, self.cross, self.square]) / self.weight
        )
        return replace(self, gram=gram, cross=cross, square=square, weight=1.0)

    def standardize(
        self, units: Units, centre: tuple[FloatArray, FloatArray] | None
    ) -> Bin:
        """Return the means about a state and a velocity, by default their own."""
        sums = [self.gram, self.cross, self.square]
        if centre is not None:
            x, v = self.state - centre[0], self.velocity - centre[1]
            for k, (left, right) in enumerate([(x, x), (v, x), (v, v)]):
                sums[k] = sums[k] + np.outer(self.mass * left, right)
        factors = np.outer(1 / units.scale / self.duration, 1 / units.scale)
        gram, cross, square = (units.select(total) * factors for total in sums)
        return Bin(self.count, self.duration, self.step, gram, -cross, square)

    @np.errstate(over="ignore", invalid="ignore")
    def __add__(self, other: Self) -> Self:
        duration, mass = self.duration + other.duration, self.mass + other.mass
        share = other.mass / mass
        x, v = other.state - self.state, other.velocity - self.velocity
        weight = self.mass * share
        return type(self)(
            self.count + other.count,
            duration,
            self.step + other.duration / duration * (other.step - self.step),
            self.log_steps + other.log_steps,
            self.state + share * x,
            self.velocity + share * v,
            self.gram + other.gram + np.outer(weight * x, x),
            self.cross + other.cross + np.outer(weight * v, x),
            self.square + other.square + np.outer(weight * v, v),
            mass / duration,
        )


class Mergeable(Protocol):
    def __add__(self, other: Self, /) -> Self: ...


K = TypeVar("K")
M = TypeVar("M", bound=Mergeable)


@stored("keyed")
class Keyed(dict[K, M]):
    """Sums that merge key by key."""

    def __add__(self, other: Self) -> Self:
        merged = type(self)(self)
        for key, value in other.items():
            merged[key] = merged[key] + value if key in merged else value
        return merged


@stored("table")
class Table(Keyed[tuple[int, int], M]):
    """Mergeable sums by group of transitions (for folds) and by bin of step length."""

    def by_bin(self, groups: Iterable[int] | None = None) -> dict[int, M]:
        """Merge some groups, by default all but the extra ones."""
        wanted = None if groups is None else set(groups)
        bins: dict[int, M] = {}
        for (group, key), value in sorted(self.items()):
            if group >= 0 if wanted is None else group in wanted:
                bins[key] = bins[key] + value if key in bins else value
        return bins

    def pooled(self) -> M:
        """Merge all groups but the extra ones, and all bins."""
        return reduce(operator.add, self.by_bin().values())
