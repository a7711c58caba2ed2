"""A robust one-step forecast that keeps learning, and scores each block before it does.

Each series has its own Huber regression, weighted by its noise level of the moment.
Under efficient weights the errors of successive blocks are uncorrelated, although all
stem from one estimated reference. That is what lets their evidence be multiplied.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from ouslope._state import stored
from ouslope._typing import BoolArray, FloatArray

BLOCK_SIZE = 50  # enough for a block's scores to be about normal

_CLIP = 2.0  # deviations; 99% efficient on normal errors
_CLIPPED_VARIANCE = 0.9205  # of a standard normal variable
_LEAST_SCALE = 1e-6  # in spreads of the state, for series without noise
_MAX_ITER = 200
_TOL = 1e-5  # relative, on the scales: far below their sampling error
_STEP_TOL = 1e-8  # on a step's squared length, in standard errors
_SCALE_GAIN = 0.25  # a block takes the running variance half way to its own
# Chance seldom takes a block's variance beyond this factor of the running one.
_SURPRISE = 1.6
# The scales that weight the fit are estimates too, which its nominal error leaves out.
_MISFIT_MARGIN = 1.5
# The own part of a random walk, being fitted, shows about a quarter of full crowding.
_OWN_PART_HASTE = 4.0


class Scores(NamedTuple):
    """How a block's errors line up with the sources, ``[target, source]``."""

    sums: FloatArray
    variances: FloatArray


@stored("huber")
@dataclass(frozen=True)
class HuberRegression:
    """The regression of each view's move on the states, a row for each view.

    ``weights`` turn the regressors into the sources, as in ``Views``.
    """

    coef: FloatArray
    information: FloatArray  # the inverse covariance of each row of coef
    scale: FloatArray  # of the errors, when the series moves
    variance: FloatArray  # of the clipped errors
    slope: FloatArray  # the share of errors that are not clipped
    n_seen: int
    echo: FloatArray  # what memory in the errors multiplies the scores' variance by
    # White's ratio in the reference, at least 1: what the errors' squares are when
    # weighted by a source's. Chance coincidences of rare events raise it too.
    white: FloatArray | float = 1.0

    @classmethod
    def from_reference(
        cls, regressors: FloatArray, moves: FloatArray, weights: FloatArray
    ) -> Self:
        """Fit coefficients and scales together, by Huber's second proposal."""
        gram = regressors.T @ regressors
        inverse = np.linalg.inv(gram)
        n_rows = int(gram[0, 0])  # spikes do not count
        overfit = 1 - len(gram) / n_rows
        moved = moves != 0
        coef = np.zeros((moves.shape[1], len(gram)))
        scale = np.ones(len(coef))
        for _ in range(_MAX_ITER):
            errors = _clipped(moves - regressors @ coef.T, scale)
            pull = errors.T @ regressors
            step = pull @ inverse
            coef += step * scale[:, None]
            previous = scale
            scale = _rescaled(scale, _variance_ratio(errors, moved) / overfit)
            is_small = (step * pull).sum() < _STEP_TOL
            if is_small and np.allclose(scale, previous, _TOL, 0):
                break
        variance = _CLIPPED_VARIANCE * np.maximum(moved.sum(axis=0), 1) / n_rows
        slope = 1 - np.count_nonzero(abs(errors) == _CLIP, axis=0) / n_rows
        weight = (slope / scale) ** 2 / variance
        information = weight[:, None, None] * gram
        sources = regressors @ weights
        echo = _echo(sources[:, 1:], errors)
        squares = sources**2
        white = (errors**2).T @ squares / np.outer(variance, squares.sum(axis=0))
        white = np.maximum(white, 1)
        return cls(coef, information, scale, variance, slope, n_rows, echo, white)

    def learn(
        self, regressors: FloatArray, moves: FloatArray, weights: FloatArray
    ) -> tuple[Self, Scores]:
        """Return the forecaster after a block, and the scores of the one before it."""
        errors, scale, ratio = self._standardize(
            moves - regressors @ self.coef.T, moves
        )
        errors /= np.sqrt(self.variance)
        gain = self.slope / (scale * np.sqrt(self.variance))  # of errors, per unit move
        gram, sums = regressors.T @ regressors, errors.T @ regressors
        weighted = (gain**2)[:, None, None] * gram

        # Beside the noise, a sum carries the error of the coefficients.
        cross = gram @ weights
        solved = np.linalg.solve(self.information, cross)
        misfit = np.einsum("ijk,jk->ik", solved, cross)
        variances = _noise(errors, regressors @ weights, self.white)
        variances += _MISFIT_MARGIN * gain[:, None] ** 2 * misfit
        variances *= self._overdispersion(weights)[:, None]
        variances[:, 1:] *= self.echo

        information = self.information + weighted
        step = np.linalg.solve(information, (gain[:, None] * sums)[..., None])[..., 0]
        after = replace(
            self,
            coef=self.coef + step,
            information=information,
            scale=_rescaled(scale, ratio**_SCALE_GAIN),
            n_seen=self.n_seen + len(moves),
        )
        return after, Scores(sums @ weights, variances)

    def displacements(self, state: FloatArray) -> FloatArray:
        """Return how far each series lies from where the others and the past put it."""
        n_series = len(state)
        past = self.information[:n_series]
        inverse = np.linalg.inv(past / past[:, :1, :1])
        own = inverse[np.arange(n_series), 1 + np.arange(n_series)]
        return np.asarray(abs(own @ np.append(1, state)) / own.diagonal(1) ** 0.5)

    def _overdispersion(self, weights: FloatArray) -> FloatArray:
        """Return how far each series' scores may exceed their nominal variance.

        Until the past spans more relaxation times than there are series, regressions
        are spurious in part, as those among random walks are.
        """
        own = weights.T[1:]
        products = np.vecdot(self.information, own[:, None])
        total, sums = self.information[:, 0, 0], products[:, 0]
        squares = np.vecdot(products, own)
        # A state's variance over its noise is half its relaxation time, in steps.
        relaxation = 2 * (squares - sums**2 / total) / self.n_seen
        crowding = (own.shape[1] + 1) * relaxation / self.n_seen
        crowding[own.shape[1] - 1 :] *= _OWN_PART_HASTE
        return np.asarray(1 + np.minimum(crowding, 1) ** 2)

    def _standardize(
        self, residuals: FloatArray, moves: FloatArray
    ) -> tuple[FloatArray, FloatArray, FloatArray]:
        """Return clipped errors, their scale, and their variance over the expected.

        The running scale is steadier than a block's own, but must not lag behind a
        sudden change of volatility: wrong weights would pass for evidence.
        """
        scale, moved = self.scale, moves != 0
        for _ in range(_MAX_ITER):
            errors = _clipped(residuals, scale)
            ratio = _variance_ratio(errors, moved)
            off = (ratio > _SURPRISE) | (ratio < 1 / _SURPRISE) & (scale > _LEAST_SCALE)
            if not off.any():
                break
            scale = _rescaled(scale, np.where(off, ratio, 1))
        return errors, scale, ratio


