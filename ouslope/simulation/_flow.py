"""Apply ``expm(-A t)`` to many vectors, each with a time ``t`` of its own.

One matrix exponential for each would cost ``d³``. Instead each time is split into a
whole number of short base steps and a fraction of one. A Taylor series covers the
fraction, and one stored matrix each binary digit of the whole number. All vectors share
these matrices, so that the work is a few dozen large products, exact to rounding.

Jumps are wanted only in sums. For them a ``Panel`` takes the place of the Taylor
series, and spans many base steps.
"""

import math
from collections.abc import Callable, Iterator
from functools import cached_property
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse, special
from scipy.linalg import lapack

from ouslope._linalg import EPS
from ouslope._process._law import doublings, step_covariance, transition_matrix
from ouslope._typing import FloatArray, IndexArray
from ouslope.simulation._gaussian import colour, lower_root
from ouslope.simulation._panel import Panel, Sizes
from ouslope.simulation._random import standard_normal

_REACH = 0.5  # the most for the norm of the drift times the base step
_MAX_SPACING = 256  # base steps between jumps; beyond it, few would share a panel
_WIDENING = 32  # cells for each series that take as long as to widen a panel
_KNEE = 64  # of a panel, in time scales: about the fewest terms on sparse networks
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
        self._wider: list[Panel | None] = []  # each twice as wide as the last
        self._n_cells = 0  # filled since the last of those was built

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
        for transition, on in self._digits(whole):
            states[on] = states[on] @ transition.T
        return states

    def collect(self, sizes: Sizes, lags: FloatArray, bounds: IndexArray) -> FloatArray:
        """Carry each of ``sizes`` over its lag, and sum the groups between ``bounds``.

        Neighbours within the width of a panel are summed first, so that the products
        cost no more when there are many jumps to a step.
        """
        if not len(lags):
            return np.zeros((len(bounds) - 1, len(self.drift)))
        longest = lags.max()
        panel, level = self._panel(sizes, len(bounds) - 1, longest)
        if longest <= panel.width and np.diff(bounds).all():
            return panel.collect(sizes, lags, bounds)
        whole = np.floor(lags / panel.width)
        cells = _runs(whole, bounds)
        rests = (lags - whole * panel.width).clip(0, panel.width)
        states = panel.collect(sizes, rests, cells)
        # Each digit of the whole number brings more neighbours to the same time.
        while (whole := whole[cells[:-1]]).any():
            bounds = cells.searchsorted(bounds)
            whole, is_odd = np.divmod(whole, 2)
            on = np.flatnonzero(is_odd)
            states[on] = states[on] @ self._transition(level).T
            cells, level = _runs(whole, bounds), level + 1
            if len(cells) <= len(states):
                states = sum_groups(states, cells)
        return sum_groups(states, cells.searchsorted(bounds))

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

    def _panel(self, sizes: Sizes, n_groups: int, longest: float) -> tuple[Panel, int]:
        """Return a panel for these jumps, and how often it doubles the base step.

        A wider one is built once the work done without it would have paid for it.
        """

        def n_cells() -> int:
            return min(sizes.shape[0], n_groups * math.ceil(longest / panel.width))

        panel, level, d = self._base_panel, 0, len(self.drift)
        # Jumps that move every series gain only if they share a panel.
        is_dense = isinstance(sizes, np.ndarray)
        if is_dense and n_groups * longest > _MAX_SPACING * self.base * sizes.shape[0]:
            return panel, level
        while panel.width < longest:
            if level == len(self._wider):
                self._n_cells += n_cells()
                if self._n_cells < _WIDENING * d:
                    break
                self._n_cells = 0
                self._wider.append(panel.widen(self._transition(level)))
            if (wider := self._wider[level]) is None:
                break
            panel, level = wider, level + 1
        return panel, level

    @cached_property
    def _base_panel(self) -> Panel:
        def transitions(times: FloatArray) -> FloatArray:
            powers = self._powers(times / self.base)
            terms = [np.eye(len(self.drift))]
            for k in range(1, len(powers)):
                terms.append(terms[-1] @ self.drift.T * (-self.base / k))
            return powers.T @ np.stack(terms, axis=1)

        knee = _KNEE * self.time_scale
        return Panel.interpolate(transitions, self.base, knee, self._to_balanced)

    def _digits(self, whole: FloatArray) -> Iterator[tuple[FloatArray, IndexArray]]:
        """Yield the transition of each binary digit, and the numbers that have it."""
        for level in range(math.frexp(whole.max(initial=0))[1]):
            half = np.floor(whole / 2)
            yield self._transition(level), np.flatnonzero(whole != 2 * half)
            whole = half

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


def _runs(values: FloatArray, bounds: IndexArray) -> IndexArray:
    """Return the bounds of the runs of equal values within each group."""
    is_edge = np.ones(len(values) + 1, dtype=bool)
    np.not_equal(values[1:], values[:-1], out=is_edge[1:-1])
    is_edge[bounds] = True
    return np.flatnonzero(is_edge)


def sum_groups(vectors: Sizes, bounds: IndexArray) -> FloatArray:
    """Return the sum of ``vectors[bounds[i] : bounds[i + 1]]`` for each ``i``."""
    n = vectors.shape[0]
    members = (np.ones(n), np.arange(n), bounds)
    sums = sparse.csr_array(members, shape=(len(bounds) - 1, n)) @ vectors
    return sums if isinstance(sums, np.ndarray) else sums.toarray()
