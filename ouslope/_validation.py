"""Checks of parameters, and the guard that keeps a failed fit from leaving traces."""

import math
from collections.abc import Callable, Collection, Sequence
from functools import wraps
from numbers import Integral, Real
from typing import Any, ParamSpec, TypeVar

import numpy as np

from ouslope._typing import FloatArray

P = ParamSpec("P")
R = TypeVar("R")


def all_or_nothing(method: Callable[P, R]) -> Callable[P, R]:
    """Put the estimator's attributes back if ``method`` raises.

    The snapshot is shallow: the method must rebind attributes, not mutate them.
    """

    @wraps(method)
    def guarded(*args: P.args, **kwargs: P.kwargs) -> R:
        state = vars(args[0])
        before = state.copy()
        try:
            return method(*args, **kwargs)
        except BaseException:
            state.clear()
            state.update(before)
            raise

    return guarded


def check_number(
    value: Any,
    name: str,
    *,
    above: float = -math.inf,
    at_least: float = -math.inf,
    below: float = math.inf,
    at_most: float = math.inf,
    alternatives: str = "",
) -> float:
    """Return ``value`` as a finite float within the bounds.

    ``alternatives`` names the other accepted values, for the message.
    """
    if (
        isinstance(value, Real)
        and not isinstance(value, bool)
        and above < float(value) < below
        and at_least <= float(value) <= at_most
    ):
        return float(value)
    bounds = {">": above, ">=": at_least, "<": below, "<=": at_most}
    limits = " and".join(f" {op} {x:g}" for op, x in bounds.items() if math.isfinite(x))
    others = f", or {alternatives}" if alternatives else ""
    raise ValueError(f"{name} must be a finite number{limits}{others}; got {value!r}.")


def check_count(
    value: Any, name: str, *, at_least: int = 1, at_most: float = math.inf
) -> int:
    """Return ``value`` as an integer within the bounds."""
    if (
        isinstance(value, Integral)
        and not isinstance(value, bool)
        and at_least <= int(value) <= at_most
    ):
        return int(value)
    limit = f" and <= {at_most:,.0f}" if math.isfinite(at_most) else ""
    raise ValueError(f"{name} must be an integer >= {at_least}{limit}; got {value!r}.")


def check_flag(value: Any, name: str) -> bool:
    """Return ``value`` as a bool, refusing what is merely truthy."""
    if isinstance(value, bool | np.bool_):
        return bool(value)
    raise ValueError(f"{name} must be True or False; got {value!r}.")


def check_option(value: Any, name: str, options: Collection[str]) -> str:
    """Return ``value`` if it is one of ``options``."""
    if isinstance(value, str) and value in options:
        return value
    listed = ", ".join(map(repr, options))
    raise ValueError(f"{name} must be one of {listed}; got {value!r}.")


def check_numbers(value: Any, name: str) -> FloatArray:
    """Return ``value`` as an array of finite floats, of any shape."""
    try:
        array = np.asarray(value).astype(np.float64, casting="same_kind", copy=False)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must hold real numbers; got {value!r}.") from error
    if not np.isfinite(array).all():
        raise ValueError(f"{name} must hold finite numbers; it has a NaN or infinity.")
    return array


def check_square(value: Any, name: str, n_features: int) -> FloatArray:
    """Return a finite square matrix; a scalar is that multiple of the identity."""
    matrix = check_numbers(value, name)
    if matrix.ndim == 0:
        return matrix * np.eye(n_features)
    if matrix.shape != (n_features, n_features):
        raise ValueError(
            f"{name} must have shape ({n_features}, {n_features}), a row and a column "
            f"for each series; got {matrix.shape}."
        )
    return matrix


def fitted_names(estimator: Any) -> Sequence[Any]:
    """Return the labels of the estimator's columns, or else their numbers."""
    labels = getattr(estimator, "_labels", None) or range(estimator.n_features_in_)
    return getattr(estimator, "feature_names_in_", labels)
