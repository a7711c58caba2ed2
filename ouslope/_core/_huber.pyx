"""Many Huber regressions on shared regressors, each with an information of its own.

``roots[i]`` holds, in its upper triangle, the ``R`` whose ``R'R`` is that information.
"""

from libc.string cimport memcpy
from scipy.linalg.cython_blas cimport dgemm, dtrsm, dtrsv
from scipy.linalg.cython_lapack cimport dpotrf

from ouslope._core._interrupt cimport check_interrupt

import numpy as np

cdef int SMALL = 16  # unknowns; for more, BLAS is quicker at products than at solving
cdef double ROUNDING = 1e-15  # of a sum of squares


def clip_errors(
    const double[:, ::1] moves,
    const double[:, ::1] fitted,
    const double[::1] scale,
    double limit,
    double[:, ::1] errors,
):
    """Fill in the ``errors`` over their scale, clipped; they may replace ``fitted``.

    Returns each series' sum of their squares where it moved, and how often it did.
    """
    cdef Py_ssize_t t, j, d = moves.shape[1]
    sums = np.zeros((2, d))
    cdef double[:, ::1] total = sums
    cdef const double[::1] inverse = 1 / np.asarray(scale)
    cdef double error, moved
    with nogil:
        for t in range(moves.shape[0]):
            for j in range(d):
                error = (moves[t, j] - fitted[t, j]) * inverse[j]
                errors[t, j] = min(max(error, -limit), limit)
            for j in range(d):
                moved = 1 if moves[t, j] != 0 else 0
                total[0, j] += moved * errors[t, j] * errors[t, j]
                total[1, j] += moved
    return sums


def factor(const double[:, :, ::1] information):
    """Return the roots. Where rounding has spoilt a matrix, its diagonal is raised."""
    cdef int p = information.shape[1], failed
    cdef Py_ssize_t i, j
    result = np.empty((information.shape[0], p, p))
    cdef double[:, :, ::1] roots = result
    cdef double ridge
    with nogil:
        for i in range(roots.shape[0]):
            check_interrupt(p)
            ridge, failed = 0, True
            while failed and ridge < 1:
                memcpy(&roots[i, 0, 0], &information[i, 0, 0], p * p * sizeof(double))
                for j in range(p):
                    roots[i, j, j] *= 1 + ridge
                dpotrf("L", &p, &roots[i, 0, 0], &p, &failed)
                ridge = 10 * ridge + ROUNDING
    return result


def solve(const double[:, :, ::1] roots, double[:, ::1] vectors):
    """Multiply each of ``vectors`` by the inverse of its information, in place."""
    cdef int p = roots.shape[1], unit = 1
    cdef Py_ssize_t i
    cdef double *root
    with nogil:
        for i in range(roots.shape[0]):
            root = <double *> &roots[i, 0, 0]
            dtrsv("L", "N", "N", &p, root, &p, &vectors[i, 0], &unit)
            dtrsv("L", "T", "N", &p, root, &p, &vectors[i, 0], &unit)


cdef void whiten(int p, int n, double *root, int stride, double *rows) noexcept nogil:
    """Solve ``R' X = rows`` for ``p`` rows of ``n`` numbers, by halves."""
    cdef int half = p // 2, rest = p - half
    cdef double one = 1, minus = -1
    if p <= SMALL:
        dtrsm("R", "L", "T", "N", &n, &p, &one, root, &stride, rows, &n)
        return
    whiten(half, n, root, stride, rows)
    dgemm(
        "N", "T", &n, &rest, &half, &minus, rows, &n, root + half, &stride, &one,
        rows + half * n, &n,
    )
    whiten(rest, n, root + half * (stride + 1), stride, rows + half * n)


def variances(const double[:, :, ::1] roots, const double[:, ::1] columns):
    """Return ``c' inv(information[i]) c`` for each ``i``, and each column ``c``."""
    cdef int p = columns.shape[0], n = columns.shape[1]
    cdef Py_ssize_t i, j, k
    result = np.zeros((roots.shape[0], n))
    cdef double[:, ::1] out = result, work = np.empty((p, n))
    with nogil:
        for i in range(roots.shape[0]):
            check_interrupt(p)
            memcpy(&work[0, 0], &columns[0, 0], p * n * sizeof(double))
            whiten(p, n, <double *> &roots[i, 0, 0], p, &work[0, 0])
            for j in range(p):
                for k in range(n):
                    out[i, k] += work[j, k] * work[j, k]
    return result
