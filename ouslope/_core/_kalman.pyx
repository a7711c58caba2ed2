"""Kalman's filter and smoother, for noisy and for averaged readings.

The step into row ``t`` takes the state ``x`` to ``maps[k] @ x`` plus noise of
covariance ``laws[k]``, with ``k = keys[t]``. The first ``d`` entries of that are read,
with white noise; the last ``d`` are the next state. They differ only for averages.

Covariances depend only on which cells are missing, so they are followed apart from the
means. ``store[slots[t]]`` holds the covariance of ``x`` before the step, the precision
of the surprises, and the gain. Rows share a slot once these have settled.
"""

from libc.math cimport INFINITY, fabs, log
from libc.string cimport memcmp, memcpy, memset
from scipy.linalg.cython_lapack cimport dpotrf, dtrtri

from ouslope._core._blas cimport add_rows, axpy, matvec, product

import numpy as np

cdef double SETTLED = 1e-7  # a relative change; far below what any path can resolve


cdef bint has_settled(
    int d, const double* new, const double* old, const double* variances
) noexcept nogil:
    cdef int i, j
    cdef double change
    for i in range(d):
        for j in range(i + 1):
            change = (new[i * d + j] - old[i * d + j]) / SETTLED
            if not change * change <= variances[i] * variances[j]:
                return False
    return True


cdef inline void symmetrize(int d, double* matrix) noexcept nogil:
    cdef int i, j
    for i in range(d):
        for j in range(i):
            matrix[j * d + i] = matrix[i * d + j]


cdef inline Py_ssize_t run_end(
    const Py_ssize_t[::1] slots, Py_ssize_t t
) noexcept nogil:
    cdef Py_ssize_t end = t + 1
    while end < slots.shape[0] and slots[end] == slots[t]:
        end += 1
    return end


def follow_gains(
    const unsigned char[:, ::1] holes,
    const Py_ssize_t[::1] keys,
    const double[:, :, ::1] maps,
    const double[:, :, ::1] laws,
    const double[::1] noise,
    double[:, ::1] covariance,
    double[:, :, :, ::1] store,
    Py_ssize_t[::1] slots,
    double[::1] volumes,
):
    """Take ``covariance`` past as many rows as ``store`` allows, and return how many.

    ``volumes`` gets half the log determinant of each row's surprises.
    """
    cdef int d = holes.shape[1], w = maps.shape[1], o = w - d, i, j, k, failed = 0
    cdef Py_ssize_t t = 0, slot = -1
    cdef double[:, ::1] work = np.empty((6, w * w))
    cdef int[::1] seen = np.empty(d, np.intc)
    cdef double* joint = &work[0, 0]
    cdef double* half = &work[1, 0]
    cdef double* root = &work[2, 0]
    cdef double* white = &work[3, 0]
    cdef double* shared = &work[4, 0]
    cdef double* variances = &work[5, 0]
    cdef double* state = &covariance[0, 0]
    cdef bint is_steady = False
    with nogil:
        while t < holes.shape[0]:
            if (
                is_steady
                and keys[t] == keys[t - 1]
                and not memcmp(&holes[t, 0], &holes[t - 1, 0], d)
            ):
                slots[t], volumes[t] = slot, volumes[t - 1]
                t += 1
                continue
            slot += 1
            if slot == store.shape[0]:
                break
            slots[t], volumes[t] = slot, 0
            memcpy(&store[slot, 0, 0, 0], state, d * d * sizeof(double))
            memcpy(joint, &laws[keys[t], 0, 0], w * w * sizeof(double))
            product("N", "N", w, d, d, 1, &maps[keys[t], 0, 0], state, 0, half)
            product("N", "T", w, w, d, 1, half, &maps[keys[t], 0, 0], 1, joint)

            k = 0
            for i in range(d):
                seen[k] = i
                k += not holes[t, i]
            for i in range(k):
                for j in range(i + 1):
                    root[i * k + j] = joint[seen[i] * w + seen[j]]
                root[i * k + i] += noise[seen[i]]
            if k:
                dpotrf("U", &k, root, &k, &failed)
                if failed:  # the model is absurd, and learns nothing from the row
                    k, volumes[t] = 0, INFINITY
                else:
                    dtrtri("U", "N", &k, root, &k, &failed)
            memset(white, 0, k * d * sizeof(double))
            for i in range(k):
                volumes[t] -= log(root[i * k + i])
                for j in range(i + 1):
                    white[i * d + seen[j]] = root[i * k + j]

            for i in range(d):
                memcpy(&half[i * d], &joint[(o + i) * w], d * sizeof(double))
                memcpy(&state[i * d], &joint[(o + i) * w + o], d * sizeof(double))
                variances[i] = state[i * d + i]
            memset(&store[slot, 1, 0, 0], 0, 2 * d * d * sizeof(double))
            product("N", "T", d, k, d, 1, half, white, 0, shared)
            product("T", "N", d, d, k, 1, white, white, 1, &store[slot, 1, 0, 0])
            product("N", "N", d, d, k, 1, shared, white, 1, &store[slot, 2, 0, 0])
            product("N", "T", d, d, k, -1, shared, shared, 1, state)
            symmetrize(d, state)
            is_steady = has_settled(d, state, &store[slot, 0, 0, 0], variances)
            t += 1
    return t


