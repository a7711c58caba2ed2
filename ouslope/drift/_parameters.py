"""Check the parameters of a drift estimator, and turn them into small objects."""

import warnings
from collections.abc import Collection
from dataclasses import replace
from functools import partial
from numbers import Integral
from typing import Any

import numpy as np
from joblib import effective_n_jobs
from narwhals.stable.v2.dependencies import is_into_dataframe

from ouslope._adjust import NAMES
from ouslope._fit import Method, Regression, Settings
from ouslope._linalg import is_definite
from ouslope._process import SCHEMES
from ouslope._readings import NAMES as READINGS
from ouslope._solvers import Penalty, check_weights
from ouslope._threads import available_threads
from ouslope._typing import BoolArray, FloatArray
from ouslope._validation import (
    check_count,
    check_flag,
    check_number,
    check_numbers,
    check_option,
    check_square,
    fitted_names,
)
from ouslope.simulation._gaussian import check_covariance

_MAX_ALPHAS = 10_000  # a hundred times the grid of glmnet or LassoCV


def settings_of(estimator: Any) -> Settings:
    """Return the assumptions of an estimator that has read its input."""
    names = list(fitted_names(estimator))
    noise, threshold = estimator.noise_covariance, estimator.jump_threshold
    if isinstance(noise, str):
        check_option(noise, "noise_covariance, if not a matrix,", ["auto", "diagonal"])
    if threshold is not None:
        threshold = check_number(
            threshold, "jump_threshold", above=0, alternatives="None for no filter"
        )
    support = _check_support(estimator.support, names)
    if getattr(estimator, "penalty_factor", None) is not None:
        support &= _check_factors(estimator.penalty_factor, names) < np.inf
    return Settings(
        check_option(estimator.discretization, "discretization", SCHEMES),
        None if isinstance(noise, str) else _check_noise(noise, names),
        isinstance(noise, str) and noise == "diagonal",
        threshold,
        check_flag(estimator.fit_intercept, "fit_intercept"),
        support,
        names,
        check_adjust(estimator.adjust, estimator.discretization),
        _check_periods(estimator.periods),
    )


def method_of(estimator: Any, penalty: Any, **more: Any) -> Method:
    """Return the method of a penalised estimator that builds its ``penalty`` so."""
    rule: Any = getattr(estimator, "alpha", None)
    if hasattr(estimator, "cv"):
        more |= {"alphas": check_alphas(estimator.alphas), "cv": estimator.cv}
        rule, more["n_threads"] = "cv", check_n_jobs(estimator.n_jobs)
    elif not (isinstance(rule, str) and rule in ("auto", "theory")):
        rule = check_number(
            rule, "alpha", at_least=0, alternatives="'auto' or 'theory'"
        )
    if hasattr(estimator, "tol"):
        more["tol"] = check_number(estimator.tol, "tol", at_least=0)
        more["max_iter"] = check_count(estimator.max_iter, "max_iter")
        last = getattr(estimator, "drift_", ())
        if check_flag(estimator.warm_start, "warm_start"):
            more["warm"] = last if len(last) == estimator.n_features_in_ else None
    for name in "relax", "adaptive":
        more[name] = check_flag(getattr(estimator, name, False), name)
    return Method(partial(penalty, estimator), rule, **more)


def l1_penalty(estimator: Any, regression: Regression) -> Penalty:
    """Return the l1 norm that ``standardize`` and ``penalize_diagonal`` ask for."""
    standardize = check_flag(estimator.standardize, "standardize")
    diagonal = check_flag(estimator.penalize_diagonal, "penalize_diagonal")
    factors = np.ones(regression.support.shape)
    np.fill_diagonal(factors, diagonal)
    factors[~regression.support] = np.inf
    return Penalty(factors, units=None if standardize else regression.units.scale)


def lasso_penalty(estimator: Any, regression: Regression) -> Penalty:
    penalty = l1_penalty(estimator, regression)
    if estimator.penalty_factor is not None:
        factors = _check_factors(estimator.penalty_factor, regression.settings.names)
        factors, held = regression.units.select(factors), ~regression.support
        factors = np.where(held, 0, factors) * np.where(held, 0, penalty.factors)
        penalty = replace(penalty, factors=np.where(held, np.inf, factors))
    return regression.break_ties(penalty)


def slope_penalty(estimator: Any, regression: Regression) -> Penalty:
    penalty, given = l1_penalty(estimator, regression), estimator.weights
    size = np.count_nonzero(penalty.penalised)
    if isinstance(given, str):
        check_option(given, "weights, if not a non-increasing array,", ["minimax"])
        weights = np.sqrt(np.log(2 * size / np.arange(1, size + 1)))
    else:
        support = regression.settings.support  # with the constant columns
        count = support.sum() - (not estimator.penalize_diagonal) * support.trace()
        # The zeros of constant columns rank last.
        weights = check_weights(given, count, "penalised entry")[:size]
    if weights[:1].any():
        return replace(penalty, weights=weights)
    return Penalty.free_on(regression.support)


