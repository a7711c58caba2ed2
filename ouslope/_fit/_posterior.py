"""The posterior of the drift: propagate, and linearise again, until both settle."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np

from ouslope._fit._least_squares import Step
from ouslope._fit._local import Local
from ouslope._fit._loss import Loss
from ouslope._fit._null import spurious_inflation
from ouslope._fit._regression import Regression
from ouslope._fit._sparse import sparse_fit
from ouslope._linalg import or_infinite
from ouslope._moments import Summary
from ouslope._posterior import Beliefs, Likelihood, Propagation
from ouslope._readings import Shortfall
from ouslope._solvers._tuning import ENTRY_COST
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
_WEAK = 1.5  # times chance, for what the edges too weak to find leave to least squares


@dataclass(frozen=True)
class Posterior:
    """In the units of ``regression``."""

    regression: Regression
    beliefs: Beliefs
    local: Local
    inflation: FloatArray  # of the variances, which those of ``beliefs`` include
    sparse: Lazy[FloatArray]  # the adaptive Lasso, as the adjustments fitted it
    n_iter: int
    is_sound: bool = True  # else the mean is a Lasso, and the cavities are of no use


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
        *,
        is_adjusted: bool,
    ) -> Self:
        filler = units.standard_drift(shortfall.lent / or_infinite(shortfall.lost))
        # A filler that was blind to the adjustments is far from any drift that fits the
        # adjusted rows, and collinear series would magnify its scores without bound.
        is_blind = is_adjusted and shortfall.is_blind
        if not (is_known := units.select(shortfall.lost > 0) & (not is_blind)).all():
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
    loss: Loss,
    summary: Summary,
    shortfall: Shortfall | None,
    sparse: Lazy[FloatArray] | None = None,
    *,
    is_adjusted: bool,
) -> Posterior:
    """Return the posterior, which is the same whichever estimator asks."""
    regression, duration = loss.regression, summary.duration
    inflation = spurious_inflation(regression)
    if summary.volatility is not None:
        inflation = inflation * regression.units.select(summary.volatility.inflation)
    deviations = shortfall.deviations(duration) if shortfall else None
    sparse, filling = sparse or Lazy(partial(sparse_fit, loss, deviations)), None
    if shortfall:
        filling = _Filling.of(
            shortfall, duration, regression.units, sparse, is_adjusted=is_adjusted
        )

    # The pilot has none of the large, opposed entries by which collinear series follow
    # their spreads, and from there the prior may never learn that such sizes exist.
    settle = partial(_settle, regression, inflation, filling, sparse)
    posterior = settle(loss.start)
    if not _is_stuck(posterior):
        return posterior
    posterior = settle(sparse.get())
    return _fall_back(posterior, sparse.get()) if _is_stuck(posterior) else posterior


def _settle(
    regression: Regression,
    inflation: FloatArray,
    filling: _Filling | None,
    sparse: Lazy[FloatArray],
    start: FloatArray,
) -> Posterior:
    drift = start
    local = Local.of(regression, drift, np.count_nonzero(drift, axis=1))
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
            except (FloatingPointError, np.linalg.LinAlgError):  # the rounds ran away
                break
            seen = filling and filling.given(state.borrowed)
            state.take(_likelihood(regression, local, inflation, seen))

    assert best is not None
    if regression.dof >= _WORSE_ROWS and _fits(regression, best.beliefs.mean, start):
        return best
    return _fall_back(best, start)


def _fall_back(posterior: Posterior, drift: FloatArray) -> Posterior:
    """Put a sparse ``drift`` in the place of the mean."""
    local = Local.of(posterior.regression, drift, np.count_nonzero(drift, axis=1))
    beliefs = replace(posterior.beliefs, mean=drift, slopes=1.0 * (drift != 0))
    return replace(posterior, beliefs=beliefs, local=local, is_sound=False)


def _is_stuck(posterior: Posterior) -> bool:
    """Return whether the adaptive Lasso explains far more than the mean does."""
    local, beliefs = posterior.local, posterior.beliefs
    problem, d = local.problem, len(beliefs.mean)
    unit = posterior.inflation.mean() / problem.duration
    # That fit takes time, so first see whether least squares gains more than by chance.
    gain = np.vdot(Step.of(problem, beliefs.mean, 0).move, problem.score(beliefs.mean))
    if gain / unit < (_WEAK * d + ENTRY_COST) * np.vdot(local.weights, local.noise):
        return False
    sparse = posterior.sparse.get()
    gain = 2 * (problem.loss(beliefs.mean) - problem.loss(sparse)) / unit
    return bool(
        gain > ENTRY_COST * max(np.count_nonzero(sparse) - beliefs.slopes.sum(), d)
    )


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
