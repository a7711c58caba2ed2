"""Maximum likelihood, on all entries or on a given support."""

import numpy as np

from ouslope._fit._loss import Loss, find_fixed_point, penalised
from ouslope._fit._regression import Regression
from ouslope._linalg import independent_part
from ouslope._moments import TooLittleData
from ouslope._solvers import Penalty, Problem, Solution
from ouslope._typing import BoolArray

_REMEDY = "or use OULasso or OUSlope with alpha > 0, which need no unique fit"


def _check_identified(regression: Regression, support: BoolArray) -> None:
    """Refuse a problem without a unique maximum."""
    needed = support.sum(axis=1).max()
    if regression.dof < needed:
        raise TooLittleData(
            f"The maximum-likelihood problem is singular: {regression.count} "
            f"transitions are too few for {needed} series. Pass more rows, {_REMEDY}."
        )
    gram = regression.gram
    if len(independent_part(gram)[0]) == len(gram):
        return
    for row in np.unique(support[support.any(axis=1)], axis=0):
        kept = independent_part(gram[np.ix_(row, row)])[0]
        if len(kept) < row.sum():
            spare = np.delete(np.flatnonzero(regression.units.varying)[row], kept)
            raise ValueError(
                "The maximum-likelihood problem is singular: column "
                f"{regression.settings.names[spare[0]]!r} is a duplicate or a linear "
                f"combination of other columns. Drop it, {_REMEDY}."
            )


def closed_form(regression: Regression, support: BoolArray) -> Solution | None:
    """Return the MLE on ``support`` if it takes no iteration; refuse if not unique."""
    _check_identified(regression, support)
    if not support.all() or len(regression.bins) > 1:
        return None
    main = regression.main
    pull = np.asarray(np.linalg.solve(main.gram, main.target.T).T, dtype=np.float64)
    return Solution(np.ascontiguousarray(regression.scheme.drift_of(pull, main.step)))


def maximize(loss: Loss, support: BoolArray, tol: float, max_iter: int) -> Solution:
    """Return the MLE on ``support``, if there is only one."""
    regression, start = loss.regression, Solution(loss.start)
    if fit := closed_form(regression, support):
        return fit
    if not support.all():
        return refit(loss, support, start, tol, max_iter)
    return find_fixed_point(
        regression, loss.precision.get(), _least_squares, start, tol
    )


def refit(
    loss: Loss, support: BoolArray, start: Solution, tol: float, max_iter: int
) -> Solution:
    """Return the MLE among the drifts that are zero outside ``support``."""
    solve, precision = penalised(Penalty.free_on(support), 1.0), loss.precision.get()
    return find_fixed_point(loss.regression, precision, solve, start, tol, max_iter)


def _least_squares(problem: Problem, start: Solution, tol: float, n: int) -> Solution:
    if not n:
        return start
    drift = np.linalg.solve(problem.gram, problem.target.T).T
    return Solution(np.ascontiguousarray(drift), n_iter=1)
