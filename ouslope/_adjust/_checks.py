"""Tests of whether the past says more of the next move than the last row does."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy import special

from ouslope._adjust._design import RIDGE, Design, noise_whitener
from ouslope._adjust._drivers import Drivers, fast_blocks
from ouslope._adjust._sizes import Inflation
from ouslope._linalg import to_correlation
from ouslope._typing import FloatArray

# Regressions among many slow series are spurious in part. On simulated paths that
# raised the statistics below by about this many times d τ / n, where 1 / τ is the sum
# of the rates of a series and of its running mean.
_SPURIOUS = 2.3
# Among coupled series that take over a few steps to forget, it also shifted each own
# score towards a pull, by up to about this many times d / √n.
_SHIFT, _FEW_STEPS = 0.25, 5
_ROWS_PER_OWN_LAG = 2  # for each series and step of its span, to be tested on its own
_LEAST_BREADTH = 1.5  # series; what moves just one is its own memory, or a huge jump
_LONG_PANEL = 50  # rows for each series; a shorter one may not show its memory
# The excess of White's variance over the classical. Prices showed 0.3 or more; the
# median of several walks with independent noise, even with jumps, seldom passed these.
_UNEVEN, _UNEVEN_BY_CHANCE, _SEVERAL = 0.2, 5, 4
# Where something else is amiss the rows are no clean path, and a missed moving mean
# costs more than a needless one.
DOUBTFUL_LEVEL = 0.1
_FEWEST_ROWS, _ROWS_PER_SERIES = 50, 3  # fewer leave too little after two dense blocks


def can_check(count: int, n_series: int) -> bool:
    """Return whether so many transitions can be regressed on all series and a lag."""
    return n_series > 0 and count >= max(_FEWEST_ROWS, _ROWS_PER_SERIES * n_series)


class OwnScores(NamedTuple):
    """The z-score of each running mean in its own series' move, ``[series, span]``."""

    alone: FloatArray
    added: FloatArray  # given the faster means
    alike: FloatArray  # the correlations of the scores between series


@dataclass(frozen=True)
class Checks:
    """Both are against a dense regression on ``x``, so neither assumes sparsity."""

    design: Design
    inflation: Inflation
    past: FloatArray  # an orthonormal basis of what the fast means add to x
    rest: Design  # given x
    noise: FloatArray
    root: FloatArray
    memory: float  # the steps that a typical series takes to forget

    @classmethod
    def of(cls, design: Design, inflation: Inflation) -> Self | None:
        """Return the checks, unless the rows are too few."""
        d, n = design.size, design.count
        if not (len(design.spans) and can_check(n, d)):
            return None
        basis = design.basis_of_blocks(0, *fast_blocks(design))
        rest = design.given(basis[:, :d])
        noise = rest.square * (n / (n - d - 1)) + RIDGE * np.eye(d)
        memory, root = 1 / max(design.typical_rate, 1 / n), noise_whitener(noise, n)
        return cls(design, inflation, basis[:, d:], rest, noise, root, memory)

    @property
    def is_short(self) -> bool:
        return self.design.count < _LONG_PANEL * self.design.size

    @property
    def is_like_prices(self) -> bool:
        """Whether several series wander, with a volatility that comes in waves.

        They are no clean path, and are best forecast much like random walks.
        """
        d, n = self.design.size, self.design.count
        excess = np.median(self.inflation.own[0]) - 1
        is_uneven = excess > max(_UNEVEN, _UNEVEN_BY_CHANCE / np.sqrt(n))
        return bool(d >= _SEVERAL and self.design.wanders and is_uneven)

    @property
    def spurious(self) -> FloatArray:
        """How far chance exceeds its nominal size, on each running mean."""
        spans = self.design.spans
        overlaps = spans * self.memory / (spans + self.memory)
        return np.asarray(_SPURIOUS * self.design.size * overlaps / self.design.count)

    def drivers(self) -> Drivers:
        """Return those that the past of all series shows."""
        design, n_lags = self.design, self.past.shape[1] // self.design.size
        # One series whose jump met a large lag can make a singular value by itself.
        by_series = self.inflation.total[:n_lags]
        chance = (by_series.mean() + by_series.max()) / 2
        chance *= 1 + self.spurious[n_lags - 1]
        scores = np.sqrt(design.count) * design.cross
        drivers = Drivers.find(self.root, scores, self.past, chance)
        is_narrow = len(drivers) and drivers.breadth < _LEAST_BREADTH
        return Drivers.none(self.root, design) if is_narrow else drivers

    def own_scores(self, drivers: Drivers) -> OwnScores:
        """Return those of each series' own running means, given the ``drivers``."""
        rest, precision = self.rest, drivers.precision
        if len(drivers):
            rest = rest.given(rest.basis(drivers.values))
        n, spans = rest.count, rest.spans
        covariance = precision @ self.noise @ precision
        scores = rest.own_part(precision @ rest.cross)[:, 1:]
        scores = scores * np.sqrt(n / covariance.diagonal())[:, None]
        gram = rest.own_gram[:, 1:, 1:] + RIDGE * np.eye(len(spans))
        root = np.linalg.cholesky(gram + RIDGE * gram * np.eye(len(spans)))
        own = self.inflation.own
        own = np.sqrt(own[np.minimum(np.arange(len(spans)), len(own) - 1)].T)
        # Series with correlated scores and lags repeat one another's evidence.
        first = rest.gram[rest.block(1), rest.block(1)]
        alike = to_correlation(covariance)[1] * to_correlation(first)[1]
        alone = scores / own / np.sqrt(gram.diagonal(0, 1, 2))
        added = np.linalg.solve(root, scores[..., None])[..., 0] / own
        return OwnScores(alone, added, alike)

    def own_memory(self, drivers: Drivers) -> float:
        """Return the p-value of each series' own running means, given the ``drivers``.

        Three tests share the level: of all series together, of each alone, and of a
        pull towards a mean that they have in common.
        """
        d, n, spans = self.design.size, self.design.count, self.design.spans
        alone, added, alike = self.own_scores(drivers)

        # A series alone seems pushed from its mean over τ steps, by at least √(τ / n).
        shift = _SHIFT * d / np.sqrt(n) * self.memory / (self.memory + _FEW_STEPS)
        pulls = -alone.sum(axis=0) / np.sqrt(max(alike.sum(), d)) + np.sqrt(d) * (
            np.sqrt(spans / n) - shift
        )
        common = len(pulls) * special.ndtr(-pulls.max())

        k = self.design.n_spans_with(_ROWS_PER_OWN_LAG)
        chi2 = added[:, :k] ** 2 @ (1 / (1 + self.spurious[:k] + shift**2))
        repeats = max(np.vdot(alike, alike) / d, 1)
        together = special.chdtrc(d * k / repeats, chi2.sum() / repeats)
        return float(3 * min(together, common, d * special.chdtrc(k, chi2.max())))
