"""The penalties of the Lasso and of Slope.

Each entry has a *factor*: zero leaves it unpenalised and infinity holds it at zero.
The factors travel with the entries, so that a norm also acts on a working set.
"""

from libc.float cimport DBL_MAX
from libc.math cimport INFINITY, copysign, fabs
from libc.stdlib cimport free, malloc

from ouslope._core._sort cimport Entry, sort_descending


cdef inline bint _is_penalised(double factor) noexcept nogil:
    return (factor > 0) & (factor < INFINITY)


cdef inline double _term(double x, double factor) noexcept nogil:
    return fabs(x) * min(factor, DBL_MAX)  # x is zero where the factor is infinite


cdef class Norm:
    """The weighted l1 norm ``Σ factor |x|``, and the interface of its sorted kin."""

    def shrink(self, double[::1] x, const double[::1] factors, double scale):
        """Apply the prox of ``scale`` times the norm to ``x``, in place."""
        with nogil:
            self.prox(&x[0], &factors[0], x.shape[0], scale)

    def dual_norm(self, const double[::1] g, const double[::1] factors):
        """Return the smallest scale at which the prox of ``g`` is zero."""
        return self.dual(&g[0], &factors[0], g.shape[0], 0, 0)

    cdef double prox(
        self, double* x, const double* factors, Py_ssize_t n, double scale
    ) noexcept nogil:
        """Apply the prox in place, for ``scale > 0``; return the norm of the result."""
        cdef Py_ssize_t k
        cdef double magnitude
        for k in range(n):
            magnitude = fabs(x[k]) - scale * factors[k]
            x[k] = copysign(magnitude if magnitude > 0 else 0.0, x[k])
        return self.value(x, factors, n)

    cdef double value(
        self, const double* x, const double* factors, Py_ssize_t n
    ) noexcept nogil:
        cdef Py_ssize_t k, lane
        cdef double[4] totals = [0, 0, 0, 0]  # no addition waits for the one before
        for k in range(0, n - 3, 4):
            for lane in range(4):
                totals[lane] += _term(x[k + lane], factors[k + lane])
        for k in range(n - n % 4, n):
            totals[0] += _term(x[k], factors[k])
        return totals[0] + totals[1] + totals[2] + totals[3]

    cdef double dual(
        self, const double* g, const double* factors, Py_ssize_t n, double floor,
        double slack,
    ) noexcept nogil:
        """Return the dual norm of ``|g| - slack``, or ``floor`` if that is larger."""
        cdef Py_ssize_t k
        for k in range(n):
            if fabs(g[k]) - slack > floor * factors[k] and factors[k] > 0:
                floor = (fabs(g[k]) - slack) / factors[k]
        return floor

    cdef double entry_level(
        self, const double* g, const double* factors, Py_ssize_t n, double scale
    ) noexcept nogil:
        """Return a level of ``|g| / factor`` up to which the prox of ``g`` is zero."""
        return scale


cdef class SortedL1Norm(Norm):
    """``Σ weights[k] |x|_(k)`` over the penalised entries, whose factors are one.

    There must be a weight for each penalised entry.
    """

    def __cinit__(self, const double[::1] weights):
        self.weights = weights
        self.entries = <Entry*>malloc(2 * (weights.shape[0] + 1) * sizeof(Entry))
        if self.entries == NULL:
            raise MemoryError
        self.spare = self.entries + weights.shape[0] + 1

    def __dealloc__(self):
        free(self.entries)

    cdef Py_ssize_t _candidates(
        self, const double* x, const double* factors, Py_ssize_t n, double scale
    ) noexcept nogil:
        """Collect the entries that may survive the prox, and return their count.

        Among ``count`` candidates, one no larger than weight ``count`` comes out zero.
        Dropping those raises the bar for the rest, and spares most of the sort.
        """
        cdef Entry* entries = self.entries
        cdef Py_ssize_t k, count = 0, before = min(n, self.weights.shape[0])
        if before == 0:
            return 0
        cdef double bar = scale * self.weights[before - 1]
        for k in range(n):
            entries[count] = Entry(fabs(x[k]), k)
            count += (fabs(x[k]) > bar) & _is_penalised(factors[k])
        while 0 < count < before - before // 16:
            before, count = count, 0
            bar = scale * self.weights[before - 1]
            for k in range(before):
                entries[count] = entries[k]
                count += entries[k].magnitude > bar
        return count

    cdef Py_ssize_t _ranked(
        self, const double* x, const double* factors, Py_ssize_t n, double scale
    ) noexcept nogil:
        cdef Py_ssize_t count = self._candidates(x, factors, n, scale)
        sort_descending(self.entries, self.spare, count)
        return count

    cdef double prox(
        self, double* x, const double* factors, Py_ssize_t n, double scale
    ) noexcept nogil:
        cdef Py_ssize_t count = self._ranked(x, factors, n, scale)
        cdef Py_ssize_t k, pool, size, n_pools = 0
        cdef Entry* entries = self.entries
        cdef Entry* pools = self.spare  # the sum and the size of each
        cdef double excess, magnitude, total = 0

        # Pool adjacent violators: the isotonic fit of magnitudes less weights.
        for k in range(count):
            excess, size = entries[k].magnitude - scale * self.weights[k], 1
            while n_pools > 0 and (
                pools[n_pools - 1].magnitude * size
                <= excess * pools[n_pools - 1].position
            ):
                n_pools -= 1
                excess += pools[n_pools].magnitude
                size += pools[n_pools].position
            pools[n_pools] = Entry(excess, size)
            n_pools += 1

        for k in range(n):  # zero, but with the sign that the survivors need
            x[k] *= 1.0 if factors[k] == 0 else 0.0
        count = 0
        for pool in range(n_pools):
            magnitude = pools[pool].magnitude / pools[pool].position
            if magnitude <= 0:
                break
            for k in range(count, count + pools[pool].position):
                x[entries[k].position] = copysign(magnitude, x[entries[k].position])
                total += magnitude * self.weights[k]
            count += pools[pool].position
        return total

    cdef double value(
        self, const double* x, const double* factors, Py_ssize_t n
    ) noexcept nogil:
        cdef Py_ssize_t k
        cdef double total = 0
        for k in range(self._ranked(x, factors, n, 0)):
            total += self.entries[k].magnitude * self.weights[k]
        return total

    cdef double dual(
        self, const double* g, const double* factors, Py_ssize_t n, double floor,
        double slack,
    ) noexcept nogil:
        cdef Py_ssize_t k, count = self._ranked(g, factors, n, floor)
        cdef double magnitudes = 0, weights = 0
        for k in range(count):
            magnitudes += self.entries[k].magnitude - slack
            weights += self.weights[k]
            if magnitudes > floor * weights:
                floor = magnitudes / weights
        return floor

    cdef double entry_level(
        self, const double* g, const double* factors, Py_ssize_t n, double scale
    ) noexcept nogil:
        cdef Py_ssize_t count = self._candidates(g, factors, n, scale)
        if self.weights.shape[0] == 0:
            return scale
        return scale * self.weights[max(count - 1, 0)]
