"""The metrics in which proximal gradient steps are taken.

Series that move together give the Gram matrix a few large eigenvalues, and the
precision a small one. Steps in a metric that shares them are as few as without them.
"""

from libc.math cimport INFINITY, NAN, copysign, fabs, sqrt
from libc.stdlib cimport calloc, free
from libc.string cimport memcpy, memset

from ouslope._core._blas cimport axpy, dot, matvec
from ouslope._core._working_set cimport WorkingSet

import numpy as np

cdef enum:
    N_POWERS = 4  # of the power method; a strong factor stands far above the next
    MOST_TRIALS = 40  # of Newton's method for one step, which usually takes two to four

cdef double STRONG = 5  # an eigenvalue that stands out, over the mean of the rest
cdef double INEXACT = 0.01  # the error of a step over its length, squared


def strong_factors(const double[:, ::1] gram):
    """Return loadings ``U`` that leave ``gram - U U'`` positive semidefinite.

    ``gram`` has a unit diagonal. Columns are zero where there is no strong factor.
    """
    cdef Py_ssize_t d = gram.shape[0], rank, k, _power
    cdef double[:, ::1] loadings = np.zeros((RANK, d))
    cdef double[::1] vector = np.empty(d), image = np.empty(d)
    cdef double rest = d, size, value
    for rank in range(min(RANK, d - 1)):
        for k in range(d):  # an uneven start, so that no symmetry hides a factor
            image[k] = 1 + k * 0.618 % 1
        for _power in range(N_POWERS):
            size = sqrt(dot(d, &image[0], &image[0])) + 1e-300
            for k in range(d):
                vector[k] = image[k] / size
            matvec(d, d, &gram[0, 0], &vector[0], &image[0])
            for k in range(rank):
                size = dot(d, &loadings[k, 0], &vector[0])
                axpy(d, -size, &loadings[k, 0], &image[0])
        size = dot(d, &vector[0], &image[0])
        value = dot(d, &image[0], &image[0]) / size if size > 1e-8 else 0
        rest -= value
        if value == 0 or value < STRONG * rest / d:
            break
        axpy(d, 1 / sqrt(size), &image[0], &loadings[rank, 0])
    return np.ascontiguousarray(loadings.T)


cdef class Metric:
    """The Euclidean metric, and the interface of the other."""

    cdef void restrict(self, WorkingSet active, const double* factors) except *:
        """Work on the entries of ``active``, whose penalties have these ``factors``."""
        self.active, self.factors = active, factors

    cdef double step(
        self, const double* x, const double* score, double size, double alpha,
        double* out,
    ) noexcept nogil:
        """Take a proximal gradient step, and keep its squared ``length``.

        Returns the norm of the result, or NaN if the step could not be found.
        """
        cdef Py_ssize_t n = self.active.size, k
        cdef double value, length = 0
        for k in range(n):
            out[k] = x[k] + size * score[k]
        value = self.active.objective.norm.prox(out, self.factors, n, size * alpha)
        for k in range(n):
            length += (out[k] - x[k]) ** 2
        self.length = length
        return value

    cdef double inverse_square(self, const double* change) noexcept nogil:
        """Return the square of a change of the score on the last step's non-zeros."""
        return dot(self.active.size, change, change)


cdef inline void _invert(Block block) noexcept nogil:
    """Invert a positive definite matrix in place, by Gauss-Jordan elimination."""
    cdef int pivot, a, b
    cdef double scale
    for pivot in range(RANK):
        scale, block[pivot][pivot] = 1 / block[pivot][pivot], 1
        for b in range(RANK):
            block[pivot][b] *= scale
        for a in range(RANK):
            if a != pivot:
                scale, block[a][pivot] = block[a][pivot], 0
                for b in range(RANK):
                    block[a][b] -= scale * block[pivot][b]


cdef inline double _inner(const double* a, const double* b) noexcept nogil:
    cdef double total = 0
    cdef int k
    for k in range(RANK):
        total += a[k] * b[k]
    return total


cdef inline void _add(double scale, const double* a, double* out) noexcept nogil:
    cdef int k
    for k in range(RANK):
        out[k] += scale * a[k]


