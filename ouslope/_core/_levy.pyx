"""Loops over many jumps: their sums in a simulation, and the tails of a forecast."""

import numpy as np

from ouslope._core._blas cimport add_rows


cdef enum:
    LANES = 4  # independent recurrences, for the processor to overlap


cdef inline void _chebyshev(double x, Py_ssize_t n, double *out) noexcept nogil:
    """Evaluate the first ``n`` polynomials, and at least ``2 * LANES``."""
    cdef Py_ssize_t k
    out[0], out[1] = 1, x
    for k in range(2, 2 * LANES):
        out[k] = 2 * out[k // 2] * out[k - k // 2] - out[k % 2]
    cdef double factor = 2 * out[LANES]
    for k in range(2 * LANES, n):
        out[k] = factor * out[k - LANES] - out[k - 2 * LANES]


def add_moments(
    double[:, :, ::1] moments,
    const Py_ssize_t[::1] bounds,
    const double[::1] points,
    const double[:, ::1] sizes,
    const Py_ssize_t[:, :] series,
):
    """Add each jump, times the Chebyshev polynomials at its point, to its group.

    Group ``g`` has the jumps from ``bounds[g]`` to ``bounds[g + 1]``. Jump ``i`` moves
    each of ``series[i]`` by its entry in ``sizes[i]``. ``moments`` is indexed
    ``[group, series, degree]``.
    """
    cdef Py_ssize_t group, i, j, k, n_terms = moments.shape[2]
    cdef double[::1] buffer = np.empty(n_terms + 2 * LANES)
    cdef double *terms = &buffer[0]
    cdef double *out
    cdef double size
    with nogil:
        for group in range(moments.shape[0]):
            for i in range(bounds[group], bounds[group + 1]):
                _chebyshev(points[i], n_terms, terms)
                for j in range(sizes.shape[1]):
                    size = sizes[i, j]
                    if size != 0:
                        out = &moments[group, series[i, j], 0]
                        for k in range(n_terms):
                            out[k] += size * terms[k]


def add_states(
    double[:, ::1] states,
    const Py_ssize_t[::1] bounds,
    const double[::1] points,
    const double[:, ::1] sizes,
    const Py_ssize_t[:, :] series,
    const double[:, :, ::1] terms,
):
    """Add what ``add_moments`` would give, times ``terms``, one entry at a time."""
    cdef Py_ssize_t group, i, j, k
    cdef int n_terms = terms.shape[1], d = terms.shape[2]
    cdef double[:, ::1] buffer = np.empty((2, n_terms + 2 * LANES))
    with nogil:
        for group in range(states.shape[0]):
            for i in range(bounds[group], bounds[group + 1]):
                _chebyshev(points[i], n_terms, &buffer[0, 0])
                for j in range(sizes.shape[1]):
                    if sizes[i, j] != 0:
                        for k in range(n_terms):
                            buffer[1, k] = sizes[i, j] * buffer[0, k]
                        add_rows(
                            n_terms, d, &buffer[1, 0], &terms[series[i, j], 0, 0],
                            &states[group, 0],
                        )


def add_effects(
    double[:, ::1] totals,
    const double[:, ::1] effects,
    const Py_ssize_t[::1] paths,
    const Py_ssize_t[::1] kinds,
):
    """Add column ``kinds[k]`` of ``effects`` to column ``paths[k]`` of ``totals``."""
    cdef Py_ssize_t i, k
    with nogil:
        for i in range(totals.shape[0]):
            for k in range(paths.shape[0]):
                totals[i, paths[k]] += effects[i, kinds[k]]


def outside(
    const double[:, ::1] totals,
    const double[::1] deviations,
    const double[::1] normal,
    const double[:, :] bounds,
    double[:, :, ::1] tails,
):
    """Sift the errors ``totals[i] + deviations[i] * normal`` of each series ``i``.

    Those up to ``bounds[0, i]`` go to the start of ``tails[0, i]``, and those from
    ``bounds[1, i]`` up go, negated, to that of ``tails[1, i]``. Returns their numbers.
    """
    counts = np.empty((2, totals.shape[0]), dtype=np.intp)
    cdef Py_ssize_t[:, ::1] out = counts
    cdef Py_ssize_t i, k, n_low, n_high
    cdef double error, deviation, low, high
    cdef double *lows
    cdef double *highs
    with nogil:
        for i in range(totals.shape[0]):
            deviation, low, high = deviations[i], bounds[0, i], bounds[1, i]
            lows, highs, n_low, n_high = &tails[0, i, 0], &tails[1, i, 0], 0, 0
            for k in range(normal.shape[0]):
                error = totals[i, k] + deviation * normal[k]
                if error <= low:
                    lows[n_low] = error
                    n_low += 1
                if error >= high:
                    highs[n_high] = -error
                    n_high += 1
            out[0, i], out[1, i] = n_low, n_high
    return counts
