"""The exponential of a matrix and its inverse, as ``cosh ∓ sinh``.

Their series take five to seven matrix products in all: less than the one linear system
in a Padé approximant such as SciPy's.
"""

from libc.math cimport exp, fabs, frexp, isfinite, ldexp, pow
from libc.string cimport memset
from scipy.linalg.cython_lapack cimport dgebal

from ouslope._core._blas cimport axpy, matmul, product

import numpy as np

cdef enum:
    MOST_POWERS = 4

# With the first k even powers, each series is p(M) + M²ᵏ q(M). Within these radii that
# is exact to rounding.
cdef double[MOST_POWERS + 1] RADII = [0, 0, 0.11, 0.43, 1]


cdef double _norm(int d, const double* matrix) noexcept nogil:
    cdef Py_ssize_t i, j
    cdef double total, most = 0
    for i in range(d):
        total = 0
        for j in range(d):
            total += fabs(matrix[i * d + j])
        most = max(most, total)
    return most


cdef void _series(
    const double[:, :, ::1] powers, int count, int odd, double shrink, double* scratch,
    double* out,
) noexcept nogil:
    """Sum ``shrink^n M^(n - odd) / n!`` over the even ``n``, or else the ``odd``."""
    cdef int d = powers.shape[1], size = d * d, k
    cdef double weight = shrink if odd else 1
    cdef double* part
    memset(out, 0, size * sizeof(double))
    memset(scratch, 0, size * sizeof(double))
    for k in range(d):
        out[k * (d + 1)] = weight
    for k in range(1, 2 * count + 1):
        weight *= shrink * shrink / ((2 * k + odd) * (2 * k + odd - 1))
        part = scratch if k > count else out
        axpy(size, weight, &powers[(k - 1) % count, 0, 0], part)
    product("N", "N", d, d, d, 1, &powers[count - 1, 0, 0], scratch, 1, out)


def exponentials(const double[:, :] drift, double step, bint with_inverse):
    """Return ``expm(-drift * step)`` in a stack, with its inverse if that is wanted."""
    cdef int d = drift.shape[0], count = 1, n_squarings = 0, low, high, info, side
    cdef Py_ssize_t i, j, k, n_coupled = 0
    result = np.zeros((1 + with_inverse, d, d))
    cdef double[:, :, ::1] out = result, space = np.empty((MOST_POWERS + 3, d, d))
    cdef double[:, :, ::1] powers = space[3:]
    cdef double[::1] scale = np.empty(d)
    cdef double* matrix = &space[0, 0, 0]
    cdef double* cosh = &space[1, 0, 0]
    cdef double* sinh = &space[2, 0, 0]
    cdef double* whole = &powers[0, 0, 0]  # free once the series are summed
    cdef double* square = &powers[1, 0, 0]
    cdef double radius = 0, size, shrink
    with nogil:
        for i in range(d):
            for j in range(d):
                matrix[i * d + j] = step * drift[i, j]
                n_coupled += i != j and drift[i, j] != 0
    if not n_coupled:
        for side in range(1 + with_inverse):
            for i in range(d):
                out[side, i, i] = exp((2 * side - 1) * matrix[i * (d + 1)])
        return result

    with nogil:
        dgebal("S", &d, matrix, &d, &low, &high, &scale[0], &info)
        matmul(d, matrix, matrix, &powers[0, 0, 0])
        for count in range(2, MOST_POWERS + 1):
            matmul(d, &powers[count - 2, 0, 0], whole, &powers[count - 1, 0, 0])
            # Powers bound the terms more closely than the norm (Al-Mohy and Higham).
            if count < MOST_POWERS:
                size = _norm(d, &powers[count - 1, 0, 0])
                radius = max(radius, pow(size, 0.5 / count))
            if radius <= RADII[count]:
                break
        if radius > RADII[MOST_POWERS] and isfinite(radius):
            frexp(radius, &n_squarings)
        shrink = ldexp(1, -n_squarings)
        _series(powers, count, 1, shrink, &out[0, 0, 0], cosh)
        matmul(d, matrix, cosh, sinh)
        _series(powers, count, 0, shrink, &out[0, 0, 0], cosh)

        for side in range(1 + with_inverse):
            for k in range(d * d):
                whole[k] = cosh[k] + (2 * side - 1) * sinh[k]
            for _ in range(n_squarings):
                matmul(d, whole, whole, square)
                whole, square = square, whole
            for i in range(d):
                shrink = 1 / scale[i]
                for j in range(d):
                    out[side, i, j] = whole[i * d + j] * (scale[j] * shrink)
    return result
