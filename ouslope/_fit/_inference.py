"""Edges, from an estimate whose entries are about normal."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import special, stats

from ouslope._typing import BoolArray, FloatArray


def is_tested(std_error: FloatArray) -> BoolArray:
    """Return which entries may be edges."""
    return (std_error > 0) & ~np.eye(len(std_error), dtype=bool)


def edge_table(
    drift: FloatArray, std_error: FloatArray, labels: list[Any], fdr: float
) -> dict[str, NDArray[Any]]:
    """Return the entries off the diagonal that pass Benjamini and Hochberg's test."""
    are_numbers = {type(label) for label in labels} in ({int}, {float})
    names = np.array(labels) if are_numbers else np.fromiter(labels, dtype=object)
    target, source = np.nonzero(is_tested(std_error))
    z = np.abs(drift[target, source]) / std_error[target, source]
    order = np.argsort(-z, kind="stable")  # p-values underflow
    p_value = 2 * special.ndtr(-z[order])
    passed = stats.false_discovery_control(p_value) <= fdr
    target, source = target[order[passed]], source[order[passed]]
    return {
        "source": names[source],
        "target": names[target],
        "drift": drift[target, source],
        "std_error": std_error[target, source],
        "p_value": p_value[passed],
    }
