"""Special functions, in forms that keep their digits near zero.

The remainders are those of a Taylor series after its linear term, divided by ``x**2``.
All are 1/2 at zero, which is how the families become Gaussian at ``c = 0``.
"""

from collections.abc import Callable

import numpy as np
from numpy.polynomial.polynomial import polyval
from scipy import special

from ouslope._typing import FloatArray

# Within this radius 16 terms reach machine precision; beyond it the closed forms lose
# under two digits.
_RADIUS = 0.1
_K = np.arange(16)


def _series_or_closed_form(
    x: FloatArray, series: FloatArray, closed_form: Callable[[FloatArray], FloatArray]
) -> FloatArray:
    near = np.abs(x) < _RADIUS
    with np.errstate(over="ignore", divide="ignore"):  # infinity is the right value
        far_values = closed_form(np.where(near, _RADIUS, x))
    return np.where(near, polyval(np.where(near, x, 0.0), series), far_values)


def exp_remainder(x: FloatArray) -> FloatArray:
    """Return ``(exp(x) - 1 - x) / x**2``."""
    return _series_or_closed_form(
        x, 1 / special.gamma(_K + 3.0), lambda x: (np.expm1(x) / x - 1) / x
    )


def log_remainder(x: FloatArray) -> FloatArray:
    """Return ``(x - log(1 + x)) / x**2`` for ``x >= -1``."""
    return _series_or_closed_form(
        x, (-1.0) ** _K / (_K + 2), lambda x: (1 - np.log1p(x) / x) / x
    )


def entropy_remainder(x: FloatArray) -> FloatArray:
    """Return ``((1 + x) log(1 + x) - x) / x**2`` for ``x >= -1``."""
    return _series_or_closed_form(
        x,
        (-1.0) ** _K / ((_K + 1) * (_K + 2)),
        lambda x: (special.xlog1py((1 + x) / x, x) - 1) / x,
    )


def stirling_error(spread: FloatArray) -> FloatArray:
    """Return ``lgamma(a)`` less Stirling's formula, at ``a = 1 / spread**2``."""

    def closed_form(spread: FloatArray) -> FloatArray:
        a = spread**-2
        stirling = (a - 0.5) * np.log(a) - a + np.log(2 * np.pi) / 2
        return np.asarray(special.gammaln(a) - stirling)

    series = np.zeros(11)
    series[2::4] = 1 / 12, -1 / 360, 1 / 1260
    return _series_or_closed_form(spread, series, closed_form)


def gamma_cdf(x: FloatArray, spread: FloatArray) -> FloatArray:
    """Return the distribution function of a standardised gamma variable.

    Its shape is ``a = 1 / spread**2``, and at ``spread = 0`` it is normal.
    """
    # For a huge shape, `a + x sqrt(a)` rounds `x` away, and one Edgeworth term is exact
    # to 1 / a.
    nearly_normal = spread < 1e-5
    density = np.exp(-(np.minimum(x, 40.0) ** 2) / 2) / np.sqrt(2 * np.pi)
    edgeworth = special.ndtr(x) + density * spread * (1 - x * x) / 3
    root_a = 1 / np.where(nearly_normal, 1.0, spread)
    exact = special.gammainc(root_a**2, root_a * (root_a + x))
    return np.where(nearly_normal, edgeworth, exact)
