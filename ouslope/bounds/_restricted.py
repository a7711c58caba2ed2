"""The restricted eigenvalue of a design, bounded from below by a certificate.

Finding it is NP-hard. The certificate adapts Juditsky and Nemirovski's verifiable
conditions for sparse recovery. With ``X`` divided by ``sqrt(n)``, it is a unit vector
``y[j]`` for each column, whose product is ``b[j]`` with that column and at most
``g[j]`` in size with any other. Then ``|y[j]' X v| >= (b + g)[j] |v[j]| - g[j] ‖v‖₁``
for every ``v``, and in the cone ``‖v‖₁ <= 4 ‖v_S‖₁``. What is left of the right side,
on average over ``S``, is the margin ``b - (4 s - 1) g`` times ``|v[j]|``.

The best ``y[j]`` is the residual of column ``j`` on the others, with coefficients whose
l1 norm is at most ``4 s - 1``. The bound is worked out from whichever vectors the
search ends with, so it holds even if the search has not converged.
"""

from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import check_array

from ouslope._linalg import EPS, or_infinite
from ouslope._typing import FloatArray, IndexArray
from ouslope._validation import check_count, check_flag

_CONE = 3  # the Lasso's error has at most this much l1 norm off the support as on it
_BLOCK = 128  # columns searched at once
_MAX_STEPS = 1000
_CHECK_EVERY = 10  # steps
_GAP = 0.005  # of the least margin, which is then settled
_NIL = 1e-4  # a margin, over the length of its column, that is of no use
_STIFFNESS = 0.2  # of ADMM, over a column's mean square: about the fewest steps


def restricted_eigenvalue(
    X: ArrayLike, n_nonzero: int | None = None, *, assume_centered: bool = False
) -> float:
    """Return a lower bound on the restricted eigenvalue of the covariance ``C`` of X.

    That is the least ``v' C v / ‖v_S‖²`` over sets ``S`` of ``n_nonzero`` columns and
    vectors in the cone ``‖v off S‖₁ <= 3 ‖v_S‖₁``, where the Lasso's error lies. It can
    be positive with more columns than rows.

    Read more in the :ref:`User Guide <restricted_eigenvalue>`.

    Parameters
    ----------
    X : array-like of shape (n_times, n_features)
        An evenly sampled path, or a design matrix. Rows with a NaN are left out.
    n_nonzero : int, default=None
        The number of non-zero coefficients, for :func:`regression_lasso_bound`. The
        result is within about 1% of the exact value for 1, and a lower bound for more.
        ``None`` restricts nothing, and gives the smallest eigenvalue of ``C``, which
        :func:`lasso_bound` and :func:`slope_bound` need.
    assume_centered : bool, default=False
        Whether to leave the mean in, as a model without intercept does.

    Returns
    -------
    float
        The bound, or 0 if no positive one is proved. With more columns than rows that
        is always so without ``n_nonzero``, and on a Gaussian design also once
        ``n_nonzero`` exceeds about ``sqrt(n_times) / 6``.

    Examples
    --------
    >>> import numpy as np
    >>> from ouslope.bounds import restricted_eigenvalue
    >>> round(restricted_eigenvalue([[1, 0], [-1, 0], [0, 2], [0, -2]]), 6)
    0.5
    >>> wide = np.random.default_rng(0).standard_normal((100, 150))
    >>> restricted_eigenvalue(wide), round(restricted_eigenvalue(wide, n_nonzero=1), 1)
    (0.0, 0.2)
    """
    rows = check_array(X, dtype=np.float64, ensure_all_finite="allow-nan")
    rows = rows[~np.isnan(rows).any(axis=1)]
    n, p = rows.shape
    if not n:
        raise ValueError("Every row of X has a NaN; drop the columns that cause it.")
    if n_nonzero is not None and check_count(n_nonzero, "n_nonzero") > p:
        raise ValueError(
            f"n_nonzero must be at most the {p} columns of X; got {n_nonzero}."
        )
    if not check_flag(assume_centered, "assume_centered"):
        rows -= rows[0].copy()  # first, so that a large mean leaves no rounding
        rows -= rows.mean(axis=0)

    # The triangular factor has the same covariance, and no more rows than columns.
    root = np.linalg.qr(rows, mode="r") / np.sqrt(n)
    _, values, axes = np.linalg.svd(root, full_matrices=False)
    rounding = max(n, p) * EPS * values[0]
    least = max(values[-1] - rounding, 0) ** 2 if n >= p else 0
    if n_nonzero is None or p == 1 or not root.any(axis=0).all():
        return float(least)
    radius = (1 + _CONE) * int(n_nonzero) - 1
    vectors = _search(values / values[0], axes, radius)
    bound = _certify(values[:, None] * axes, vectors, int(n_nonzero), rounding)
    return float(max(least, bound))


