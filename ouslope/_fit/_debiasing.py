"""An estimate of the drift whose entries are about normal around the truth."""

import numpy as np

from ouslope._fit import _noise
from ouslope._fit._describe import describe
from ouslope._fit._linearize import tame
from ouslope._fit._loss import Loss
from ouslope._fit._regression import Regression
from ouslope._fit._sparse import sparse_fit
from ouslope._linalg import repair
from ouslope._moments import Summary
from ouslope._process import Process
from ouslope._typing import FloatArray

# On independent autoregressions, the z-scores of a pair had a variance of about 1 + 10
# over their relaxation times, of which a random walk shows 4, and of 1 from 100 on.
_SPURIOUS, _WALK, _STEADY = 10, 4, 100
# How fast trust in the model's Gram matrix falls with the share of non-zeros. It was
# chosen on simulated networks, with DREAM4 in view.
_DENSITY_COST = 1.5


def debias(
    summary: Summary,
    loss: Loss,
    share: FloatArray | None,
    deviations: FloatArray | None,
) -> tuple[FloatArray, FloatArray]:
    """Take one Newton step from the adaptive Lasso.

    ``share`` is what an adjustment has left of the information on each entry, and
    ``deviations`` what holes have of its noise. Returns the result and its standard
    errors, in the units of the data.
    """
    regression, sparse = loss.regression, sparse_fit(loss, deviations)
    problem, at = loss.problem(sparse), tame(regression, sparse)
    half = regression.scheme.midpoint(at, regression.step)
    excess = problem.excess * (1.0 if share is None else regression.units.select(share))

    process = describe(summary, regression, sparse)
    gram = _expected_gram(process, half, problem.gram, regression.count)
    gram = repair(gram, gram.diagonal(), _noise.LEAST_SHARE)
    inverse = np.linalg.inv(gram).view(float)
    inverse /= np.einsum("jk,kj->j", problem.gram, inverse)
    newton = (problem.target - sparse @ problem.gram) @ inverse
    drift = sparse + newton / np.minimum(excess, 1)

    rows = _noise.score_noise(regression, sparse, at).diagonal()
    if problem.precision is not (precision := loss.precision.get()):
        # Long steps among short ones tell less of the series that decay fast.
        rows = rows * _noise.variances(problem.precision) / _noise.variances(precision)
    columns = np.abs(np.einsum("kj,kj->j", inverse, problem.gram @ inverse))
    variance = np.outer(rows, columns) / excess / problem.duration
    if summary.volatility is not None:
        variance *= regression.units.select(summary.volatility.inflation)
    if share is None or share.min() == 1:  # else the drivers have taken their part
        variance *= _spurious_inflation(regression)
    natural, support = regression.units.natural_drift, regression.support
    return natural(drift * support), natural(np.sqrt(variance) * support)


def _spurious_inflation(regression: Regression) -> FloatArray:
    """Return how much more an entry varies between two series that wander."""
    relaxations = np.maximum(regression.count * (1 - regression.memory), _WALK)
    both = np.add.outer(relaxations, relaxations)
    inflation = 1 + _SPURIOUS * np.maximum(1 / both - 1 / _STEADY, 0)
    np.fill_diagonal(inflation, 1)  # own rates allow for their bias instead
    return np.asarray(inflation)


def _expected_gram(
    process: Process, half: FloatArray, gram: FloatArray, count: int
) -> FloatArray:
    """Blend the model's Gram matrix with the sample's.

    The inverse of the sample's depends on the noise, which biases the Newton step in
    proportion to the number of series. That of the model's leaves in some of the
    Lasso's error, in proportion to the entries in a row, and more if the paths are not
    stationary.
    """
    if not process.is_stable:
        return gram
    expected = half @ process.stationary_covariance @ half.T
    expected = repair(expected, expected.diagonal(), _noise.LEAST_SHARE)
    excess = np.linalg.solve(expected, gram) - np.eye(len(gram))
    # The mean square of the excess in a stationary Gaussian path.
    decay = process.step * np.add.outer(process.rates, process.rates)
    noise = 1 / np.tanh(decay / 2) / count
    chance, seen = 2 * (noise.sum() + noise.trace()), np.vdot(excess, excess.T)
    density = np.count_nonzero(process.drift) / process.drift.size
    trust = chance / max(seen, chance) / (1 + _DENSITY_COST * density)
    return np.asarray(gram + trust * (expected - gram))
