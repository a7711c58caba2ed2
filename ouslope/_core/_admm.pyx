"""ADMM with Anderson acceleration, for badly conditioned problems.

The Hessian is the Kronecker product of Ω and G, so their eigenvectors solve the smooth
half of each step exactly, in four matrix products.
"""

from libc.math cimport INFINITY
from libc.string cimport memcpy

from ouslope._core._anderson cimport Anderson
from ouslope._core._blas cimport dot, matmul
from ouslope._core._interrupt cimport check_interrupt
from ouslope._core._objective cimport Objective

import numpy as np

cdef int BUDGET = 40
cdef double RELAXATION = 1.6


cdef class ADMM:
    """The iteration in its Douglas-Rachford form, from ``x`` just evaluated.

    ``left`` and ``right`` stack the eigenvectors of Ω and of G with their transposes;
    ``left`` is not read if Ω is diagonal. ``spectrum`` holds the Hessian's eigenvalues,
    and ``stiffness`` is the weight ρ of the augmented term.
    """

    cdef Objective objective
    cdef Anderson anderson
    cdef const double[:, :, ::1] left, right
    cdef const double[::1] inverse_spectrum
    cdef double[::1] point, residual
    cdef double alpha, stiffness, last

    def __init__(
        self,
        Objective objective,
        const double[::1] x,
        double alpha,
        left,
        right,
        spectrum,
        double stiffness,
    ):
        self.objective, self.left, self.right = objective, left, right
        self.alpha, self.stiffness, self.last = alpha, stiffness, INFINITY
        self.inverse_spectrum = 1 / (spectrum + stiffness)
        self.anderson = Anderson(x.shape[0], 10)
        self.residual = excess = np.array(objective.score)
        objective.norm.shrink(excess, objective.factors, alpha)
        # At the solution the point is x + score / ρ, with the score in the dual ball.
        self.point = np.add(x, np.subtract(objective.score, excess) / stiffness)

    cdef void _solve_shifted(self, double* y) noexcept nogil:
        """y = (Hessian + ρ)⁻¹ y"""
        cdef Py_ssize_t d = self.objective.d, k
        cdef double* other = &self.objective.scratch[0]
        cdef double* rotated = other if self.objective.is_diagonal else y
        matmul(d, y, &self.right[0, 0, 0], other)
        if not self.objective.is_diagonal:
            matmul(d, &self.left[1, 0, 0], other, y)
        for k in range(d * d):
            rotated[k] *= self.inverse_spectrum[k]
        if not self.objective.is_diagonal:
            matmul(d, &self.left[0, 0, 0], y, other)
        matmul(d, other, &self.right[1, 0, 0], y)

    def run(self, double[::1] x, double reduction):
        """Iterate until the residual falls by ``reduction``; leave the result in x."""
        cdef Py_ssize_t n = x.shape[0], k, _step
        cdef double* point = &self.point[0]
        cdef double* residual = &self.residual[0]
        cdef const double* linear = &self.objective.linear[0]
        cdef const double* factors = &self.objective.factors[0]
        cdef double size, goal = -1, rho = self.stiffness
        with nogil:
            for _step in range(BUDGET):
                check_interrupt(self.objective.d)
                memcpy(&x[0], point, n * sizeof(double))
                self.objective.norm.prox(&x[0], factors, n, self.alpha / rho)
                for k in range(n):
                    residual[k] = linear[k] + rho * (2 * x[k] - point[k])
                self._solve_shifted(residual)
                for k in range(n):
                    residual[k] = RELAXATION * (residual[k] - x[k])

                size = dot(n, residual, residual)
                if size > self.last and self.anderson.count > 1:
                    self.anderson.back_off(point)  # plain steps never do worse
                    continue
                self.last = size
                self.anderson.mix(point, residual)
                if size <= goal:
                    break
                if goal < 0:
                    goal = reduction**2 * size
