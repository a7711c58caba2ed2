"""The posterior of the drift: propagate, and linearise again, until both settle."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np

from ouslope._fit._local import Local
from ouslope._fit._loss import Loss
from ouslope._fit._null import spurious_inflation
from ouslope._fit._regression import Regression
from ouslope._fit._sparse import sparse_fit
from ouslope._linalg import or_infinite
from ouslope._moments import Summary
from ouslope._posterior import Beliefs, Likelihood, Propagation
from ouslope._readings import Shortfall
from ouslope._state import Lazy
from ouslope._typing import FloatArray
from ouslope._units import Units

_MAX_ROUNDS = 60  # most fits take 7 to 20
_NEAR, _SETTLED = 0.25, 0.03  # moves, in standard errors: to linearise again, to stop
_LEAST_WAIT, _MOST_WAIT = 2, 6  # rounds between linearisations
_N_EARLY = 3  # rounds in which the cavities change fast, and as many whole steps
_LATER_STEP = 0.6  # of the way to the mean; whole ones can go round in circles
# What a fit may lose to the pilot of the moves' variance: a share, and so many rows'.
# On fewer rows than that, nothing can be judged.
_WORSE, _WORSE_ROWS = 0.02, 5


@dataclass(frozen=True)
class Posterior:
    """In the units of ``regression``."""

    regression: Regression
    beliefs: Beliefs
    local: Local
    inflation: FloatArray  # of the variances, which those of ``beliefs`` include
    sparse: Lazy[FloatArray]  # the adaptive Lasso, as the adjustments fitted it
    n_iter: int
    is_sound: bool = True  # else the mean is the pilot, and the cavities are of no use


@dataclass(frozen=True)
class _Filling:
    """How completed rows differ from readings, entry by entry."""

    share: FloatArray  # by which they follow the truth
    filler: FloatArray  # the drift that they follow otherwise
    variance: FloatArray  # of their scores

    @classmethod
    def of(
        cls,
        shortfall: Shortfall,
        duration: float,
        units: Units,
        sparse: Lazy[FloatArray],
    ) -> Self:
        filler = units.standard_drift(shortfall.lent / or_infinite(shortfall.lost))
        if not (is_known := units.select(shortfall.lost > 0)).all():
            filler = np.where(is_known, filler, sparse.get())
        share, variance = map(
            units.select,
            (shortfall.share(duration), shortfall.deviations(duration) ** 2),
        )
        return cls(share, filler, variance)

    def given(self, borrowed: FloatArray) -> Self:
        """Count the part of a missing source that the other series reveal.

        Least squares spends it on their entries, and a sparse prior does not.
        """
        gain = borrowed * np.maximum(self.share.diagonal()[:, None] - self.share, 0)
        return replace(self, share=self.share + gain, variance=self.variance + gain)


def find_posterior(
    loss: Loss, summary: Summary, shortfall: Shortfall | None
) -> Posterior:
    """Return the posterior, which is the same whichever estimator asks."""
    regression, drift = loss.regression, loss.start
    inflation = spurious_inflation(regression)
    if summary.volatility is not None:
        inflation = inflation * regression.units.select(summary.volatility.inflation)
    deviations = shortfall.deviations(summary.duration) if shortfall else None
    sparse, filling = Lazy(partial(sparse_fit, loss, deviations)), None
    if shortfall:
        filling = _Filling.of(shortfall, summary.duration, regression.units, sparse)

    first = local = Local.of(regression, drift, np.count_nonzero(drift, axis=1))
    likelihood = _likelihood(regression, local, inflation, filling)
    state = Propagation(likelihood, regression.support)
    best, least, n_steps, wait = None, np.inf, 0, 0
    for n_iter in range(1, _MAX_ROUNDS + 1):
        if wait and n_iter <= _N_EARLY:
            state.measure()
        move = state.weigh()
        if not wait:
            found = Posterior(
                regression, state.beliefs(), local, inflation, sparse, n_iter
            )
            left = np.maximum(move, _lag(regression, found.beliefs, drift))
            if best is None or left < least:
                best, least = found, left if n_steps else np.inf
            if left < _SETTLED and (n_steps > 1 or regression.size == 1):
                break
        if not np.isfinite(move):
            break
        state.advance()
        wait += 1
        if wait >= (_LEAST_WAIT if move < _NEAR else _MOST_WAIT):
            n_steps, wait = n_steps + 1, 0
            length = 1 if n_steps < _N_EARLY else _LATER_STEP
            drift = drift + length * (state.drift - drift)
            try:
                with np.errstate(over="raise", invalid="raise"):
                    local = Local.of(regression, drift, state.slopes.sum(axis=1))
            except FloatingPointError:  # a few rows can lead anywhere
                break
            seen = filling and filling.given(state.borrowed)
            state.take(_likelihood(regression, local, inflation, seen))

    assert best is not None
    if regression.dof >= _WORSE_ROWS and _fits(
        regression, best.beliefs.mean, loss.start
    ):
        return best
    beliefs = replace(best.beliefs, mean=loss.start, slopes=1.0 * (loss.start != 0))
    return replace(best, beliefs=beliefs, local=first, is_sound=False)


def _likelihood(
    regression: Regression,
    local: Local,
    inflation: FloatArray,
    filling: _Filling | None,
) -> Likelihood:
    """Allow for uneven steps, for the noise, and for what was filled in."""
    problem, anchor = local.held_out, local.at
    # Where uneven steps add curvature, the target has been scaled to match instead.
    share = np.minimum(problem.excess, 1) * np.ones_like(anchor)
    spread = inflation * local.spreads[:, None] * share / problem.excess
    if filling:
        anchor, share = filling.filler, share * filling.share
        spread *= filling.variance / filling.share
    muting = 0 if regression.scheme.is_linear else regression.step / 2
    return Likelihood(problem, anchor, share, spread, muting)


def _lag(regression: Regression, beliefs: Beliefs, drift: FloatArray) -> float:
    """Return what linearising at ``drift`` still costs a rate, in standard errors."""
    if regression.scheme.is_linear:
        return 0.0
    errors = regression.step / 2 * (beliefs.mean - drift).diagonal() ** 2
    return float(np.max(errors / np.sqrt(beliefs.variance.diagonal())))


def _fits(regression: Regression, drift: FloatArray, pilot: FloatArray) -> bool:
    """Return whether ``drift`` predicts the rows about as well as the ``pilot``."""
    moves, lost = np.zeros((2, regression.size))
    with np.errstate(all="ignore"):
        for part in regression.bins:
            new, old = (regression.scheme.pull(x, part.step) for x in (drift, pilot))
            lost += (part.residual_sum(new) - part.residual_sum(old)).diagonal()
            moves += part.duration * part.square.diagonal()
        share = np.mean(lost / or_infinite(moves))
    return bool(share <= _WORSE + _WORSE_ROWS / regression.count)
