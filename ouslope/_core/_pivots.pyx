"""The active-set method of Osborne, Presnell and Turlach, for the weighted l1 norm.

Each pivot solves exactly on the non-zeros, and then drops one or adds some. Their
number does not grow with the condition number, and each only updates a Cholesky factor.
"""

from libc.math cimport copysign, fabs, sqrt
from libc.string cimport memcpy
from scipy.linalg.cython_blas cimport dsyrk, dtrsm, dtrsv
from scipy.linalg.cython_lapack cimport dpotrf

from ouslope._core._blas cimport axpy, dot
from ouslope._core._interrupt cimport check_interrupt
from ouslope._core._objective cimport Objective

import numpy as np

# On a singular block this sends the step along the valley, until an entry reaches zero.
cdef double RIDGE = 1e-10
cdef int ROUNDS_PER_ENTRY = 4  # a cold start takes under two; more is rounding's cycle


cdef class Factor:
    """The upper Cholesky factor of the Hessian on a list of entries, by columns."""

    cdef Objective objective
    cdef int capacity, size, n_listed
    cdef int[::1] rows, columns
    cdef double[:, ::1] root, rotations

    def __init__(self, Objective objective, int capacity):
        self.objective, self.capacity = objective, capacity
        self.rows, self.columns = np.empty((2, capacity), dtype=np.intc)
        self.root = np.empty((capacity, capacity))
        self.rotations = np.empty((capacity, 2))

    cdef inline Py_ssize_t position(self, int a) noexcept nogil:
        return <Py_ssize_t>self.rows[a] * self.objective.d + self.columns[a]

    cdef bint extend(self) noexcept nogil:
        """Take in the entries listed since last time; return whether that worked."""
        cdef int d = self.objective.d, old = self.size, new = self.n_listed - old
        cdef int stride = self.capacity, unit = 1, info = 0, a, b
        cdef double one = 1, minus = -1
        cdef const double* precision = &self.objective.precision[0]
        cdef const double* weights
        cdef const double* gram
        cdef double* column
        for a in range(old, self.n_listed):
            column = &self.root[a, 0]
            gram = &self.objective.gram[self.columns[a] * d]
            weights = precision if self.objective.is_diagonal else (
                precision + self.rows[a] * d
            )
            for b in range(a + 1):
                column[b] = weights[self.rows[b]] * gram[self.columns[b]]
            column[a] += RIDGE
        self.size = self.n_listed
        if new == 0:
            return True
        cdef double* whole = &self.root[0, 0]
        cdef double* side = &self.root[old, 0]
        if new == 1:
            dtrsv("U", "T", "N", &old, whole, &stride, side, &unit)
            side[old] = sqrt(max(side[old] - dot(old, side, side), RIDGE))
            return True
        dtrsm("L", "U", "T", "N", &old, &new, &one, whole, &stride, side, &stride)
        dsyrk("U", "T", &new, &old, &minus, side, &stride, &one, side + old, &stride)
        dpotrf("U", &new, side + old, &stride, &info)
        return info == 0

    cdef void drop(self, int leaving) noexcept nogil:
        """Close the gap that an entry leaves, with Givens' rotations."""
        cdef int a, b
        cdef double carried, below, length
        cdef double* turn
        cdef double* source
        cdef double* column
        self.size = self.n_listed = self.size - 1
        for a in range(leaving, self.size):
            self.rows[a], self.columns[a] = self.rows[a + 1], self.columns[a + 1]
            column, source = &self.root[a, 0], &self.root[a + 1, 0]
            memcpy(column, source, leaving * sizeof(double))
            carried = source[leaving]
            for b in range(leaving, a):
                turn, below = &self.rotations[b, 0], source[b + 1]
                column[b] = turn[0] * carried + turn[1] * below
                carried = turn[0] * below - turn[1] * carried
            below = source[a + 1]
            column[a] = length = sqrt(carried * carried + below * below)
            turn = &self.rotations[a, 0]
            turn[0], turn[1] = carried / length, below / length

    cdef void solve(self, double* score) noexcept nogil:
        """Apply the inverse of the Hessian."""
        cdef int unit = 1
        cdef double* whole = &self.root[0, 0]
        dtrsv("U", "T", "N", &self.size, whole, &self.capacity, score, &unit)
        dtrsv("U", "N", "N", &self.size, whole, &self.capacity, score, &unit)


