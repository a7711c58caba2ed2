"""Apply ``expm(-A t)`` to many vectors, each with a time ``t`` of its own.

One matrix exponential for each would cost ``d³``. Instead each time is split into a
whole number of short base steps and a fraction of one. A Taylor series covers the
fraction, and one stored matrix each binary digit of the whole number. All vectors share
these matrices, so that the work is a few dozen large products, exact to rounding.
"""

import math
from collections.abc import Callable, Iterator
from functools import cached_property
from itertools import islice
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy import sparse, special
from scipy.linalg import lapack

from ouslope._linalg import EPS
from ouslope._process._law import doublings, step_covariance, transition_matrix
from ouslope._typing import FloatArray, IndexArray
from ouslope.simulation._gaussian import colour, lower_root
from ouslope.simulation._random import standard_normal

Sizes: TypeAlias = FloatArray | sparse.csr_array

_REACH = 0.5  # the most for the norm of the drift times the base step
_FINEST = 16  # a base step cut finer than this would cost too many doublings
_N_NODES = 6  # of the Gauss rule that is exact to rounding over such a step
# After more doublings, rounding alone could pass for mean reversion.
_MAX_LEVEL = 48


class Flow:
    """The solutions of ``dx = -drift x dt``, and their response to ``noise``.

    The base step is made to divide ``step``, so that its matrices are computed once.
    """

    def __init__(self, drift: FloatArray, noise: FloatArray, step: float) -> None:
        balanced, _, _, scale, _ = lapack.dgebal(drift, scale=1)
        self.drift = drift
        self.noise = noise
        self.time_scale = 1 / (float(np.linalg.norm(balanced, 1)) or 1)  # the fastest
        self.base = _REACH * self.time_scale
        if self.base / _FINEST < step < self.base * 2**_MAX_LEVEL:
            self.base = step / 2 ** max(math.frexp(step / self.base)[1], 0)
        self._to_balanced = scale / scale[:, None]
        self._transitions: list[FloatArray] = []

    @cached_property
    def memory(self) -> float:
        """A time after which only rounding is left of a state; infinite if unstable."""
        with np.errstate(over="ignore", invalid="ignore"):
            for level in range(_MAX_LEVEL):
                norm = np.linalg.norm(self._transition(level) * self._to_balanced, 1)
                if norm < math.sqrt(EPS):
                    return self.base * 2.0 ** (level + 1)
                if not math.isfinite(norm):
                    break
        return math.inf

    def step_law(self, step: float) -> tuple[FloatArray, FloatArray]:
        """Return the transition matrix and the covariance of a step."""
        level = math.frexp(step / self.base)[1] - 1
        if level >= 0 and step == self.base * 2**level:
            covariance = next(islice(doublings(*self._base_law), level, None))
            return self._transition(level), covariance
        covariance = step_covariance(self.drift, self.noise, step)
        return transition_matrix(self.drift, step), covariance

    def stationary_covariance(self) -> FloatArray:
        """Return the covariance that the noise builds up under a stable drift.

        Unlike a Lyapunov solver this only adds covariances, so a series that the noise
        never reaches gets a variance of exactly zero, and none gets a negative one.
        """
        # A covariance forgets twice as fast as a state.
        return self.step_law(self.memory / 2)[1]

    def carry(self, vectors: FloatArray, lags: FloatArray) -> FloatArray:
        """Return ``expm(-A lags[i]) @ vectors[i]`` for each ``i``."""
        fractions, whole = np.modf(lags / self.base)
        states = self._series(lambda p: p[:, None] * vectors, self._powers(fractions))
        return self._leap(states, whole)

    def collect(self, sizes: Sizes, lags: FloatArray, bounds: IndexArray) -> FloatArray:
        """Carry each of ``sizes`` over its lag, and sum the groups between ``bounds``.

        Neighbours in the same base step are summed first, so that the products cost no
        more when there are many jumps to a step.
        """
        fractions, whole = np.modf(lags / self.base)
        is_edge = np.diff(whole, prepend=-1, append=-1) != 0
        is_edge[bounds] = True
        cells = np.flatnonzero(is_edge)
        states = self._series(
            lambda p: sum_groups(sizes, p, cells), self._powers(fractions)
        )
        states = self._leap(states, whole[cells[:-1]])
        return sum_groups(states, np.ones(len(states)), cells.searchsorted(bounds))

    def integrate(self, velocity: FloatArray, lags: FloatArray) -> FloatArray:
        """Return the state that a constant input builds up from zero over each lag."""

        def short(fractions: FloatArray) -> FloatArray:
            powers = self._powers(fractions)
            orders = np.arange(1, len(powers) + 1)[:, None]
            weights = self.base * fractions * powers / orders
            return self._series(lambda w: np.outer(w, velocity), weights)

        fractions, whole = np.modf(lags / self.base)
        states, built = short(fractions), short(np.ones(1))[0]
        for transition, on in self._digits(whole):
            states[on] = states[on] @ transition.T + built
            built = built + transition @ built
        return states

    def diffuse(self, lags: FloatArray, rng: np.random.Generator) -> FloatArray:
        """Draw the state that Brownian noise builds up from zero over each lag.

        Over a fraction of a base step, independent kicks at the nodes of a Gauss rule
        have the covariance of the stochastic integral, and hence its law.
        """
        fractions, whole = np.modf(lags / self.base)
        powers = self._powers(fractions)
        nodes, weights = special.roots_sh_legendre(_N_NODES)
        kicks = standard_normal((_N_NODES, len(lags), len(self.drift)), rng)
        colour(kicks, lower_root(self.noise))
        kicks *= np.sqrt(self.base * np.outer(weights, fractions))[..., None]
        orders = np.arange(len(powers))
        states = self._series(
            lambda k: powers[k, :, None] * np.tensordot(nodes**k, kicks, 1), orders
        )
        levels = zip(self._digits(whole), doublings(*self._base_law), strict=False)
        for (transition, on), covariance in levels:
            fresh = standard_normal((len(on), len(self.drift)), rng)
            states[on] = states[on] @ transition.T + fresh @ lower_root(covariance).T
        return states

    def _transition(self, level: int) -> FloatArray:
        """Return the transition matrix over ``2**level`` base steps."""
        known = self._transitions
        if not known:
            known.append(transition_matrix(self.drift, self.base))
        while len(known) <= level:
            known.append(known[-1] @ known[-1])
        return known[level]

    @cached_property
    def _base_law(self) -> tuple[FloatArray, FloatArray]:
        return self._transition(0), step_covariance(self.drift, self.noise, self.base)

    def _digits(self, whole: FloatArray) -> Iterator[tuple[FloatArray, IndexArray]]:
        """Yield the transition of each binary digit, and the numbers that have it."""
        for level in range(math.frexp(whole.max(initial=0))[1]):
            half = np.floor(whole / 2)
            yield self._transition(level), np.flatnonzero(whole != 2 * half)
            whole = half

    def _leap(self, states: FloatArray, whole: FloatArray) -> FloatArray:
        for transition, on in self._digits(whole):
            states[on] = states[on] @ transition.T
        return states

    def _series(
        self, term: Callable[[Any], FloatArray], items: NDArray[Any]
    ) -> FloatArray:
        """Sum ``(-A base)**k / k!`` applied to the rows of ``term(items[k])``."""
        total = term(items[-1])
        for k in range(len(items) - 1, 0, -1):
            total = np.dot(total, self.drift.T * (-self.base / k))
            total += term(items[k - 1])
        return total

    def _powers(self, fractions: FloatArray) -> FloatArray:
        """Return as many powers of the fractions, from 0, as the series needs."""
        reach = fractions.max(initial=0) * self.base / self.time_scale
        powers = [np.ones_like(fractions)]
        while reach ** len(powers) > EPS * math.factorial(len(powers)):
            powers.append(powers[-1] * fractions)
        return np.array(powers)


def sum_groups(vectors: Sizes, weights: FloatArray, bounds: IndexArray) -> FloatArray:
    """Return the weighted sum of ``vectors[bounds[i] : bounds[i + 1]]`` for each i."""
    members = (weights, np.arange(len(weights)), bounds)
    sums = sparse.csr_array(members, shape=(len(bounds) - 1, len(weights))) @ vectors
    return sums if isinstance(sums, np.ndarray) else sums.toarray()
