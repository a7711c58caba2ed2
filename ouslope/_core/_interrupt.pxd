"""Ctrl-C in loops that run without the GIL."""

from cpython.exc cimport PyErr_CheckSignals


cdef inline int check_interrupt(Py_ssize_t n_features) except -1 nogil:
    # Smaller problems are back in Python within a fraction of a second anyway.
    if n_features > 200:
        with gil:
            PyErr_CheckSignals()
    return 0
