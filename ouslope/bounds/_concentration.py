"""Concentration at a fixed sample size.

After Ortiz-Villavicencio, "High-Dimensional Econometrics: Notions from Concentrations
Inequalities & Beyond".
"""

import numpy as np
from numpy.typing import ArrayLike

from ouslope._validation import check_count, check_numbers
from ouslope.bounds._arguments import (
    Floats,
    check_non_negative,
    check_size,
    log_inverse_level,
    require,
    unwrap,
)
from ouslope.bounds._families import SubGaussian, SubPsi, check_family


def chernoff_bound(t: ArrayLike, v: ArrayLike, *, psi: SubPsi, dim: int = 1) -> Floats:
    """Bound the probability that a sub-ψ process reaches ``t`` by variance ``v``.

    The bound is ``dim * exp(-v * psi.conjugate(t / v))``, or 1 if that is less. With
    :class:`SubGamma` it is Bernstein's inequality and with :class:`SubPoisson`
    Bennett's.

    Parameters
    ----------
    t : array-like
        Deviations above the mean.
    v : array-like
        Values of the variance process.
    psi : SubPsi
        The condition that the process meets.
    dim : int, default=1
        For the largest eigenvalue of a symmetric matrix process, its size.

    Returns
    -------
    float or ndarray
        The probability; the array arguments broadcast.

    Examples
    --------
    >>> from ouslope.bounds import SubBernoulli, chernoff_bound
    >>> round(1 / chernoff_bound(10, 10, psi=SubBernoulli(1, 1)))  # ten heads in a row
    1024
    """
    t, v = check_numbers(t, "t"), check_non_negative(v, "v")
    divisor = np.where(v > 0, v, 1.0)
    exponent = divisor * check_family(psi).conjugate(t / divisor)
    # Without variance, the best λ is the largest that ψ allows.
    exponent = np.where(v > 0, exponent, t * np.where(t > 0, psi.lam_max, 0.0))
    return unwrap(np.minimum(check_count(dim, "dim") * np.exp(-exponent), 1.0))


def mcdiarmid_bound(t: ArrayLike, differences: ArrayLike) -> Floats:
    """Bound the probability that a function of independent variables is ``t`` too high.

    The bound is ``exp(-2 t² / sum(differences²))``, for the excess over the mean.

    Parameters
    ----------
    t : array-like
        Deviations above the mean.
    differences : array-like of shape (..., n_variables)
        The most that each variable, changed alone, can move the function.

    Returns
    -------
    float or ndarray
        The probability; ``t`` broadcasts against the leading axes of ``differences``.

    Examples
    --------
    >>> from ouslope.bounds import mcdiarmid_bound
    >>> round(mcdiarmid_bound(0.1, [0.01] * 100), 4)
    0.1353
    """
    differences = np.atleast_1d(check_non_negative(differences, "differences"))
    return chernoff_bound(t, np.sum(differences**2, axis=-1) / 4, psi=SubGaussian())


def hoeffding_bound(t: ArrayLike, lower: ArrayLike, upper: ArrayLike) -> Floats:
    """Bound the probability that a sum of independent bounded terms is ``t`` too high.

    The bound is ``exp(-2 t² / sum((upper - lower)²))``, for the excess over the mean.

    Parameters
    ----------
    t : array-like
        Deviations above the mean.
    lower, upper : array-like of shape (..., n_terms)
        The range of each term. One of the two may be a scalar.

    Returns
    -------
    float or ndarray
        The probability; ``t`` broadcasts against the leading axes of the ranges.

    Examples
    --------
    >>> from ouslope.bounds import hoeffding_bound
    >>> round(hoeffding_bound(15, 0, [1] * 100), 4)  # 65 heads in 100 tosses
    0.0111
    """
    lower, upper = check_numbers(lower, "lower"), check_numbers(upper, "upper")
    require(upper >= lower, upper, "upper", ">= lower")
    return mcdiarmid_bound(t, upper - lower)


def gaussian_maximum_bound(n_variables: ArrayLike, *, sigma: ArrayLike = 1) -> Floats:
    """Bound the expected largest absolute value among centred Gaussian variables.

    The bound is ``sigma * sqrt(2 log(2 n_variables))``, however they are correlated.

    Parameters
    ----------
    n_variables : array-like
        How many there are.
    sigma : array-like, default=1
        The largest of their standard deviations.

    Returns
    -------
    float or ndarray
        The bound; the array arguments broadcast.

    Examples
    --------
    >>> from ouslope.bounds import gaussian_maximum_bound
    >>> gaussian_maximum_bound([10, 1000]).round(2)
    array([2.45, 3.9 ])
    """
    log_count = np.log(2 * check_size(n_variables, "n_variables"))
    return unwrap(check_non_negative(sigma, "sigma") * np.sqrt(2 * log_count))


def top_eigenvalue_bound(
    n_samples: ArrayLike, n_features: ArrayLike, alpha: ArrayLike
) -> Floats:
    """Bound the largest eigenvalue of ``X'X / n_samples`` for standard normal ``X``.

    The bound is ``(1 + sqrt(d / n) + sqrt(2 log(1 / alpha) / n))²``. The rows must be
    independent: those of a path are not, and exceed it as a rule.

    Parameters
    ----------
    n_samples, n_features : array-like
        The shape ``(n, d)`` of ``X``.
    alpha : array-like
        The probability of exceeding the bound, in (0, 1).

    Returns
    -------
    float or ndarray
        The bound; the array arguments broadcast.

    Examples
    --------
    >>> from ouslope.bounds import top_eigenvalue_bound
    >>> round(top_eigenvalue_bound(500, 100, 0.05), 2)
    2.42
    """
    excess = np.sqrt(check_size(n_features, "n_features"))
    excess = excess + np.sqrt(2 * log_inverse_level(alpha))
    return unwrap((1 + excess / np.sqrt(check_size(n_samples, "n_samples"))) ** 2)
