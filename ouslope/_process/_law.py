"""The law of ``dX = -A (X - mean) dt + dZ``, for the estimators and the simulator.

Everything is computed on a balanced drift, so that the units of a series do not matter.
"""

import math
from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice

import numpy as np
from scipy import linalg, special
from scipy.sparse.linalg import LinearOperator, gmres

from ouslope._linalg import is_definite
from ouslope._typing import FloatArray


def _balanced(drift: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Return the drift of ``X / scale`` and the ``scale`` that evens it out."""
    balanced, _, _, scale, _ = linalg.lapack.dgebal(drift, scale=1)
    return balanced, scale


def transition_matrix(drift: FloatArray, step: float) -> FloatArray:
    """Return ``expm(-drift * step)``."""
    balanced, scale = _balanced(drift)
    return np.asarray(linalg.expm(-step * balanced) * (scale[:, None] / scale))


def _reach(drift: FloatArray, step: float) -> float:
    """Bound the norm of the map from ``Q`` to ``step * (A Q + Q A')``."""
    return 2 * step * float(np.linalg.norm(_balanced(drift)[0], 1))


def step_covariance(
    drift: FloatArray, noise: FloatArray, step: float, tol: float = 2e-16
) -> FloatArray:
    """Return the covariance of ``X(t + step)`` given ``X(t)``.

    This is the integral of ``exp(-A s) Q exp(-A' s)`` over the step. One Van Loan
    exponential overflows on stiff drifts, so a power series covers a short step, which
    is then doubled.
    """
    reach = _reach(drift, step)
    n_doublings = max(math.frexp(reach)[1], 0)
    step, reach = step / 2**n_doublings, reach / 2**n_doublings

    covariance = term = step * noise
    order, bound = 1, 1.0
    while bound > tol:
        order += 1
        bound *= reach / order
        half = drift @ term * (-step / order)
        term = half + half.T
        covariance = covariance + term

    if n_doublings:
        laws = doublings(transition_matrix(drift, step), covariance)
        covariance = next(islice(laws, n_doublings, None))
    return np.asarray((covariance + covariance.T) / 2)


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
    if reach > 3:
        law = partial(step_covariance, drift, step=step)
        return invert_law(law, covariance, drift * step, 1e-11)
    # The series of z / (1 - exp(-z)) converges within 2π, and costs a tenth as much.
    n_terms = math.ceil(math.log(1e-13) / math.log(max(reach, 1e-9) / math.tau))
    noise = term = covariance / step
    for order, number in enumerate(special.bernoulli(n_terms)[1:], start=1):
        half = drift @ term * (-step / order)
        term = half + half.T
        noise = noise + number * term
    return noise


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
