"""Linear systems in ``precision ⊗ gram + shift``, on the non-zeros alone."""

from typing import Any

import numpy as np
from scipy import sparse
from scipy.linalg import lapack
from scipy.sparse.linalg import splu

from ouslope._typing import FloatArray


def solve_by_row(
    precision: FloatArray,
    gram: FloatArray,
    shift: float,
    pattern: FloatArray,
    score: FloatArray,
) -> FloatArray:
    """Solve on the non-zeros of ``pattern``, for a diagonal ``precision``."""
    result = np.zeros_like(score)
    for i in np.flatnonzero(pattern.any(axis=1)):
        (on,) = pattern[i].nonzero()
        block = precision[i] * gram.take(on, 0).take(on, 1)
        result[i, on] = _solve_shifted(block, shift, score[i, on])
    return result


def solve_jointly(
    precision: FloatArray,
    gram: FloatArray,
    shift: float,
    pattern: FloatArray,
    score: FloatArray,
) -> FloatArray:
    """Solve on the non-zeros of ``pattern``; those of one size move together."""
    result, on = np.zeros_like(score), pattern.nonzero()
    (i, j), entries = on, np.arange(len(on[0]))
    if not len(entries):
        return result
    block: Any
    if precision.ndim == 1:
        owners = sparse.csr_array((np.ones(len(i)), (entries, i)))
        block = owners @ owners.T  # the pairs that share a row
        first = np.repeat(entries, np.diff(block.indptr))
        block.data = precision[i[first]] * gram[j[first], j[block.indices]]
    else:
        block = precision[i].take(i, 1) * gram[j].take(j, 1)
    sizes = np.abs(pattern[on])
    _, cluster, counts = np.unique(sizes, return_inverse=True, return_counts=True)
    if len(counts) == len(entries):
        result[on] = _solve_shifted(block, shift, score[on])
        return result
    shares = np.sign(pattern[on]) / np.sqrt(counts[cluster])
    basis: Any = sparse.csr_array((shares, (cluster, entries)))
    block = basis @ (basis @ block).T
    result[on] = basis.T @ _solve_shifted(block, shift, basis @ score[on])
    return result


def _solve_shifted(block: Any, shift: float, score: FloatArray) -> FloatArray:
    if isinstance(block, np.ndarray):
        block.flat[:: len(block) + 1] += shift
        _, solution, failed = lapack.dposv(block.T, score, overwrite_a=1)
        return np.asarray(0 * score if failed else solution)
    block = (block + shift * sparse.eye_array(len(score))).tocsc()
    factor = splu(block, "MMD_AT_PLUS_A", 0, options={"SymmetricMode": True})
    return np.asarray(factor.solve(score))
