"""The most extreme distinct values of each column, in one pass."""

from cython cimport floating
from libc.math cimport INFINITY

import numpy as np


cdef inline double _rank(
    double value, double* values, Py_ssize_t* counts, Py_ssize_t last
) noexcept nogil:
    """Count ``value`` among the falling ``values``, and return their new last."""
    cdef Py_ssize_t k, place = last
    if not -INFINITY < value < INFINITY:
        return values[last]
    while place > 0 and values[place - 1] <= value:
        place -= 1
    if values[place] != value:
        for k in range(last, place, -1):
            values[k], counts[k] = values[k - 1], counts[k - 1]
        values[place], counts[place] = value, 0
    counts[place] += 1
    return values[last]


def rank_extremes(const floating[:, :] rows, Py_ssize_t size):
    """Return the ``size`` largest distinct finite values, and how often each occurs.

    ``values[0, j]`` holds those of column ``j`` in falling order, and ``values[1, j]``
    those of its negative. Unused places hold ``-inf``.
    """
    cdef Py_ssize_t i, j, n = rows.shape[0], d = rows.shape[1]
    out = np.full((2, d, size), -INFINITY), np.zeros((2, d, size), dtype=np.intp)
    cdef double[:, :, ::1] values = out[0]
    cdef Py_ssize_t[:, :, ::1] counts = out[1]
    cdef double[::1] high = out[0][0, :, 0].copy(), low = -out[0][1, :, 0]
    cdef double x
    with nogil:
        for i in range(n):
            for j in range(d):
                x = rows[i, j]
                if x >= high[j]:
                    high[j] = _rank(x, &values[0, j, 0], &counts[0, j, 0], size - 1)
                if x <= low[j]:
                    low[j] = -_rank(-x, &values[1, j, 0], &counts[1, j, 0], size - 1)
    return out


def find_breaks(const double[:, :, ::1] values, Py_ssize_t n_next, double ratio):
    """List each ``(side, column, place)`` in ``values`` that stands apart.

    Its gap to the next value is over ``ratio`` times the span of ``n_next`` from there.
    """
    cdef Py_ssize_t side, j, k, last
    cdef const double* ranked
    breaks = []
    for side in range(2):
        for j in range(values.shape[1]):
            ranked = &values[side, j, 0]
            for k in range(values.shape[2] - n_next):
                last = k + n_next
                while last > k and ranked[last] == -INFINITY:
                    last -= 1
                if last > k and (
                    ranked[k] - ranked[k + 1] > ratio * (ranked[k + 1] - ranked[last])
                ):
                    breaks.append((side, j, k))
    return breaks
