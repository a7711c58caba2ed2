"""An estimate of the drift whose entries are about normal around the truth."""

import numpy as np

from ouslope._moments import Summary
from ouslope._typing import FloatArray
from ouslope.drift import _noise
from ouslope.drift._criterion import Criterion
from ouslope.drift._likelihood import Likelihood
from ouslope.drift._model import Model


def debias(summary: Summary, likelihood: Likelihood) -> tuple[FloatArray, FloatArray]:
    """Take one Newton step from the adaptive Lasso.

    Returns the result and its standard errors, in the units of the data.
    """
    criterion = Criterion(likelihood, likelihood.lasso, tol=1e-5).adapted()
    sparse = likelihood.start
    if criterion.is_adapted:
        sparse = criterion.minimize(*criterion.choose("auto")).drift
    problem = likelihood.problem(sparse)
    model = Model(summary, likelihood, sparse)
    half = likelihood.scheme.midpoint(likelihood.tame(sparse), model.step)

    gram = _expected_gram(model, half, problem.gram)
    inverse = np.linalg.inv(_noise.repair(gram, gram.diagonal(), 1e-10)).view(float)
    inverse /= np.einsum("jk,kj->j", problem.gram, inverse)
    newton = (problem.target - sparse @ problem.gram) @ inverse
    drift = sparse + newton / np.minimum(problem.excess, 1)

    rows = likelihood.noise_at(sparse).diagonal()
    if problem.precision is not likelihood.precision:
        # Long steps among short ones tell less of the series that decay fast.
        rows = rows * (
            _noise.variances(problem.precision) / _noise.variances(likelihood.precision)
        )
    columns = np.abs(np.einsum("kj,kj->j", inverse, problem.gram @ inverse))
    variance = np.outer(rows, columns) * _inflation(model, half, inverse)
    std_error = np.sqrt(variance / problem.excess / problem.duration)
    natural = likelihood.frame.natural_drift
    return natural(drift * likelihood.support), natural(std_error * likelihood.support)


def _expected_gram(model: Model, half: FloatArray, gram: FloatArray) -> FloatArray:
    """Blend the model's Gram matrix with the sample's.

    The inverse of the sample's depends on the noise, which biases the Newton step in
    proportion to the number of series. That of the model's leaves in some of the
    Lasso's error, in proportion to the entries in a row, and more if the paths are not
    stationary.
    """
    if not model.is_stable:
        return gram
    expected = half @ model.stationary_covariance @ half.T
    expected = _noise.repair(expected, expected.diagonal(), 1e-10)
    excess = np.linalg.solve(expected, gram) - np.eye(len(gram))
    # The mean square of the excess in a stationary Gaussian path.
    decay = model.step * np.add.outer(model.rates, model.rates)
    noise = 1 / np.tanh(decay / 2) / model.likelihood.regression.count
    chance, seen = 2 * (noise.sum() + noise.trace()), np.vdot(excess, excess.T)
    density = np.count_nonzero(model.drift) / model.drift.size
    trust = chance / max(seen, chance) / (1 + 1.5 * density)
    return np.asarray(gram + trust * (expected - gram))


def _inflation(model: Model, half: FloatArray, inverse: FloatArray) -> FloatArray:
    """Return White's variance over the classical one, if it is larger.

    It is where the noise grows as the state moves out, as in volatile markets.
    """
    summary, likelihood, frame = model.summary, model.likelihood, model.frame
    threshold = likelihood.options.jump_threshold
    if threshold is None or not len(summary.probe):
        return np.ones_like(inverse)
    forecast = likelihood.forecast(model.drift, summary.raw.by_bin())
    states, residuals = (
        values[:, frame.active] / frame.scale
        for values in summary.noise(forecast, threshold)
    )
    if not likelihood.regression.has_intercept:
        states += forecast.centre[frame.active] / frame.scale * np.sqrt(model.step)
    columns = (states @ (half.T @ inverse)) ** 2
    rows = (residuals @ np.linalg.inv(half).T) ** 2
    classical = np.outer(rows.mean(axis=0), columns.sum(axis=0))
    ratio = rows.T @ columns / np.where(classical > 0, classical, np.inf)
    return np.asarray(np.maximum(ratio, 1))
