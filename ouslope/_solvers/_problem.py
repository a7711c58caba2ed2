"""The quadratic problem that every drift estimator comes down to."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ouslope._typing import FloatArray


@dataclass(frozen=True)
class Problem:
    """The loss ``1/2 tr(A' Ω A G) - <Ω B, A>``, whose minimum is at ``B G⁻¹``."""

    precision: FloatArray  # Ω, or its diagonal where that is all there is
    gram: FloatArray  # G
    target: FloatArray  # B
    duration: float  # T; T times the loss is a negative log-likelihood
    # Where the Kronecker form is only an approximation: the true curvature of each
    # entry, over the one that it gives. Above one, ``target`` allows for it already.
    excess: FloatArray | float = 1.0

    @cached_property
    def row_scales(self) -> FloatArray:
        precision = self.precision
        return np.sqrt(precision if precision.ndim == 1 else precision.diagonal())

    @cached_property
    def column_scales(self) -> FloatArray:
        return np.sqrt(self.gram.diagonal())

    @cached_property
    def scales(self) -> FloatArray:
        """``sqrt(Ω_ii G_jj)``; in these units each score has deviation ``1 / √T``."""
        return np.outer(self.row_scales, self.column_scales)

    def weigh(self, matrix: FloatArray) -> FloatArray:
        """Return ``Ω @ matrix``."""
        if self.precision.ndim == 1:
            return self.precision[:, None] * matrix
        return self.precision @ matrix

    def score(self, drift: FloatArray) -> FloatArray:
        """Return the negative gradient of the loss."""
        return self.weigh(self.target - drift @ self.gram)

    def loss(self, drift: FloatArray) -> float:
        return float(np.vdot(drift, self.weigh(drift @ self.gram / 2 - self.target)))


@dataclass(frozen=True)
class Solution:
    """What a solver returns, and takes back as a warm start."""

    drift: FloatArray
    gap: float = 0.0  # the relative duality gap
    n_iter: int = 0
    loss: float = 0.0
    penalty: float = 0.0  # times alpha
    df: int = 0  # degrees of freedom
    stage: int = 0  # how many of the solver's methods proved too slow
