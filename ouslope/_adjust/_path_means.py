"""Paths that each have a mean of their own."""

from dataclasses import replace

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
# below this on simulated paths of ten rows and more.
_LEAST_EXCESS = 1.5


def demeaning_loss(
    transition: FloatArray, noise: FloatArray, length: float, n_paths: int
) -> FloatArray:
    """Return what taking out each path's mean takes from noise times state, a step."""
    d = len(noise)
    summing = np.kron(np.eye(3, k=1) + np.diag([0, 1, 1]), np.eye(d))
    summing[:d, :d] = transition / max(np.abs(np.linalg.eigvals(transition)).max(), 1)
    # The corner of this power is Σ (T - 1 - k) F^k.
    echo = np.linalg.matrix_power(summing, round(length))[:d, 2 * d :]
    return np.asarray((1 - 1 / n_paths) / length**2 * noise @ echo.T)


def demeaning_bias(design: Design, n_paths: int) -> FloatArray:
    """Return what taking out each path's mean took from the slopes on ``x``.

    The mean holds the path's later noise, which makes it seem to revert too fast. This
    is Nickell's bias, at the transition matrix that is left once it is corrected.
    """
    d, x, length = design.size, design.block(0), design.count / n_paths
    inverse, identity = design.inverse, np.eye(d)
    slopes = design.cross[:, x] @ inverse
    noise = (design.square - slopes @ design.cross[:, x].T) * length / (length - 1)
    bias = np.zeros((d, d))
    for _ in range(_N_ROUNDS):
        bias = (
            demeaning_loss(identity + slopes + bias, noise, length, n_paths) @ inverse
        )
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
    n, n_paths, x = within.count, between.count, within.block(0)
    slopes = within.cross[:, x] @ within.inverse
    noise = within.square - slopes @ within.cross[:, x].T
    root = noise_whitener(noise * n / max(n - d - n_paths, 1) + RIDGE * np.eye(d), n)
    residuals = between.noise(slopes + demeaning_bias(within, n_paths))
    # The slopes' own error adds to the residuals, the more the further the means lie.
    dof = d * (n_paths - 1)
    chi2 = n * np.vdot(root @ residuals, root)
    chi2 /= 1 + np.vdot(within.inverse, between.gram) / (n_paths - 1)
    return bool(chi2 > _LEAST_EXCESS * dof and special.chdtrc(dof, chi2) < _LEVEL)
