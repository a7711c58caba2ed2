"""The law of the missing cells of a Gaussian chain, given the others.

Their precision is block tridiagonal, with a block for each row, so eliminating them
costs the cubes of the counts per row. The cells are listed row by row: those of row
``t`` are ``columns[first[t]:first[t + 1]]``. The step into row ``t`` has the transition
``F`` and the precision ``W``, and ``laws[keys[t]]`` holds ``W, WF, F'W, F'WF``.
"""

from libc.math cimport INFINITY, isnan, log, sqrt
from libc.string cimport memcpy, memset
from scipy.linalg.cython_lapack cimport dposv, dpotrf, dtrtri

from ouslope._core._blas cimport dot, product

import numpy as np

cdef int MANY = 32  # holes in a row, from which LAPACK is quicker than plain loops


cdef double invert_root(int k, double* block, double* root) noexcept nogil:
    """Spend ``block`` on the inverse of its Cholesky factor, and return its log det."""
    cdef int i, j, c, failed
    cdef double factor, total = 0
    memset(root, 0, k * k * sizeof(double))
    if k >= MANY:
        for i in range(k):
            for j in range(i + 1):
                root[i * k + j] = block[j * k + i]
        dpotrf("U", &k, root, &k, &failed)
        dtrtri("U", "N", &k, root, &k, &failed)
        for j in range(k):
            total += log(root[j * k + j])
        return total
    for j in range(k):
        root[j * k + j] = 1
        factor = 1 / sqrt(block[j * k + j])
        total += log(factor)
        for c in range(j, k):
            block[j * k + c] *= factor
        for c in range(j + 1):
            root[j * k + c] *= factor
        for i in range(j + 1, k):
            factor = block[j * k + i]
            for c in range(i, k):
                block[i * k + c] -= factor * block[j * k + c]
            for c in range(j + 1):
                root[i * k + c] -= factor * root[j * k + c]
    return total


cdef inline void pick(
    const double[:, :, :, ::1] laws, Py_ssize_t key, int which,
    int m, const Py_ssize_t* rows, int n, const Py_ssize_t* columns,
    bint keep, double* out,
) noexcept nogil:
    """out = laws[key, which][rows][:, columns], plus ``out`` if it is to ``keep``"""
    cdef int i, j
    cdef const double* row
    for i in range(m):
        row = &laws[key, which, rows[i], 0]
        for j in range(n):
            out[i * n + j] = row[columns[j]] + (out[i * n + j] if keep else 0)


def eliminate(
    const double[:, ::1] rows,
    const Py_ssize_t[::1] first,
    const Py_ssize_t[::1] columns,
    const Py_ssize_t[::1] keys,
    const double[:, :, :, ::1] laws,
    const Py_ssize_t[:, ::1] places,
    double[:, ::1] blocks,
    double[:, ::1] cells,
    bint is_causal,
):
    """Sweep forward over ``rows``, which hold zeros in their holes.

    ``blocks[i, places[i, t]:]`` gets row ``t``'s covariance given the next row
    (``i = 0``) and the slopes of the row before on it (``i = 1``). ``cells[0]`` gets
    the means if the next row's holes were zero. ``cells[1]`` holds standard normals,
    and gets noise of that covariance; or, if it ``is_causal``, the means given no later
    row. If not, it returns half the log determinant of the covariance of all the holes.
    """
    cdef Py_ssize_t n = rows.shape[0], t, key, after
    cdef int d = rows.shape[1], i, j, k, m = 0, most = np.diff(first).max()
    cdef double[:, ::1] work = np.empty((4, most * most))
    cdef double[:, ::1] sides = np.empty((3, most))
    cdef double* block = &work[0, 0]
    cdef double* root = &work[1, 0]
    cdef double* link = &work[2, 0]
    cdef double* spare = &work[3, 0]
    cdef double* side = &sides[0, 0]
    cdef double* earlier = &sides[1, 0]
    cdef double* vector = &sides[2, 0]
    cdef double* slopes
    cdef double* covariance = NULL
    cdef double* noise
    cdef const Py_ssize_t* own
    cdef double volume = 0
    cdef int one = 1, failed
    with nogil:
        for t in range(n):
            k, key = first[t + 1] - first[t], keys[t]
            if not k:
                m = 0
                continue
            own, noise = &columns[first[t]], &cells[1, first[t]]
            pick(laws, key, 0, k, own, k, own, 0, block)
            for i in range(k):
                side[i] = -dot(d, &laws[key, 0, own[i], 0], &rows[t, 0])
                if t:
                    side[i] += dot(d, &laws[key, 1, own[i], 0], &rows[t - 1, 0])
            if m:
                slopes = &blocks[1, places[1, t]]
                pick(laws, key, 1, k, own, m, own - m, 0, link)
                product("N", "N", k, m, m, 1, link, covariance, 0, slopes)
                product("N", "T", k, k, m, -1, slopes, link, 1, block)
                product("N", "N", k, 1, m, 1, slopes, earlier, 1, side)
            if is_causal:
                memcpy(spare, block, k * k * sizeof(double))
                memcpy(noise, side, k * sizeof(double))
                dposv("L", &k, &one, spare, &k, noise, &k, &failed)
                if t + 1 == n or first[t + 2] == first[t + 1]:
                    continue  # no later hole needs this row's law
            if t + 1 < n:
                after = keys[t + 1]
                pick(laws, after, 3, k, own, k, own, 1, block)
                for i in range(k):
                    j = own[i]
                    side[i] += dot(d, &laws[after, 2, j, 0], &rows[t + 1, 0])
                    side[i] -= dot(d, &laws[after, 3, j, 0], &rows[t, 0])
            volume += invert_root(k, block, root)
            covariance = &blocks[0, places[0, t]]
            product("T", "N", k, k, k, 1, root, root, 0, covariance)
            product("N", "N", k, 1, k, 1, covariance, side, 0, &cells[0, first[t]])
            if not is_causal:
                for i in range(k):
                    vector[i] = noise[i]
                product("T", "N", k, 1, k, 1, root, vector, 0, noise)
            side, earlier, m = earlier, side, k
    return volume


