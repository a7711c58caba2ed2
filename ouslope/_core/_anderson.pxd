cdef enum:
    MAX_MEMORY = 10


cdef class Anderson:
    cdef double[:, ::1] images, residuals
    cdef double[MAX_MEMORY][MAX_MEMORY] products
    cdef readonly Py_ssize_t count
    cdef void mix(self, double* point, const double* residual) noexcept nogil
    cdef void back_off(self, double* point) noexcept nogil
