"""Cleaned spectra by cross-validation on contiguous blocks of rows."""

from collections.abc import Callable, Iterator
from itertools import pairwise

import numpy as np

from ouslope._typing import FloatArray
from ouslope.covariance._analytic import ascending, descending
from ouslope.covariance._sample import Sample
from ouslope.covariance._sums import Sums, column_dots

N_FOLDS = 6  # each costs an eigendecomposition, and trains on five sixths of the rows
# Leading directions searched for the longest memory. Slow ones show up there, since
# their variances are the noisiest.
N_LEADING = 8
# Relaxation times in a gap. They are those of the slowest direction, which looks slower
# than it is for having been picked.
GAP_TIMES = 4
MAX_GAP = 0.1  # of the rows, so that over three fifths are left to train on


def gap_length(memory: float, n_rows: int) -> int:
    """Return how many rows to leave out on each side of a held-out block."""
    relaxation = 2 * memory**2 / (1 - memory**2)
    return int(min(GAP_TIMES * relaxation, MAX_GAP * n_rows))


def _folds(
    sums: Callable[[int, int], Sums], whole: Sums, n_rows: int, gap: int
) -> Iterator[tuple[Sums, Sums]]:
    """Yield the sums of each block, and those of the rows over ``gap`` away."""
    n_folds = min(N_FOLDS, n_rows)
    for start, stop in pairwise(k * n_rows // n_folds for k in range(n_folds + 1)):
        block = sums(start, stop)
        train = whole - block
        for first, last in (
            (max(start - gap, 0), start),
            (stop, min(stop + gap, n_rows)),
        ):
            if first < last:
                train -= sums(first, last)
        yield block, train


def _held_out(
    block: Sums, train: Sums, left: FloatArray, right: FloatArray, centered: bool
) -> FloatArray:
    """Return the block's sum of products along each pair of directions.

    The rows are taken about the training mean, less what that mean's own error adds.
    """
    if not centered:
        return column_dots(left, block.xy @ right)
    x, y = map(np.subtract, block.means(), train.means())
    weight = block.count * train.count / (block.count + train.count)
    within = column_dots(left, block.scatter() @ right)
    return np.asarray(within + weight * (x @ left) * (y @ right))


def held_out_variances(
    sample: Sample,
    whole: Sums,
    gap: int,
    n_features: int,
    guide: tuple[Callable[[int, int], Sums], Sums] | None = None,
) -> FloatArray:
    """Estimate the true variance along each eigenvector, in ascending order.

    The eigenvectors are those of the rows or, given the function that sums them and its
    total, of a ``guide``: the innovations, or the rows evened out. A reduced sample
    stands for ``n_features`` series.
    """
    variances, rank = np.zeros(sample.n_features), sample.n_features
    sources = guide and _folds(*guide, sample.n_rows, gap)
    for block, train in _folds(sample.sums, whole, sample.n_rows, gap):
        source = next(sources)[1] if sources else train
        vectors = np.linalg.eigh(source.scatter() if sample.centered else source.xy)[1]
        variances += _held_out(block, train, vectors, vectors, sample.centered)
        rank = min(rank, max(source.count - sample.centered, 0))

    variances = np.pad(variances, (n_features - len(variances), 0))
    if rank < n_features:
        # Directions that a training set never saw come in no particular order.
        variances[: n_features - rank] = variances[: n_features - rank].mean()
    return ascending(variances / sample.dof, np.trace(whole.xy) / sample.dof)


def held_out_covariances(
    sums: Callable[[int, int], Sums], whole: Sums, gap: int
) -> FloatArray:
    """Estimate the true covariance along each pair of singular vectors."""
    by_fold = []
    for block, train in _folds(sums, whole, whole.count, gap):
        left, _, right = np.linalg.svd(train.scatter(), full_matrices=False)
        values = _held_out(block, train, left, right.T, centered=True) / block.count
        values[max(train.count - 1, 0) :] = 0
        by_fold.append(values)
    return descending(np.mean(by_fold, axis=0))
