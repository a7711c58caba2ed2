"""Curves that a sub-ψ process ever crosses with probability at most ``alpha``."""

import math

import numpy as np
from numpy.typing import ArrayLike
from scipy import special
from scipy.optimize.elementwise import find_root

from ouslope._typing import FloatArray
from ouslope.bounds._arguments import (
    Floats,
    check_non_negative,
    check_positive,
    log_inverse_level,
    require,
    unwrap,
)
from ouslope.bounds._families import SubPsi, check_family
from ouslope.bounds._special import gamma_cdf, log_remainder, stirling_error


def line_boundary(
    v: ArrayLike, alpha: ArrayLike, *, lam: ArrayLike, psi: SubPsi, dim: int = 1
) -> Floats:
    """Return the straight upper boundary ``(log(dim / alpha) + v ψ(lam)) / lam``.

    It is the tightest boundary at one value of ``v`` and loose far from it.

    Parameters
    ----------
    v : array-like
        Values of the variance process.
    alpha : array-like
        The probability of ever crossing, in (0, 1).
    lam : array-like
        Between 0 and ``psi.lam_max``. For a sub-Gaussian process,
        ``sqrt(2 log(dim / alpha) / v)`` is the best at ``v``.
    psi : SubPsi
        The condition that the process meets.
    dim : int, default=1
        For the largest eigenvalue of a symmetric matrix process, its size.

    Returns
    -------
    float or ndarray
        The boundary; the array arguments broadcast.

    Examples
    --------
    >>> from ouslope.bounds import SubGaussian, line_boundary
    >>> line_boundary([0, 100], 0.05, lam=0.25, psi=SubGaussian()).round(2)
    array([11.98, 24.48])
    """
    v, lam = check_non_negative(v, "v"), check_positive(lam, "lam")
    slope = np.asarray(check_family(psi).psi(lam))
    rule = f"small enough that {psi} is finite there (lam_max is {psi.lam_max:g})"
    require(np.isfinite(slope), lam, "lam", rule)
    return unwrap((log_inverse_level(alpha, dim) + v * slope) / lam)


def _mixture_precision(v_opt: ArrayLike, log_level: FloatArray) -> FloatArray:
    """Return the ``ρ`` that makes a two-sided mixture tightest near ``v_opt``."""
    return check_positive(v_opt, "v_opt") / (2 * log_level + np.log1p(2 * log_level))


def normal_mixture_boundary(
    v: ArrayLike, alpha: ArrayLike, *, v_opt: ArrayLike, dim: int = 1
) -> Floats:
    """Return a two-sided boundary for a process that is sub-Gaussian on both sides.

    The absolute value of the process ever reaches it with probability at most
    ``alpha``. It grows like ``sqrt(v log v)``.

    Parameters
    ----------
    v : array-like
        Values of the variance process.
    alpha : array-like
        The probability of ever crossing, in (0, 1).
    v_opt : array-like
        Where the boundary is tightest. Choose it before seeing the process.
    dim : int, default=1
        For the spectral norm of a symmetric matrix process, its size.

    Returns
    -------
    float or ndarray
        The boundary; the array arguments broadcast.

    Examples
    --------
    >>> from ouslope.bounds import normal_mixture_boundary
    >>> normal_mixture_boundary([10, 100, 1000], 0.05, v_opt=100).round(2)
    array([ 12.19,  30.35, 102.51])
    """
    v, log_level = check_non_negative(v, "v"), log_inverse_level(alpha, dim)
    rho = _mixture_precision(v_opt, log_level)
    return unwrap(np.sqrt((v + rho) * (np.log1p(v / rho) + 2 * log_level)))


def _log_gamma_mixture(x: FloatArray, spread: FloatArray) -> FloatArray:
    """Return the log of the mixture's integral at ``S = x sqrt(v + ρ)``.

    ``spread`` is ``c / sqrt(v + ρ)``. The textbook form subtracts terms of order
    ``v / c²``; here they have been cancelled, with ``log(v + ρ) / 2`` left out.
    """
    chernoff = x * (x * log_remainder(spread * x))
    return np.asarray(chernoff + stirling_error(spread) + np.log(gamma_cdf(x, spread)))


