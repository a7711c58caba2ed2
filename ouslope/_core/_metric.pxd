from ouslope._core._working_set cimport WorkingSet

cdef enum:
    RANK = 4  # a factor in the noise leaves two or three in the states

ctypedef double[RANK] Vector
ctypedef double[RANK][RANK] Block

cdef struct Row:
    Vector pull, direction, exposure, residual
    Block hessian, inverse
    bint is_stale


cdef class Metric:
    cdef WorkingSet active
    cdef const double* factors
    cdef double length
    cdef double cost  # of a step, as a share of a dense product
    cdef void restrict(self, WorkingSet active, const double* factors) except *
    cdef double step(
        self, const double* x, const double* score, double size, double alpha,
        double* out,
    ) noexcept nogil
    cdef double inverse_square(self, const double* change) noexcept nogil


cdef class FactorMetric(Metric):
    cdef const double[:, ::1] loadings
    cdef const double[::1] own, reach, common
    cdef double common_share
    cdef Row* rows
    cdef unsigned char[::1] is_on
    cdef double _try(
        self, const double* x, const double* score, double size, double alpha,
        double* out, bint keep_signs,
    ) noexcept nogil
    cdef double _balance(self) noexcept nogil
    cdef double _solve(self) noexcept nogil
