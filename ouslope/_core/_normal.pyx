"""Standard normal numbers from a NumPy bit generator.

This is Marsaglia and Tsang's ziggurat, as in NumPy. NumPy branches on the sign of each
number, which no processor can predict; reading the sign with the magnitude is about
three times as fast, and drawing is most of the cost of a small simulation.
"""

from cpython.pycapsule cimport PyCapsule_GetPointer
from libc.math cimport M_PI, copysign, erfc, exp, fabs, log, log1p, sqrt
from libc.stdint cimport int64_t, uint32_t, uint64_t


# NumPy's public bitgen_t, spelt out so that the build needs no NumPy headers.
ctypedef struct BitGenerator:
    void *state
    uint64_t (*next_uint64)(void *) noexcept nogil
    uint32_t (*next_uint32)(void *) noexcept nogil
    double (*next_double)(void *) noexcept nogil

cdef enum:
    N_LAYERS = 256

# Where the tail must start for 256 layers of equal area to cover the density.
cdef double TAIL = 3.6541528853610088
cdef double[N_LAYERS + 1] widths, heights


cdef void _stack_layers() noexcept:
    cdef int layer
    widths[1], heights[1] = TAIL, exp(-TAIL * TAIL / 2)
    cdef double area = TAIL * heights[1] + sqrt(M_PI / 2) * erfc(TAIL / sqrt(2))
    widths[0], heights[0] = area / heights[1], 0
    for layer in range(2, N_LAYERS):
        heights[layer] = heights[layer - 1] + area / widths[layer - 1]
        widths[layer] = sqrt(-2 * log(heights[layer]))
    widths[N_LAYERS], heights[N_LAYERS] = 0, 1


_stack_layers()


cdef double _tail(BitGenerator *source) noexcept nogil:
    cdef double excess
    while True:
        excess = -log1p(-source.next_double(source.state)) / TAIL
        if excess * excess < -2 * log1p(-source.next_double(source.state)):
            return TAIL + excess


cdef inline double _normal(BitGenerator *source) noexcept nogil:
    cdef int64_t bits
    cdef int layer
    cdef double x, gap
    while True:
        bits = <int64_t> source.next_uint64(source.state)
        layer = bits & (N_LAYERS - 1)
        x = (bits >> 11) * (widths[layer] / 2.0 ** 52)
        if fabs(x) < widths[layer + 1]:
            return x
        if layer == 0:
            return copysign(_tail(source), x)
        gap = heights[layer + 1] - heights[layer]
        if heights[layer] + gap * source.next_double(source.state) < exp(-x * x / 2):
            return x


def fill_normal(double[::1] out, bit_generator):
    """Fill ``out`` with independent standard normal numbers."""
    cdef BitGenerator *source = <BitGenerator *> PyCapsule_GetPointer(
        bit_generator.capsule, "BitGenerator"
    )
    cdef Py_ssize_t i
    with bit_generator.lock, nogil:
        for i in range(out.shape[0]):
            out[i] = _normal(source)
