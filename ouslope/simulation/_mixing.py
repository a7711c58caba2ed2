"""Warnings about chains whose averages are not to be trusted."""

import warnings

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from ouslope._typing import FloatArray, IndexArray

_MAX_R_HAT = 1.1
_MAX_BIAS = 0.05  # of a variance, relative
_MAX_LAG = 5.0  # standard errors, which chance all but never gives
_ROUNDING = 1e-12


def check_chains(states: FloatArray, bias: FloatArray | None) -> None:
    """Warn if the chains disagree, or if the steps ``bias`` a variance."""
    if not len(series := _random_series(states)):
        return
    length = states.shape[1] // 2
    halves = states[:, -2 * length :, series].reshape(-1, length, len(series))
    halves = halves - halves.mean(axis=(0, 1))

    r_hat = np.maximum(_r_hat(halves), _r_hat(abs(halves)))
    if r_hat.max() > _MAX_R_HAT:
        warnings.warn(
            f"The chains do not mix: series {series[r_hat.argmax()]} has a split R-hat "
            f"of {r_hat.max():.3g}, above {_MAX_R_HAT}, so the result may depend on "
            "the starts. If the process has rates far apart, raise n_steps. If it has "
            "several stable states, start all chains in one, by an x0 of shape "
            "(n_chains, d). Or it may have no invariant law.",
            ConvergenceWarning,
            stacklevel=3,
        )
    if bias is not None and (bias := bias[series]).max() > _MAX_BIAS:
        warnings.warn(
            "The Euler steps are too long: they bias the variance of series "
            f"{series[bias.argmax()]} by roughly {bias.max():.0%}, which the standard "
            "errors leave out. Raise n_steps or step_exponent.",
            ConvergenceWarning,
            stacklevel=3,
        )


def has_arrived(states: FloatArray) -> bool:
    """Tell whether the chains had forgotten their starts by the first state kept."""
    ends = states[:, [0, -1]][..., _random_series(states)]
    error = np.sqrt(ends.var(axis=0, ddof=1).sum(axis=0) / len(ends))
    return bool((abs(np.diff(ends.mean(axis=0), axis=0)) <= _MAX_LAG * error).all())


def _random_series(states: FloatArray) -> IndexArray:
    """Leave out the series that no noise reaches, which settle on a point."""
    size = np.maximum(abs(states[:, 0]), abs(states[:, -1])).max(axis=0)
    return np.flatnonzero(np.ptp(states[:, -1], axis=0) > _ROUNDING * size)


def _r_hat(halves: FloatArray) -> FloatArray:
    """Return the ratio of the pooled spread to that within half a chain."""
    between, within = halves.mean(axis=1).var(axis=0), halves.var(axis=1).mean(axis=0)
    floor = _ROUNDING * between + np.finfo(np.float64).tiny
    return np.asarray(np.sqrt(1 + between / (within + floor)))
