"""Bets that an entry of the drift has changed, and the wealth that they have won."""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ouslope._state import stored
from ouslope._typing import FloatArray
from ouslope.monitor._forecaster import Scores

_BOLDEST = 0.5  # suits a change of half a deviation a row, which one block reveals
# The share staked at once. A change that comes with the first row is the hardest to
# find, since the least is known of the time before it.
_OPENING_STAKE = 0.25
_FARTHEST = 50.0  # in log wealth; a share so small is lost in rounding, and exp is slow


@stored("evidence")
@dataclass(frozen=True)
class Evidence:
    """One unit of wealth, spread over entries, sizes of change and starting times.

    Without a change, each ``exp(λ S - λ² V / 2)`` is a fair bet at best. The total then
    ever reaches ``1 / alpha`` with probability at most ``alpha`` (Ville's inequality).

    Source 0 is the constant. Lopsided jumps move it whenever the scale moves, so its
    bets are on paper only: they raise no alarm, but help to explain one.
    """

    bets: FloatArray  # the λ, of shape (n_bets, 1, 1)
    log_wealth: FloatArray  # [bet, target, source]
    n_reference: int
    n_seen: int  # with the reference
    reserve: float = 1.0  # not yet staked

    @classmethod
    def start(cls, n_views: int, n_reference: int) -> Self:
        """Halve the bets down to the least change that the reference can reveal."""
        n_sizes = max(round(math.log2(_BOLDEST * math.sqrt(n_reference))), 1)
        sizes = _BOLDEST / 2.0 ** np.arange(n_sizes)
        bets = np.concatenate([sizes, -sizes])[:, None, None]
        log_wealth = np.full((len(bets), n_views, 1 + n_views), -np.inf)
        return cls(bets, log_wealth, n_reference, n_reference)

    def bet(self, scores: Scores, n_transitions: int) -> Self:
        """Stake a little more of the reserve, then settle every bet on a block."""
        n_seen = self.n_seen + n_transitions
        reserve = (1 - _OPENING_STAKE) * self.n_reference / n_seen
        stake = (self.reserve - reserve) / self.log_wealth[..., 1:].size
        # This is logaddexp, which NumPy does not vectorise.
        gaps = np.abs(self.log_wealth - math.log(stake))
        staked = np.maximum(self.log_wealth, math.log(stake))
        staked += np.log1p(np.exp(-np.minimum(gaps, _FARTHEST)))
        won = self.bets * (scores.sums - self.bets / 2 * scores.variances)
        return replace(self, log_wealth=staked + won, n_seen=n_seen, reserve=reserve)

    def log_total(self) -> float:
        """Return the log of all wealth, the reserve for later changes included."""
        log_wealth = self.log_wealth[..., 1:]
        top = log_wealth.max()
        log_staked = top + math.log(np.exp(log_wealth - top).sum())
        return float(np.logaddexp(log_staked, math.log(self.reserve)))

    def by_entry(self) -> FloatArray:
        """Return the log wealth of each ``[target, source]``."""
        return np.asarray(np.logaddexp.reduce(self.log_wealth))
