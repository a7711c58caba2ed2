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


def check_labels(names: Iterable[Any] | None, n_features: int) -> list[Any]:
    """Return the label of each series; by default its number."""
    labels = list(range(n_features) if names is None else names)
    if len(labels) != n_features:
        raise ValueError(
            f"feature_names must name each of the {n_features} series; got "
            f"{len(labels)} names."
        )
    return labels


def check_names(names: Iterable[Any] | None, n_features: int) -> list[str]:
    """Return the text to draw for each series."""
    # Between two dollar signs, matplotlib would read a formula.
    return [str(name).replace("$", r"\$") for name in check_labels(names, n_features)]


def find_columns(chosen: Any, labels: list[Any], what: str, n_first: int) -> list[int]:
    """Return the positions of the ``chosen`` series; by default the first few.

    Integers are labels if all of them can be, and else positions.
    """
    if chosen is None:
        return list(range(min(len(labels), n_first)))
    is_one = np.isscalar(chosen) or not np.iterable(chosen)
    if not (chosen := [chosen] if is_one else list(chosen)):
        raise ValueError(f"{what} is empty. Name a series, or pass None.")
    if all(series in labels for series in chosen):
        return [labels.index(series) for series in chosen]
    columns, names = [], [str(label) for label in labels]
    for series in chosen:
        if isinstance(series, Integral) and 0 <= int(series) < len(labels):
            columns.append(int(series))
        elif str(series) in names:
            columns.append(names.index(str(series)))
        else:
            raise ValueError(
                f"{what} must be positions below {len(labels)} or names of series, "
                f"such as {names[0]!r}; got {series!r}."
            )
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
