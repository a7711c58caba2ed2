"""Rates of decay without the bias of a short path, and their intervals.

The portfolio of a mode is a first-order autoregression with some root ``φ``. Its
t-ratio is about normal for every ``φ``, with a mean and a spread that depend on ``φ``
and meet Dickey and Fuller's at one. The estimate and the ends are the roots at which
the ratio takes its quantiles, as in Andrews, "Exactly median-unbiased estimation of
first order autoregressive/unit root models".
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from ouslope._fit._wald import Wald
from ouslope._linalg import EPS
from ouslope._process import MAX_DECAY, Process
from ouslope._process._modes import ComplexArray, eigensystem, fading_rates
from ouslope._typing import FloatArray

# These give Dickey and Fuller's median of 1.57 and upper 5% point of 2.86.
_FLOOR, _NARROWING = 3.65, 0.2
_BLEND = 1.25  # the power that joins that floor to a long path's law, by simulation
_WIDE = 2.5  # times the spread that a root implies, which a steady path seldom shows
_WALK = 8.4  # the median square of n times the error of a random walk's root
_COARSE = 1.5  # times the error, where a few running means stand for any slow rate
_N_HALVINGS = 50  # of the range of roots, which leaves rounding


@dataclass(frozen=True)
class _Ratios:
    """The t-ratios ``(φ - fitted) / errors`` of the modes."""

    fitted: FloatArray
    errors: FloatArray
    alone: FloatArray  # the errors that the portfolios would have as single series
    others: FloatArray  # the terms that the other modes add to the bias
    count: float
    has_mean: bool

    def relaxations(self, roots: FloatArray) -> FloatArray:
        """Return twice the relaxation times that the path seems to last."""
        steady = self.count * (1 - roots**2)
        return np.asarray((steady**_BLEND + _FLOOR**_BLEND) ** (1 / _BLEND))

    def bias(self, roots: FloatArray) -> FloatArray:
        """Return the median by which a fit falls short of ``roots``."""
        spread = np.sqrt(self.relaxations(roots))
        terms = roots + self.has_mean * (1 + roots) + self.others
        # A trend or a far start spreads the states, and there is less to correct.
        seen = np.minimum(_WIDE * self.count * self.alone / spread, 1)
        return np.asarray(terms * self.alone * seen / spread)

    def roots(self, miss: float) -> FloatArray:
        """Return the largest root that passes, the median one and the least."""
        low, high = np.zeros((3, len(self.fitted))), np.ones((3, len(self.fitted)))
        is_open = self._is_below(high, miss)
        for _ in range(_N_HALVINGS):
            middle = (low + high) / 2
            is_below = self._is_below(middle, miss)
            low, high = np.where(is_below, [middle, high], [low, middle])
        return np.where(is_open, 1.0, low)

    def _is_below(self, roots: FloatArray, miss: float) -> FloatArray:
        near, sides = _FLOOR / self.relaxations(roots), np.c_[[1, 0, -1]]
        # Nothing is slower than a random walk, so there one tail takes every miss.
        quantiles = -sides * ndtri(miss / 2 * (1 + sides * near**2))
        errors = self.errors * (1 - self.has_mean * _NARROWING * near)
        return np.asarray(roots - self.bias(roots) - self.fitted <= quantiles * errors)


def rate_intervals(process: Process, wald: Wald, level: float) -> FloatArray:
    """Return the least, the median and the largest rate of each mode, slowest first."""
    regression, step = wald.regression, process.step
    count, has_mean = regression.duration / step, regression.settings.fit_intercept
    if (memory := process.memory) is None:
        roots = _measured(process, wald, count, has_mean).roots(1 - level)
    else:
        # A running mean slower than the series leaves a faint mode, which may be false.
        roots, fading = (
            _implied(rates * step, wald, count, has_mean).roots(1 - level)
            for rates in (memory.rates, fading_rates(memory))
        )
        roots[2] = np.minimum(roots[2], fading[2])
    roots = np.minimum.accumulate(roots)
    if process.scheme.is_linear:
        decays = 1 - roots
    else:  # a faster decay cannot be told from any other
        decays = -np.log(roots.clip(np.exp(-MAX_DECAY)))
        decays[2, roots[2] <= np.exp(-MAX_DECAY)] = np.inf
    return np.asarray(np.sort(decays, axis=1) / step)


def _measured(process: Process, wald: Wald, count: float, has_mean: bool) -> _Ratios:
    """Regress each portfolio on its own past, which undoes any shrinkage."""
    step, is_linear = process.step, process.scheme.is_linear
    values, left, right = eigensystem(process.drift)
    sizes = np.vecdot(left, left @ wald.gram).real
    rates = np.vecdot(left, left @ wald.centre @ wald.gram).real / sizes
    alone = np.sqrt(np.vecdot(left, left @ wald.rows).real / sizes)

    errors = _errors(wald, left, right)
    # Modes that nearly coincide part only by the square root of a change.
    gaps = np.abs(values[:, None] - values) + np.diag(np.full(len(values), np.inf))
    errors = np.minimum(errors, np.maximum(np.sqrt(errors * gaps.min(axis=1)), alone))
    # A portfolio that is in doubt says little of its mode, so the fit's rate stands.
    rates = values.real + (rates - values.real) * (alone / errors.clip(alone)) ** 2
    shares = [np.abs(vectors) ** 2 for vectors in (left, right)]  # they sum to one
    errors *= np.sqrt(np.vecdot(shares[0] @ wald.inflation, shares[1]))

    # Each mode that the portfolio was fitted against adds to its bias.
    seen = count * step * (values - np.minimum(values.real, 0)) + _FLOOR / 2
    pairs = (2 * seen.real[:, None] / (seen[:, None] + seen)).real
    fitted = process.doubt.borrowed.mean() if process.doubt else 0
    others = fitted * (pairs.sum(axis=1) - pairs.diagonal())

    decays = step * rates
    roots = 1 - decays if is_linear else np.exp(-decays.clip(-1, MAX_DECAY))
    slope = step if is_linear else step * roots
    return _Ratios(
        roots, slope * errors, slope * alone, roots * others, count, has_mean
    )


def _errors(wald: Wald, left: ComplexArray, right: ComplexArray) -> FloatArray:
    """Return the deviation of the real part of each change ``w' E v / w' v``."""
    overlaps = np.sum(left * right, axis=1)
    right = right / np.where(np.abs(overlaps) > EPS, overlaps, EPS)[:, None]
    rows, columns = left @ wald.rows, right @ wald.columns
    modulus = np.vecdot(left, rows) * np.vecdot(right, columns)
    square = np.sum(left * rows, axis=1) * np.sum(right * columns, axis=1)
    return np.asarray(np.sqrt(np.abs((modulus + square).real) / 2))


def _implied(decays: FloatArray, wald: Wald, count: float, has_mean: bool) -> _Ratios:
    """Return the ratios that give these decays, which are free of bias already."""
    roots = np.exp(-decays)
    alone = np.sqrt(count * (1 - roots**2) + _WALK) / count
    errors = _COARSE * alone * np.sqrt(wald.inflation.diagonal().mean())
    ratios = _Ratios(roots, errors, alone, 0 * roots, count, has_mean)
    return _Ratios(
        roots - ratios.bias(roots), errors, alone, 0 * roots, count, has_mean
    )
