"""Reading transitions from a path, a block at a time.

Transition ``k`` leads from ``rows[k]`` to ``rows[k + 1]`` in time ``steps[k]``. It is
read as a *state* ``(x - origin) √step`` and an *increment* ``Δx / √step``, so that the
increments of all step lengths have about the same noise.
"""

from cython cimport floating
from libc.math cimport fabsf, hypot, sqrt
from scipy.linalg.cython_blas cimport sgemm

from ouslope._core._blas cimport add_cross, add_gram, add_rows, axpy
from ouslope._core._interrupt cimport check_interrupt

import numpy as np

# Long enough for BLAS to run at full speed, short enough to stay in cache.
cdef Py_ssize_t BLOCK = 384


cdef inline void _read_one(
    const floating* start,
    const floating* end,
    Py_ssize_t d,
    Py_ssize_t stride,
    const double* origin,
    double root,
    double* state,
    double* increment,
) noexcept nogil:
    cdef Py_ssize_t j
    cdef double x, inverse = 1 / root
    for j in range(d):
        x = start[j * stride]
        increment[j] = (end[j * stride] - x) * inverse
        state[j] = (x - origin[j]) * root


cdef void _read_block(
    const floating[:, :] rows,
    const double[:] steps,
    const Py_ssize_t* index,
    Py_ssize_t n,
    const double* origin,
    double* roots,
    double* states,
    double* increments,
) noexcept nogil:
    cdef Py_ssize_t d = rows.shape[1], k
    cdef Py_ssize_t stride = rows.strides[1] // <Py_ssize_t>sizeof(floating)
    cdef const floating* start
    cdef const floating* end
    for k in range(n):
        roots[k] = sqrt(steps[index[k]])
        start, end = &rows[index[k], 0], &rows[index[k] + 1, 0]
        if stride == 1:  # a constant stride lets the compiler vectorise
            _read_one(start, end, d, 1, origin, roots[k], states, increments)
        else:
            _read_one(start, end, d, stride, origin, roots[k], states, increments)
        states += d
        increments += d


def gather(
    const floating[:, :] rows,
    const double[:] steps,
    const Py_ssize_t[::1] index,
    const double[::1] origin,
):
    """Return the roots of the steps, the states and the increments at ``index``."""
    cdef Py_ssize_t n = index.shape[0], d = rows.shape[1]
    out = np.empty(n), np.empty((n, d)), np.empty((n, d))
    cdef double[::1] roots = out[0]
    cdef double[:, ::1] states = out[1], increments = out[2]
    with nogil:
        _read_block(
            rows, steps, &index[0], n, &origin[0], &roots[0], &states[0, 0],
            &increments[0, 0],
        )
    return out


def accumulate(
    const floating[:, :] rows,
    const double[:] steps,
    const Py_ssize_t[::1] index,
    const double[::1] origin,
    bint with_square,
):
    """Sum over the transitions at ``index``, without copying the path.

    Returns the sums of ``√step * state`` and ``√step * increment``, then those of
    ``state state'``, ``increment state'`` and ``increment increment'``; the last is
    zero unless ``with_square``.
    """
    cdef Py_ssize_t n = index.shape[0], d = rows.shape[1], first = 0, size, i, j
    sums, products = np.zeros((2, d)), np.zeros((3, d, d))
    cdef double[:, ::1] total = sums
    cdef double[:, :, ::1] product = products
    cdef double[::1] roots = np.empty(min(n, BLOCK))
    cdef double[:, :, ::1] block = np.empty((2, min(n, BLOCK), d))
    cdef double* states = &block[0, 0, 0]
    cdef double* increments = &block[1, 0, 0]
    with nogil:
        while first < n and d > 0:
            size = min(BLOCK, n - first)
            _read_block(
                rows, steps, &index[first], size, &origin[0], &roots[0], states,
                increments,
            )
            add_rows(size, d, &roots[0], states, &total[0, 0])
            add_rows(size, d, &roots[0], increments, &total[1, 0])
            add_gram(size, d, states, &product[0, 0, 0])
            add_cross(size, d, increments, states, &product[1, 0, 0])
            if with_square:
                add_gram(size, d, increments, &product[2, 0, 0])
            first += size
            check_interrupt(d)
        for i in range(d):
            for j in range(i):
                product[0, i, j] = product[0, j, i]
                product[2, i, j] = product[2, j, i]
    return sums, products


