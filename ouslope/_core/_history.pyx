"""What earlier rows leave behind: running means, and sums over blocks of rows."""

from cython cimport floating
from libc.math cimport exp, isnan

import numpy as np


def follow_means(
    const floating[:, :] rows,
    const double[:] gaps,
    const double[::1] spans,
    double[:, ::1] means,
    double[::1] weights,
    double[:, :] out,
):
    """Move the running ``means`` along the rows, each followed by one of ``gaps``.

    A row's weight falls by ``e`` in each of ``spans``, and ``weights`` is the total. So
    an infinite gap starts afresh. A row with a NaN is skipped. Row ``t`` of ``out``,
    if there is one, gets ``x - mean`` for each span in turn, ``x`` being in the mean.
    """
    cdef Py_ssize_t n = gaps.shape[0], d = rows.shape[1], t, k, j
    cdef double[::1] decays = np.empty(spans.shape[0]), row = np.empty(d)
    cdef double gap = -1, gain, total
    cdef double* x = &row[0]
    cdef double* mean
    cdef double* lag
    cdef bint is_wanted = out is not None
    with nogil:
        for t in range(n):
            total = 0
            for j in range(d):
                x[j] = rows[t, j]
                total += x[j]
            for k in range(spans.shape[0]):
                mean = &means[k, 0]
                if not isnan(total):
                    weights[k] += 1
                    gain = 1 / weights[k]
                    for j in range(d):
                        mean[j] += gain * (x[j] - mean[j])
                if is_wanted:
                    lag = &out[t, k * d]
                    for j in range(d):
                        lag[j] = x[j] - mean[j]
                if gaps[t] != gap:
                    decays[k] = exp(-gaps[t] / spans[k])
                weights[k] *= decays[k]
            gap = gaps[t]


def sum_blocks(
    const floating[:, :] rows,
    const double[:] steps,
    const double[::1] origin,
    const Py_ssize_t[::1] edges,
):
    """Return ``Σ Δx``, ``Σ (x - origin) Δ`` and ``Σ Δ`` between each pair of ``edges``.

    They stand side by side in a row for each block. NaN steps are left out.
    """
    cdef Py_ssize_t d = rows.shape[1], k, t, j
    sums = np.zeros((edges.shape[0] - 1, 2 * d + 1))
    cdef double[:, ::1] total = sums
    cdef double* move
    cdef double* state
    cdef double step, x
    with nogil:
        for k in range(total.shape[0]):
            move, state = &total[k, 0], &total[k, d]
            for t in range(edges[k], edges[k + 1]):
                step = steps[t]
                if isnan(step):
                    continue
                state[d] += step
                for j in range(d):
                    x = rows[t, j]
                    move[j] += rows[t + 1, j] - x
                    state[j] += (x - origin[j]) * step
    return sums


def sum_echoes(const floating[:, :] rows, const double[:] steps):
    """Return the sum of each move times the one before.

    Then come the number of such pairs, ``Σ Δ``, and ``Σ Δ`` times the one before.
    """
    cdef Py_ssize_t d = rows.shape[1], t, j
    sums = np.zeros(d + 3)
    cdef double[::1] total = sums
    cdef double x
    with nogil:
        for t in range(1, steps.shape[0]):
            if isnan(steps[t] + steps[t - 1]):
                continue
            total[d] += 1
            total[d + 1] += steps[t]
            total[d + 2] += steps[t] * steps[t - 1]
            for j in range(d):
                x = rows[t, j]
                total[j] += (rows[t + 1, j] - x) * (x - rows[t - 1, j])
    return sums
