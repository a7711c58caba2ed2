"""Anderson acceleration of the iteration ``point <- point + residual(point)``."""

from libc.string cimport memcpy, memset
from scipy.linalg.cython_lapack cimport dposv

from ouslope._core._blas cimport add_rows, matvec

import numpy as np


cdef class Anderson:
    """Remembers the last ``memory`` (at most ten) steps on vectors of ``size``."""

    def __init__(self, Py_ssize_t size, Py_ssize_t memory):
        self.images, self.residuals = np.empty((2, min(memory, MAX_MEMORY), size))

    def advance(self, double[::1] point, const double[::1] residual):
        """Move ``point`` to the next iterate, in place."""
        self.mix(&point[0], &residual[0])

    def restart(self):
        """Forget the steps so far."""
        self.count = 0

    cdef void mix(self, double* point, const double* residual) noexcept nogil:
        """Average the remembered images so that their residuals cancel best."""
        cdef Py_ssize_t size = self.images.shape[1], memory = self.images.shape[0], k
        cdef Py_ssize_t slot = self.count % memory
        cdef int used = min(self.count + 1, memory), stride = MAX_MEMORY, one = 1, info
        cdef double[MAX_MEMORY][MAX_MEMORY] system
        cdef double[MAX_MEMORY] shares
        cdef double total = 0
        self.count += 1
        for k in range(size):
            self.images[slot, k] = point[k] + residual[k]
        memcpy(&self.residuals[slot, 0], residual, size * sizeof(double))

        matvec(used, size, &self.residuals[0, 0], residual, shares)
        shares[slot] *= 1 + 1e-10  # residuals become collinear near the solution
        for k in range(used):
            self.products[slot][k] = self.products[k][slot] = shares[k]
            shares[k] = 1
        memcpy(system, self.products, sizeof(system))
        dposv("L", &used, &one, &system[0][0], &stride, shares, &stride, &info)
        for k in range(used):
            total += shares[k]
        if info != 0 or not 0 < total < 1e300:
            self.back_off(point)
            return
        for k in range(used):
            shares[k] /= total
        memset(point, 0, size * sizeof(double))
        add_rows(used, size, shares, &self.images[0, 0], point)

    cdef void back_off(self, double* point) noexcept nogil:
        """Take the plain step from the last remembered point, and restart."""
        cdef Py_ssize_t slot = (self.count - 1) % self.images.shape[0]
        memcpy(point, &self.images[slot, 0], self.images.shape[1] * sizeof(double))
        self.count = 0