def substitute(
    const Py_ssize_t[::1] first,
    const Py_ssize_t[:, ::1] places,
    double[:, ::1] blocks,
    double[:, ::1] cells,
):
    """Sweep back after ``eliminate``, so that all is given the observed cells alone.

    ``blocks`` then holds each row's covariance with itself and with the row before, and
    ``cells`` the means and one draw about them.
    """
    cdef Py_ssize_t t
    cdef int i, k, m, most = np.diff(first).max()
    cdef double[::1] work = np.empty(most * most)
    cdef double* slopes
    cdef double* lagged = &work[0]
    with nogil:
        for t in range(first.shape[0] - 2, 0, -1):
            k, m = first[t + 1] - first[t], first[t] - first[t - 1]
            if not (k and m):
                continue
            slopes = &blocks[1, places[1, t]]
            for i in range(2):
                product(
                    "T", "N", m, 1, k, 1, slopes, &cells[i, first[t]],
                    1, &cells[i, first[t - 1]],
                )
            product("N", "N", k, m, k, 1, &blocks[0, places[0, t]], slopes, 0, lagged)
            product(
                "T", "N", m, m, k, 1, slopes, lagged, 1, &blocks[0, places[0, t - 1]]
            )
            for i in range(k * m):
                slopes[i] = lagged[i]


def sum_covariances(
    const Py_ssize_t[::1] first,
    const Py_ssize_t[::1] columns,
    const Py_ssize_t[:, ::1] places,
    const double[:, ::1] blocks,
    const double[:] steps,
    const Py_ssize_t[::1] index,
    Py_ssize_t d,
):
    """Return what the holes add to the gram, the cross and half the square of moments.

    Those are of the transitions from the rows ``index``, after ``substitute``.
    """
    sums = np.zeros((3, d, d))
    cdef double[:, :, ::1] total = sums
    cdef Py_ssize_t t, i, j, k, m, p, a, b
    cdef double value, step, rate
    with nogil:
        for p in range(index.shape[0]):
            t = index[p]
            m, k = first[t + 1] - first[t], first[t + 2] - first[t + 1]
            step, rate = steps[t], 1 / steps[t]
            for i in range(m):
                a = columns[first[t] + i]
                for j in range(m):
                    b = columns[first[t] + j]
                    value = blocks[0, places[0, t] + i * m + j]
                    total[0, a, b] += step * value
                    total[1, a, b] -= value
                    total[2, a, b] += 0.5 * rate * value
            for i in range(k):
                a = columns[first[t + 1] + i]
                for j in range(k):
                    value = blocks[0, places[0, t + 1] + i * k + j]
                    total[2, a, columns[first[t + 1] + j]] += 0.5 * rate * value
                for j in range(m):
                    b = columns[first[t] + j]
                    value = blocks[1, places[1, t + 1] + i * m + j]
                    total[1, a, b] += value
                    total[2, a, b] -= rate * value
    return sums


def measure_spans(const unsigned char[:, :] holes, const double[:] steps):
    """Return, for each step and series, the time between the readings around it.

    It is infinite where a NaN step or an end comes first.
    """
    cdef Py_ssize_t n = steps.shape[0], d = holes.shape[1], t, j
    result = np.empty((n, d))
    cdef double[:, ::1] spans = result
    cdef double step
    with nogil:
        for t in range(n):
            step = INFINITY if isnan(steps[t]) else steps[t]
            for j in range(d):
                spans[t, j] = step
                if holes[t, j]:
                    spans[t, j] += spans[t - 1, j] if t else INFINITY
        for t in range(n - 1, -1, -1):
            for j in range(d):
                if holes[t + 1, j]:
                    spans[t, j] = spans[t + 1, j] if t + 1 < n else INFINITY
    return result


def delay_jumps(
    const unsigned char[:, ::1] holes,
    const double[:, ::1] residuals,
    const Py_ssize_t[::1] keys,
    const double[:, ::1] memories,
    const double[:, ::1] limits,
):
    """Return the shifts of the holes that leave each jump to its run's last step.

    A run has jumped if the square of what its ``residuals`` add up to exceeds what
    their ``limits`` do. Those and the ``memories`` are by key; key 0 starts a path.
    """
    cdef Py_ssize_t n = holes.shape[0], d = holes.shape[1], t, j, s, key
    result = np.zeros((n, d))
    cdef double[:, ::1] shifts = result
    cdef double[::1] totals = np.zeros(d), bounds = np.full(d, INFINITY)
    cdef Py_ssize_t[::1] starts = np.zeros(d, np.intp)
    cdef double memory
    with nogil:
        for t in range(n):
            key = keys[t]
            for j in range(d):
                memory = memories[key, j]
                totals[j] = memory * totals[j] + residuals[t, j]
                bounds[j] = memory * memory * bounds[j] + limits[key, j]
                if not key:
                    bounds[j] = INFINITY
                if holes[t, j]:
                    continue
                if totals[j] * totals[j] > bounds[j]:
                    for s in range(starts[j], t):
                        shifts[s, j] = memories[keys[s], j] * shifts[s - 1, j]
                        shifts[s, j] -= residuals[s, j]
                totals[j], bounds[j], starts[j] = 0, 0, t + 1
    return result
