"""The penalties, and the prox of Slope's."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from ouslope._core._norms import Norm, SortedL1Norm
from ouslope._solvers._problem import Problem
from ouslope._typing import BoolArray, FloatArray
from ouslope._validation import check_numbers


@dataclass(frozen=True)
class Penalty:
    """A weighted or sorted l1 norm of the drift."""

    factors: FloatArray  # per entry; 0 leaves it free and infinity holds it at zero
    weights: FloatArray | None = None  # Slope's, one for each penalised entry
    # The norm is of A_ij units_i / units_j, or by default of ``Problem.scales * A``.
    units: FloatArray | None = None

    @classmethod
    def free_on(cls, support: BoolArray) -> Self:
        """Return no penalty at all, but zeros outside ``support``."""
        return cls(np.where(support, 0.0, np.inf))

    @property
    def penalised(self) -> BoolArray:
        return (self.factors > 0) & (self.factors < np.inf)

    def times(self, factors: FloatArray) -> Self:
        """Multiply the penalty on each entry by a positive number."""
        return replace(self, factors=self.factors * factors)

    def is_same(self, other: Self) -> bool:
        return all(map(np.array_equal, vars(self).values(), vars(other).values()))

    def norm(self) -> Norm:
        return Norm() if self.weights is None else SortedL1Norm(self.weights)

    def noise_levels(self, problem: Problem) -> FloatArray:
        """Return the deviation of each penalised entry's score, in units of alpha."""
        if self.units is None:
            return np.array([problem.duration**-0.5])
        levels = problem.scales / np.outer(self.units, 1 / self.units)
        return np.asarray(levels[self.penalised] * problem.duration**-0.5)


def check_weights(weights: Any, size: int, of: str) -> FloatArray:
    """Return ``weights`` if they define a sorted l1 norm of ``size`` things."""
    array = check_numbers(weights, "weights")
    if array.shape != (size,):
        raise ValueError(
            f"weights must have shape ({size},), one for each {of}; got {array.shape}."
        )
    if (array[1:] > array[:-1]).any() or (array[-1:] < 0).any():
        raise ValueError(
            "weights must be non-negative and non-increasing: sort them, largest first."
        )
    return np.ascontiguousarray(array)


def prox_sorted_l1(v: ArrayLike, weights: ArrayLike) -> FloatArray:
    """Apply the proximal operator of the sorted l1 norm.

    Returns the ``x`` that minimises ``1/2 |x - v|² + Σ weights[k] |x|_(k)``, where
    ``|x|_(k)`` are the magnitudes of ``x``, largest first.

    Parameters
    ----------
    v : array-like
        The point, of any shape. All its entries are ranked together.
    weights : array-like of shape (v.size,)
        Non-negative and non-increasing.

    Returns
    -------
    ndarray
        The prox, in the shape of ``v``.

    Examples
    --------
    >>> from ouslope import prox_sorted_l1
    >>> prox_sorted_l1([8, -6, 4, 1], [4, 3, 2, 1])
    array([ 4., -3.,  2.,  0.])
    """
    x = np.array(check_numbers(v, "v"), order="C")
    norm = SortedL1Norm(check_weights(weights, x.size, "entry of v"))
    norm.shrink(x.reshape(-1), np.ones(x.size), 1.0)
    x += 0.0  # no negative zeros
    return x
