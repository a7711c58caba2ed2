"""What the displays read from estimators and from their own arguments."""

from collections.abc import Iterable
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from ouslope._typing import FloatArray
from ouslope._validation import check_numbers, fitted_names


def check_estimator(estimator: Any, attribute: str, kind: str) -> None:
    """Refuse an estimator that is unfitted, or lacks the ``attribute`` to be drawn."""
    check_is_fitted(estimator)
    if not hasattr(estimator, attribute):
        raise ValueError(
            f"This display draws {kind}; got {type(estimator).__name__}. From a search "
            "pass best_estimator_, and from a Pipeline its last step, pipeline[-1]."
        )


def read_names(estimator: Any, given: Iterable[Any] | None) -> Iterable[Any]:
    """Return the names ``given``, or else those that the estimator saw."""
    return list(fitted_names(estimator)) if given is None else given


def check_names(names: Iterable[Any] | None, n_features: int) -> list[str]:
    """Return a label for each series."""
    labels = [str(name) for name in (range(n_features) if names is None else names)]
    if len(labels) != n_features:
        raise ValueError(
            f"feature_names must name each of the {n_features} series; got "
            f"{len(labels)} names."
        )
    # Between two dollar signs, matplotlib would read a formula.
    return [label.replace("$", r"\$") for label in labels]


def find_columns(chosen: Any, names: list[str], what: str, n_first: int) -> list[int]:
    """Return the positions of the ``chosen`` series; by default the first few."""
    if chosen is None:
        return list(range(min(len(names), n_first)))
    columns = []
    for series in [chosen] if np.isscalar(chosen) else chosen:
        if isinstance(series, Integral) and 0 <= int(series) < len(names):
            columns.append(int(series))
        elif (label := check_names([series], 1)[0]) in names:
            columns.append(names.index(label))
        else:
            raise ValueError(
                f"{what} must be positions below {len(names)} or names of series, "
                f"such as {names[0]!r}; got {series!r}."
            )
    if not columns:
        raise ValueError(f"{what} is empty. Name a series, or pass None.")
    return columns


def check_drift(drift: ArrayLike) -> FloatArray:
    """Return ``drift`` as a finite square matrix."""
    matrix = check_numbers(drift, "drift")
    if matrix.ndim != 2 or not 0 < len(matrix) == matrix.shape[1]:
        raise ValueError(f"drift must be a square matrix; got shape {matrix.shape}.")
    return matrix


def read_drift(estimator: Any, fdr: float | None) -> FloatArray:
    """Return ``drift_``; with ``fdr``, its diagonal and the significant edges."""
    check_estimator(estimator, "drift_", "a drift estimator, such as OULasso")
    if fdr is None:
        return np.array(estimator.drift_)
    column = {name: k for k, name in enumerate(fitted_names(estimator))}
    edges, drift = estimator.edges(fdr), np.diag(estimator.drift_.diagonal())
    targets = [column[name] for name in edges["target"]]
    sources = [column[name] for name in edges["source"]]
    drift[targets, sources] = edges["drift"]
    return drift


def off_diagonal(drift: FloatArray) -> FloatArray:
    """Return a copy of one drift or of a stack of them, with zeros on the diagonal."""
    return np.where(np.eye(drift.shape[-1], dtype=bool), 0.0, drift)