def check_alphas(alphas: Any) -> int | FloatArray:
    """Return a count, or the values with the largest first."""
    if isinstance(alphas, Integral):
        return check_count(alphas, "alphas", at_most=_MAX_ALPHAS)
    values = check_numbers(alphas, "alphas")
    if values.ndim != 1 or not len(values) or (values < 0).any():
        raise ValueError(
            f"alphas must be a count or a list of numbers >= 0; got {alphas!r}."
        )
    check_count(len(values), "The number of alphas", at_most=_MAX_ALPHAS)
    return np.sort(values)[::-1].copy()


def _in_order(matrix: Any, name: str, names: list[Any]) -> Any:
    """Put the rows and columns of a labelled matrix in the order of the series."""
    if not is_into_dataframe(matrix):
        return matrix
    values, plain = matrix.to_numpy(), list(range(len(names)))
    columns = list(matrix.columns)
    rows = list(getattr(matrix, "index", range(len(values))))
    if len(rows) != len(columns):
        return values  # refused for its shape
    if values.dtype == object:  # nullable columns
        values = np.array(values.tolist())
    # An axis that was given no labels runs as the other does.
    if rows == plain and set(columns) != set(plain):
        rows = columns
    if columns == plain and set(rows) != set(plain):
        columns = rows
    if names == plain and set(columns) != set(plain):
        names = columns
    if rows == columns and (
        columns == names or (columns == plain and set(names) != set(plain))
    ):
        return values
    places = []
    for labels in rows, columns:
        place = {label: k for k, label in enumerate(labels)}
        lacking = [label for label in names if label not in place]
        if lacking or len(place) < len(labels):
            raise ValueError(
                f"{name} is read by its labels, so each series must label one row and "
                f"one column{f'; {lacking[0]!r} does not' if lacking else ''}. Label "
                f"it as the columns of X, or pass {name}.to_numpy() to go by position."
            )
        places.append([place[label] for label in names])
    return values[np.ix_(*places)]


def _check_factors(value: Any, names: list[Any]) -> FloatArray:
    factors = np.asarray(_in_order(value, "penalty_factor", names))
    shape = len(names), len(names)
    if (
        factors.shape != shape
        or factors.dtype.kind not in "biuf"
        or not (factors >= 0).all()
    ):
        raise ValueError(
            f"penalty_factor must be an array of shape {shape} of numbers >= 0, one "
            f"for each entry of the drift; got shape {factors.shape}."
        )
    return factors.astype(np.float64)


def check_adjust(value: Any, discretization: str) -> list[str] | None:
    if isinstance(value, str) and value == "auto":
        return [] if discretization == "euler" else None
    names = [] if value is None else [value] if isinstance(value, str) else value
    if not isinstance(names, Collection):
        raise ValueError(
            f"adjust must be 'auto', None or a list of names; got {value!r}."
        )
    names = [check_option(x, "Each name in adjust", NAMES + READINGS) for x in names]
    if "averages" in names and discretization == "euler":
        raise ValueError(
            "'averages' needs discretization='exact': Euler's scheme says nothing of "
            "the path within a step."
        )
    return list(names)


def _check_periods(value: Any) -> FloatArray:
    periods = np.atleast_1d(check_numbers(() if value is None else value, "periods"))
    if periods.ndim > 1 or (periods <= 0).any():
        raise ValueError(f"periods must be a list of positive times; got {value!r}.")
    return np.unique(periods)


def _check_noise(value: Any, names: list[Any]) -> FloatArray:
    value = _in_order(value, "noise_covariance", names)
    noise = check_square(value, "noise_covariance", len(names))
    noise = check_covariance(noise, "noise_covariance")
    if not is_definite(noise):
        raise ValueError("noise_covariance must be positive definite, or 'auto'.")
    return noise


def _check_support(value: Any, names: list[Any]) -> BoolArray:
    d = len(names)
    if value is None:
        return np.ones((d, d), dtype=bool)
    support = np.asarray(_in_order(value, "support", names))
    if support.shape != (d, d) or not np.isin(support, [0, 1]).all():
        raise ValueError(
            f"support must be a boolean mask of shape ({d}, {d}), true where the drift "
            f"may be non-zero; got {support.dtype} values of shape {support.shape}."
        )
    if len(lacking := np.flatnonzero(support.diagonal() == 0)):
        warnings.warn(
            f"support lacks the diagonal for {len(lacking)} series, such as "
            f"{names[lacking[0]]!r}, which then cannot revert by themselves. If it "
            f"lists only the edges, pass (support != 0) | numpy.eye({d}, dtype=bool).",
            UserWarning,
            stacklevel=7,
        )
    return support.astype(bool)


def check_n_jobs(value: Any) -> int:
    if value is None:
        return available_threads()
    if not isinstance(value, Integral) or value == 0:
        raise ValueError(
            f"n_jobs must be a number of threads, -1 for all, or None; got {value!r}."
        )
    return int(value) if int(value) > 0 else int(effective_n_jobs(value))
