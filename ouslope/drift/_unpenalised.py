"""Maximum likelihood, on all entries or on a given support."""

import numpy as np

from ouslope._solvers import Penalty, Problem, Solution, independent_part
from ouslope._typing import BoolArray
from ouslope.drift._likelihood import Likelihood, penalised
from ouslope.drift._regression import TooLittleData

_REMEDY = "or use OULasso or OUSlope with alpha > 0, which need no unique fit"


def _check_identified(likelihood: Likelihood, support: BoolArray) -> None:
    """Refuse a problem without a unique maximum."""
    regression, names = likelihood.regression, likelihood.options.names
    needed = support.sum(axis=1).max()
    if regression.dof < needed:
        raise TooLittleData(
            f"The maximum-likelihood problem is singular: {regression.count} "
            f"transitions are too few for {needed} series. Pass more rows, {_REMEDY}."
        )
    gram = sum(part.duration * part.gram for part in regression.bins)
    assert isinstance(gram, np.ndarray)
    if len(independent_part(gram)[0]) == len(gram):
        return
    for row in np.unique(support[support.any(axis=1)], axis=0):
        kept = independent_part(gram[np.ix_(row, row)])[0]
        if len(kept) < row.sum():
            spare = np.delete(np.flatnonzero(likelihood.frame.active)[row], kept)
            raise ValueError(
                "The maximum-likelihood problem is singular: column "
                f"{names[spare[0]]!r} is a duplicate or a linear combination of other "
                f"columns. Drop it, {_REMEDY}."
            )


def maximize(
    likelihood: Likelihood, support: BoolArray, tol: float, max_iter: int
) -> Solution:
    """Return the MLE on ``support``, if there is only one."""
    _check_identified(likelihood, support)
    regression = likelihood.regression
    if not support.all():
        return refit(likelihood, support, Solution(likelihood.start), tol, max_iter)
    if len(regression.bins) > 1:
        return likelihood.minimize(_least_squares, Solution(likelihood.start), tol)
    main = regression.main
    pull = np.asarray(np.linalg.solve(main.gram, main.target.T).T, dtype=np.float64)
    return Solution(np.ascontiguousarray(likelihood.scheme.drift_of(pull, main.step)))


def refit(
    likelihood: Likelihood,
    support: BoolArray,
    start: Solution,
    tol: float,
    max_iter: int,
) -> Solution:
    """Return the MLE among the drifts that are zero outside ``support``."""
    solve = penalised(Penalty.free_on(support), 1.0)
    return likelihood.minimize(solve, start, tol, max_iter)


def _least_squares(problem: Problem, start: Solution, tol: float, n: int) -> Solution:
    drift = np.linalg.solve(problem.gram, problem.target.T).T
    return Solution(np.ascontiguousarray(drift), n_iter=1)
