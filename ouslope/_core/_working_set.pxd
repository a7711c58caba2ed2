from ouslope._core._objective cimport Objective


cdef class WorkingSet:
    cdef Objective objective
    cdef Py_ssize_t size
    cdef int[::1] positions, columns, row_ends
    cdef float[:, ::1] dense
    cdef double cost  # of a product, as a share of the dense one
    cdef void hessian_product(self, const double* x, double* out) noexcept nogil
    cdef void _by_pairs(self, const double* x, double* out) noexcept nogil
    cdef void _by_entries(self, const double* x, double* out) noexcept nogil
    cdef void _by_matrices(self, const double* x, double* out) noexcept nogil
