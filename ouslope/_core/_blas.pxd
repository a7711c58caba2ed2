"""The BLAS calls that the kernels need, for C-contiguous matrices."""

from scipy.linalg.cython_blas cimport daxpy, ddot, dgemm, dgemv, dsyrk


cdef inline double dot(int n, const double* x, const double* y) noexcept nogil:
    cdef int unit = 1
    return ddot(&n, <double*>x, &unit, <double*>y, &unit)


cdef inline void axpy(int n, double scale, const double* x, double* y) noexcept nogil:
    """y += scale * x"""
    cdef int unit = 1
    daxpy(&n, &scale, <double*>x, &unit, y, &unit)


cdef inline void matmul(
    int d, const double* a, const double* b, double* out
) noexcept nogil:
    """out = a @ b, all (d, d)"""
    cdef double one = 1, zero = 0
    dgemm("N", "N", &d, &d, &d, &one, <double*>b, &d, <double*>a, &d, &zero, out, &d)


cdef inline void matvec(
    int n, int d, const double* a, const double* x, double* out
) noexcept nogil:
    """out = a @ x, with a (n, d)"""
    cdef int unit = 1
    cdef double one = 1, zero = 0
    dgemv("T", &d, &n, &one, <double*>a, &d, <double*>x, &unit, &zero, out, &unit)


cdef inline void add_rows(
    int n, int d, const double* weights, const double* a, double* out
) noexcept nogil:
    """out += weights @ a, with a (n, d)"""
    cdef int unit = 1
    cdef double one = 1
    dgemv("N", &d, &n, &one, <double*>a, &d, <double*>weights, &unit, &one, out, &unit)


cdef inline void add_cross(
    int n, int d, const double* a, const double* b, double* out
) noexcept nogil:
    """out += a.T @ b, with a and b (n, d)"""
    cdef double one = 1
    dgemm("N", "T", &d, &d, &n, &one, <double*>b, &d, <double*>a, &d, &one, out, &d)


cdef inline void add_gram(int n, int d, const double* a, double* out) noexcept nogil:
    """out += a.T @ a in the upper triangle, with a (n, d)"""
    cdef double one = 1
    dsyrk("L", "N", &d, &n, &one, <double*>a, &d, &one, out, &d)
