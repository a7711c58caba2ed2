"""The entries worth moving, and the product of the Hessian with a move of them.

Products are in single precision. They only steer: each round of steps starts from a
score in double precision, and asks for two digits at most.
"""

from libc.math cimport fabs
from libc.string cimport memset

from ouslope._core._blas cimport axpy, dot, matmul
from ouslope._core._objective cimport Objective

import numpy as np

cdef enum:
    # Multiplications by a matrix product in the time of one by index, and of one by a
    # vector operation.
    INDEX_COST = 45
    VECTOR_COST = 4


cdef double _ration(
    const double* g, const double* factors, const int* waiting, Py_ssize_t n,
    double level, Py_ssize_t quota,
) noexcept nogil:
    """Raise ``level`` for as long as ``quota`` of the ``waiting`` entries reach it."""
    cdef Py_ssize_t k, count = n
    while count > quota and level > 0:
        count = 0
        for k in range(n):
            count += fabs(g[waiting[k]]) >= 1.25 * level * factors[waiting[k]]
        if count > quota:
            level *= 1.25
    return level


cdef class WorkingSet:
    """The entries that are non-zero, unpenalised, or close to entering.

    Where series share a factor, nearly all scores are large until a few entries have
    absorbed it. So the set grows to only a few times the non-zeros.
    """

    def __init__(self, Objective objective, const double[::1] x, double alpha):
        cdef Py_ssize_t d = objective.d, i, j, k, size = 0, first, n_nonzero = 0, quota
        cdef const double* g = &objective.score[0]
        cdef const double* factors = &objective.factors[0]
        cdef double level, pairs = 0
        cdef int[:, ::1] index = np.empty((3, d * d + 1), dtype=np.intc)
        self.objective = objective
        self.positions, self.columns, self.row_ends = index[0], index[1], index[2]
        with nogil:
            level = objective.norm.entry_level(g, factors, d * d, 0.9 * alpha)
            for k in range(d * d):
                index[0, size] = k
                n_nonzero += x[k] != 0
                size += (
                    (x[k] == 0) & (factors[k] > 0) & (fabs(g[k]) >= level * factors[k])
                )
            quota = 2 * n_nonzero + 4 * d
            level = _ration(g, factors, &index[0, 0], size, level, quota)

            size = 0
            for i in range(d):
                first = size
                for j in range(d):
                    k = i * d + j
                    index[0, size], index[1, size] = k, j
                    size += (x[k] != 0) | (fabs(g[k]) >= level * factors[k])
                index[2, i] = size
                pairs += (size - first) ** 2
        self.size = size
        if objective.is_diagonal:
            self.cost = INDEX_COST * pairs
        else:  # a call costs as much as 200 numbers more
            self.cost = VECTOR_COST * size * (d + 200.0) + 15.0 * d * d
        self.cost = min(self.cost / (<double>d) ** 3, 1)
        if self.cost == 1 or not objective.is_diagonal:
            self.dense = np.zeros((3, d * d), dtype=np.float32)

    cdef void hessian_product(self, const double* x, double* out) noexcept nogil:
        """out = Ω x G, both holding only the entries of the set"""
        if self.cost == 1:
            self._by_matrices(x, out)
        elif self.objective.is_diagonal:
            self._by_pairs(x, out)
        else:
            self._by_entries(x, out)

    cdef void _by_pairs(self, const double* x, double* out) noexcept nogil:
        cdef Py_ssize_t d = self.objective.d, i, a, b, first = 0, last
        cdef const int* columns = &self.columns[0]
        cdef const double* gram
        cdef double total, weight, entry
        memset(out, 0, self.size * sizeof(double))
        for i in range(d):
            last, weight = self.row_ends[i], self.objective.precision[i]
            for a in range(first, last):  # each pair once, G being symmetric
                gram = &self.objective.gram[columns[a] * d]
                total = gram[columns[a]] * x[a]
                for b in range(a + 1, last):
                    entry = gram[columns[b]]
                    total += entry * x[b]
                    out[b] += entry * x[a]
                out[a] = weight * (out[a] + total)
            first = last

    cdef void _by_entries(self, const double* x, double* out) noexcept nogil:
        cdef Py_ssize_t d = self.objective.d, i, j, a, first = 0
        cdef const float* gram = &self.objective.single_gram[0]
        cdef const float* precision = &self.objective.single_precision[0]
        cdef float* row = &self.dense[0, 0]
        cdef float* transposed = &self.dense[1, 0]  # of x G
        for i in range(d):
            memset(row, 0, d * sizeof(float))
            for a in range(first, self.row_ends[i]):
                if x[a] != 0:
                    axpy(d, <float>x[a], gram + self.columns[a] * d, row)
            for j in range(d):
                transposed[j * d + i] = row[j]
            first = self.row_ends[i]
        first = 0
        for i in range(d):
            for a in range(first, self.row_ends[i]):
                out[a] = dot(d, precision + i * d, transposed + self.columns[a] * d)
            first = self.row_ends[i]

    cdef void _by_matrices(self, const double* x, double* out) noexcept nogil:
        cdef Py_ssize_t d = self.objective.d, i, a, first = 0
        cdef const int* positions = &self.positions[0]
        cdef float* move = &self.dense[0, 0]
        cdef float* product = &self.dense[1, 0]
        cdef double weight = 1
        for a in range(self.size):
            move[positions[a]] = x[a]
        matmul(d, move, &self.objective.single_gram[0], product)
        if not self.objective.is_diagonal:
            matmul(d, &self.objective.single_precision[0], product, product + d * d)
            product += d * d
        for i in range(d):
            if self.objective.is_diagonal:
                weight = self.objective.precision[i]
            for a in range(first, self.row_ends[i]):
                out[a] = weight * product[positions[a]]
            first = self.row_ends[i]
