"""The jump part of the noise: what a law must offer, and compound Poisson jumps."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy import sparse

from ouslope._state import versioned
from ouslope._typing import FloatArray, IndexArray
from ouslope._validation import check_number, check_numbers
from ouslope.simulation._flow import Flow, sum_groups
from ouslope.simulation._laws import draw, is_law, moments, wrong_sizes
from ouslope.simulation._limits import check_n_jumps
from ouslope.simulation._panel import Sizes

_BLOCK_SIZE = 2**19  # numbers in the working arrays of one batch of steps
_N_EXTRA = 12  # such numbers for each draw, beside its entries
_LEAST_BATCH = 8  # draws for each series, for the matrix products to run at speed
_MAX_JUMPS = 10**7  # in one step, which cannot be split into batches
_SPARSE = 1 / 3  # the share of a table of sizes below which its zeros are best skipped


@versioned
class Jumps(ABC):
    """A Lévy process without a Brownian part. The methods serve this package only."""

    @property
    def _n_features(self) -> int | None:
        """The number of series, if the law fixes it."""
        return None

    def _time_for(self, n_jumps: int) -> float:
        """Return the time in which ``n_jumps`` are drawn one by one for a series."""
        return math.inf

    def _n_entries(self, d: int) -> int:
        """Return the number of series that one draw moves."""
        return d

    def _mean_velocity(self, d: int) -> FloatArray:
        """Return the mean, per unit time, of the jumps that ``_shocks`` draws."""
        return np.zeros(d)

    @abstractmethod
    def _covariance(self, d: int) -> FloatArray:
        """Return the covariance per unit time."""

    @abstractmethod
    def _increments(
        self, durations: FloatArray, d: int, rng: np.random.Generator
    ) -> FloatArray:
        """Draw the sum of the jumps within each duration."""

    @abstractmethod
    def _n_draws(self, flow: Flow, gaps: FloatArray) -> FloatArray:
        """Return how many jumps or increments ``_shocks`` expects to draw per gap."""

    @abstractmethod
    def _shocks(
        self, flow: Flow, batches: list[FloatArray], rng: np.random.Generator
    ) -> Iterator[FloatArray]:
        """Draw what the jumps within each gap leave at its end, batch by batch."""


def check_jumps(jumps: Any, n_features: int | None = None) -> Jumps | None:
    """Return ``jumps`` if it is a law, for ``n_features`` series if that is given."""
    if jumps is None:
        return None
    if not isinstance(jumps, Jumps):
        raise ValueError(
            "jumps must be None, or a CompoundPoisson, VarianceGamma or "
            f"NormalInverseGaussian from ouslope.simulation; got {jumps!r}."
        )
    if n_features is not None and jumps._n_features not in (None, n_features):
        raise ValueError(
            f"The sizes of the jumps are for {jumps._n_features} series, but there are "
            f"{n_features}. Give each jump one entry for each series."
        )
    return jumps


def count_draws(
    jumps: Jumps, flow: Flow, gaps: FloatArray, n_paths: int = 1
) -> FloatArray:
    """Return the draws that each of ``gaps`` takes in a path, and refuse too many."""
    n_draws = jumps._n_draws(flow, np.minimum(gaps, flow.memory).ravel())
    check_n_jumps(n_draws.max(initial=0), "noise_covariance", limit=_MAX_JUMPS)
    check_n_jumps(n_paths * n_draws.sum(), "noise_covariance")
    return n_draws


def draw_shocks(
    jumps: Jumps, flow: Flow, gaps: FloatArray, rng: np.random.Generator
) -> FloatArray:
    """Return one centred shock for each of ``gaps``, in bounded working memory."""
    lags, d = np.minimum(gaps, flow.memory).ravel(), len(flow.drift)
    n_draws = count_draws(jumps, flow, lags)
    # Those products have a row for each gap, so more gaps are taken if they fit.
    most = _BLOCK_SIZE // (jumps._n_entries(d) + _N_EXTRA)
    wanted = min(d * int(n_draws.max(initial=0)), most)
    per_batch = max(_BLOCK_SIZE // (d + _N_EXTRA), _LEAST_BATCH * d, wanted)
    batches = np.cumsum(1 + n_draws) // per_batch
    parts = np.split(lags, np.flatnonzero(np.diff(batches)) + 1)
    shocks = np.concatenate(list(jumps._shocks(flow, parts, rng)))
    if (velocity := jumps._mean_velocity(d)).any():
        lengths, which = np.unique(lags, return_inverse=True)
        shocks -= flow.integrate(velocity, lengths)[which]
    return shocks.reshape(*gaps.shape, d)


@dataclass(frozen=True, eq=False)
class CompoundPoisson(Jumps):
    """Jumps of independent sizes at the times of a Poisson process.

    Parameters
    ----------
    rate : float
        Expected number of jumps of each series per unit of model time.
    sizes : SciPy distribution or array-like of shape (n_jumps, n_features)
        With a univariate law of finite variance, each series jumps alone, at times of
        its own. With a law of vectors, such as a multivariate normal or t, or an array
        whose rows are resampled, all series jump together.

    See Also
    --------
    VarianceGamma : Infinitely many small jumps, with exponential tails.
    NormalInverseGaussian : Infinitely many small jumps, with heavier tails.

    Examples
    --------
    Jumps at rate 3 with exponential sizes give a gamma law of shape 3.

    >>> from scipy import stats
    >>> from ouslope.simulation import CompoundPoisson, OUSimulator
    >>> jumps = CompoundPoisson(3.0, stats.expon(scale=0.5))
    >>> X = OUSimulator(noise_covariance=0, mean=1.5, jumps=jumps).sample(100_000)
    >>> bool(X.min() > 0), round(float(X.mean()), 1)
    (True, 1.5)
    """

    rate: float
    sizes: Any
    # E[J] and E[J J'] of one jump J: numbers when the series jump alone.
    _mean: FloatArray = field(init=False, repr=False)
    _square: FloatArray = field(init=False, repr=False)

    def __post_init__(self) -> None:
        rate = check_number(self.rate, "rate", at_least=0)
        if is_law(self.sizes):
            mean, square = moments(self.sizes)
        else:
            sample = _check_sample(self.sizes, may_be_empty=rate == 0)
            n_jumps = max(len(sample), 1)
            mean, square = sample.sum(axis=0) / n_jumps, sample.T @ sample / n_jumps
            object.__setattr__(self, "sizes", sample)
        object.__setattr__(self, "_mean", mean)
        object.__setattr__(self, "_square", square)

    @property
    def _n_features(self) -> int | None:
        return len(self._mean) if self._mean.ndim else None

    def _time_for(self, n_jumps: int) -> float:
        return n_jumps / self.rate if self.rate else math.inf

    def _n_entries(self, d: int) -> int:
        return self._n_features or 1

    def _mean_velocity(self, d: int) -> FloatArray:
        return self.rate * self._mean * np.ones(d)

    def _covariance(self, d: int) -> FloatArray:
        square = self._square if self._n_features else self._square * np.eye(d)
        return self.rate * square

    def _increments(
        self, durations: FloatArray, d: int, rng: np.random.Generator
    ) -> FloatArray:
        return sum_groups(*self._draw(self.sizes, durations, d, rng))

    def _n_draws(self, flow: Flow, gaps: FloatArray) -> FloatArray:
        return self._total_rate(len(flow.drift)) * gaps

    def _shocks(
        self, flow: Flow, batches: list[FloatArray], rng: np.random.Generator
    ) -> Iterator[FloatArray]:
        law = self.sizes if is_law(self.sizes) else _compact(self.sizes)
        for gaps in batches:
            sizes, bounds = self._draw(law, gaps, len(flow.drift), rng)
            yield flow.collect(sizes, _sorted_lags(gaps, np.diff(bounds), rng), bounds)

    def _total_rate(self, d: int) -> float:
        return self.rate if self._n_features else self.rate * d

    def _draw(
        self, law: Any, durations: FloatArray, d: int, rng: np.random.Generator
    ) -> tuple[Sizes, IndexArray]:
        """Return the sizes of all jumps, and the bounds of each duration's share."""
        bounds = np.append(0, rng.poisson(self._total_rate(d) * durations).cumsum())
        n_jumps = int(bounds[-1])
        if n_jumps == 0:
            return np.empty((0, d)), bounds
        if not is_law(law):
            return law[rng.integers(law.shape[0], size=n_jumps)], bounds
        sizes = draw(law, n_jumps, rng)
        if self._n_features or d == 1:
            return sizes.reshape(n_jumps, d), bounds
        entries = (sizes, rng.integers(d, size=n_jumps), np.arange(n_jumps + 1))
        return sparse.csr_array(entries, shape=(n_jumps, d)), bounds


def _compact(table: FloatArray) -> Sizes:
    """Drop the zeros if they abound, as they do among the jumps of a fitted model."""
    at = np.flatnonzero(table != 0)
    if len(at) >= _SPARSE * table.size:
        return table
    cells = np.divmod(at, table.shape[1])
    return sparse.csr_array((table[cells], cells), shape=table.shape)


def _sorted_lags(
    gaps: FloatArray, counts: IndexArray, rng: np.random.Generator
) -> FloatArray:
    """Draw uniform times in each gap, sorted so that a panel's jumps are neighbours."""
    rows = np.arange(len(gaps), dtype=np.float64).repeat(counts)
    lags = rng.random(len(rows)) + rows
    lags.sort()
    lags -= rows
    lags *= gaps.repeat(counts)
    return lags


def _check_sample(sizes: Any, *, may_be_empty: bool) -> FloatArray:
    try:
        sample = check_numbers(sizes, "sizes")
    except ValueError as error:
        raise wrong_sizes(repr(sizes)) from error
    if sample.ndim != 2 or not sample.shape[1] or not (len(sample) or may_be_empty):
        raise wrong_sizes(f"an array of shape {sample.shape}")
    # A copy keeps the moments true if the caller changes the array later.
    return sample.copy()
