from ouslope._core._norms cimport Norm


cdef class Objective:
    cdef readonly int d
    cdef readonly bint is_diagonal
    cdef const double[::1] precision, gram, linear, factors
    cdef const float[::1] single_precision, single_gram
    cdef Norm norm
    cdef double flatness, slack, unit
    cdef double[::1] score, scratch
    cdef void hessian_product(self, const double* x, double* out) noexcept nogil
