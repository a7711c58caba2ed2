"""A few hidden series that move many leave a low rank in what the past predicts."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import linalg

from ouslope._adjust._design import RIDGE, Design
from ouslope._adjust._sizes import N_FAST
from ouslope._linalg import is_definite, to_correlation
from ouslope._typing import FloatArray

_EDGE = 3.0  # Tracy-Widom units, which chance passes in about one panel in 600
_ROWS_PER_FAST_LAG = 5  # for each series and each step of its span, to join the drivers
_MUTED = 0.1  # of a residual along a driver's loadings still counts
_SERIES_PER_DRIVER = 3  # with more drivers, too little of the network is left
# Times the Marchenko-Pastur edge. Heavy tails alone take eigenvalues a bit beyond it.
_FACTOR = 1.5
_COMMON = 3  # a first eigenvalue beyond what a few edges within a step give


@dataclass(frozen=True)
class Drivers:
    root: FloatArray  # whitens the residuals
    loadings: FloatArray  # on the whitened residuals; orthonormal columns
    values: FloatArray  # ``w @ values`` are the drivers as the past shows them

    @classmethod
    def none(cls, root: FloatArray, design: Design) -> Self:
        return cls(root, root[:, :0], design.gram[:, :0])

    @classmethod
    def find(
        cls,
        root: FloatArray,
        scores: FloatArray,
        basis: FloatArray,
        chance: float,
        counts: tuple[int, float] = (0, np.inf),
    ) -> Self:
        """Take the singular vectors that stand out, within these ``counts``.

        ``scores`` are ``√n <e w'>``, and ``w @ basis`` is orthonormal. Without drivers,
        the whitened scores would have the variance ``chance``.
        """
        if len(root) < _SERIES_PER_DRIVER:
            return cls(root, root[:, :0], basis[:, :0])
        scores = root @ (scores @ basis)
        d, p = scores.shape
        edge = d**0.5 + p**0.5
        limit = edge**2 + _EDGE * edge * (d**-0.5 + max(p, 1) ** -0.5) ** (1 / 3)
        products = scores @ scores.T
        if not counts[0] and is_definite(-products, -chance * limit):
            return cls(root, root[:, :0], basis[:, :0])
        squares, left = np.linalg.eigh(products)
        count = max(int(np.sum(squares > chance * limit)), counts[0])
        count = int(min(count, counts[1], d // _SERIES_PER_DRIVER))
        left, squares = left[:, d - count :], squares[d - count :].clip(RIDGE)
        return cls(root, left, basis @ (scores.T @ left / np.sqrt(squares)))

    def __len__(self) -> int:
        return int(self.loadings.shape[1])

    @property
    def precision(self) -> FloatArray:
        """Weights that all but ignore the residuals along the loadings."""
        muted = self.root - (1 - _MUTED) * self.loadings @ (self.loadings.T @ self.root)
        return muted.T @ muted

    @property
    def directions(self) -> FloatArray:
        """The loadings on the residuals themselves."""
        return np.asarray(linalg.solve_triangular(self.root, self.loadings, lower=True))

    @property
    def breadth(self) -> float:
        """The most series that one of them moves, as a participation ratio."""
        variances = np.sum(np.linalg.inv(self.root) ** 2, axis=1)
        squares = self.directions**2 / variances[:, None]
        return float(np.max(squares.sum(axis=0) ** 2 / np.sum(squares**2, axis=0)))

    @property
    def projection(self) -> FloatArray:
        """The map from residuals to their part along the loadings."""
        return np.asarray(self.directions @ (self.loadings.T @ self.root))


def fast_blocks(design: Design) -> list[int]:
    """Return the running means that are fast enough to be regressed on as a whole."""
    count = min(design.n_spans_with(_ROWS_PER_FAST_LAG), N_FAST, len(design.spans))
    return list(range(1, count + 1))


def common_factors(design: Design, source: int, at_least: int) -> FloatArray:
    """Return the sources' leading components, one for each factor in the moves."""
    d, block = design.size, design.block(source)
    edge = _FACTOR * (1 + np.sqrt(d / design.count)) ** 2
    sizes = np.linalg.eigvalsh(to_correlation(design.square)[1])
    count = int(np.sum(sizes > edge)) if sizes[-1] > _COMMON else 0
    count = min(max(count, at_least), d // _SERIES_PER_DRIVER)
    factors = np.zeros((len(design.gram), count))
    if count:
        scale, correlation = to_correlation(design.gram[block, block])
        vectors = linalg.eigh(correlation, subset_by_index=(d - count, d - 1))[1]
        factors[block] = vectors / scale[:, None].clip(RIDGE)
    return design.basis(factors)
