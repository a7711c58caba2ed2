"""A low and a high order statistic of many draws, which jumps move step by step.

The loops that sift numbers have no branches, since no processor could predict them.
"""

from libc.math cimport fabs

import numpy as np

# Of the last step's band. The draws within it seldom hold this step's ends, and about
# 7% of Gaussian ones lie outside it if the band is of 95%.
cdef double INNER = 0.92


cdef inline (Py_ssize_t, Py_ssize_t) split(
    double *values, Py_ssize_t n, double pivot, double *above
) noexcept nogil:
    """Keep the values below ``pivot``, move those ``above`` it, and count both."""
    cdef Py_ssize_t k, n_below = 0, n_above = 0
    cdef double value
    for k in range(n):
        value = values[k]
        values[n_below] = above[n_above] = value
        n_below += value < pivot
        n_above += value > pivot
    return n_below, n_above


cdef double select(
    double *values, Py_ssize_t n, Py_ssize_t rank, double *spare
) noexcept nogil:
    """Return the value of that rank. Both arrays are spent."""
    cdef Py_ssize_t n_below, n_above
    cdef double pivot
    while True:
        pivot = values[n // 2]
        n_below, n_above = split(values, n, pivot, spare)
        if rank < n_below:
            n = n_below
        elif rank < n - n_above:
            return pivot
        else:
            values, spare, rank, n = spare, values, rank - (n - n_above), n_above


cdef void find_ends(
    const double *totals,
    const double[::1] normal,
    double deviation,
    const Py_ssize_t[::1] ranks,
    double *ends,
    double[:, ::1] work,
) noexcept nogil:
    """Replace a guess of the two ``ends`` by those of the errors."""
    cdef Py_ssize_t size = normal.shape[0], k, n = 0, n_low, n_high
    cdef double centre = (ends[0] + ends[1]) / 2, reach = INNER * (ends[1] - centre)
    cdef double error
    cdef double *low = &work[0, 0]
    cdef double *high = &work[1, 0]
    cdef double *spare = &work[2, 0]
    for k in range(size):
        low[n] = error = totals[k] + deviation * normal[k]
        n += fabs(error - centre) > reach
    n_low, n_high = split(low, n, centre, high)
    if n_low <= ranks[0] or n_high < size - ranks[1]:
        for k in range(size):
            low[k] = high[k] = totals[k] + deviation * normal[k]
        n_low = n_high = size
    ends[0] = select(low, n_low, ranks[0], spare)
    ends[1] = select(high, n_high, ranks[1] - (size - n_high), spare)


def follow_ends(
    double[:, ::1] totals,
    sizes,
    const double[:, :, ::1] responses,
    const Py_ssize_t[:, ::1] jumps,
    const Py_ssize_t[::1] bounds,
    const double[:, :] deviations,
    const double[:, :] shifts,
    const double[::1] normal,
    const Py_ssize_t[::1] ranks,
    double[:, ::1] ends,
):
    """Return two ``ranks`` of each series' errors, indexed ``[end, step, series]``.

    Step ``t`` has the ``jumps[:, bounds[t]:bounds[t + 1]]``, each a draw and a row of
    the CSC array ``sizes``, and adds ``responses[t] @ sizes[row]`` to ``totals[:,
    draw]``. The errors of series ``i`` are then ``totals[i] + deviations[t, i] *
    normal``. ``ends[i]`` holds those ranks at the last step, or a guess, and the step
    moves them by about ``shifts[t, i]``.
    """
    cdef Py_ssize_t n_steps = deviations.shape[0], d = totals.shape[0], i, j, t, k
    cdef const double[::1] values = sizes.data
    cdef const Py_ssize_t[::1] first = np.asarray(sizes.indptr, np.intp)
    cdef const Py_ssize_t[::1] rows = np.asarray(sizes.indices, np.intp)
    result = np.empty((2, n_steps, d))
    cdef double[:, :, ::1] out = result
    cdef double[:, ::1] work = np.empty((3, normal.shape[0]))
    cdef double[::1] effects = np.empty(sizes.shape[0])
    cdef double response
    cdef double *total
    with nogil:
        for i in range(d):  # outermost, for a series' draws to stay in the cache
            total = &totals[i, 0]
            for t in range(n_steps):
                effects[:] = 0
                for j in range(d):
                    response = responses[t, i, j]
                    for k in range(first[j], first[j + 1]):
                        effects[rows[k]] += response * values[k]
                for k in range(bounds[t], bounds[t + 1]):
                    total[jumps[0, k]] += effects[jumps[1, k]]
                for k in range(2):
                    ends[i, k] += shifts[t, i]
                find_ends(total, normal, deviations[t, i], ranks, &ends[i, 0], work)
                out[0, t, i], out[1, t, i] = ends[i, 0], ends[i, 1]
    return result
