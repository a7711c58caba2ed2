"""The active-set method of Osborne, Presnell and Turlach, for the weighted l1 norm.

Each pivot solves exactly on the non-zeros, and then drops or adds one. Their number
does not grow with the condition number, but each factors a matrix anew.
"""

from libc.math cimport copysign, fabs
from scipy.linalg.cython_lapack cimport dposv

from ouslope._core._interrupt cimport check_interrupt
from ouslope._core._objective cimport Objective

import numpy as np

cdef enum:
    CAPACITY = 160  # non-zeros; with more, a path's pivots cost as much as ADMM
    BUDGET = 2 * CAPACITY

# On a singular block this sends the step along the valley, until an entry reaches zero.
cdef double RIDGE = 1e-10


cdef bint _solve(
    Objective objective, const int* active, int size, double* block, double* score
) noexcept nogil:
    """Apply the inverse of the Hessian on the ``active`` entries to ``score``."""
    cdef int d = objective.d, one = 1, info, a, b
    cdef int[CAPACITY] rows, columns
    cdef double weight
    for a in range(size):
        rows[a], columns[a] = active[a] // d, active[a] % d
        for b in range(a + 1):
            if objective.is_diagonal:
                weight = objective.precision[rows[a]] * (rows[a] == rows[b])
            else:
                weight = objective.precision[rows[a] * d + rows[b]]
            block[b * size + a] = weight * objective.gram[columns[a] * d + columns[b]]
        block[a * size + a] += RIDGE
    dposv("L", &size, &one, block, &size, score, &size, &info)
    return info == 0


def pivot(Objective objective, double[::1] x, double alpha):
    """Improve ``x`` in place, to the solution if that has few non-zeros.

    Returns whether ``x`` itself had few enough to try.
    """
    cdef const double* factors = &objective.factors[0]
    cdef double* g = &objective.score[0]
    cdef Py_ssize_t n = x.shape[0], k, _pivot
    cdef int size = 0, a, entering, leaving = 0
    cdef int[CAPACITY] active
    cdef double[CAPACITY] signs, move
    cdef double excess, most, length
    for k in range(n):
        if x[k] != 0 or factors[k] == 0:
            if size == CAPACITY:
                return False
            active[size], signs[size] = k, copysign(factors[k] > 0, x[k])
            size += 1

    cdef double[::1] block = np.empty(CAPACITY * CAPACITY)
    with nogil:
        for _pivot in range(BUDGET):
            check_interrupt(objective.d)
            objective.hessian_product(&x[0], g)
            entering, most = -1, objective.slack
            for k in range(n):
                g[k] = objective.linear[k] - g[k]
                excess = fabs(g[k]) - alpha * factors[k]
                if excess > most and x[k] == 0 and factors[k] > 0:
                    entering, most = k, excess
            if leaving < 0 or size == 0:  # x is the best on its non-zeros
                if entering < 0 or size == CAPACITY:
                    break
                active[size], signs[size] = entering, copysign(1, g[entering])
                size += 1
            else:
                entering = -1

            for a in range(size):
                move[a] = g[active[a]] - alpha * factors[active[a]] * signs[a]
            if not _solve(objective, active, size, &block[0], move):
                break
            leaving, length = -1, 1
            for a in range(size):
                if signs[a] * move[a] < 0 and -x[active[a]] / move[a] < length:
                    leaving, length = a, max(-x[active[a]] / move[a], 0)
            if leaving >= 0 and active[leaving] == entering:  # by rounding alone
                break
            for a in range(size):
                x[active[a]] += length * move[a]
            if leaving >= 0:
                x[active[leaving]], size = 0, size - 1
                active[leaving], signs[leaving] = active[size], signs[size]
    return True
