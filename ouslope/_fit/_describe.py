"""The mean, the noise and the jumps that go with a fitted drift."""

from dataclasses import replace

import numpy as np
from scipy import linalg

from ouslope._fit import _noise
from ouslope._fit._filtering import restate
from ouslope._fit._linearize import tame
from ouslope._fit._regression import Regression
from ouslope._linalg import is_definite, or_infinite, repair, shrink, shrinkage
from ouslope._moments import Summary
from ouslope._process import Doubt, Process
from ouslope._process._law import is_stable
from ouslope._typing import FloatArray
from ouslope._units import Units

_NO_PULL = 1e-12  # of the strongest; a few thousand rounding errors


def describe(
    summary: Summary,
    regression: Regression,
    drift: FloatArray,
    sparse: FloatArray | None = None,
) -> Process:
    """Return the process with this ``drift`` that fits the rows best.

    Its degrees of freedom are its non-zeros, or else those of ``sparse``.
    """
    sparse = drift if sparse is None else sparse
    settings, units, step = regression.settings, regression.units, regression.step
    raw, smooth, jumps = regression, regression, summary.jumps
    if not summary.is_raw:
        raw = restate(regression, summary.sums.whole)
    if summary.is_weighted:
        smooth = restate(regression, summary.sums.smooth)
    # An unstable drift could overflow over the longest steps.
    at = drift if is_stable(drift, regression.main.gram) else tame(regression, drift)
    residual = total = _noise.residual_covariance(smooth, sparse, at)

    is_valid, is_shrunk = True, False
    if settings.known_noise is not None:
        noise = units.standard_covariance(settings.known_noise)
    else:
        noise = _noise.noise_of(regression, at, residual)
        # At coarse steps, sampling error can leave no valid noise with these residuals.
        is_valid = is_definite(noise)
        noise = repair(noise, residual.diagonal(), _noise.LEAST_SHARE)
        noise = _noise.clean(regression, noise)
        is_shrunk = int(np.count_nonzero(noise)) > len(noise)

    jump_noise, sizes = np.zeros_like(drift), np.empty((0, len(drift)))
    rate = jumps.n_transitions / regression.duration
    if jumps.n_entries:
        total = _noise.residual_covariance(raw, sparse, at)
        jump_noise = _noise.noise_of(regression, at, total - residual)
        jump_noise = repair(jump_noise, total.diagonal(), 0)
        intensity = shrinkage(noise + jump_noise, raw.count)
        jump_noise = shrink(jump_noise, intensity)
        # A jump has partly decayed by the end of its step, where it was measured.
        sizes = jumps.sample.values[:, units.varying] / units.scale
        seen = rate * np.mean(sizes**2, axis=0)
        sizes *= np.sqrt(jump_noise.diagonal() / or_infinite(seen))

    laws = None
    if not is_valid:  # the nearest valid noise may be far larger than the residuals
        laws = step * np.array([_noise.clean(regression, v) for v in (residual, total)])
    units = replace(units, location=mean_of(raw, at))
    doubt = _doubt(regression, units, sparse, step * total if is_shrunk else None)
    scheme = settings.discretization
    return Process(
        units, scheme, step, drift, noise, jump_noise, rate, sizes, laws, doubt
    )


def _doubt(
    regression: Regression, units: Units, drift: FloatArray, law: FloatArray | None
) -> Doubt:
    n_sources = np.count_nonzero(drift, axis=1)
    centre = units.apply(regression.units.location[None])[0]
    return Doubt(
        regression.duration,
        max(regression.dof - float(n_sources.mean()), 1),
        min(part.step for part in regression.bins),
        centre if regression.settings.fit_intercept else None,
        regression.gram,
        (n_sources - (drift.diagonal() != 0)) / max(len(drift) - 1, 1),
        law,
    )


def mean_of(raw: Regression, drift: FloatArray) -> FloatArray:
    """Return the point at which the fitted velocity, jumps included, is zero."""
    units = raw.units
    if not raw.settings.fit_intercept:
        return np.zeros_like(units.location)
    pull, velocity = np.zeros_like(drift), np.zeros(len(drift))
    for part in raw.moments:
        own = part.duration * raw.scheme.pull(drift, part.step)
        pull += own
        velocity += own @ units.apply(part.state[None])[0]
        velocity += part.duration * part.velocity[units.varying] / units.scale
    # Along a direction without pull, the mean is left at the sample's.
    shift = linalg.lstsq(pull, velocity, cond=_NO_PULL, lapack_driver="gelsy")[0]
    mean = units.location.copy()
    mean[units.varying] += units.scale * shift
    return mean
