"""Checks of the array arguments, which broadcast against each other."""

from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from ouslope._typing import BoolArray, FloatArray
from ouslope._validation import check_count, check_numbers

# Like a ufunc, each function gives a scalar for scalar arguments.
Floats: TypeAlias = FloatArray | float


def unwrap(values: ArrayLike) -> Floats:
    """Return a float for a 0-d result, and an array otherwise."""
    array = np.asarray(values, dtype=np.float64)
    return array if array.ndim else float(array)


def require(valid: BoolArray, values: FloatArray, name: str, rule: str) -> FloatArray:
    """Return ``values``, or refuse the first of them that is not ``valid``."""
    if not valid.all():
        culprit = np.broadcast_to(values, valid.shape)[~valid][0]
        raise ValueError(f"{name} must be {rule}; got {culprit:g}.")
    return values


def check_positive(value: ArrayLike, name: str) -> FloatArray:
    """Return ``value`` as finite floats above zero."""
    values = check_numbers(value, name)
    return require(values > 0, values, name, "> 0")


def check_non_negative(value: ArrayLike, name: str) -> FloatArray:
    """Return ``value`` as finite floats of at least zero."""
    values = check_numbers(value, name)
    return require(values >= 0, values, name, ">= 0")


def check_size(value: ArrayLike, name: str) -> FloatArray:
    """Return numbers of things as floats, whose products cannot wrap around."""
    values = check_numbers(value, name)
    return require(values >= 1, values, name, ">= 1")


def log_inverse_level(alpha: ArrayLike, dim: int = 1) -> FloatArray:
    """Return ``log(dim / alpha)``, which is all that a bound needs of either."""
    levels = check_numbers(alpha, "alpha")
    rule = "a probability strictly between 0 and 1, such as 0.05"
    require((levels > 0) & (levels < 1), levels, "alpha", rule)
    return np.asarray(np.log(check_count(dim, "dim")) - np.log(levels))
