"""The posterior of each entry under a mixture prior, from a normal estimate of it.

An entry is zero, or normal about one of the ``sizes`` or its negative. The shares of
zero, positive and negative entries depend on the hidden class of the entry's column.
"""

from libc.math cimport INFINITY, exp, log, sqrt

from ouslope._core._interrupt cimport check_interrupt

import numpy as np

cdef enum:
    RUN = 32  # likelihoods, each above 1e-9, whose product cannot underflow
    MOST_CLASSES = 256  # they grow with the logarithm of the rows
    # What is kept of each entry of a column. The first five are for the positive
    # components, and come again for the negative ones.
    LIKELIHOOD = 0
    SHIFT = 1  # times the posterior mean less the estimate
    SQUARE = 2  # times the second moment about the estimate
    PULL = 3  # times the posterior mean and the entry's ``lean``
    ODDS = 4  # the prior probability given the other entries, over the evidence
    SIGN = 5
    ZERO = 10
    ZERO_ODDS = 11

cdef double NEGLIGIBLE = 1e-5  # probability of a class


cdef class Mixture:
    """``weights[sign, size]`` sum to one by sign, and ``classes[sign, :]`` by class.

    The rows of ``classes`` are positive, negative and zero. A component's deviation is
    ``width`` times its size.
    """

    cdef const double[::1] sizes, shares
    cdef const double[:, ::1] weights, classes
    cdef double width
    cdef double[:, ::1] entries, parts, work
    cdef readonly object counts  # the expected entries in each component
    cdef readonly object evidence  # log-likelihood of each column and class

    def __init__(self, sizes, double width, weights, classes, shares):
        if len(shares) > MOST_CLASSES:
            raise ValueError("There are too many classes.")
        self.sizes, self.width, self.weights = sizes, width, weights
        self.classes, self.shares = classes, shares

    def weigh(
        self,
        const double[:, :] centre,
        const double[:, :] variance,
        const unsigned char[:, :] tested,
        const double[:, :] lean,
        const double[::1] level,
        const double[::1] stiffness,
    ):
        """Return the mean, the variance and the probability of being non-zero.

        A column's class is judged after the common shift that suits it best. That gains
        ``(lean @ mean - level)² / (2 stiffness)`` in log-likelihood.
        """
        cdef Py_ssize_t d = centre.shape[0], n_columns = centre.shape[1]
        cdef Py_ssize_t n_sizes = self.sizes.shape[0], i, j, n
        result = np.zeros((3, d, n_columns))
        self.counts = np.zeros(2 * n_sizes)
        self.evidence = np.zeros((n_columns, self.shares.shape[0]))
        self.entries, self.parts = np.empty((12, d)), np.empty((d, 2 * n_sizes))
        self.work = np.empty((2, n_sizes))
        cdef double[:, :, ::1] out = result
        cdef double[:, ::1] evidence = self.evidence
        cdef double[::1] counts = self.counts

        with nogil:
            for j in range(n_columns):
                check_interrupt(d)
                n = 0
                for i in range(d):
                    if tested[i, j]:
                        self.measure(n, centre[i, j], variance[i, j], lean[i, j])
                        n += 1
                if not n:
                    continue
                self.classify(n, level[j], stiffness[j], &evidence[j, 0])
                self.find_odds(n, &evidence[j, 0])
                n = 0
                for i in range(d):
                    if tested[i, j]:
                        self.conclude(
                            n, centre[i, j], &out[0, i, j], d * n_columns, &counts[0]
                        )
                        n += 1
        return result

    cdef void measure(
        self, Py_ssize_t n, double centre, double variance, double lean
    ) noexcept nogil:
        """Sum the components of entry ``n`` by sign, scaled to a total of one."""
        cdef Py_ssize_t n_sizes = self.sizes.shape[0], k, s
        cdef double* parts = &self.parts[n, 0]
        cdef double* inverse = &self.work[0, 0]
        cdef double* roots = &self.work[1, 0]
        cdef double zero = -0.5 * centre * centre / variance, top = zero
        cdef double total, gap, part
        cdef double[2] likelihood, shift, square
        for k in range(n_sizes):
            inverse[k] = 1 / ((self.width * self.sizes[k]) ** 2 + variance)
            roots[k] = sqrt(inverse[k] * variance)
            parts[k] = -0.5 * (self.sizes[k] - centre) ** 2 * inverse[k]
            parts[n_sizes + k] = -0.5 * (self.sizes[k] + centre) ** 2 * inverse[k]
            top = max(top, parts[k], parts[n_sizes + k])
        total = zero = exp(zero - top)
        for s in range(2):
            likelihood[s] = shift[s] = square[s] = 0
            for k in range(n_sizes):
                part = self.weights[s, k] * roots[k] * exp(parts[s * n_sizes + k] - top)
                parts[s * n_sizes + k] = part
                gap = ((1 - 2 * s) * self.sizes[k] - centre) * variance * inverse[k]
                likelihood[s] += part
                shift[s] += part * gap
                square[s] += part * (gap * gap + variance * (1 - variance * inverse[k]))
            total += likelihood[s]
        total = 1 / total
        for k in range(2 * n_sizes):
            parts[k] *= total
        self.entries[ZERO, n] = zero * total
        for s in range(2):
            self.entries[s * SIGN + LIKELIHOOD, n] = likelihood[s] * total
            self.entries[s * SIGN + SHIFT, n] = shift[s] * total
            self.entries[s * SIGN + SQUARE, n] = square[s] * total
            part = (centre * likelihood[s] + shift[s]) * total
            self.entries[s * SIGN + PULL, n] = part * lean

    cdef void classify(
        self, Py_ssize_t n, double level, double stiffness, double* evidence
    ) noexcept nogil:
        """Add the log-likelihood of each class to ``evidence``."""
        cdef Py_ssize_t n_classes = self.shares.shape[0], i, c
        cdef const double* up = &self.classes[0, 0]
        cdef const double* down = &self.classes[1, 0]
        cdef const double* none = &self.classes[2, 0]
        cdef double[MOST_CLASSES] product, pull  # which alias nothing, so vectorise
        cdef double plus, minus, zero, plus_pull, minus_pull, each
        for c in range(n_classes):
            product[c], pull[c] = 1, -level
        for i in range(n):
            plus, plus_pull = self.entries[LIKELIHOOD, i], self.entries[PULL, i]
            minus, zero = self.entries[SIGN + LIKELIHOOD, i], self.entries[ZERO, i]
            minus_pull = self.entries[SIGN + PULL, i]
            for c in range(n_classes):
                each = up[c] * plus + down[c] * minus + none[c] * zero
                product[c] *= each
                pull[c] += (up[c] * plus_pull + down[c] * minus_pull) / each
            if i % RUN == RUN - 1 or i == n - 1:
                for c in range(n_classes):
                    evidence[c] += log(product[c])
                    product[c] = 1
        for c in range(n_classes):
            evidence[c] += pull[c] * pull[c] / (2 * stiffness)

    cdef void find_odds(self, Py_ssize_t n, const double* evidence) noexcept nogil:
        """Average the classes' shares over the evidence of each entry."""
        cdef Py_ssize_t n_classes = self.shares.shape[0], n_kept = 0, i, c
        cdef double[MOST_CLASSES] chances, up, down, none, each
        cdef double top = -INFINITY, total = 0, plus, minus, zero
        for c in range(n_classes):
            top = max(top, evidence[c])
        for c in range(n_classes):
            each[c] = self.shares[c] * exp(evidence[c] - top)
            total += each[c]
        for c in range(n_classes):
            if each[c] > NEGLIGIBLE * total:
                chances[n_kept], none[n_kept] = each[c] / total, self.classes[2, c]
                up[n_kept], down[n_kept] = self.classes[0, c], self.classes[1, c]
                n_kept += 1
        for i in range(n):
            plus, zero = self.entries[LIKELIHOOD, i], self.entries[ZERO, i]
            minus = self.entries[SIGN + LIKELIHOOD, i]
            for c in range(n_kept):
                each[c] = chances[c] / (up[c] * plus + down[c] * minus + none[c] * zero)
            plus = minus = zero = 0
            for c in range(n_kept):
                plus += up[c] * each[c]
                minus += down[c] * each[c]
                zero += none[c] * each[c]
            self.entries[ODDS, i], self.entries[SIGN + ODDS, i] = plus, minus
            self.entries[ZERO_ODDS, i] = zero

    cdef void conclude(
        self, Py_ssize_t n, double centre, double* out, Py_ssize_t apart, double* counts
    ) noexcept nogil:
        """Write the three results of entry ``n``, and add it to the ``counts``."""
        cdef Py_ssize_t n_sizes = self.sizes.shape[0], k, s
        cdef double zero = self.entries[ZERO, n] * self.entries[ZERO_ODDS, n], odds
        cdef double chance = 0, shift = 0, square = 0, total, mean
        for s in range(2):
            odds = self.entries[s * SIGN + ODDS, n]
            chance += odds * self.entries[s * SIGN + LIKELIHOOD, n]
            shift += odds * self.entries[s * SIGN + SHIFT, n]
            square += odds * self.entries[s * SIGN + SQUARE, n]
            for k in range(s * n_sizes, (s + 1) * n_sizes):
                counts[k] += odds * self.parts[n, k]
        total = chance + zero
        mean = (chance * centre + shift) / total
        # Moments about the estimate keep their digits where it is far from zero.
        shift, square = (shift - zero * centre) / total, square + zero * centre * centre
        out[0], out[apart] = mean, max(square / total - shift * shift, 0)
        out[2 * apart] = chance / total
