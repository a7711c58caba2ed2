"""Warnings about chains whose averages are not to be trusted."""

import warnings

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from ouslope._typing import FloatArray
from ouslope.simulation._euler import RESCALING

_MAX_R_HAT = 1.1
_MAX_BIAS = 0.05  # of a variance, relative
_ROUNDING = 1e-12


def check_chains(states: FloatArray, squared_step: FloatArray | None) -> None:
    """Warn if the chains disagree, or if Euler steps are long beside their spread."""
    # A series that no noise reaches settles on a point, and has nothing to mix.
    size = np.maximum(abs(states[:, 0]), abs(states[:, -1])).max(axis=0)
    series = np.flatnonzero(np.ptp(states[:, -1], axis=0) > _ROUNDING * size)
    if not len(series):
        return
    length = states.shape[1] // 2
    halves = states[:, -2 * length :, series].reshape(-1, length, len(series))
    halves = halves - halves.mean(axis=(0, 1))

    r_hat = np.maximum(_r_hat(halves), _r_hat(abs(halves)))
    if r_hat.max() > _MAX_R_HAT:
        warnings.warn(
            f"The chains do not mix: series {series[r_hat.argmax()]} has a split R-hat "
            f"of {r_hat.max():.3g}, above {_MAX_R_HAT}, so the result may depend on "
            "the starts. The process is slow, or has several stable states, or no "
            f"invariant law. Raise n_steps or, for callables and c > 1, {RESCALING}.",
            ConvergenceWarning,
            stacklevel=3,
        )
    if squared_step is not None:
        # Under a linear pull a, both this ratio and the bias are a * step / 2.
        bias = squared_step[series] / (4 * halves.var(axis=(0, 1)))
        if bias.max() > _MAX_BIAS:
            warnings.warn(
                "The Euler steps are too long: they bias the variance of series "
                f"{series[bias.argmax()]} by roughly {bias.max():.0%}, which the "
                f"standard errors leave out. With c < 1, {RESCALING}.",
                ConvergenceWarning,
                stacklevel=3,
            )


def _r_hat(halves: FloatArray) -> FloatArray:
    """Return the ratio of the pooled spread to that within half a chain."""
    between, within = halves.mean(axis=1).var(axis=0), halves.var(axis=1).mean(axis=0)
    floor = _ROUNDING * between + np.finfo(np.float64).tiny
    return np.asarray(np.sqrt(1 + between / (within + floor)))
