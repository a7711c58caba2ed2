"""Paths that each have a mean of their own."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import special

from ouslope._adjust._checks import can_check
from ouslope._adjust._design import RIDGE, Design, noise_whitener
from ouslope._adjust._inputs import Columns, design_of
from ouslope._moments import Moments
from ouslope._typing import FloatArray

LEAST_LENGTH = 8  # steps of a path; with fewer, its mean takes most of what it shows
_N_ROUNDS = 3  # of the correction, each of which leaves about a tenth of the bias
_LEVEL = 1e-3
# The paths' mean residuals over their chance size. The correction's own error stayed
# below this, plus twice the share of the variance between the paths, on simulated ones
# where it took no more than the second share of the rates.
_LEAST_EXCESS, _MOST_BIAS = 1.5, 0.55
# Deviations. Chance gives long paths this once in a hundred, which costs them little.
# Short ones stayed well below it.
_CLEARLY_FASTER = 2


def demeaning_loss(
    transition: FloatArray, noise: FloatArray, length: float, n_paths: int
) -> FloatArray:
    """Return what taking out each path's mean takes from noise times state, a step."""
    one = transition / max(np.abs(np.linalg.eigvals(transition)).max(), 1)
    # Over m steps these are F^m, Σ F^k and Σ (m - 1 - k) F^k; m takes a bit at a time.
    power, total, echo, m = one, np.eye(len(one)), 0 * one, 1
    for bit in f"{round(length):b}"[1:]:
        echo = echo + m * total + power @ echo
        power, total, m = power @ power, total + power @ total, 2 * m
        if bit == "1":
            power, total, echo, m = power @ one, total + power, echo + total, m + 1
    return np.asarray((1 - 1 / n_paths) / length**2 * noise @ echo.T)


@dataclass(frozen=True)
class Demeaning:
    """Nickell's bias: a path's mean holds its later noise, so it reverts too fast."""

    n_paths: int
    length: float  # of a path on average, in mean steps
    typical: int  # their geometric mean, since the loss levels off with the length
    pace: float  # the mean step, in a design's unit of time

    @classmethod
    def of(cls, sums: Moments, means: Moments) -> Self:
        """Return that of the paths with these ``sums``, and these ``means``."""
        step = sums.duration / sums.count
        typical = round(np.exp(means.log_steps / means.count) / step)
        length = sums.count / means.count
        return cls(means.count, length, max(typical, 1), step / sums.step)

    def loss(self, slopes: FloatArray, noise: FloatArray) -> FloatArray:
        """Return what it takes from a design's scores, if these are true."""
        law = np.eye(len(noise)) + self.pace * slopes, self.pace * noise
        loss = demeaning_loss(*law, self.typical, self.n_paths)
        return loss * (self.typical / self.length)

    def bias(self, design: Design) -> FloatArray:
        """Return what it took from the slopes on ``x``, at those that it leaves."""
        cross = design.cross[:, design.block(0)]
        slopes = cross @ design.inverse
        noise = (design.square - slopes @ cross.T) * self.length / (self.length - 1)
        bias = np.zeros_like(slopes)
        for _ in range(_N_ROUNDS):
            bias = self.loss(slopes + bias, noise) @ design.inverse
        return bias


def paths_differ(sums: Moments, means: Moments, *, is_within: bool) -> bool:
    """Return whether the paths' ``means`` are further apart than their noise explains.

    ``sums`` are the plain moments, perhaps ``within`` the paths already.
    """
    if not is_within:
        sums = replace(
            sums, gram=sums.gram - means.gram, cross=sums.cross - means.cross
        )
    columns = Columns.plain(sums)
    d = len(columns.series)
    if not d or means.count < 2 or not can_check(sums.count - means.count, d):
        return False
    within = design_of(sums, columns, np.empty(0))
    between = design_of(replace(means, step=sums.step), columns, np.empty(0))
    pooled = replace(
        within, gram=within.gram + between.gram, cross=within.cross + between.cross
    )
    n, n_paths, slopes = within.count, between.count, within.cross @ within.inverse
    noise = within.square - slopes @ within.cross.T
    root = noise_whitener(noise * n / max(n - d - n_paths, 1) + RIDGE * np.eye(d), n)
    demeaning = Demeaning.of(sums, means)
    if _reverts_faster(within, pooled, root.T @ root, demeaning):
        return True

    # Otherwise go by the paths' mean residuals, given the slopes within them. The error
    # of those adds to a few, hence Satterthwaite's degrees of freedom.
    bias, reach = demeaning.bias(within), within.inverse @ between.gram
    mean = d * (n_paths - 1 + reach.trace())
    dof = mean**2 / (mean + d * (reach.trace() + np.vdot(reach, reach.T)))
    excess = n * np.vdot(root @ between.noise(slopes + bias), root) / mean
    share = np.mean(between.gram.diagonal() / pooled.gram.diagonal())
    return bool(
        bias.trace() < -_MOST_BIAS * slopes.trace()
        and excess > _LEAST_EXCESS + 2 * share
        and special.chdtrc(dof, dof * excess) < _LEVEL
    )


def _reverts_faster(
    within: Design, pooled: Design, precision: FloatArray, demeaning: Demeaning
) -> bool:
    """Return whether the series return to each path's mean faster than to one for all.

    This is Hausman's test, along one direction. It takes Nickell's bias at the pooled
    slopes, so it holds however short the paths are.
    """
    d, n, slopes = within.size, within.count, pooled.cross @ pooled.inverse
    noise = pooled.noise(slopes) * n / (n - d - 1)
    loss = demeaning.loss(slopes, noise)
    score = -np.sqrt(n) * np.vdot(precision, within.scores(slopes) + loss)
    spread = within.gram @ pooled.inverse @ (pooled.gram - within.gram)
    # A mean for each path costs precision too, in proportion to the series.
    least = (_CLEARLY_FASTER**2 + d) * max(float(np.vdot(precision, spread)), RIDGE)
    return bool(score > np.sqrt(least))