cdef class FactorMetric(Metric):
    """``I ⊗ D + (I + q q')⁻¹ ⊗ U U'``, for the weighted l1 norm.

    The Gram matrix is about ``D + U U'``, with ``own`` on the diagonal of ``D``, and
    the inverse of the precision about ``I + q q'``, where ``q`` is ``common``.

    A step soft-thresholds ``x + (size * score - M U') D⁻¹``. The *pull* ``M`` must
    balance the move's *exposure* to the factors: ``(I + q q') M = (out - x) U``. That
    is piecewise linear, and Newton's method solves it in a few passes over the entries.
    """

    def __cinit__(self, loadings, own, common):
        self.loadings, self.own, self.reach = loadings, own, 1 / own
        self.common, self.common_share = common, 1 / (1 + common @ common)
        self.rows = <Row*>calloc(len(own), sizeof(Row))
        if self.rows == NULL:
            raise MemoryError

    def __dealloc__(self):
        free(self.rows)

    cdef void restrict(self, WorkingSet active, const double* factors) except *:
        cdef Py_ssize_t i, k
        Metric.restrict(self, active, factors)
        # Set so that dense fits of 70 or 100 series go to ADMM where it is the quicker.
        self.cost = 12.0 * active.size / (self.own.shape[0] ** 2 + 500.0)
        self.is_on = np.zeros(active.size + 1, dtype=np.uint8)
        memset(self.rows, 0, self.own.shape[0] * sizeof(Row))
        for i in range(self.own.shape[0]):
            for k in range(RANK):
                self.rows[i].hessian[k][k] = self.rows[i].inverse[k][k] = 1

    cdef double step(
        self, const double* x, const double* score, double size, double alpha,
        double* out,
    ) noexcept nogil:
        cdef Py_ssize_t d = self.own.shape[0], n = self.active.size, i, trial
        cdef double share = 0, cost, least = INFINITY
        for i in range(d):
            memset(self.rows[i].pull, 0, sizeof(Vector))
        for trial in range(MOST_TRIALS):
            # The signs of x are a far better first guess than those without any pull.
            cost = self._try(x, score, size, alpha, out, trial == 0)
            if cost > least:
                share = -fabs(share) / 2
            elif self._balance() <= INEXACT * self.length and trial:
                return self.active.objective.norm.value(out, self.factors, n)
            else:
                self._solve()
                share, least = 1, cost if trial else INFINITY
            for i in range(d):
                _add(share, self.rows[i].direction, self.rows[i].pull)
        return NAN

    cdef double _try(
        self, const double* x, const double* score, double size, double alpha,
        double* out, bint keep_signs,
    ) noexcept nogil:
        """Step under the present pull; return the convex cost that it must minimise."""
        cdef Py_ssize_t i, j, a, k, first = 0
        cdef const int* columns = &self.active.columns[0]
        cdef const double* factors = self.factors
        cdef const double* loadings = &self.loadings[0, 0]
        cdef const double* own = &self.own[0]
        cdef const double* reach = &self.reach[0]
        cdef unsigned char* was_on = &self.is_on[0]
        cdef const double* loading
        cdef Row* row
        cdef Vector pull, exposure, total = [0, 0, 0, 0]
        cdef double force, target, bar, move, weight, length = 0, cost = 0
        cdef bint is_on
        for i in range(self.own.shape[0]):
            row = self.rows + i
            memcpy(pull, row.pull, sizeof(Vector))
            memset(exposure, 0, sizeof(Vector))
            for a in range(first, self.active.row_ends[i]):
                j = columns[a]
                loading = loadings + RANK * j
                force = _inner(loading, pull)
                target = x[a] + reach[j] * (size * score[a] - force)
                bar = reach[j] * size * alpha * factors[a]
                is_on = x[a] != 0 if keep_signs else fabs(target) > bar
                bar = copysign(bar, x[a] if keep_signs else target)
                out[a] = is_on * (target - bar)
                move = out[a] - x[a]
                _add(move, loading, exposure)
                length += own[j] * move * move
                cost += x[a] * (own[j] * move + force)
                if is_on != was_on[a]:
                    was_on[a], row.is_stale = is_on, True
                    weight = reach[j] if is_on else -reach[j]
                    for k in range(RANK):
                        _add(weight * loading[k], loading, row.hessian[k])
            first = self.active.row_ends[i]
            memcpy(row.exposure, exposure, sizeof(Vector))
            _add(self.common[i], pull, total)
            cost += _inner(pull, pull) / 2
        self.length = length
        return cost + (length + _inner(total, total)) / 2

    cdef double _balance(self) noexcept nogil:
        """Complete ``length``, and return the square of the pull's residual."""
        cdef Py_ssize_t d = self.own.shape[0], i
        cdef Vector pull = [0, 0, 0, 0], exposure = [0, 0, 0, 0]
        cdef Vector residual = [0, 0, 0, 0]
        cdef Row* row
        cdef double error = 0
        for i in range(d):
            _add(self.common[i], self.rows[i].pull, pull)
        for i in range(d):
            row = self.rows + i
            memcpy(row.residual, row.exposure, sizeof(Vector))
            _add(-1, row.pull, row.residual)
            _add(-self.common[i], pull, row.residual)
            _add(self.common[i], row.exposure, exposure)
            _add(self.common[i], row.residual, residual)
            self.length += _inner(row.exposure, row.exposure)
            error += _inner(row.residual, row.residual)
        self.length -= self.common_share * _inner(exposure, exposure)
        return error - self.common_share * _inner(residual, residual)

    cdef double _solve(self) noexcept nogil:
        """Turn the residuals into Newton's direction, and return their inner product.

        The Hessian has a block for each row, and Woodbury's identity adds ``q q'``.
        """
        cdef Py_ssize_t d = self.own.shape[0], i, k
        cdef Vector total = [0, 0, 0, 0], shared
        cdef Block coupling
        cdef Row* row
        cdef double product = 0
        memset(coupling, 0, sizeof(Block))
        for i in range(d):
            row = self.rows + i
            if row.is_stale:
                memcpy(row.inverse, row.hessian, sizeof(Block))
                _invert(row.inverse)
                row.is_stale = False
            for k in range(RANK):
                row.direction[k] = _inner(row.inverse[k], row.residual)
                _add(self.common[i] ** 2, row.inverse[k], coupling[k])
            _add(self.common[i], row.direction, total)
        for k in range(RANK):
            coupling[k][k] += 1
        _invert(coupling)
        for k in range(RANK):
            shared[k] = _inner(coupling[k], total)
        for i in range(d):
            row = self.rows + i
            for k in range(RANK):
                row.direction[k] -= self.common[i] * _inner(row.inverse[k], shared)
            product += _inner(row.direction, row.residual)
        return product

    cdef double inverse_square(self, const double* change) noexcept nogil:
        cdef Py_ssize_t i, j, a, first = 0
        cdef Vector residual
        cdef double total = 0
        for i in range(self.own.shape[0]):
            memset(residual, 0, sizeof(Vector))
            for a in range(first, self.active.row_ends[i]):
                j = self.active.columns[a]
                total += self.reach[j] * change[a] ** 2
                _add(self.reach[j] * change[a], &self.loadings[j, 0], residual)
            first = self.active.row_ends[i]
            memcpy(self.rows[i].residual, residual, sizeof(Vector))
        return total - self._solve()
