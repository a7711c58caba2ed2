"""How well a sparse model can be estimated, and how well the penalties do.

After Strauch and Dexheimer, "On high-dimensional Lévy-driven Ornstein-Uhlenbeck
processes"; the regression bound after Ortiz-Villavicencio.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ouslope._typing import FloatArray
from ouslope.bounds._arguments import (
    Floats,
    check_positive,
    check_size,
    log_inverse_level,
    require,
    unwrap,
)
from ouslope.bounds._concentration import gaussian_maximum_bound


class Guarantee(NamedTuple):
    """A penalty ``lam``, and the ``error`` that the estimate then stays within."""

    lam: Floats
    error: Floats


def _sparsity_and_log(
    n_features: ArrayLike, n_nonzero: ArrayLike
) -> tuple[FloatArray, FloatArray]:
    """Return ``s`` and ``log(e d² / s)``."""
    n_entries = check_size(n_features, "n_features") ** 2
    s = check_size(n_nonzero, "n_nonzero")
    require(s <= n_entries, s, "n_nonzero", "at most n_features ** 2")
    return s, 1 + np.log(n_entries / s)


def minimax_rate(
    n_features: ArrayLike,
    n_nonzero: ArrayLike,
    horizon: ArrayLike,
    *,
    constant: ArrayLike = 1,
) -> Floats:
    """Return the error that no estimator beats on every sparse drift.

    This is ``constant * sqrt(s log(e d² / s) / T)`` in the Frobenius norm, proved for
    unit Brownian noise, ``d >= 4`` and ``s >= 2 d``.

    Parameters
    ----------
    n_features : array-like
        The number ``d`` of series.
    n_nonzero : array-like
        The number ``s`` of non-zero entries in the drift, with the diagonal.
    horizon : array-like
        The length ``T`` of the path, in model time.
    constant : array-like, default=1
        The theorem leaves it open; 1 gives the bare rate.

    Returns
    -------
    float or ndarray
        The error; the array arguments broadcast.

    Examples
    --------
    >>> from ouslope.bounds import minimax_rate
    >>> minimax_rate(40, 160, [100, 400]).round(2)
    array([2.3 , 1.15])
    """
    s, log_factor = _sparsity_and_log(n_features, n_nonzero)
    rate = np.sqrt(s * log_factor / check_positive(horizon, "horizon"))
    return unwrap(check_positive(constant, "constant") * rate)


def minimax_horizon(
    n_features: ArrayLike,
    n_nonzero: ArrayLike,
    error: ArrayLike,
    *,
    constant: ArrayLike = 1,
) -> Floats:
    """Return the length of path at which :func:`minimax_rate` falls to ``error``.

    Parameters
    ----------
    n_features : array-like
        The number of series.
    n_nonzero : array-like
        The number of non-zero entries in the drift, with the diagonal.
    error : array-like
        The error to reach, in the Frobenius norm.
    constant : array-like, default=1
        As in :func:`minimax_rate`.

    Returns
    -------
    float or ndarray
        The length in model time; the array arguments broadcast.

    Examples
    --------
    >>> from ouslope.bounds import minimax_horizon
    >>> round(minimax_horizon(40, 160, 1.0))
    528
    """
    at_unit_time = minimax_rate(n_features, n_nonzero, 1, constant=constant)
    return unwrap((at_unit_time / check_positive(error, "error")) ** 2)


def slope_bound(
    n_features: ArrayLike,
    n_nonzero: ArrayLike,
    horizon: ArrayLike,
    alpha: ArrayLike,
    *,
    constant: ArrayLike,
    kappa_min: ArrayLike,
    noise_max: ArrayLike = 1,
) -> Guarantee:
    """Return the penalty and the error bound of the Slope estimator of a drift.

    The penalty is ``lam = 2 constant / sqrt(T)``, and the error is at most
    ``4 lam noise_max / kappa_min * sqrt(max(s log(2e d² / s), log(4 / alpha)))``.
    The path must be long enough that, but for a probability of ``alpha / 2``, its
    covariance is within ``kappa_min / 2`` of the stationary one.

    Parameters
    ----------
    n_features : array-like
        The number ``d`` of series.
    n_nonzero : array-like
        The number ``s`` of non-zero entries in the drift, with the diagonal.
    horizon : array-like
        The length ``T`` of the path, in model time.
    alpha : array-like
        The probability of a larger error, in (0, 1).
    constant : array-like
        The constant ``c_S`` that the theorem leaves open.
    kappa_min : array-like
        The smallest eigenvalue of the stationary covariance, which
        :func:`restricted_eigenvalue` estimates.
    noise_max : array-like, default=1
        The largest eigenvalue of the noise covariance.

    Returns
    -------
    lam : float or ndarray
        The penalty, for an estimator with ``standardize=False`` and
        ``penalize_diagonal=True``.
    error : float or ndarray
        The bound on the error in the Frobenius norm.

    Examples
    --------
    >>> from ouslope.bounds import slope_bound
    >>> lam, error = slope_bound(10, 40, 1e6, 0.05, constant=1, kappa_min=0.25)
    >>> lam, round(error, 3)
    (0.002, 0.327)
    """
    s, log_factor = _sparsity_and_log(n_features, n_nonzero)
    complexity = np.maximum(
        s * (log_factor + np.log(2)), log_inverse_level(alpha) + np.log(4)
    )
    root_horizon = np.sqrt(check_positive(horizon, "horizon"))
    lam = 2 * check_positive(constant, "constant") / root_horizon
    noise = check_positive(noise_max, "noise_max")
    error = 4 * lam * noise / check_positive(kappa_min, "kappa_min")
    return Guarantee(unwrap(lam), unwrap(error * np.sqrt(complexity)))


def lasso_bound(
    n_features: ArrayLike,
    n_nonzero: ArrayLike,
    horizon: ArrayLike,
    alpha: ArrayLike,
    *,
    constant: ArrayLike,
    kappa_min: ArrayLike,
    noise_max: ArrayLike = 1,
) -> Guarantee:
    """Return the penalty and the error bound of the Lasso estimator of a drift.

    The error and the conditions are those of :func:`slope_bound`, but the penalty
    ``lam = 2 constant sqrt(log(2e d² / s) / T)`` needs the unknown sparsity.

    Parameters
    ----------
    n_features, n_nonzero, horizon, alpha : array-like
        As in :func:`slope_bound`.
    constant : array-like
        The product ``c_* sqrt(κ*)`` that the theorem leaves open.
    kappa_min, noise_max : array-like
        As in :func:`slope_bound`.

    Returns
    -------
    lam : float or ndarray
        The penalty, for an estimator with ``standardize=False`` and
        ``penalize_diagonal=True``.
    error : float or ndarray
        The bound on the error in the Frobenius norm.

    Examples
    --------
    >>> from ouslope.bounds import lasso_bound
    >>> lam, error = lasso_bound(10, 40, 1e6, 0.05, constant=1, kappa_min=0.25)
    >>> round(lam, 4), round(error, 3)
    (0.0032, 0.327)
    """
    lam, error = slope_bound(
        n_features,
        n_nonzero,
        horizon,
        alpha,
        constant=constant,
        kappa_min=kappa_min,
        noise_max=noise_max,
    )
    _, log_factor = _sparsity_and_log(n_features, n_nonzero)
    return Guarantee(unwrap(lam * np.sqrt(log_factor + np.log(2))), error)


def regression_lasso_bound(
    n_samples: ArrayLike,
    n_features: ArrayLike,
    n_nonzero: ArrayLike,
    alpha: ArrayLike,
    *,
    kappa_min: ArrayLike,
    sigma: ArrayLike = 1,
    max_abs: ArrayLike = 1,
) -> Guarantee:
    """Return the penalty and the error bound of the Lasso in a Gaussian regression.

    The penalty is ``lam = 4 sigma max_abs / alpha * sqrt(2 log(2p) / n)``, and the
    error is at most ``4 s lam / kappa_min``. The rows must be independent.

    Parameters
    ----------
    n_samples, n_features : array-like
        The shape ``(n, p)`` of the design.
    n_nonzero : array-like
        The number ``s`` of non-zero coefficients.
    alpha : array-like
        The probability of a larger error, in (0, 1).
    kappa_min : array-like
        The restricted eigenvalue of the design, or a lower bound on it such as
        ``restricted_eigenvalue(X, n_nonzero)``.
    sigma : array-like, default=1
        The standard deviation of the noise.
    max_abs : array-like, default=1
        The largest absolute entry of the design. The largest root mean square of a
        column is enough, and gives a tighter bound.

    Returns
    -------
    lam : float or ndarray
        The penalty beside the mean squared error. scikit-learn's ``Lasso`` halves that
        loss, so its ``alpha`` is ``lam / 2``.
    error : float or ndarray
        The bound on the sum of the coefficients' absolute errors.

    Examples
    --------
    >>> from ouslope.bounds import regression_lasso_bound
    >>> lam, error = regression_lasso_bound(10**6, 100, 3, 0.1, kappa_min=1)
    >>> round(lam, 2), round(error, 2)
    (0.13, 1.56)
    """
    p, s = check_size(n_features, "n_features"), check_size(n_nonzero, "n_nonzero")
    require(s <= p, s, "n_nonzero", "at most n_features")
    if np.any(np.equal(kappa_min, 0)):
        raise ValueError(
            "kappa_min must be positive, but 0 bounds nothing. With more columns than "
            "rows, pass restricted_eigenvalue(X, n_nonzero). If that is 0 too, there "
            "are too few rows to prove a bound for so many non-zero coefficients."
        )
    noise = check_positive(sigma, "sigma") * check_positive(max_abs, "max_abs")
    root_n = np.sqrt(check_size(n_samples, "n_samples"))
    # Markov's inequality on the largest score.
    lam = 4 * np.exp(log_inverse_level(alpha))
    lam = lam * gaussian_maximum_bound(p, sigma=noise / root_n)
    error = 4 * s * lam / check_positive(kappa_min, "kappa_min")
    return Guarantee(unwrap(lam), unwrap(error))
