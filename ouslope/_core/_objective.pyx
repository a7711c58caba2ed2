"""The objective ``1/2 tr(X' Ω X G) - <S, X> + alpha * norm(X)`` and its duality gap.

Matrices are passed flat, row by row.
"""

from libc.math cimport INFINITY, fabs
from libc.string cimport memset

from ouslope._core._blas cimport axpy, dot, matmul
from ouslope._core._norms cimport Norm

import numpy as np


cdef class Objective:
    """One objective for all ``alpha``, with the solvers' work space.

    ``precision`` is Ω or, if it has only ``d`` entries, its diagonal. ``flatness``
    bounds the inverse of the Hessian's smallest positive eigenvalue.
    """

    def __init__(
        self,
        int d,
        const double[::1] precision,
        const double[::1] gram,
        const double[::1] linear,
        const double[::1] factors,
        Norm norm,
        double flatness,
    ):
        cdef Py_ssize_t i, j
        cdef double curvature, size
        self.d, self.is_diagonal = d, precision.shape[0] == d
        self.precision, self.gram, self.linear = precision, gram, linear
        self.single_precision = np.asarray(precision, dtype=np.float32)
        self.single_gram = np.asarray(gram, dtype=np.float32)
        self.factors, self.norm, self.flatness = factors, norm, flatness
        self.score, self.scratch = np.zeros(d * d), np.empty(d * d)
        for i in range(d):
            curvature = precision[i if self.is_diagonal else i * (d + 1)]
            for j in range(d):
                size = fabs(linear[i * d + j])
                self.slack = max(self.slack, 1e-14 * size)  # rounding in the score
                if size * size > self.unit * curvature * gram[j * (d + 1)]:
                    self.unit = size * size / (curvature * gram[j * (d + 1)])

    cdef void hessian_product(self, const double* x, double* out) noexcept nogil:
        """out = Ω x G"""
        cdef Py_ssize_t d = self.d, i, j, n_nonzero = 0
        cdef double* right = out if self.is_diagonal else &self.scratch[0]
        cdef double weight
        if d > 64:
            for i in range(0, d * d, 7):  # a rough count will do
                n_nonzero += 7 * (x[i] != 0)
        if d > 64 and 10 * n_nonzero < d * d:
            memset(right, 0, d * d * sizeof(double))
            for i in range(d):
                for j in range(d):
                    if x[i * d + j] != 0:
                        axpy(d, x[i * d + j], &self.gram[j * d], right + i * d)
        else:
            matmul(d, x, &self.gram[0], right)

        if not self.is_diagonal:
            matmul(d, &self.precision[0], right, out)
            return
        for i in range(d):
            weight = self.precision[i]
            if weight != 1:
                for j in range(d):
                    out[i * d + j] *= weight

    def evaluate(self, const double[::1] x, double alpha, measure=None):
        """Return the loss, the penalty and the relative duality gap at ``x``.

        The score ``g = S - Ω x G`` is kept for the solvers. For any ``u`` in the dual
        ball the gap is at most ``flatness |g - u|² / 2 + alpha norm(x) - <u, x>``;
        ``u`` is the score, scaled into the ball and zero on the unpenalised entries.
        It is relative to ``<S, x>`` plus the most that a single entry explains.

        ``measure`` gives a vector's square under the inverse of the Hessian, which
        then replaces the bound by ``flatness``.
        """
        cdef Py_ssize_t n = self.d * self.d, k
        cdef double* g = &self.score[0]
        cdef const double* factors = &self.factors[0]
        cdef double explained, loss, scale, gap, square, free_square = 0, free_work = 0
        cdef double penalty
        with nogil:
            self.hessian_product(&x[0], g)
            explained = dot(n, &self.linear[0], &x[0])
            loss = dot(n, g, &x[0]) / 2 - explained
            for k in range(n):
                g[k] = self.linear[k] - g[k]
            scale = alpha / self.norm.dual(g, factors, n, alpha, self.slack)

            penalty = alpha * self.norm.value(&x[0], factors, n)
            gap = penalty - scale * dot(n, g, &x[0])
            for k in range(n):
                if factors[k] == 0:
                    free_square += max(fabs(g[k]) - self.slack, 0) ** 2
                    # The absolute value keeps the gap linear in their error too.
                    free_work += scale * g[k] * x[k] + fabs(g[k] * x[k])
            square = (1 - scale) ** 2 * dot(n, g, g) + free_square
        square *= self.flatness
        if measure is not None:
            shares = np.where(self.factors, 1 - scale, 1)
            square = min(square, measure(shares * self.score))
        gap += free_work + square / 2
        if gap <= 0:
            return loss, penalty, 0.0
        gap = gap / (fabs(explained) + self.unit) if self.unit else INFINITY
        return loss, penalty, gap
