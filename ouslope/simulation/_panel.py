"""``expm(-A t)`` over an interval of ``t``, as a Chebyshev series of matrices.

All the jumps within the interval then act through one vector for each term, however
many they are. The variable of the series is ``log(1 + t / knee)``: fast modes matter
only early on, so that a few dozen terms cover rates that are far apart.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.polynomial import chebyshev
from scipy import sparse

from ouslope._core._levy import add_moments, add_states
from ouslope._typing import FloatArray, IndexArray

Sizes = FloatArray | sparse.csr_array  # a row for each jump

_N_FIRST_NODES = 16  # for an interval over which the Taylor series needs fewer terms
_MAX_TERMS = 64  # past this, twice the width takes nearly twice the terms
_NEGLIGIBLE = 1e-14  # a coefficient, clear of the rounding that widening builds up
_N_SPARE = 3  # negligible terms that show a series to have converged
_BLOCK_SIZE = 2**19  # numbers
_LEAST_BLOCK = 128  # groups, for the matrix product to run at speed


@dataclass(frozen=True)
class Panel:
    """The series for ``0 <= t <= width``."""

    width: float
    knee: float
    balance: FloatArray  # the factors that free a matrix of the units of the series
    terms: FloatArray  # indexed [source, degree, target]

    @classmethod
    def interpolate(
        cls,
        transitions: Callable[[FloatArray], FloatArray],
        width: float,
        knee: float,
        balance: FloatArray,
        n_nodes: int = _N_FIRST_NODES,
    ) -> Self:
        """Fit the series to ``transitions(times)``, indexed [source, time, target]."""
        angles = np.pi * (np.arange(n_nodes) + 0.5) / n_nodes
        times = knee * np.expm1((1 + np.cos(angles)) / 2 * math.log1p(width / knee))
        transform = np.cos(np.outer(np.arange(n_nodes), angles)) * 2 / n_nodes
        transform[0] /= 2
        terms = transform @ transitions(times)
        while (abs(terms[:, -1]) * balance.T).max() < _NEGLIGIBLE:
            terms = terms[:, :-1]
        return cls(width, knee, balance, np.ascontiguousarray(terms))

    def widen(self, transition: FloatArray) -> Self | None:
        """Double the width, given the transition over it; None if that does not pay."""

        def transitions(times: FloatArray) -> FloatArray:
            is_late = times > self.width
            points = self._points(times - self.width * is_late)
            values = chebyshev.chebvander(points, n_terms - 1) @ self.terms
            late = values[:, : is_late.sum()]  # the times fall
            late[:] = np.tensordot(late, transition.T, 1)
            return np.asarray(values)

        n_terms = self.terms.shape[1]
        n_nodes = min(3 * n_terms // 2, _MAX_TERMS) + 2 * _N_SPARE
        wider = self.interpolate(
            transitions, 2 * self.width, self.knee, self.balance, n_nodes
        )
        return wider if wider.terms.shape[1] <= n_nodes - _N_SPARE else None

    def collect(self, sizes: Sizes, lags: FloatArray, bounds: IndexArray) -> FloatArray:
        """Carry each of ``sizes`` over its lag; sum the groups between ``bounds``."""
        d, n_terms, _ = self.terms.shape
        points, sums = self._points(lags), np.zeros((len(bounds) - 1, d))
        if not isinstance(sizes, np.ndarray):
            add_states(sums, bounds, points, sizes, self.terms)
            return sums
        sizes = np.ascontiguousarray(sizes)
        length = max(_BLOCK_SIZE // (d * n_terms), _LEAST_BLOCK)
        for first in range(0, len(sums), length):
            block = sums[first : first + length]
            moments = np.zeros((len(block), d, n_terms))
            add_moments(moments, bounds[first:], points, sizes)
            block[:] = np.tensordot(moments, self.terms, 2)
        return sums

    def _points(self, times: FloatArray) -> FloatArray:
        stretch = 2 / math.log1p(self.width / self.knee)
        return np.asarray(np.log1p(times / self.knee) * stretch - 1)
