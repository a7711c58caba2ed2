"""How the sizes of residuals depend on what came before them."""

from libc.math cimport sqrt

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
    cdef double[:, ::1] result = out
    cdef double n, size, last, level, per_scale, per_deviation, spread
    cdef double u, uu, lagged, x, xx, ux, a, ua
    with nogil:
        for i in range(d):
            if not scales[i] > 0:
                continue
            per_scale, per_deviation = 1 / scales[i], 1 / deviations[i]
            n = u = uu = lagged = x = xx = ux = a = ua = 0
            last = MEAN_SIZE
            for k in range(sizes.shape[0]):
                size = sizes[k, i] * per_scale
                if size != size:
                    continue
                size = min(size, CLIP)
                level = (states[k, i] - centre[i]) * per_deviation
                level = max(min(level, CLIP), -CLIP)
                n += 1
                u += size
                uu += size * size
                lagged += size * last
                x += level
                xx += level * level
                ux += size * level
                a += abs(level)
                ua += size * abs(level)
                last = size
            if n == 0:
                continue
            spread = _covary(n, u, u, uu)
            lagged = _covary(n, u, u - last + MEAN_SIZE, lagged)
            result[0, i] = _ratio(lagged, spread, spread)
            result[1, i] = _ratio(_covary(n, u, x, ux), spread, _covary(n, x, x, xx))
            result[2, i] = _ratio(_covary(n, u, a, ua), spread, _covary(n, a, a, xx))
            result[3, i] = n
    return out[:3], out[3]
