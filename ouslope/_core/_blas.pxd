"""The BLAS calls that the kernels need, for C-contiguous matrices."""

from cython cimport floating
from scipy.linalg.cython_blas cimport (
    daxpy,
    ddot,
    dgemm,
    dgemv,
    dsyrk,
    saxpy,
    sdot,
    sgemm,
)


cdef inline floating dot(int n, const floating* x, const floating* y) noexcept nogil:
    cdef int unit = 1
    if floating is float:
        return sdot(&n, <float*>x, &unit, <float*>y, &unit)
    else:
        return ddot(&n, <double*>x, &unit, <double*>y, &unit)


cdef inline void axpy(
    int n, floating scale, const floating* x, floating* y
) noexcept nogil:
    """y += scale * x"""
    cdef int unit = 1
    if floating is float:
        saxpy(&n, &scale, <float*>x, &unit, y, &unit)
    else:
        daxpy(&n, &scale, <double*>x, &unit, y, &unit)


cdef inline void matmul(
    int d, const floating* a, const floating* b, floating* out
) noexcept nogil:
    """out = a @ b, all (d, d)"""
    cdef floating one = 1, zero = 0
    cdef floating* left = <floating*>b
    cdef floating* right = <floating*>a
    if floating is float:
        sgemm("N", "N", &d, &d, &d, &one, left, &d, right, &d, &zero, out, &d)
    else:
        dgemm("N", "N", &d, &d, &d, &one, left, &d, right, &d, &zero, out, &d)


cdef inline void product(
    char* left, char* right, int m, int n, int k,
    double scale, const double* a, const double* b, double keep, double* out,
) noexcept nogil:
    """out = scale * a @ b + keep * out, (m, n); each factor is "N" or "T"ransposed."""
    cdef int lda = k if left[0] == b"N" else m, ldb = n if right[0] == b"N" else k
    if m and n and k:
        dgemm(
            right, left, &n, &m, &k, &scale, <double*>b, &ldb, <double*>a, &lda,
            &keep, out, &n,
        )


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