def gamma_exponential_boundary(
    v: ArrayLike, alpha: ArrayLike, *, v_opt: ArrayLike, c: ArrayLike, dim: int = 1
) -> Floats:
    """Return an upper boundary for a sub-exponential process, by a gamma mixture.

    For another family, take ``c`` from its ``convert(SubExponential)``.

    Parameters
    ----------
    v : array-like
        Values of the variance process.
    alpha : array-like
        The probability of ever crossing, in (0, 1).
    v_opt : array-like
        Where the boundary is tightest. Choose it before seeing the process.
    c : array-like
        The scale of :class:`SubExponential`. At 0 this is the one-sided normal mixture.
    dim : int, default=1
        For the largest eigenvalue of a symmetric matrix process, its size.

    Returns
    -------
    float or ndarray
        The boundary; the array arguments broadcast.

    Examples
    --------
    >>> from ouslope.bounds import gamma_exponential_boundary
    >>> gamma_exponential_boundary(100, 0.05, v_opt=100, c=[0, 1]).round(2)
    array([27.66, 30.24])
    """
    v, c = check_non_negative(v, "v"), check_non_negative(c, "c")
    log_level = log_inverse_level(alpha, dim)
    # One side at alpha is tuned like two at 2 alpha, which must remain a probability.
    rho = _mixture_precision(v_opt, np.maximum(log_level - math.log(2), 0.01))

    at_start = _log_gamma_mixture(np.zeros(()), c / np.sqrt(rho))
    target = log_level + np.log1p(v / rho) / 2 + at_start
    scale = np.sqrt(v + rho)
    spread = c / scale
    # Bernstein's inequality brackets the root, as the gamma_cdf exceeds 1 / e.
    exponent = target + 1 - stirling_error(spread)
    upper = np.sqrt(2 * exponent) + spread * exponent

    def excess(x: FloatArray, spread: FloatArray, target: FloatArray) -> FloatArray:
        return _log_gamma_mixture(x, spread) - target

    root = find_root(excess, (np.zeros_like(upper), upper), args=(spread, target))
    return unwrap(scale * root.x)


def stitched_boundary(
    v: ArrayLike, alpha: ArrayLike, *, v_min: ArrayLike, c: ArrayLike = 0, dim: int = 1
) -> Floats:
    """Return an upper boundary for a sub-gamma process, of iterated-logarithm growth.

    It joins one line for each doubling of ``v``, the ``k``-th with a share of ``alpha``
    proportional to ``k ** -1.4``. It grows like ``sqrt(v log log v)``, but beats the
    mixtures only many orders of magnitude from their ``v_opt``.

    Parameters
    ----------
    v : array-like
        Values of the variance process.
    alpha : array-like
        The probability of ever crossing, in (0, 1).
    v_min : array-like
        The boundary is flat up to here. Choose it before seeing the process.
    c : array-like, default=0
        The scale of :class:`SubGamma`; 0 for a sub-Gaussian process.
    dim : int, default=1
        For the largest eigenvalue of a symmetric matrix process, its size.

    Returns
    -------
    float or ndarray
        The boundary; the array arguments broadcast.

    Examples
    --------
    >>> from ouslope.bounds import stitched_boundary
    >>> stitched_boundary(100, 0.05, v_min=1, c=[0, 1]).round(2)
    array([37.92, 47.26])
    """
    eta, s = 2.0, 1.4
    v_min = check_positive(v_min, "v_min")
    v = np.maximum(check_non_negative(v, "v"), v_min)
    epoch = 1 + (np.log(v) - np.log(v_min)) / math.log(eta)
    log_level = log_inverse_level(alpha, dim) + np.log(special.zeta(s) * epoch**s)
    gaussian = (eta**0.25 + eta**-0.25) * np.sqrt(v * log_level / 2)
    linear = (eta**0.5 + 1) / 2 * check_non_negative(c, "c") * log_level
    return unwrap(np.hypot(gaussian, linear) + linear)
