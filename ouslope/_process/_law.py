"""The law of ``dX = -A (X - mean) dt + dZ``, for the estimators and the simulator.

Everything is computed on a balanced drift, so that the units of a series do not matter.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import reduce
from itertools import islice

import numpy as np
from scipy import linalg, special
from scipy.sparse.linalg import LinearOperator, gmres

from ouslope._core._exponential import exponentials
from ouslope._linalg import EPS, is_definite
from ouslope._typing import FloatArray

# The series of z / (1 - exp(-z)) converges within 2π, and quickly within this.
_SERIES_REACH = 3
_BERNOULLI = special.bernoulli(42)
_POLE = 4  # growth over half a step that no fitted drift comes near


def _balanced(drift: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Return the drift of ``X / scale`` and the ``scale`` that evens it out."""
    balanced, _, _, scale, _ = linalg.lapack.dgebal(drift, scale=1)
    return balanced, scale


def transition_matrix(drift: FloatArray, step: float) -> FloatArray:
    """Return ``expm(-drift * step)``."""
    return np.asarray(exponentials(drift, step, False)[0])


def there_and_back(drift: FloatArray, step: float) -> FloatArray:
    """Return ``expm(-drift * step)`` and its inverse, which comes almost free."""
    return exponentials(drift, step, True)


def _reach(drift: FloatArray, step: float) -> float:
    """Bound the norm of the map from ``Q`` to ``step * (A Q + Q A')``."""
    return 2 * step * float(np.linalg.norm(_balanced(drift)[0], 1))


def _covariance_terms(
    drift: FloatArray, noise: FloatArray, step: float, reach: float, tol: float
) -> Iterator[FloatArray]:
    """Yield the terms of the covariance after a short step, by powers of it from 1."""
    term, order, bound = step * noise, 1, 1.0
    yield term
    while bound > tol:
        order += 1
        bound *= reach / order
        half = drift @ term * (-step / order)
        yield (term := half + half.T)


def step_covariance(
    drift: FloatArray, noise: FloatArray, step: float, tol: float = EPS
) -> FloatArray:
    """Return the covariance of ``X(t + step)`` given ``X(t)``.

    This is the integral of ``exp(-A s) Q exp(-A' s)`` over the step. One Van Loan
    exponential overflows on stiff drifts, so a power series covers a short step, which
    is then doubled.
    """
    reach = _reach(drift, step)
    n_doublings = max(math.frexp(reach)[1], 0)
    step, reach = step / 2**n_doublings, reach / 2**n_doublings
    covariance = reduce(np.add, _covariance_terms(drift, noise, step, reach, tol))
    if n_doublings:
        laws = doublings(transition_matrix(drift, step), covariance)
        covariance = next(islice(laws, n_doublings, None))
    return np.asarray((covariance + covariance.T) / 2)


def laws_after(
    drift: FloatArray, noise: FloatArray, steps: Sequence[float]
) -> Iterator[tuple[FloatArray, FloatArray]]:
    """Yield the transition matrix and the covariance of each step.

    The terms of their two series are worked out once, so that a step costs only its
    doublings. For a single step, that would be more work and far more memory.
    """
    if len(steps) <= 1:
        for step in steps:
            yield transition_matrix(drift, step), step_covariance(drift, noise, step)
        return
    rate = _reach(drift, 1)
    base = min(max(steps), 1 / (rate or EPS))
    covariances = np.array([*_covariance_terms(drift, noise, base, rate * base, EPS)])
    powers, orders = np.empty_like(covariances), np.arange(len(covariances))
    powers[0] = np.eye(len(drift))
    for k in orders[1:]:
        powers[k] = drift @ powers[k - 1] * (-base / k)
    for step in steps:
        n_doublings = max(math.frexp(step / base)[1], 0)
        share = math.ldexp(step / base, -n_doublings)
        transition = np.tensordot(share**orders, powers, 1)
        covariance = np.tensordot(share ** (orders + 1), covariances, 1)
        for _ in range(n_doublings):
            covariance += transition @ covariance @ transition.T
            transition = transition @ transition
        yield transition, (covariance + covariance.T) / 2


def doublings(transition: FloatArray, covariance: FloatArray) -> Iterator[FloatArray]:
    """Yield the covariance over 1, 2, 4, ... steps, from the law of one."""
    while True:
        yield covariance
        covariance = covariance + transition @ covariance @ transition.T
        transition = transition @ transition


