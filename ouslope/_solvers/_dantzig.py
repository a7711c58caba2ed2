"""The Dantzig selector, by linear programmes on working sets."""

from typing import Any

import numpy as np
from scipy import optimize, sparse

from ouslope._solvers._penalty import Penalty
from ouslope._solvers._problem import Problem, Solution
from ouslope._typing import BoolArray, FloatArray

_TOLERANCE = 1e-9
_BATCH = 20_000  # matrix entries per call of HiGHS, which has a high fixed cost
_NEARLY = 0.8  # of its bound: such a score is likely to bind. It only affects the time


def solve_dantzig(
    problem: Problem, penalty: Penalty, alpha: float, lasso: Solution
) -> Solution:
    """Find the smallest drift whose scores are all within ``alpha``.

    The precision must be diagonal, so that each row is a programme of its own. The
    Lasso at the same ``alpha`` is close, so the programmes start on its entries
    and take in others for as long as a constraint or a price asks for them.
    """
    # In these units the Gram matrix has a unit diagonal and the bounds are near one.
    bounds = penalty.factors
    if penalty.units is not None:
        bounds = bounds * np.outer(penalty.units, 1 / penalty.units) / problem.scales
    typical = np.exp(np.log(bounds[penalty.penalised]).mean())
    bounds, scales = bounds / typical, problem.scales / (alpha * typical)
    gram = problem.gram / np.outer(problem.column_scales, problem.column_scales)
    target = problem.weigh(problem.target) / problem.scales / (alpha * typical)

    x, prices = lasso.drift * scales, np.zeros_like(gram)
    active = (x != 0) | (np.abs(target - x @ gram) >= _NEARLY * bounds)
    pending, n_iter = np.arange(len(gram)), 0
    while len(pending):
        work = np.cumsum(active[pending].sum(axis=1) ** 2) // _BATCH
        for rows in np.split(pending, np.flatnonzero(np.diff(work)) + 1):
            x[rows], prices[rows] = _solve_rows(
                gram, target[rows], bounds[rows], active[rows]
            )
        demand = np.maximum(np.abs(target - x @ gram), np.abs(prices @ gram))
        entering = ~active & (demand > bounds * (1 + _TOLERANCE))
        active |= entering
        pending, n_iter = np.flatnonzero(entering.any(axis=1)), n_iter + 1
    return Solution(x / scales, n_iter=n_iter, stage=lasso.stage)


def _solve_rows(
    gram: FloatArray, target: FloatArray, bounds: FloatArray, active: BoolArray
) -> FloatArray:
    """Return the solution and the prices of the constraints on the active entries."""
    result = np.zeros((2, *target.shape))
    if not active.any():
        return result
    parts: Any = [gram[np.ix_(row, row)] for row in active]
    parts[0] = sparse.coo_array(parts[0])  # which asks for a sparse array in return
    blocks = sparse.block_diag(parts, format="csc")
    cost, size = bounds[active], blocks.shape[0]
    # The variables are the positive part, the negative part and the score.
    matrix: Any = sparse.hstack([blocks, -blocks, sparse.eye_array(size)])
    limits: Any = np.column_stack(
        [np.r_[np.zeros(2 * size), -cost], np.r_[np.full(2 * size, np.inf), cost]]
    )
    programme = optimize.linprog(
        np.concatenate([cost, cost, np.zeros(size)]),
        A_eq=matrix,
        b_eq=target[active],
        bounds=limits,
        method="highs-ds",
        options={"presolve": False},
    )
    if programme.x is None:
        raise ValueError(
            f"The Dantzig programme could not be solved ({programme.message}). "
            "Use a larger alpha, or OULasso."
        )
    result[0][active] = programme.x[:size] - programme.x[size : 2 * size]
    result[1][active] = programme.eqlin.marginals
    return result
