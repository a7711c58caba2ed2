"""Moves that are far too large, and the readings that come straight back from them."""

from cython cimport floating
from libc.math cimport exp, fabs, isnan, log, pow, sqrt

import numpy as np

# In deviations of the noise. One Gaussian move in 500 million leaps, and all but one in
# 2,000 end near their forecast.
cdef double LEAP = 6.0, NEAR = 3.5
cdef double LOCAL_LEAP = 4.5  # in running scales, which are too noisy for as many
cdef int WIDTH = 64  # cells in a loop, which then outweigh its start
cdef int LONGEST = 3  # new values in a spike; the longer, the more jumps pass for one
cdef double LEFT = 1 / 3.0  # of a true jump's remainder, at most, after a spike
# The weight of a move in the running scale, which then follows a crisis within a few
# rows, and a Gaussian's deviation over its mean size.
cdef double GAIN = 0.15, PER_SIZE = 1.25


def sum_moves(const floating[:, :] rows, const double[:] steps):
    """Return the sum, the sum of squares and the largest of the sizes of the moves.

    Each is over the root of its step.
    """
    cdef Py_ssize_t n = steps.shape[0], d = rows.shape[1], t, j, first, batch = 1
    cdef bint is_even = steps.strides[0] == 0 and n > 0
    cdef bint is_packed = rows.strides[1] == sizeof(floating)
    if is_even and is_packed and rows.strides[0] == d * rows.strides[1]:
        batch += WIDTH // d
    sums = np.zeros((3, batch * d))
    cdef double[:, ::1] out = sums
    cdef double* total = &out[0, 0]
    cdef double* square = &out[1, 0]
    cdef double* most = &out[2, 0]
    cdef const floating* row
    cdef const floating* after
    cdef double size, a, b, c, factor
    cdef double[:] factors = (
        np.lib.stride_tricks.as_strided(np.array([1 / sqrt(steps[0])]), (n,), (0,))
        if is_even
        else 1 / np.sqrt(steps)
    )
    with nogil:
        if is_packed:  # several rows at a time, so that it vectorises
            for first in range((n + batch - 1) // batch):
                t = first * batch
                factor = factors[t]
                if isnan(factor):
                    continue
                row, after = &rows[t, 0], &rows[t + 1, 0]
                for j in range(min(batch, n - t) * d):
                    size = factor * fabs(<double>after[j] - row[j])
                    total[j] += size
                    square[j] += size * size
                    most[j] = most[j] if most[j] > size else size
        else:
            for j in range(d):
                a = b = c = 0
                for t in range(n):
                    factor = factors[t]
                    if not isnan(factor):
                        size = factor * fabs(<double>rows[t + 1, j] - rows[t, j])
                        a, b, c = a + size, b + size * size, c if c > size else size
                total[j], square[j], most[j] = a, b, c
    sums = sums.reshape(3, batch, d)
    return np.vstack([sums[:2].sum(axis=1), sums[2].max(axis=0)])


def count_returns(
    const floating[:, :] rows, const double[:] steps, const double[::1] limits
):
    """Count the moves beyond ``limits`` as ``sum_moves`` has them, and those undone.

    It is a rough and quick forecast of ``mark_spikes``.
    """
    cdef Py_ssize_t n = steps.shape[0], d = rows.shape[1], t, j, later
    counts = np.zeros((2, d))
    cdef double[:, ::1] count = counts
    cdef double size, root
    cdef int n_values
    with nogil:
        for t in range(n):
            root = sqrt(steps[t])
            for j in range(d):
                size = fabs(rows[t + 1, j] - rows[t, j])
                if not size > root * limits[j]:
                    continue
                count[0, j] += 1
                n_values = 0
                for later in range(t + 2, n + 1):
                    if fabs(rows[later, j] - rows[t, j]) < LEFT * size:
                        count[1, j] += 1
                        break
                    n_values += rows[later, j] != rows[later - 1, j]
                    if n_values == LONGEST:
                        break
    return counts


cdef inline double left(double memory, double gap) noexcept nogil:
    return memory if gap == 1 else pow(memory, gap)


cdef Py_ssize_t find_return(
    const floating[:] x, const double[:] gaps, Py_ssize_t t, double centre,
    double memory, double scale, double base, double gap, double leap,
) noexcept nogil:
    """Return the row that is back from the ``leap`` at ``t``, or 0 if none is.

    If the path ends before that shows, return minus the row after it.
    """
    cdef double since = 0, last = x[t], lasting, error
    cdef int n_values = 0
    while n_values < LONGEST:
        if t == gaps.shape[0] or isnan(gaps[t]):
            return 0 if n_values else -t - 1
        since, t = since + gaps[t], t + 1
        if isnan(x[t]) or x[t] == last:
            continue
        lasting = leap * left(memory, since)  # what a true jump would have left
        if lasting < LEAP * scale:
            return 0
        error = fabs(x[t] - centre - left(memory, gap + since) * (base - centre))
        if error < min(NEAR * scale * sqrt(max(gap + since, 1)), LEFT * lasting):
            # A jump that dies faster than was thought still does so by degrees.
            return t if fabs(x[t] - last) > (1 - LEFT) * lasting else 0
        n_values, last = n_values + 1, x[t]
    return 0


def mark_spikes(
    const floating[:, :] rows,
    const double[:] gaps,
    const double[:, :] rule,
    unsigned char[:, :] marked,
    bint is_causal,
):
    """Mark the spikes, and return each series' numbers of leaps and of returns.

    ``rule`` holds the centre, the memory over a gap of one, and the scale of the noise,
    which is zero for a series to leave alone. A leap that ends a path is marked too. If
    it ``is_causal``, so is each leap until the next reading confirms it.
    """
    cdef Py_ssize_t n = rows.shape[0], t, j, back, resume
    counts = np.zeros((2, rows.shape[1]))
    cdef double[:, ::1] count = counts
    cdef double centre, memory, scale, base, doubted, gap, leap, value, local, size
    cdef double decay, kept, last_gap
    cdef bint has_base, is_doubted
    cdef const floating[:] x
    for j in range(rows.shape[1]):
        centre, memory, scale, x = rule[0, j], rule[1, j], rule[2, j], rows[:, j]
        if not scale > 0:
            continue
        has_base, is_doubted, resume, base, doubted, gap = False, False, 0, 0, 0, 0
        local, decay, kept, last_gap = scale, log(memory), memory, 1
        with nogil:
            for t in range(n):
                value = x[t]
                if t:
                    gap += gaps[t - 1]
                if isnan(value):
                    continue
                if t < resume:
                    marked[t, j] = 1
                    continue
                if gap != last_gap:
                    kept, last_gap = exp(decay * gap), gap
                leap = fabs(value - centre - kept * (base - centre))
                size = leap if gap <= 1 else leap / sqrt(gap)
                if not (has_base and gap > 0):
                    size = 0
                # The leaps of a volatile spell count against faults.
                count[0, j] += size > LEAP * scale
                if size > max(LEAP * scale, LOCAL_LEAP * local):
                    if not is_causal:
                        back = find_return(
                            x, gaps, t, centre, memory, scale, base, gap, leap
                        )
                        count[1, j] += back > 0
                        resume = back if back > 0 else -back
                    elif not is_doubted or (
                        fabs(value - centre - memory * (doubted - centre))
                        > min(LEAP * scale, leap / 2)
                    ):
                        is_doubted, doubted, resume = True, value, t + 1
                    if t < resume:
                        marked[t, j] = 1
                        continue
                local += GAIN * (PER_SIZE * min(size, NEAR * max(scale, local)) - local)
                has_base, is_doubted, base, gap = True, False, value, 0
    return counts
