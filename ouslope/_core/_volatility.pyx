"""How the sizes of residuals depend on what came before them."""

from libc.math cimport NAN, sqrt

import numpy as np

# The mean of |z| for a standard normal z.
cdef double MEAN_SIZE = 0.7979
# In scales. A lone jump then counts as a large move, and no more.
cdef double CLIP = 3


def follow_volatility(const double[:, ::1] sizes, double[::1] current, double gain):
    """Return each series' running volatility before each row, and update ``current``.

    The ``sizes`` of the residuals are in units of their usual scale.
    """
    cdef Py_ssize_t n = sizes.shape[0], d = sizes.shape[1], k, i
    out = np.empty((n, d))
    cdef double[:, ::1] before = out
    cdef double h
    with nogil:
        for k in range(n):
            for i in range(d):
                h = before[k, i] = current[i]
                h += gain * (min(sizes[k, i], CLIP * max(h, 1.0)) / MEAN_SIZE - h)
                current[i] = h
    return out


cdef struct Sums:  # of one series' sizes u, levels x, and their absolute values a
    double per_scale, per_deviation, last, n, u, uu, lagged, x, xx, ux, a, ua


cdef inline double _covary(double n, double a, double b, double ab) noexcept nogil:
    return ab - a * b / n


cdef inline double _ratio(double product, double first, double second) noexcept nogil:
    # A spread this small beside the clip is rounding error.
    return product / sqrt(first * second) if min(first, second) > 1e-6 else 0


def size_correlations(
    const double[:, ::1] sizes,
    const double[::1] scales,
    const double[:, :] states,
    const double[::1] centre,
    const double[::1] deviations,
):
    """Correlate each series' sizes with three things known beforehand, all clipped.

    These are its last size, its level, and its distance from the centre. Returns the
    correlations, of shape ``(3, d)``, and the numbers of sizes that are not NaN.
    """
    cdef Py_ssize_t d = sizes.shape[1], k, i
    out = np.zeros((4, d))
    cdef double[:, ::1] result = out, space = np.zeros((d, sizeof(Sums) // 8))
    cdef Sums* sums = <Sums*>&space[0, 0]
    cdef Sums* s
    cdef double size, level, spread, lagged, levels, distances
    with nogil:
        for i in range(d):
            sums[i].per_scale = 1 / scales[i] if scales[i] > 0 else NAN
            sums[i].per_deviation, sums[i].last = 1 / deviations[i], MEAN_SIZE
        for k in range(sizes.shape[0]):
            for i in range(d):
                s = sums + i
                size = sizes[k, i] * s.per_scale
                if size != size:
                    continue
                size = min(size, CLIP)
                level = (states[k, i] - centre[i]) * s.per_deviation
                level = max(min(level, CLIP), -CLIP)
                s.n += 1
                s.u += size
                s.uu += size * size
                s.lagged += size * s.last
                s.x += level
                s.xx += level * level
                s.ux += size * level
                s.a += abs(level)
                s.ua += size * abs(level)
                s.last = size
        for i in range(d):
            s = sums + i
            if s.n == 0:
                continue
            spread = _covary(s.n, s.u, s.u, s.uu)
            lagged = _covary(s.n, s.u, s.u - s.last + MEAN_SIZE, s.lagged)
            levels = _covary(s.n, s.x, s.x, s.xx)
            distances = _covary(s.n, s.a, s.a, s.xx)
            result[0, i] = _ratio(lagged, spread, spread)
            result[1, i] = _ratio(_covary(s.n, s.u, s.x, s.ux), spread, levels)
            result[2, i] = _ratio(_covary(s.n, s.u, s.a, s.ua), spread, distances)
            result[3, i] = s.n
    return out[:3], out[3]