def noise_from_step(
    drift: FloatArray, covariance: FloatArray, step: float
) -> FloatArray:
    """Return the noise whose ``step_covariance`` is ``covariance``."""
    reach = _reach(drift, step)
    if reach > _SERIES_REACH:
        return _noise_from_long_step(drift, covariance, step)
    n_terms = math.ceil(math.log(1e-13) / math.log(max(reach, 1e-9) / math.tau))
    noise = term = covariance / step
    for order, number in enumerate(_BERNOULLI[1 : n_terms + 1], start=1):
        half = drift @ term * (-step / order)
        term = half + half.T
        if number:
            noise = noise + number * term
    return noise


def _noise_from_long_step(
    drift: FloatArray, covariance: FloatArray, step: float
) -> FloatArray:
    """Undo doublings, on one Schur form, until the step is short enough for the series.

    Solving ``A C + C A' = Q - F Q F'`` would be quicker, but is singular at unit roots.
    """
    balanced, scale = _balanced(drift)
    triangle, basis = linalg.schur(balanced)
    units = np.outer(scale, scale)
    law = basis.T @ (covariance / units) @ basis
    while _reach(triangle, step) > _SERIES_REACH:
        step /= 2
        law = _halve(transition_matrix(triangle, step), law)
    noise = basis @ noise_from_step(triangle, law, step) @ basis.T * units
    return np.asarray((noise + noise.T) / 2)


def _halve(transition: FloatArray, covariance: FloatArray) -> FloatArray:
    """Solve ``X + F X F' = covariance``, for a ``transition`` ``F`` in Schur form.

    The left side is ``(I + p F) X + F X (F - p I)'`` for any ``p``. That gives
    Sylvester's equation without the inverse of ``F``, which may overflow.
    """
    identity = np.eye(len(transition))
    left = np.linalg.inv(identity + _POLE * transition)
    right = np.linalg.inv(transition - _POLE * identity)
    half, scale, _ = linalg.lapack.dtrsyl(
        left @ transition, right, left @ covariance @ right.T, tranb="T"
    )
    return np.asarray((half + half.T) / (2 * scale))


def invert_law(
    law: Callable[[FloatArray], FloatArray],
    covariance: FloatArray,
    decay: FloatArray,
    tol: float,
) -> FloatArray:
    """Return the noise that a linear ``law`` turns into ``covariance``.

    The law should resemble that of a step over which the drift adds up to ``decay``,
    and the series should have like variances, since the tolerance is shared.
    """
    rates = np.maximum(decay.diagonal(), 0)
    gain = 1 / special.exprel(-rates[:, None] - rates)  # if the drift were diagonal

    def forward(scaled: FloatArray) -> FloatArray:
        return law(gain * scaled.reshape(gain.shape)).ravel()

    operator = LinearOperator((gain.size, gain.size), forward, dtype=np.float64)
    scaled, _ = gmres(operator, covariance.ravel(), rtol=tol, restart=25, maxiter=4)
    noise = gain * scaled.reshape(gain.shape)
    return np.asarray((noise + noise.T) / 2)


def decay_rates(drift: FloatArray) -> FloatArray:
    """Return the real parts of the eigenvalues, slowest first."""
    rates: FloatArray = np.sort(np.linalg.eigvals(drift).real)
    return rates


def is_stable(drift: FloatArray, covariance: FloatArray | None = None) -> bool:
    """Return whether every mode decays, by more than rounding.

    A positive definite ``C`` with ``A C + C A'`` positive definite proves it, and the
    states' own ``covariance`` nearly always is one. Eigenvalues cost far more.
    """
    margin = 1e-9 * np.abs(drift).max()
    if is_definite(drift + drift.T, margin):
        return True
    if covariance is not None:
        half = drift @ covariance
        if is_definite(half + half.T, margin * covariance.max()):
            return True
    rates = decay_rates(drift)
    return bool(rates[0] > 1e-13 * np.abs(rates).max())


def stationary_covariance(drift: FloatArray, noise: FloatArray) -> FloatArray:
    """Solve ``A C + C A' = Q``. The drift must be stable."""
    balanced, scale = _balanced(drift)
    units = np.outer(scale, scale)
    covariance = linalg.solve_continuous_lyapunov(balanced, noise / units) * units
    return np.asarray((covariance + covariance.T) / 2)
