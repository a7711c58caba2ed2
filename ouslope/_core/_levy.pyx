"""Sums of many jumps, each times the Chebyshev polynomials at a point of its own.

Group ``g`` has the jumps from ``bounds[g]`` to ``bounds[g + 1]``.
"""

from libc.string cimport memset
from scipy.linalg.cython_blas cimport dgemm

import numpy as np

cdef enum:
    LANES = 4  # independent recurrences, for the processor to overlap
    SPARE = 2 * LANES - 1
    BLOCK = 96  # rows of a matrix product, few enough to stay in the cache

cdef struct Entry:
    double point
    double size
    Py_ssize_t group


cdef inline void _add_chebyshev(
    double x, double size, Py_ssize_t n, double *out
) noexcept nogil:
    """Add ``size`` times the first ``n`` polynomials, and up to ``SPARE`` more."""
    cdef double second = 2 * x * x - 1, third = 2 * x * second - x
    cdef double factor = 4 * second * second - 2
    # T[k + 4] = 2 T[4] T[k] - T[k - 4], where T[-k] = T[k].
    cdef double[LANES] even, odd
    cdef Py_ssize_t k
    even[0], even[1], even[2], even[3] = size, size * x, size * second, size * third
    odd[0], odd[1], odd[2], odd[3] = size * factor / 2, even[3], even[2], even[1]
    for _ in range((n + SPARE) // (2 * LANES)):
        for k in range(LANES):
            odd[k] = factor * even[k] - odd[k]
            out[k] += even[k]
            even[k] = factor * odd[k] - even[k]
        for k in range(LANES):
            out[LANES + k] += odd[k]
        out += 2 * LANES


def add_moments(
    double[:, :, ::1] moments,
    const Py_ssize_t[::1] bounds,
    const double[::1] points,
    const double[:, ::1] sizes,
):
    """Add jumps of all series to ``moments``, indexed ``[group, series, degree]``."""
    cdef Py_ssize_t group, i, j, k, n_terms = moments.shape[2]
    cdef double[::1] buffer = np.empty(n_terms + SPARE)
    cdef double *terms = &buffer[0]
    cdef double *out
    cdef double size
    with nogil:
        for group in range(moments.shape[0]):
            for i in range(bounds[group], bounds[group + 1]):
                memset(terms, 0, buffer.shape[0] * sizeof(double))
                _add_chebyshev(points[i], 1, n_terms, terms)
                for j in range(sizes.shape[1]):
                    size, out = sizes[i, j], &moments[group, j, 0]
                    for k in range(n_terms):
                        out[k] += size * terms[k]


def add_states(
    double[:, ::1] states,
    const Py_ssize_t[::1] bounds,
    const double[::1] points,
    sizes,
    const double[:, :, ::1] terms,
):
    """Add the moments of the jumps in a CSR array, times ``terms``, to their groups.

    The entries are sorted by series, so that each series' ``terms`` are read once.
    """
    cdef const double[::1] values = sizes.data
    cdef const Py_ssize_t[::1] first = np.asarray(sizes.indptr, np.intp)
    cdef const Py_ssize_t[::1] series = np.asarray(sizes.indices, np.intp)
    cdef Py_ssize_t d = terms.shape[0], group, i, j, k, start = 0
    cdef Py_ssize_t[::1] ends = np.zeros(d + 1, np.intp)
    cdef Entry[::1] entries = np.empty(
        len(values) + 1, [("point", float), ("size", float), ("group", np.intp)]
    )
    cdef double[:, ::1] moments = np.empty((BLOCK, terms.shape[1] + SPARE))
    cdef double[:, ::1] products = np.empty((BLOCK, d))
    with nogil:
        for k in range(series.shape[0]):
            ends[series[k] + 1] += 1
        for j in range(d):
            ends[j + 1] += ends[j]
        for group in range(states.shape[0]):
            for i in range(bounds[group], bounds[group + 1]):
                for k in range(first[i], first[i + 1]):
                    entries[ends[series[k]]] = Entry(points[i], values[k], group)
                    ends[series[k]] += 1
        for j in range(d):
            while start < ends[j]:
                start += _add_block(
                    states, &entries[start], ends[j] - start, terms[j], moments,
                    products,
                )


cdef Py_ssize_t _add_block(
    double[:, ::1] states,
    const Entry *entries,
    Py_ssize_t n,
    const double[:, ::1] terms,
    double[:, ::1] moments,
    double[:, ::1] products,
) noexcept nogil:
    """Add the entries of one series in its next ``BLOCK`` groups; return how many."""
    cdef Py_ssize_t[BLOCK] groups
    cdef Py_ssize_t i = 0, j, row, n_terms = terms.shape[0], d = terms.shape[1]
    cdef int n_rows = 0, stride = moments.shape[1]
    cdef double *out
    cdef double *added
    while i < n and n_rows < BLOCK:
        groups[n_rows], out = entries[i].group, &moments[n_rows, 0]
        memset(out, 0, stride * sizeof(double))
        while i < n and entries[i].group == groups[n_rows]:
            _add_chebyshev(entries[i].point, entries[i].size, n_terms, out)
            i += 1
        n_rows += 1
    cdef int width = d, depth = n_terms
    cdef double one = 1, zero = 0
    dgemm(
        "N", "N", &width, &n_rows, &depth, &one, <double *> &terms[0, 0], &width,
        &moments[0, 0], &stride, &zero, &products[0, 0], &width,
    )
    for row in range(n_rows):
        out, added = &states[groups[row], 0], &products[row, 0]
        for j in range(d):
            out[j] += added[j]
    return i
