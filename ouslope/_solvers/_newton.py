"""Proximal point steps, each solved by Newton's method, for a nearly singular Slope.

This is Li, Sun and Toh's semismooth Newton method. It factors the Hessian on the
clusters of non-zeros, so a step costs more than ADMM's, but their number hardly grows
with the condition number.
"""

from dataclasses import dataclass, field

import numpy as np
from scipy.linalg import lapack

from ouslope._core._norms import Norm
from ouslope._typing import FloatArray

# The length of the first proximal step, its growth, and where rounding would swamp it.
_FIRST_REACH, _GROWTH, _MOST_REACH = 300, 30, 1e11
_MOST_STEPS = 30  # of Newton's in one proximal step, which usually takes a few
_INEXACT = 0.1  # its error over its length, squared; below one it still descends
_SWELL = 0.25  # share of new non-zeros in a step, which doubles the cost of factoring
_N_TRIALS = 12  # of a line search
_FLAT = 0.1  # the share of the first slope at which it ends


@dataclass
class Newton:
    """Minimises ``1/2 tr(x' precision x gram) - <linear, x> + alpha norm(x)``."""

    precision: FloatArray  # or its diagonal
    gram: FloatArray
    linear: FloatArray
    factors: FloatArray
    norm: Norm
    alpha: float
    reach: float = _FIRST_REACH
    working: FloatArray = field(init=False)  # the factors in this step

    def run(self, flat: FloatArray, *_: float) -> None:
        """Take one proximal step in place, and lengthen the next.

        Its dual asks for the ``w`` that equals the prox of ``x + reach * score(w)``.
        """
        x = flat.reshape(self.gram.shape)
        w = x.copy()
        score = self.linear - self._hessian_product(w)
        self.working = self._working_set(flat, score.ravel())
        point = x + self.reach * score
        image, is_exact = self._prox(point), False
        for n_steps in range(_MOST_STEPS):
            move = image - w
            pull = self._hessian_product(move)
            error = self.reach * np.vdot(move, pull)
            if is_exact or (
                n_steps and error <= _INEXACT * np.vdot(image - x, image - x)
            ):
                break
            move -= self._solve(image, pull)
            change = self._hessian_product(move)
            length, after = self._search(w, move, change, point, image)
            w += length * move
            point -= self.reach * length * change
            # A whole step within one linear piece of the prox is exact.
            before = self._pattern(image)
            is_exact = length == 1 and np.array_equal(before, self._pattern(after))
            image = after
        else:
            self.reach /= _GROWTH
            return
        # The prox has the exact zeros, but has multiplied the rounding by the reach.
        x[:] = w * (image != 0) if is_exact else image
        growth = _GROWTH ** (1 - n_steps / _MOST_STEPS)
        self.reach = min(self.reach * growth, _MOST_REACH)

    def _working_set(self, x: FloatArray, score: FloatArray) -> FloatArray:
        """Return factors that let only so many zeros enter as can be factored."""
        room = int(_SWELL * np.count_nonzero(x)) + 2 * len(self.gram)
        waiting = np.flatnonzero((x == 0) & (self.factors > 0))
        if len(waiting) <= room:
            return self.factors
        urge = np.abs(score[waiting]) / self.factors[waiting]
        factors = self.factors.copy()
        factors[waiting[np.argpartition(-urge, room)[room:]]] = np.inf
        return factors

    def _pattern(self, image: FloatArray) -> FloatArray:
        """Return the signs times the ranks, on which the prox is linear."""
        signs = np.sign(image) * (self.factors > 0).reshape(image.shape)
        on = signs.nonzero()
        signs[on] *= 1 + np.unique(np.abs(image[on]), return_inverse=True)[1]
        return np.asarray(signs)

    def _hessian_product(self, x: FloatArray) -> FloatArray:
        if self.precision.ndim == 1:
            return self.precision[:, None] * x @ self.gram
        return self.precision @ x @ self.gram

    def _prox(self, point: FloatArray) -> FloatArray:
        image = point.copy()
        self.norm.shrink(image.reshape(-1), self.working, self.reach * self.alpha)
        return image

    def _search(
        self,
        w: FloatArray,
        move: FloatArray,
        change: FloatArray,
        point: FloatArray,
        image: FloatArray,
    ) -> tuple[float, FloatArray]:
        """Return how far along ``move`` the dual falls, and the prox there."""
        first, low, high, length = np.vdot(w - image, change), 0.0, 1.0, 1.0
        for k in range(_N_TRIALS):
            after = self._prox(point - self.reach * length * change)
            slope = np.vdot(w + length * move - after, change)
            is_far = slope > -_FLAT * first
            is_near = slope < _FLAT * first and length < 1
            if not (is_far or is_near) or first >= 0 or k == _N_TRIALS - 1:
                break
            low, high = (low, length) if is_far else (length, high)
            # Entries that enter bend the slope up, so its chord falls short.
            length = (
                (low + high) / 2 if low else length * np.sqrt(first / (first - slope))
            )
        return length, after

    def _solve(self, image: FloatArray, score: FloatArray) -> FloatArray:
        """Solve with ``Hessian + 1 / reach`` among the moves that keep the pattern."""
        pattern, result = self._pattern(image).ravel(), np.zeros_like(score)
        free = np.flatnonzero(self.factors == 0)
        pattern[free] = len(pattern) + 1 + free  # each is a cluster of its own
        on = np.flatnonzero(pattern)
        if not len(on):
            return result
        on = on[np.argsort(np.abs(pattern[on]))]
        signs, (i, j) = np.sign(pattern[on]), np.divmod(on, len(self.gram))
        _, firsts, counts = np.unique(
            np.abs(pattern[on]), return_index=True, return_counts=True
        )
        weights = (
            np.diag(self.precision) if self.precision.ndim == 1 else self.precision
        )
        block = (weights[i] * signs[:, None]).take(i, 1)
        block *= (self.gram[:, j] * signs).take(j, 0)
        block = np.add.reduceat(np.add.reduceat(block, firsts, 1), firsts)
        block.flat[:: len(block) + 1] += counts / self.reach
        totals = np.add.reduceat(signs * score.flat[on], firsts)
        _, sizes, failed = lapack.dposv(block.T, totals, overwrite_a=1)
        if not failed:
            result.flat[on] = signs * sizes.repeat(counts)
        return result
