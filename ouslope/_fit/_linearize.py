"""The quadratic loss near a drift.

With ``H = expm(-A Δ / 2)``, a change ``E`` of the drift changes the pull of an exact
step by about ``H E H``. That keeps the loss in Euler's form, on the states ``H x``.
"""

import math
from typing import Any

import numpy as np
from scipy import linalg

from ouslope._fit._noise import ROUGH
from ouslope._fit._regression import Regression
from ouslope._linalg import has_small_powers, is_definite
from ouslope._process import MAX_DECAY
from ouslope._process._law import step_covariance, there_and_back, transition_matrix
from ouslope._solvers import Problem
from ouslope._typing import FloatArray

_MAX_TURN = 3.1  # radians a step; at π the rows cannot tell its direction
_MOST_SKEW = 30  # entries of a change over its eigenvalues; a few is usual
_FAR_FASTER = 4  # times the lower quartile of the rates, beyond an ordinary spread


def tame(regression: Regression, drift: FloatArray) -> FloatArray:
    """Return ``drift`` itself, or the nearest one at which to linearise safely."""
    if regression.scheme.is_linear:
        return drift
    step = regression.step
    least = -step / max(part.step for part in regression.bins)
    if _is_clearly_tame(step * drift, least):
        return drift
    system: Any = linalg.eig(step * drift, left=True, right=True)
    values, left, right = system
    change = (
        np.clip(values.real, least, MAX_DECAY)
        + 1j * np.clip(values.imag, -_MAX_TURN, _MAX_TURN)
        - values
    )
    wild = change != 0
    if not wild.any():
        return drift
    left, right = left[:, wild].conj().T, right[:, wild]
    coordinates = np.linalg.lstsq(left @ right, left)[0]
    shift = ((right * change[wild]) @ coordinates).real
    if np.abs(shift).max() > _MOST_SKEW * np.abs(change).max():
        # Modes that nearly coincide cannot be moved apart, but Schur's vectors can.
        triangle, basis = linalg.schur(step * drift)
        rates = triangle.diagonal()
        shift = basis * (rates.clip(least, MAX_DECAY) - rates) @ basis.T
    return np.asarray(drift + shift / step)


def linearize(
    regression: Regression, drift: FloatArray, precision: FloatArray
) -> Problem:
    """Return the quadratic loss that matches the true one near a tame ``drift``."""
    if regression.scheme.is_linear:
        (only,) = regression.bins
        return Problem(precision, only.gram, only.target, only.duration)
    if len(regression.bins) > 1 or not math.isclose(
        regression.bins[0].step, regression.step, rel_tol=1e-5
    ):
        return _linearize_uneven(regression, drift, precision)
    _, duration, step, gram, target, _ = regression.bins[0]
    half, back = there_and_back(drift, step / 2)
    lagged = back @ (gram / step - target) @ half.T
    gram = half @ gram @ half.T
    target = drift @ gram + gram / step - lagged
    return Problem(precision, (gram + gram.T) / 2, target, duration)


def _linearize_uneven(
    regression: Regression, drift: FloatArray, precision: FloatArray
) -> Problem:
    """Sum the bins' scores, and let one Kronecker product be their Hessian."""
    noise = np.diag(1 / precision) if precision.ndim == 1 else linalg.inv(precision)
    weights = _trust(drift, np.array([part.step for part in regression.bins]))

    gram, curvature, score, own = np.zeros((4, *drift.shape))
    information = []
    for part, weight in zip(regression.bins, weights, strict=True):
        share = weight * part.duration / regression.duration
        half = transition_matrix(drift, part.step / 2)
        covariance = step_covariance(drift, noise, part.step, tol=ROUGH)
        left = part.step * np.linalg.solve(covariance, half).T
        rows, states = left @ half, half @ part.gram @ half.T
        lagged = (part.gram / part.step - part.target) @ half.T
        gram += share * states
        curvature += share * states.trace() * rows
        score += share * left @ (half @ states / part.step - lagged)
        own += share * np.outer(rows.diagonal(), states.diagonal())
        information.append(share * states.trace() * rows.trace())
    curvature = (curvature + curvature.T) / (2 * gram.trace())
    excess = own / np.outer(curvature.diagonal(), gram.diagonal())
    score /= np.maximum(excess, 1)  # or the fast series would overshoot
    return Problem(
        curvature,
        (gram + gram.T) / 2,
        drift @ gram + np.linalg.solve(curvature, score),
        # Weights lower the variance of a score more than its curvature.
        regression.duration / float(np.average(weights, weights=information)),
        excess,
    )


def _trust(drift: FloatArray, steps: FloatArray) -> FloatArray:
    """Return a weight for each length of step, the largest being one.

    ``H E H`` fails over a step in which the modes decay very differently. A series far
    faster than the others is left out of that once it has died out, or it would silence
    the steps that they need.
    """
    rates = np.maximum(drift.diagonal(), 0)
    haste = np.maximum(rates - _FAR_FASTER * np.quantile(rates, 0.25), 0)
    alive = np.exp(-np.outer(steps, haste) / 2)
    shares = alive / alive.sum(axis=1, keepdims=True)
    couplings = (drift - np.diag(drift.diagonal())) ** 2
    unlike = (rates - (shares @ rates)[:, None]) ** 2 + alive @ couplings.T
    doubt = 1 + (steps**2 * (shares * unlike).sum(axis=1) / 2) ** 2
    return np.asarray(doubt.min() / doubt)


def _is_clearly_tame(rates: FloatArray, least: float) -> bool:
    """Bound the eigenvalues, for a small part of what it costs to find them."""
    if np.abs(rates).sum(axis=1).max() <= -least:
        return True
    identity = np.eye(len(rates))
    if least > -0.99 and not is_definite(rates + rates.T, 2 * least):
        return False
    return has_small_powers((rates - identity) / 2)  # the disc of radius 2 about 1
