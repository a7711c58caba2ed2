"""Formulas from random matrix theory for cleaned eigenvalues and singular values."""

import math

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import isotonic_regression

from ouslope._linalg import EPS
from ouslope._typing import FloatArray

ComplexArray = NDArray[np.complex128]

_POINTS = 32  # evaluated at a time, so that their terms stay in the cache
_ROUNDINGS = 100  # per series; an eigendecomposition errs by a few


def ledoit_peche(eigenvalues: FloatArray, dof: int, share: float = 1.0) -> FloatArray:
    """Estimate the true variance along each eigenvector of a sample covariance.

    ``eigenvalues`` ascend, and each of the ``dof`` rows is worth ``share`` of an
    independent one. With ``t(z) = Σ λ / (z - λ) / dof`` and ``b = 1 / share``, the
    spectrum weighted by the true variances has the Stieltjes transform
    ``t / (b t + sqrt(1 + (b² - 1) t²))``. That is Ledoit and Péché's ``t / (1 + t)``
    with the S-transform of an AR(1) autocorrelation matrix in it. The answer is the
    ratio of the weighted density to the plain one.
    """
    ratio, rank, b = len(eigenvalues) / dof, min(len(eigenvalues), dof), 1 / share
    positive = eigenvalues[-rank:]
    # Smooth the square roots, mirrored about zero: their density has no pole there when
    # d = n, and the null space needs no formula of its own.
    roots = np.sqrt(eigenvalues[-rank - 1 :])
    reach = np.maximum(roots, min(ratio, 1) * np.median(roots))
    reach += np.finfo(float).eps * roots[-1]
    width = reach * math.sqrt(min(ratio * b, 1 / ratio, 1) / min(rank, dof * share)) / 2

    def densities(width: FloatArray) -> FloatArray:
        z = roots - 1j * width
        t = _pole_sums(z * z, positive, positive) / dof
        weighted = z * t / (b * t + np.sqrt(1 + (b * b - 1) * t * t))
        return np.array([weighted.imag, ((t + ratio) / z).imag])

    # This combination cancels the Cauchy kernel's heavy tails.
    weighted, plain = 2 * densities(width) - densities(2 * width)
    cleaned = np.pad(weighted / plain, (len(eigenvalues) - len(roots), 0), mode="edge")
    return ascending(cleaned, eigenvalues.sum())


def _pole_sums(z: ComplexArray, poles: FloatArray, weights: FloatArray) -> ComplexArray:
    """Return ``Σ weights / (z - poles)`` at each ``z``. Real arithmetic is faster."""
    sums = np.empty_like(z)
    for start in range(0, len(z), _POINTS):
        some = slice(start, start + _POINTS)
        real, imaginary = z.real[some, None] - poles, z.imag[some, None]
        inverse = 1 / (real**2 + imaginary**2)
        sums.real[some] = (real * inverse) @ weights
        sums.imag[some] = (inverse @ weights) * -z.imag[some]
    return sums


def clip_bulk(eigenvalues: FloatArray, n_effective: float) -> FloatArray:
    """Average the eigenvalues below the Marchenko-Pastur edge."""
    edge = eigenvalues.mean() * (1 + math.sqrt(len(eigenvalues) / n_effective)) ** 2
    bulk = eigenvalues <= edge
    return ascending(
        np.where(bulk, eigenvalues[bulk].mean(), eigenvalues), eigenvalues.sum()
    )


def ascending(variances: FloatArray, trace: float) -> FloatArray:
    """Return the nearest ascending, positive sequence, scaled to sum to ``trace``."""
    fitted = isotonic_regression(variances).x
    # Exactly dependent columns have no variance in some direction. The floor lies just
    # above what rounding can turn negative.
    floor = _ROUNDINGS * EPS * max(len(fitted) * fitted[-1], trace)
    # A flat bulk must stay exactly flat, or its rounding would pass for correlations.
    fitted = np.maximum(np.where(fitted < fitted[0] + floor, fitted[0], fitted), floor)
    return np.asarray(fitted * (trace / fitted.sum()))


def clean_singular_values(
    values: FloatArray,
    variances: tuple[FloatArray, FloatArray],
    traces: tuple[float, float],
    dof: float,
) -> FloatArray:
    """Apply the formula of Benaych-Georges, Bouchaud and Potters.

    ``values`` descend. ``variances`` holds the sample variances of the two sets of
    series along their singular vectors, and ``traces`` their total variances.
    """
    rank = min(len(values), math.ceil(dof))
    reach = np.maximum(values, np.median(values[:rank]))
    reach += np.finfo(float).eps * math.sqrt(traces[0] * traces[1])
    squared = (values + 1j * reach / math.sqrt(rank)) ** 2
    resolvent = np.reciprocal(squared[:, None] - values**2)

    def weighted(variance: FloatArray, trace: float) -> ComplexArray:
        outside = (trace - variance.sum()) / squared
        return np.asarray((resolvent @ variance + outside) / dof)

    h = resolvent @ values**2 / dof
    p, q = map(weighted, variances, traces)
    overlap = 1 - 1 / (1 + h - squared * p * q / (1 + h))
    ratio = np.divide(
        overlap.imag, h.imag, out=np.zeros_like(values), where=h.imag != 0
    )
    return descending(values * np.clip(ratio, 0, 1))


def descending(values: FloatArray) -> FloatArray:
    """Return the nearest descending, non-negative sequence."""
    return np.maximum(isotonic_regression(values, increasing=False).x, 0)