cdef class ActiveSet:
    """Solves for the rows of ``x`` that the weights tie together: all, or just one."""

    cdef Objective objective
    cdef Factor factor
    cdef double[::1] x, signs, residual, move
    cdef double alpha

    def __init__(self, Objective objective, x, double alpha, int capacity):
        self.objective, self.x, self.alpha = objective, x, alpha
        self.factor = Factor(objective, capacity)
        self.signs, self.residual, self.move = np.empty((3, capacity))

    cdef int run(self, int first, int stop) except -1 nogil:
        """Solve for these rows; return whether their non-zeros had room."""
        cdef Py_ssize_t d = self.objective.d, i, k, turn
        cdef int n_old
        self.factor.size = self.factor.n_listed = 0
        for k in range(first * d, stop * d):
            if self.x[k] != 0 or self.objective.factors[k] == 0:
                if not self._list(k, self.x[k]):
                    return False
        for turn in range(ROUNDS_PER_ENTRY * self.factor.capacity):
            self._score(first)
            n_old = self.factor.size
            for i in range(first, stop if turn else first):
                k = self._most_urgent(i)
                if k >= 0 and not self._list(k, self.objective.score[k]):
                    return False
            if not self.factor.extend():
                return False
            # The last step gains no entry, and takes out the ridge's error.
            if not self._step(n_old) and turn:
                break
        return True

    cdef bint _list(self, Py_ssize_t k, double sign) noexcept nogil:
        cdef int a = self.factor.n_listed
        if a == self.factor.capacity:
            return False
        self.factor.rows[a] = k // self.objective.d
        self.factor.columns[a] = k % self.objective.d
        self.signs[a] = copysign(self.objective.factors[k] > 0, sign)
        self.factor.n_listed += 1
        return True

    cdef void _score(self, Py_ssize_t row) noexcept nogil:
        cdef Py_ssize_t d = self.objective.d, j, k
        cdef double* g = &self.objective.score[0]
        cdef const double* linear = &self.objective.linear[0]
        cdef const double* x = &self.x[row * d]
        cdef double weight = -self.objective.precision[row]
        if not self.objective.is_diagonal:
            self.objective.hessian_product(x, g)
            for k in range(d * d):
                g[k] = linear[k] - g[k]
            return
        memcpy(g + row * d, linear + row * d, d * sizeof(double))
        for j in range(d):
            if x[j] != 0:
                axpy(d, weight * x[j], &self.objective.gram[j * d], g + row * d)

    cdef Py_ssize_t _most_urgent(self, Py_ssize_t row) noexcept nogil:
        """Return the zero whose score most exceeds its penalty, or -1 if none does."""
        cdef Py_ssize_t d = self.objective.d, k, found = -1
        cdef const double* g = &self.objective.score[0]
        cdef const double* factors = &self.objective.factors[0]
        cdef double excess, most = self.objective.slack
        for k in range(row * d, (row + 1) * d):
            excess = fabs(g[k]) - self.alpha * factors[k]
            if excess > most and self.x[k] == 0 and factors[k] > 0:
                found, most = k, excess
        return found

    cdef int _step(self, int n_old) except -1 nogil:
        """Go to the best ``x`` with these signs, dropping the entries that reach zero.

        Returns how many stay, beside the first ``n_old``.
        """
        cdef double* x = &self.x[0]
        cdef double* signs = &self.signs[0]
        cdef double* residual = &self.residual[0]
        cdef double* move = &self.move[0]
        cdef double length, entry
        cdef Py_ssize_t k
        cdef int a, leaving
        for a in range(self.factor.size):
            k = self.factor.position(a)
            residual[a] = self.objective.score[k]
            residual[a] -= self.alpha * self.objective.factors[k] * signs[a]
        while True:
            check_interrupt(self.objective.d + self.factor.size)
            memcpy(move, residual, self.factor.size * sizeof(double))
            self.factor.solve(move)
            leaving, length = -1, 1
            for a in range(self.factor.size):
                entry = x[self.factor.position(a)]
                if signs[a] * move[a] < 0 and -entry / move[a] <= length:
                    leaving, length = a, max(-entry / move[a], 0)
            for a in range(self.factor.size):
                x[self.factor.position(a)] += length * move[a]
                residual[a] *= 1 - length
            if leaving < 0:
                return self.factor.size - n_old
            x[self.factor.position(leaving)] = 0
            self.factor.drop(leaving)
            n_old -= leaving < n_old
            for a in range(leaving, self.factor.size):
                signs[a], residual[a] = signs[a + 1], residual[a + 1]


def pivot(Objective objective, double[::1] x, double alpha, int capacity):
    """Improve ``x`` in place, and return whether its non-zeros had room.

    It may have up to ``capacity`` non-zeros: in each row, if the weights are diagonal.
    """
    cdef int d = objective.d, height = 1 if objective.is_diagonal else d, k
    cdef ActiveSet active = ActiveSet(objective, x, alpha, min(capacity, height * d))
    cdef bint is_solved = True
    with nogil:
        for k in range(d // height):
            is_solved &= active.run(k * height, (k + 1) * height)
    return is_solved
