"""Proximal point steps, each solved by Newton's method, for nearly singular problems.

This is Li, Sun and Toh's semismooth Newton method. It factors the Hessian on the
non-zeros, so a step costs more than ADMM's, but their number hardly grows with the
condition number.
"""

from dataclasses import dataclass, field

import numpy as np

from ouslope._core._norms import Norm, SortedL1Norm
from ouslope._solvers._reduced import solve_by_row, solve_jointly
from ouslope._typing import BoolArray, FloatArray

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
    is_by_row: bool  # whether each row is a problem of its own
    reach: float = _FIRST_REACH
    working: FloatArray = field(init=False)  # the factors in this step

    def run(self, flat: FloatArray, *_: float) -> None:
        """Take one proximal step in place, and lengthen the next.

        Its dual asks for the ``w`` that equals the prox of ``x + reach * score(w)``.
        """
        x = flat.reshape(self.gram.shape)
        w, is_open = x.copy(), np.ones(len(x), dtype=bool)
        score = self.linear - self._hessian_product(w)
        self.working = self._working_set(flat, score.ravel())
        point = x + self.reach * score
        image = self._prox(point)
        for n_steps in range(_MOST_STEPS):
            move = (image - w) * is_open[:, None]
            pull = self._hessian_product(move)
            error = self.reach * np.vdot(move, pull)
            if n_steps and error <= _INEXACT * np.vdot(image - x, image - x):
                break
            move -= self._solve(image * is_open[:, None], pull)
            change = self._hessian_product(move)
            length, after = self._search(w, move, change, point, image)
            w += length * move
            point -= self.reach * length * change
            # A whole step within one linear piece of the prox is exact.
            bent = (self._pattern(after) != self._pattern(image)) | (length < 1)
            is_open, image = np.broadcast_to(self._total(bent)[:, 0] > 0, len(x)), after
        else:
            self.reach /= _GROWTH
            return
        # The prox has the exact zeros, but has multiplied the rounding by the reach.
        x[:] = np.where(is_open[:, None], image, w * (image != 0))
        growth = _GROWTH ** (1 - n_steps / _MOST_STEPS)
        self.reach = min(self.reach * growth, _MOST_REACH)

    def _working_set(self, x: FloatArray, score: FloatArray) -> FloatArray:
        """Return factors that let only so many zeros enter as can be factored."""
        room = int(_SWELL * np.count_nonzero(x)) + 2 * len(self.gram)
        waiting = np.flatnonzero((x == 0) & (self.factors > 0))
        if self.is_by_row or len(waiting) <= room:
            return self.factors
        urge = np.abs(score[waiting]) / self.factors[waiting]
        factors = self.factors.copy()
        factors[waiting[np.argpartition(-urge, room)[room:]]] = np.inf
        return factors

    def _pattern(self, image: FloatArray) -> FloatArray:
        """Return the signs, and for Slope the ranks, on which the prox is linear."""
        signs = np.sign(image) * (self.factors > 0).reshape(image.shape)
        if isinstance(self.norm, SortedL1Norm):
            on = signs.nonzero()
            signs[on] *= 1 + np.unique(np.abs(image[on]), return_inverse=True)[1]
        return np.asarray(signs)

    def _total(self, terms: FloatArray | BoolArray) -> FloatArray:
        return np.asarray(terms.sum(1 if self.is_by_row else None, keepdims=True))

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
    ) -> tuple[FloatArray, FloatArray]:
        """Return how far along ``move`` the dual falls, and the prox there."""
        first = self._total((w - image) * change)
        low = np.zeros_like(first)
        high = length = np.ones_like(first)
        for k in range(_N_TRIALS):
            after = self._prox(point - self.reach * length * change)
            slope = self._total((w + length * move - after) * change)
            is_far = slope > -_FLAT * first
            is_near = (slope < _FLAT * first) & (length < 1)
            is_done = ~(is_far | is_near) | (first >= 0)
            if is_done.all() or k == _N_TRIALS - 1:
                break
            low, high = np.where(is_near, length, low), np.where(is_far, length, high)
            # Entries that enter bend the slope up, so its chord falls short.
            chord = length * first / np.where(is_far & ~is_done, first - slope, -1)
            guess = np.where(low > 0, (low + high) / 2, np.sqrt(np.abs(chord * high)))
            length = np.where(is_done, length, guess)
        return length, after

    def _solve(self, image: FloatArray, score: FloatArray) -> FloatArray:
        """Solve with ``Hessian + 1 / reach`` among the moves that keep the pattern."""
        solve = solve_by_row if self.is_by_row else solve_jointly
        if not self.is_by_row:  # only Slope's penalised entries may share a label
            labels = np.arange(image.size, 2 * image.size).reshape(image.shape) + 1.0
            if isinstance(self.norm, SortedL1Norm):
                is_free = (self.factors == 0).reshape(image.shape)
                labels = np.where(is_free, labels, self._pattern(image))
            image = labels * (image != 0)
        return solve(self.precision, self.gram, 1 / self.reach, image, score)