def _certify(root: FloatArray, vectors: FloatArray, s: int, rounding: float) -> float:
    """Return the bound that the unit rows of ``vectors`` prove."""
    radius, parts = (1 + _CONE) * s - 1, []
    for block in _blocks(len(vectors)):
        own, other = _products(vectors[block] @ root, block)
        overlaps = np.sort(abs(vectors[block] @ vectors.T))[:, -s:].sum(axis=1)
        parts.append([own - rounding, other + rounding, overlaps])
    own, other, overlaps = np.hstack(parts)
    if not (margin := (own - radius * other).min()) > 0:
        return 0.0
    # Raise each g[j] until its margin is the least, and weigh inequality j by 1 / g[j]
    # so that the terms in ‖v‖₁ cancel. Cassels' inequality gives the price of unequal
    # weights, and Gershgorin's that of vectors that are not orthogonal.
    ratio = (own.min() - margin) / (own.max() - margin)
    share = 4 * ratio / (1 + ratio) ** 2 / overlaps.max()
    # The largest entry of v alone has 1 / s of ‖v_S‖².
    return float(margin**2 * max(share, 1 / s))


def _search(values: FloatArray, axes: FloatArray, radius: float) -> FloatArray:
    """Find by ADMM the unit residual of each column of a design, given its SVD."""
    root, p = values[:, None] * axes, axes.shape[1]
    lengths, vectors = np.linalg.norm(root, axis=0), np.zeros((p, len(values)))
    stiffness = _STIFFNESS * np.mean(lengths**2)
    gains = values**2 / (values**2 + stiffness)
    ceiling = lengths.min()  # the least margin is at most any residual's length
    for block in _blocks(p):
        feasible, duals = np.zeros((2, len(block), p))
        for step in range(1, _MAX_STEPS + 1):
            target = feasible - duals
            loadings = target @ axes.T
            duals += target - (loadings * gains) @ axes
            feasible = _project(duals, block, radius)
            duals -= feasible
            if step % _CHECK_EVERY:
                continue
            residuals = loadings * ((1 - gains) * values)
            residuals /= or_infinite(np.linalg.norm(residuals, axis=1, keepdims=True))
            vectors[block] = residuals
            ceiling = min(ceiling, np.linalg.norm(feasible @ root.T, axis=1).min())
            if ceiling <= _NIL * lengths.min():
                return vectors
            own, other = _products(residuals @ root, block)
            on = own - radius * other < (1 - _GAP) * ceiling
            block, feasible, duals = block[on], feasible[on], duals[on]
            if not len(block):
                break
    return vectors


def _project(rows: FloatArray, columns: IndexArray, radius: float) -> FloatArray:
    """Set each row's own entry to 1, and project the others on the l1 ball."""
    own, sizes = (np.arange(len(rows)), columns), abs(rows)
    sizes[own] = 0
    excess = np.sort(sizes)[:, ::-1].cumsum(axis=1) - radius
    cut = (excess / np.arange(1, rows.shape[1] + 1)).max(axis=1, initial=0)[:, None]
    projected: FloatArray = rows - rows.clip(-cut, cut)
    projected[own] = 1
    return projected


def _products(products: FloatArray, columns: IndexArray) -> FloatArray:
    """Return each row's own entry, and the largest size among its others."""
    own, sizes = (np.arange(len(products)), columns), abs(products)
    sizes[own] = 0
    return np.array([products[own], sizes.max(axis=1)])


def _blocks(n_columns: int) -> Iterator[IndexArray]:
    yield from np.split(np.arange(n_columns), range(_BLOCK, n_columns, _BLOCK))