def find_suspects(
    const floating[:, :] rows,
    const double[:] steps,
    const Py_ssize_t[::1] index,
    const double[::1] origin,
    const double[::1] offset,
    const double[:, ::1] gains,
    const float[:, ::1] pull,
    const float[::1] limits,
):
    """Mark the transitions at ``index`` with a residual beyond its limit.

    It is ``increment - offset √step + pull state``, in single precision. The rows of
    ``gains`` scale the states and the increments, before they are rounded.
    """
    cdef int d = rows.shape[1], size, n_beyond
    cdef Py_ssize_t n = index.shape[0], first = 0, k, j
    marks = np.empty(n, dtype=bool)
    cdef unsigned char[::1] is_suspect = marks
    cdef double[:, ::1] exact = np.empty((2, d))
    cdef float[:, :, ::1] block = np.empty((2, min(n, BLOCK), d), dtype=np.float32)
    cdef double* state = &exact[0, 0]
    cdef double* increment = &exact[1, 0]
    cdef float* row
    cdef double root
    cdef float one = 1
    with nogil:
        while first < n:
            size = min(BLOCK, n - first)
            for k in range(size):
                _read_block(
                    rows, steps, &index[first + k], 1, &origin[0], &root, state,
                    increment,
                )
                for j in range(d):
                    block[0, k, j] = state[j] * gains[0, j]
                    block[1, k, j] = (increment[j] - root * offset[j]) * gains[1, j]
            sgemm(
                "T", "N", &d, &size, &d, &one, <float*>&pull[0, 0], &d,
                &block[0, 0, 0], &d, &one, &block[1, 0, 0], &d,
            )
            for k in range(size):
                row, n_beyond = &block[1, k, 0], 0
                for j in range(d):
                    n_beyond += not fabsf(row[j]) <= limits[j]
                is_suspect[first + k] = n_beyond > 0
            first += size
            check_interrupt(d)
    return marks


def extract_jumps(
    double[:, ::1] residuals,
    const double[::1] cutoffs,
    const double[::1] doubts,
    const double[::1] extents,
    const double[:, ::1] states,
    const double[:, ::1] increments,
    double[:, ::1] cross,
    double[:, ::1] square,
):
    """Zero the residuals within their cutoffs, which leaves the jumps ``e``.

    Far from the centre the forecast is less sure, so ``doubts`` times the largest
    ``state / extents`` of the row widens the cutoffs, in quadrature.

    Adds ``e state'`` to ``cross`` and ``e (increment - e / 2)'`` to ``square``, and
    returns the number of jumps in each row.
    """
    cdef Py_ssize_t n = residuals.shape[0], d = residuals.shape[1], k, i, j
    counts = np.zeros(n, dtype=np.intp)
    cdef Py_ssize_t[::1] count = counts
    cdef double[::1] halfway = np.empty(d)
    cdef double* jump
    cdef double reach
    with nogil:
        for k in range(n):
            jump = &residuals[k, 0]
            reach = -1
            for i in range(d):
                if abs(jump[i]) <= cutoffs[i]:
                    jump[i] = 0
                    continue
                if reach < 0:
                    for j in range(d):
                        reach = max(reach, abs(states[k, j]) / extents[j])
                if abs(jump[i]) > hypot(cutoffs[i], doubts[i] * reach):
                    count[k] += 1
                else:
                    jump[i] = 0
            if count[k] == 0:
                continue
            for i in range(d):
                halfway[i] = increments[k, i] - jump[i] / 2
            for i in range(d):
                if jump[i] != 0:
                    axpy(d, jump[i], &states[k, 0], &cross[i, 0])
                    axpy(d, jump[i], &halfway[0], &square[i, 0])
    return counts