def follow_means(
    const double[:, ::1] readings,
    const Py_ssize_t[::1] keys,
    const double[:, :, ::1] maps,
    const double[:, :, :, ::1] store,
    const Py_ssize_t[::1] slots,
    const double[:, ::1] pushes,
    double[:, ::1] states,
    double[:, ::1] surprises,
    double[:, ::1] weighted,
):
    """Fill ``states[t + 1]`` with the mean after row ``t``, from ``states[0]``.

    ``pushes`` are known parts of the noise, and holes may hold any finite number.
    ``weighted`` gets the ``surprises`` times their precision.
    """
    cdef int d = readings.shape[1], w = maps.shape[1], i
    cdef Py_ssize_t t, end
    cdef double[::1] joint = np.empty(w)
    with nogil:
        for t in range(slots.shape[0]):
            matvec(w, d, &maps[keys[t], 0, 0], &states[t, 0], &joint[0])
            for i in range(d):
                surprises[t, i] = readings[t, i] - joint[i] - pushes[t, i]
            matvec(d, d, &store[slots[t], 2, 0, 0], &surprises[t, 0], &states[t + 1, 0])
            for i in range(d):
                states[t + 1, i] += joint[w - d + i] + pushes[t, w - d + i]
        t = 0
        while t < slots.shape[0]:
            end = run_end(slots, t)
            product(
                "N", "N", end - t, d, d, 1, &surprises[t, 0],
                &store[slots[t], 1, 0, 0], 0, &weighted[t, 0],
            )
            t = end


def smooth_means(
    const Py_ssize_t[::1] keys,
    const double[:, :, ::1] maps,
    const double[:, :, :, ::1] store,
    const Py_ssize_t[::1] slots,
    double[:, ::1] states,
    double[:, ::1] weighted,
    double[:, ::1] duals,
):
    """Sweep back after ``follow_means``, so that ``states`` are given all the rows.

    ``duals`` gets the mean of each step's noise times its precision, and ``weighted``
    the same of the white noise.
    """
    cdef int d = states.shape[1], w = maps.shape[1], i
    cdef Py_ssize_t n = slots.shape[0], t, end
    cdef double[:, ::1] pulls = np.zeros((n + 1, d))
    cdef double[::1] back = np.empty(d)
    with nogil:
        for t in range(n - 1, -1, -1):
            for i in range(d):
                back[i] = -pulls[t + 1, i]
            add_rows(d, d, &back[0], &store[slots[t], 2, 0, 0], &weighted[t, 0])
            memset(&duals[t, 0], 0, w * sizeof(double))
            memcpy(&duals[t, 0], &weighted[t, 0], d * sizeof(double))
            for i in range(d):
                duals[t, w - d + i] += pulls[t + 1, i]
            add_rows(w, d, &duals[t, 0], &maps[keys[t], 0, 0], &pulls[t, 0])
        t = 0
        while t < n:
            end = run_end(slots, t)
            product(
                "N", "N", end - t, d, d, 1, &pulls[t, 0],
                &store[slots[t], 0, 0, 0], 1, &states[t, 0],
            )
            t = end


def sum_doubts(
    const Py_ssize_t[::1] keys,
    const double[:, :, ::1] maps,
    const double[:, :, :, ::1] store,
    const Py_ssize_t[::1] slots,
    double[:, :, ::1] squares,
    double[:, :, ::1] crosses,
    double[:, :, ::1] grams,
    double[:, ::1] whites,
    double[:, ::1] spreads,
):
    """Add up, by key, what the model expects of the results of ``smooth_means``.

    That is the covariance of the duals (``squares``), theirs with the states before
    the step (``crosses``), and the variances of ``weighted`` (``whites``). ``grams``
    gets the filter's covariances, and ``spreads`` each row's variances of ``duals``.
    """
    cdef int d = maps.shape[2], w = maps.shape[1], o = w - d, i, j
    cdef Py_ssize_t t = slots.shape[0] - 1, key, first, s
    cdef double[:, ::1] work = np.zeros((7, w * w))
    cdef double* later = &work[0, 0]
    cdef double* earlier = &work[1, 0]
    cdef double* link = &work[2, 0]
    cdef double* own = &work[3, 0]
    cdef double* joint = &work[4, 0]
    cdef double* half = &work[5, 0]
    cdef double* variances = &work[6, 0]
    cdef const double* gain
    cdef double count
    with nogil:
        while t >= 0:
            key, gain = keys[t], &store[slots[t], 2, 0, 0]
            memcpy(own, &store[slots[t], 1, 0, 0], d * d * sizeof(double))
            product("N", "N", d, d, d, 1, later, gain, 0, link)
            product("T", "N", d, d, d, 1, gain, link, 1, own)
            memset(joint, 0, w * w * sizeof(double))
            for i in range(d):
                for j in range(d):
                    joint[i * w + j] += own[i * d + j]
                for j in range(d):
                    joint[(o + i) * w + o + j] += later[i * d + j]
                for j in range(d):
                    joint[(o + i) * w + j] -= link[i * d + j]
                for j in range(d):
                    joint[i * w + o + j] -= link[j * d + i]
            product("N", "N", w, d, w, 1, joint, &maps[key, 0, 0], 0, half)
            product("T", "N", d, d, w, 1, &maps[key, 0, 0], half, 0, earlier)
            symmetrize(d, earlier)

            first = t
            for i in range(d):
                variances[i] = fabs(earlier[i * d + i])
            if has_settled(d, earlier, later, variances):
                while first and slots[first - 1] == slots[t]:
                    first -= 1
            count = t - first + 1
            axpy(w * w, count, joint, &squares[key, 0, 0])
            axpy(d * d, count, &store[slots[t], 0, 0, 0], &grams[key, 0, 0])
            product(
                "N", "N", w, d, d, count, half, &store[slots[t], 0, 0, 0],
                1, &crosses[key, 0, 0],
            )
            for i in range(d):
                whites[key, i] += count * own[i * d + i]
                spreads[t, i] = joint[(o + i) * w + o + i]
            for s in range(first, t):
                memcpy(&spreads[s, 0], &spreads[t, 0], d * sizeof(double))
            later, earlier, t = earlier, later, first - 1
