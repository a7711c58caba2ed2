"""Drivers that the rows reveal so well that the past has nothing to add.

They leave the model true, but with a dense drift. So they show only in that a few free
loadings explain what would otherwise take many edges.
"""

import numpy as np

from ouslope._adjust._design import Design, noise_whitener
from ouslope._adjust._drivers import common_factors
from ouslope._adjust._network import problem_of, sparse_pull
from ouslope._linalg import to_correlation
from ouslope._solvers._tuning import ENTRY_COST
from ouslope._typing import BoolArray, FloatArray

# With fewer series, or rows for each, the two explanations cannot be told apart.
_LEAST_SERIES, _ROWS_PER_SERIES = 12, 50
_LEAST_RELAXATIONS = 2  # for each series; among slower ones any factor is spurious
_LEAST_NOISE = (
    0.5  # of the moves; less, and the factor is the way back from a far start
)
# What each free loading must gain. In simulations hubs gained up to 5, and drivers 9 or
# more.
_LEAST_GAIN = 8
# The states' leading eigenvalue, as a share of the series and beyond it, that sparse
# networks seldom passed. A fit that passes it costs four rough Lassos more.
_SHARE, _BEYOND = 0.1, 3.5
_N_POWERS = 8  # products that give a leading eigenvalue of that size to a few percent


def has_hidden_factor(design: Design, support: BoolArray, inflation: float) -> bool:
    """Return whether the rows show such drivers beyond doubt."""
    d, n, design = design.size, design.count, design.first(1)
    if d < _LEAST_SERIES or n < _ROWS_PER_SERIES * d:
        return False
    leading = _leading_eigenvalue(design.gram)
    return (
        leading > _SHARE * d + _BEYOND
        # A factor that is as strong in the moves is correlated noise.
        and leading > _leading_eigenvalue(design.square)
        and factor_pays(design, support, inflation)
    )


def factor_pays(design: Design, support: BoolArray, inflation: float) -> bool:
    """Return whether free loadings on the leading components beat a sparse drift."""
    d, n, design = design.size, design.count, design.first(1)
    noise = design.given(design.basis_of_blocks(0)).square
    factors = common_factors(design, 0, at_least=1)
    is_transient = noise.trace() < _LEAST_NOISE * design.square.trace()
    if (
        is_transient
        or not factors.size
        or design.typical_rate * n < _LEAST_RELAXATIONS * d
    ):
        return False
    root = noise_whitener(noise, n)
    precision = root.T @ root

    def worth(part: Design) -> float:
        problem = problem_of(part, 0, part.cross, precision)
        pull = sparse_pull(problem, support, np.zeros((d, d)))
        return -2 * n * problem.loss(pull) - ENTRY_COST * np.count_nonzero(pull)

    gain = n * np.sum((root @ design.cross @ factors) ** 2)
    gain += worth(design.given(factors)) - worth(design)
    return bool(gain > _LEAST_GAIN * inflation * d * factors.shape[1])


def _leading_eigenvalue(covariance: FloatArray) -> float:
    """Return that of the correlations, by the power method from their heaviest row."""
    correlation = to_correlation(covariance)[1]
    vector = correlation[np.vecdot(correlation, correlation).argmax()]
    for _ in range(_N_POWERS):
        vector = correlation @ (vector / np.linalg.norm(vector))
    return float(np.linalg.norm(vector))
