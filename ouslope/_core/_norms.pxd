from ouslope._core._sort cimport Entry


cdef class Norm:
    cdef double prox(
        self, double* x, const double* factors, Py_ssize_t n, double scale
    ) noexcept nogil
    cdef double value(
        self, const double* x, const double* factors, Py_ssize_t n
    ) noexcept nogil
    cdef double dual(
        self, const double* g, const double* factors, Py_ssize_t n, double floor,
        double slack,
    ) noexcept nogil
    cdef double entry_level(
        self, const double* g, const double* factors, Py_ssize_t n, double scale
    ) noexcept nogil


cdef class SortedL1Norm(Norm):
    cdef const double[::1] weights
    cdef Entry* entries
    cdef Entry* spare
    cdef Py_ssize_t _candidates(
        self, const double* x, const double* factors, Py_ssize_t n, double scale
    ) noexcept nogil
    cdef Py_ssize_t _ranked(
        self, const double* x, const double* factors, Py_ssize_t n, double scale
    ) noexcept nogil
