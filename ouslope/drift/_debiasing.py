"""An estimate of the drift whose entries are about normal around the truth."""

import numpy as np

from ouslope._moments import Summary
from ouslope._typing import FloatArray
from ouslope.drift import _noise
from ouslope.drift._criterion import Criterion
from ouslope.drift._likelihood import Likelihood
from ouslope.drift._model import Model


def debias(summary: Summary, likelihood: Likelihood) -> tuple[FloatArray, FloatArray]:
    """Take one Newton step from the adaptive Lasso, in the units of the data."""
    criterion = Criterion(likelihood, likelihood.lasso, tol=1e-5).adapted()
    if criterion.is_adapted:
        sparse = criterion.minimize(*criterion.choose("auto")).drift
    else:
        sparse = likelihood.start
    sparse = likelihood.scheme.tame(likelihood.regression, sparse)
    problem = likelihood.problem(sparse)
    model = Model(summary, likelihood, sparse)

    gram = problem.gram
    if model.is_stable:
        half = model.transition(model.step / 2)
        gram = half @ model.stationary_covariance @ half.T
    inverse = np.linalg.inv(_noise.repair(gram, gram.diagonal(), 1e-10))
    inverse /= np.einsum("jk,kj->j", problem.gram, inverse)

    drift = sparse + (problem.target - sparse @ problem.gram) @ inverse
    rows = likelihood.noise_at(sparse).diagonal()
    columns = np.einsum("kj,kj->j", inverse, problem.gram @ inverse)
    std_error = np.sqrt(np.outer(rows, columns) / problem.duration)
    natural = likelihood.frame.natural_drift
    return natural(drift * likelihood.support), natural(std_error * likelihood.support)
