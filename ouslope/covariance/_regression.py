"""Linear prediction by a blend of rules, weighted on held-out halves of the rows."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import nnls

from ouslope._state import stored
from ouslope._typing import BoolArray, FloatArray
from ouslope._units import Units
from ouslope.covariance._analytic import ledoit_peche
from ouslope.covariance._sums import Sums

# A blend replaces the plain rule only if it saves this many noise variances. Under a
# rule that is right, chance gives so much in well under one fit in a hundred.
MIN_GAIN = 10.0
# Rows enough to tell how far a set of series moves as one.
N_PROBES = 128
# The ridges and ranks of the rules span what may be needed; the blend fills in between.
_LIGHT_RIDGE = 0.01  # in rows: nearly least squares
_HEAVY_RIDGE = 4  # in independent rows per series, for links barely above the noise
_RANKS = 1, 4
_MAX_PIVOTS = 100  # per rule; SciPy's default of 3 is tight when rules are nearly alike
_LEAST_ERROR = 1e-6  # of the plain rule's, so that an exact fit leaves some noise


@stored("linear rule")
@dataclass(frozen=True)
class LinearRule:
    """Takes rows in standard ``units`` to ``intercept + rows @ coefficients``."""

    units: Units
    coefficients: FloatArray  # a vector stands for a diagonal matrix
    intercept: FloatArray  # of every output, with those that do not vary
    varying: BoolArray

    def __call__(self, rows: NDArray[Any]) -> FloatArray:
        levels, slopes = self.units.apply(rows), self.coefficients
        change = levels * slopes if slopes.ndim == 1 else levels @ slopes
        if self.varying.all():
            return np.add(change, self.intercept, out=change)
        result = np.tile(self.intercept, (len(rows), 1))
        result[:, self.varying] += change
        return result


def redundancy(rows: FloatArray) -> float:
    """Return how many series move alike, and so give one piece of evidence.

    That is the largest eigenvalue of their correlation matrix, taken about zero.
    """
    norms = np.linalg.norm(rows, axis=0)
    return max(float(np.linalg.norm(rows / np.where(norms > 0, norms, 1), 2)) ** 2, 1.0)


def blend_weights(excess: FloatArray, plain: int, noise: float) -> FloatArray:
    """Return the convex weights of least error, or all on ``plain`` if it is as good.

    A blend ``w`` has the squared error ``w' excess w``, up to a constant.
    """
    # Measured from the plain rule, the errors are small and keep their digits.
    excess = (excess - excess[plain, plain]) / noise
    slope = excess[plain]
    values, vectors = np.linalg.eigh(excess - slope - slope[:, None])
    kept = values > len(values) * np.finfo(float).eps * max(values[-1], 1)
    root = vectors[:, kept].T * np.sqrt(values[kept, None])
    # The error is |root w + offset|², and on the simplex the offset joins each column.
    # Least squares against a row of ones then gives the minimiser, up to its scale.
    offset = slope @ vectors[:, kept] / np.sqrt(values[kept])
    columns = root + offset[:, None]
    columns /= max(np.linalg.norm(offset), 1.0)
    # The zeros are for SciPy 1.15, whose nnls errs once it holds a column per row.
    system = np.vstack([columns, np.ones(len(excess)), np.zeros(len(excess))])
    target = np.eye(len(system))[-2]
    weights = nnls(system, target, maxiter=_MAX_PIVOTS * len(excess))[0]
    weights /= weights.sum()
    if -weights @ excess @ weights < MIN_GAIN:
        weights = np.eye(len(excess))[plain]
    return np.asarray(weights)


@dataclass(frozen=True)
class PairSums:
    """The sums of ``x x'`` and ``x y'`` over some rows."""

    gram: Sums
    cross: Sums

    @classmethod
    def of_pairs(cls, chunks: Iterable[tuple[FloatArray, FloatArray]]) -> "PairSums":
        parts = (cls(Sums.of_rows([x]), Sums.of_pairs([(x, y)])) for x, y in chunks)
        return sum(parts, start=next(parts))

    def __add__(self, other: "PairSums") -> "PairSums":
        return PairSums(self.gram + other.gram, self.cross + other.cross)

    def rules(self, share: float) -> FloatArray:
        """Return a stack of coefficient matrices, the first of them zero.

        Each row is worth ``share`` of an independent one.
        """
        cross, dof = self.cross.scatter(), self.gram.count - 1
        values, vectors = np.linalg.eigh(self.gram.scatter())
        rules = np.zeros((7, *cross.shape))
        # The columns have unit variance over all the rows, which sets the scale.
        seen = values > len(values) * np.finfo(float).eps * max(values[-1], dof)
        if dof < 1 or not seen.any():
            return rules
        cleaned = ledoit_peche(np.where(seen, values, 0) / dof, dof, share)[seen]
        values, vectors = values[seen], vectors[:, seen]
        cross, n_features = vectors.T @ cross, len(cross)

        # Ridges in the metric of the cleaned covariance serve any conditioning. The
        # plain one serves targets that follow the main directions.
        ridges = (
            n_features * cleaned,
            _HEAVY_RIDGE * n_features / share * cleaned,
            n_features,
        )
        for rule, ridge in zip(
            rules[1:], (_LIGHT_RIDGE * cleaned, *ridges), strict=False
        ):
            rule[:] = vectors @ (cross / (values + ridge)[:, None])
        # Few factors may carry the link: keep the leading responses of the fit.
        fitted = cross / np.sqrt(values + ridges[0])[:, None]
        responses = np.linalg.svd(fitted, full_matrices=False)[2]
        for rule, rank in zip(rules[5:], _RANKS, strict=True):
            rule[:] = rules[2] @ responses[:rank].T @ responses[:rank]
        return rules


def blended_coefficients(
    splits: list[tuple[PairSums, PairSums]],
    share: float,
    noise: float,
    *,
    intercept: bool,
    plain_error: float = np.inf,
) -> FloatArray:
    """Return the blend of rules that best predicts one half from the other.

    Each split holds the half to train on, then the half to test on.
    ``noise`` is the variance of one target's error, times the number that err alike. If
    the squared error of predicting no link is given, ``noise`` belongs to that rule
    and is cut to the share that the best rule leaves.
    """
    excess = np.zeros(())
    for train, test in splits:
        rules = train.rules(share)
        (x_train, y_train), (x_test, y_test) = train.cross.means(), test.cross.means()
        x, y = x_test - x_train, y_test - intercept * y_train
        gram = test.gram.scatter() + test.gram.count * np.outer(x, x)
        cross = test.cross.scatter() + test.gram.count * np.outer(x, y)
        flat = rules.reshape(len(rules), -1)
        gains = flat @ cross.ravel()
        squares = flat @ (gram @ rules).reshape(flat.shape).T
        excess = excess + squares - gains - gains[:, None]
    noise *= max(1 + excess.diagonal().min() / plain_error, _LEAST_ERROR)
    weights = blend_weights(excess, 0, noise)
    if weights[0] == 1:
        return np.zeros_like(cross)
    return np.tensordot(weights, (train + test).rules(share), axes=1)
