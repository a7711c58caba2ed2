"""A robust one-step forecast that keeps learning, and scores each block before it does.

Each series has its own Huber regression, weighted by its noise level of the moment.
Under efficient weights the errors of successive blocks are uncorrelated, although all
stem from one estimated reference. That is what lets their evidence be multiplied.
"""

from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self

import numpy as np

from ouslope._core import _huber
from ouslope._state import stored
from ouslope._typing import FloatArray

BLOCK_SIZE = 50  # enough for a block's scores to be about normal

_CLIP = 2.0  # deviations; 99% efficient on normal errors
_CLIPPED_VARIANCE = 0.9205  # of a standard normal variable
_LEAST_SCALE = 1e-6  # in spreads of the state, for series without noise
_N_IMAGINED = 3  # moves, which count for little beside a block's 50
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
    # The Cholesky factors of the information, which one block leaves for the next.
    roots: FloatArray | None = field(default=None, metadata={"stored": False})

    @classmethod
    def from_reference(
        cls, regressors: FloatArray, moves: FloatArray, weights: FloatArray
    ) -> Self:
        """Fit coefficients and scales together, by Huber's second proposal."""
        gram = regressors.T @ regressors
        inverse = np.linalg.inv(gram)
        n_rows = int(gram[0, 0])  # spikes do not count
        overfit = 1 - len(gram) / n_rows
        errors = np.empty(moves.shape)
        coef = np.zeros((moves.shape[1], len(gram)))
        scale = np.ones(len(coef))
        for _ in range(_MAX_ITER):
            np.matmul(regressors, coef.T, out=errors)
            ratio = _clip(moves, errors, scale, errors)
            pull = errors.T @ regressors
            step = pull @ inverse
            coef += step * scale[:, None]
            previous = scale
            scale = _rescaled(scale, ratio / overfit)
            is_small = (step * pull).sum() < _STEP_TOL
            if is_small and np.allclose(scale, previous, _TOL, 0):
                break
        n_moves = np.count_nonzero(moves, axis=0)
        variance = _CLIPPED_VARIANCE * np.maximum(n_moves, 1) / n_rows
        slope = 1 - np.count_nonzero(abs(errors) == _CLIP, axis=0) / n_rows
        weight = (slope / scale) ** 2 / variance
        information = weight[:, None, None] * gram
        sources = regressors @ weights
        shown, squares = (errors**2).T @ sources**2, (sources**2).sum(axis=0)
        white = np.maximum(shown / np.outer(variance, squares), 1)
        echo = _echo(sources[:, 1:], errors, shown[:, 1:])
        return cls(coef, information, scale, variance, slope, n_rows, echo, white)

    def learn(
        self, regressors: FloatArray, moves: FloatArray, weights: FloatArray
    ) -> tuple[Self, Scores]:
        """Return the forecaster after a block, and the scores of the one before it."""
        errors, scale, ratio = self._standardize(moves, regressors @ self.coef.T)
        errors /= np.sqrt(self.variance)
        gain = self.slope / (scale * np.sqrt(self.variance))  # of errors, per unit move
        gram, sums = regressors.T @ regressors, errors.T @ regressors

        # Beside the noise, a sum carries the error of the coefficients.
        roots = _huber.factor(self.information) if self.roots is None else self.roots
        misfit = _huber.variances(roots, gram @ weights)
        variances = _noise(errors, regressors @ weights, self.white)
        variances += _MISFIT_MARGIN * gain[:, None] ** 2 * misfit
        variances *= self._overdispersion(weights)[:, None]
        variances[:, 1:] *= self.echo

        information = (gain**2)[:, None, None] * gram
        information += self.information
        roots, step = _huber.factor(information), gain[:, None] * sums
        _huber.solve(roots, step)
        after = replace(
            self,
            coef=self.coef + step,
            information=information,
            roots=roots,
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
        products = (self.information @ np.ascontiguousarray(own)[..., None])[..., 0]
        total, sums = self.information[:, 0, 0], products[:, 0]
        squares = np.vecdot(products, own)
        # A state's variance over its noise is half its relaxation time, in steps.
        relaxation = 2 * (squares - sums**2 / total) / self.n_seen
        crowding = (own.shape[1] + 1) * relaxation / self.n_seen
        crowding[own.shape[1] - 1 :] *= _OWN_PART_HASTE
        return np.asarray(1 + np.minimum(crowding, 1) ** 2)

    def _standardize(
        self, moves: FloatArray, fitted: FloatArray
    ) -> tuple[FloatArray, FloatArray, FloatArray]:
        """Return clipped errors, their scale, and their variance over the expected.

        The running scale is steadier than a block's own, but must not lag behind a
        sudden change of volatility: wrong weights would pass for evidence.
        """
        scale, errors = self.scale, np.empty(moves.shape)
        for _ in range(_MAX_ITER):
            ratio = _clip(moves, fitted, scale, errors)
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


def _echo(states: FloatArray, errors: FloatArray, shown: FloatArray) -> FloatArray:
    """Return the variance of the scores over that of errors without memory.

    Rounding and noise of measurement leave memory in the errors. One entry shows too
    little of it, so the diagonal, which suffers most, is pooled, and so is the rest.
    ``shown`` sums the squares of the errors times those of the states.
    """
    n_blocks, own = len(states) // BLOCK_SIZE, np.eye(states.shape[1], dtype=bool)
    echo = np.ones(own.shape)
    if n_blocks < 2:
        return echo
    squares = np.zeros_like(echo)
    for z, u in zip(
        *(np.array_split(a, n_blocks) for a in (states, errors)), strict=True
    ):
        squares += (u.T @ z) ** 2
    # The fit makes the blocks' sums add up to zero, which takes one degree of freedom.
    nominal = shown * (1 - 1 / n_blocks)
    for entries in own, ~own:
        if squares[entries].sum() > nominal[entries].sum():
            echo[entries] = squares[entries].sum() / nominal[entries].sum()
    return echo


def _clip(
    moves: FloatArray, fitted: FloatArray, scale: FloatArray, errors: FloatArray
) -> FloatArray:
    """Fill in the clipped ``errors``, and return their mean square over the expected.

    Only rows where a series moved count. A few imagined moves of the expected size
    steady the ratio for a series that seldom moves.
    """
    squares, n_moves = _huber.clip_errors(moves, fitted, scale, _CLIP, errors)
    return np.asarray(
        (squares / _CLIPPED_VARIANCE + _N_IMAGINED) / (n_moves + _N_IMAGINED)
    )


def _rescaled(scale: FloatArray, variance_ratio: FloatArray) -> FloatArray:
    return np.maximum(scale * np.sqrt(variance_ratio), _LEAST_SCALE)