def _noise(
    errors: FloatArray, sources: FloatArray, white: FloatArray | float
) -> FloatArray:
    """Return a variance of the scores that keeps the bets fair on lopsided errors.

    The squares that a block shows follow any volatility, but are far too small while
    a rare event fails to come. A third of them and two thirds of their expectation
    make a fair bet of any centred variable (Delyon's inequality).
    """
    squares = sources**2
    shown = (errors**2).T @ squares
    return np.asarray(np.maximum(shown, (shown + 2 * white * squares.sum(axis=0)) / 3))


def _echo(states: FloatArray, errors: FloatArray) -> FloatArray:
    """Return the variance of the scores over that of errors without memory.

    Rounding and noise of measurement leave memory in the errors. One entry shows too
    little of it, so the diagonal, which suffers most, is pooled, and so is the rest.
    """
    n_blocks, own = len(states) // BLOCK_SIZE, np.eye(states.shape[1], dtype=bool)
    echo = np.ones(own.shape)
    if n_blocks < 2:
        return echo
    squares, nominal = np.zeros_like(echo), np.zeros_like(echo)
    for z, u in zip(
        *(np.array_split(a, n_blocks) for a in (states, errors)), strict=True
    ):
        squares += (u.T @ z) ** 2
        nominal += (u**2).T @ z**2
    # The fit makes the blocks' sums add up to zero, which takes one degree of freedom.
    nominal *= 1 - 1 / n_blocks
    for entries in own, ~own:
        if squares[entries].sum() > nominal[entries].sum():
            echo[entries] = squares[entries].sum() / nominal[entries].sum()
    return echo


def _clipped(residuals: FloatArray, scale: FloatArray) -> FloatArray:
    return (residuals / scale).clip(-_CLIP, _CLIP)


def _variance_ratio(errors: FloatArray, moved: BoolArray) -> FloatArray:
    """Return the mean square of the errors where a series moved, over the expected.

    A few imagined moves of the expected size steady it for a series that seldom moves.
    """
    squares = np.einsum("ij,ij->j", errors * moved, errors)
    return np.asarray((squares / _CLIPPED_VARIANCE + 3) / (moved.sum(axis=0) + 3))


def _rescaled(scale: FloatArray, variance_ratio: FloatArray) -> FloatArray:
    return np.maximum(scale * np.sqrt(variance_ratio), _LEAST_SCALE)
