"""Wald's test that a set of entries of the drift are all zero."""

import numpy as np
from scipy import special
from scipy.sparse.linalg import LinearOperator, cg

from ouslope._fit._wald import Wald
from ouslope._linalg import to_correlation
from ouslope._typing import BoolArray, FloatArray

_SPARE = 4  # residuals beyond the targets, for the statistic to have a variance


def block_test(wald: Wald, tested: BoolArray) -> tuple[float, int, float]:
    """Return the statistic, its degrees of freedom and the p-value."""
    targets, sources = tested.any(axis=1), tested.any(axis=0)
    n_targets, df = int(targets.sum()), int(tested.sum())
    wald.require_rows("test_edges", n_targets + _SPARE)
    block = np.ix_(targets, sources)
    row_scales, rows = to_correlation(wald.rows[np.ix_(targets, targets)])
    column_scales, columns = to_correlation(wald.columns[np.ix_(sources, sources)])
    z = (wald.unbiased / np.sqrt(wald.loss))[block] / np.outer(
        row_scales, column_scales
    )
    # White's ratios are noisy one by one, which a near-singular law would magnify.
    spread = max(float(wald.spread[tested].mean()), 1)
    statistic = _squared_distance(z, rows, columns, tested[block]) / spread
    return statistic, df, _p_value(statistic, df, n_targets, wald.dof)


def _squared_distance(
    z: FloatArray, rows: FloatArray, columns: FloatArray, mask: BoolArray
) -> float:
    """Return ``z' K⁻¹ z`` over the ``mask``, with ``K`` cut from ``rows ⊗ columns``.

    Conjugate gradients never form ``K``, and take one step if the mask is whole.
    """

    def operator(left: FloatArray, right: FloatArray) -> "LinearOperator[np.float64]":
        def apply(entries: FloatArray) -> FloatArray:
            matrix = np.zeros(mask.shape)
            matrix[mask] = entries
            return np.asarray((left @ matrix @ right)[mask])

        return LinearOperator((mask.sum(),) * 2, apply, dtype=np.float64)

    inverse = operator(
        np.linalg.inv(rows).view(float), np.linalg.inv(columns).view(float)
    )
    return float(z[mask] @ cg(operator(rows, columns), z[mask], M=inverse)[0])


def _p_value(statistic: float, df: int, n_targets: int, dof: float) -> float:
    """Allow for a noise that was estimated with ``dof`` degrees of freedom.

    The statistic is then Hotelling and Lawley's trace. This is McKeon's F law for it,
    which is exact for one target or one source.
    """
    if np.isinf(dof):
        return float(special.chdtrc(df, statistic))
    spare = dof - n_targets - 1
    growth = (spare + df / n_targets) * (dof - 1) / ((spare - 2) * (spare + 1))
    dfd = 4 + (df + 2) / (growth - 1)
    return float(special.fdtrc(df, dfd, statistic / df * spare / dof * dfd / (dfd - 2)))
