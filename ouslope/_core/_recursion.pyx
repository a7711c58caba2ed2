"""The recursion ``x[k] = F x[k - 1] + shock[k]``, as a few large matrix products."""

from scipy.linalg.cython_blas cimport dgemm

import numpy as np

from ouslope._core._blas cimport add_rows, matmul


cdef _carry(
    double[:, :, ::1] paths,
    const double[:, ::1] power,
    Py_ssize_t first,
    Py_ssize_t lag,
):
    """Add ``x[k - lag] @ power`` to ``x[k]`` for ``k = first, first + 2 lag, ...``."""
    cdef Py_ssize_t n_paths = paths.shape[0], n = paths.shape[1]
    cdef Py_ssize_t i, n_targets = len(range(first, n, 2 * lag))
    cdef bint along_time = n_targets > n_paths
    cdef int d = paths.shape[2]
    # The detour through a Python integer raises if BLAS cannot take the number.
    cdef int n_rows = <object> max(n_paths, n_targets)
    cdef int stride = <object> (2 * lag * d if along_time else n * d)
    cdef double one = 1
    cdef double *out
    with nogil:
        for i in range(min(n_paths, n_targets)):
            if along_time:
                out = &paths[i, first, 0]
            else:
                out = &paths[0, first + 2 * lag * i, 0]
            dgemm(
                "N", "N", &d, &n_rows, &d, &one, <double *> &power[0, 0], &d,
                out - lag * d, &stride, &one, out, &stride,
            )


cdef _walk(double[:, :, ::1] paths, const double[:, ::1] power, Py_ssize_t lag):
    """Solve for every ``lag``-th row, one after the other."""
    cdef int d = paths.shape[2]
    cdef Py_ssize_t i, k
    cdef double *out
    with nogil:
        for i in range(paths.shape[0]):
            for k in range(2, paths.shape[1] // lag + 1):
                out = &paths[i, k * lag - 1, 0]
                add_rows(d, d, out - lag * d, &power[0, 0], out)


cdef _scan(double[:, :, ::1] paths, const double[:, ::1] power, Py_ssize_t lag):
    """Solve for every ``lag``-th row: merge them in pairs, solve those, and fill in."""
    cdef int d = paths.shape[2]
    cdef double[:, ::1] square
    if 3 * paths.shape[0] * (paths.shape[1] // lag) < d:
        # So few rows cost less than squaring the matrix.
        _walk(paths, power, lag)
        return
    _carry(paths, power, 2 * lag - 1, lag)
    if 4 * lag <= paths.shape[1]:
        square = np.empty((d, d))
        with nogil:
            matmul(d, &power[0, 0], &power[0, 0], &square[0, 0])
        _scan(paths, square, 2 * lag)
    _carry(paths, power, 3 * lag - 1, lag)


def accumulate(double[:, :, ::1] paths, transition):
    """Turn shocks of shape ``(n_paths, n_times, d)`` into states, in place."""
    _scan(paths, np.ascontiguousarray(transition.T), 1)
