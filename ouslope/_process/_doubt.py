"""How far to trust parameters that were estimated from a path."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ouslope._process._law import is_stable
from ouslope._state import stored
from ouslope._typing import FloatArray

_LEAST_SPREAD = 1e-10  # of the states in any direction; clear of rounding in their sums
# A rate is too high by 2 / T, and by as much again if the mean was fitted. Half more is
# taken off, since a rate in doubt widens a band more often than it narrows it.
_RATE_BIAS = 3
_ALIKE = 1e-6  # eigenvectors nearer than this cannot be told apart


@stored("doubt")
@dataclass(frozen=True)
class Doubt:
    """The size and the spread of the path, in the standard units of its process."""

    duration: float
    dof: float  # of the residuals of a typical series
    shortest_step: float
    centre: FloatArray | None  # of the states, about the mean; None if that was known
    gram: FloatArray  # of the states about the centre
    borrowed: FloatArray  # the share of the other series that each was regressed on
    # The covariance after a typical step as it was measured, where the process has its
    # correlations shrunk.
    measured_law: FloatArray | None

    def leverage(self, states: FloatArray) -> FloatArray:
        """Return the variance of each fitted velocity, over that of a mean velocity."""
        if self.centre is not None:
            states = states - self.centre
        variances = self.gram.diagonal()
        # A short path spans few directions. A sparse fit errs little along the others.
        blend = min(len(variances) / self.dof, 1) ** 2 + _LEAST_SPREAD
        gram = (1 - blend) * self.gram + blend * np.diag(variances)
        joint = np.einsum("kj,jk->k", states, np.linalg.solve(gram, states.T))
        own = states**2 / variances
        others = self.borrowed * np.maximum(joint[:, None] - own, 0)
        return np.asarray((self.centre is not None) + own + others)

    def slowed(self, drift: FloatArray) -> FloatArray:
        """Return the drift without the bias that makes a short path seem to revert.

        No mode is made unstable by the correction.
        """
        bias = _RATE_BIAS * (1 + (self.centre is not None)) / self.duration
        if is_stable(slowed := drift - bias * np.eye(len(drift)), self.gram):
            return slowed
        values, vectors = np.linalg.eig(drift)
        return drift - from_modes(vectors, values.real.clip(0, bias))


def from_modes(vectors: NDArray[Any], values: NDArray[Any]) -> FloatArray:
    """Return the real matrix with these eigenvectors and eigenvalues."""
    # Equal rates may share an eigenvector, so what they have in common goes first.
    least = values.real.min()
    rest = np.linalg.lstsq(vectors.T, (vectors * (values - least)).T, _ALIKE)[0]
    return np.asarray(least * np.eye(len(values)) + rest.T.real)
