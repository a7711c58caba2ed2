import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import signal, stats

from ouslope import RIECovariance, transitions


def predictor(X):
    return RIECovariance("analytic").fit(X).predict


@pytest.mark.parametrize("correlation", [0, 0.8])
@pytest.mark.parametrize("memory", [0, 0.3, 0.7, 0.95, 1])
def test_forecasts_match_persistence_and_the_mean(draw, rng, memory, correlation):
    noise, errors = correlation + (1 - correlation) * np.eye(10), np.zeros(3)
    for _ in range(20):
        X = signal.lfilter([1], [1, -memory], draw(noise, 300, rng), axis=0)
        past, now, after = X[100:200], X[200:-1], X[201:]
        rules = predictor(past)(now), now, past.mean(axis=0)
        errors += [np.sum((rule - after) ** 2) for rule in rules]
    assert errors[0] <= 1.02 * errors[1:].min()


def test_short_random_walks_are_forecast_by_persistence(rng):
    X = rng.standard_normal((25, 50)).cumsum(axis=0)
    assert_allclose(predictor(X)(X), X)


@pytest.mark.parametrize("n", [500, 20_000])
@pytest.mark.parametrize(
    "transition",
    [
        0.9 * stats.ortho_group.rvs(10, random_state=0),
        0.5 * np.eye(10) + 0.4 * np.eye(10, k=1),
        np.diag(np.linspace(-0.9, 0.99, 10)),
    ],
    ids=["rotation", "chain", "uncoupled"],
)
def test_forecasts_come_near_the_true_model(rng, transition, n):
    X = rng.standard_normal((n + 500, 10))
    for k in range(1, len(X)):
        X[k] += transition @ X[k - 1]
    excess = np.mean((predictor(X[:n])(X[n:]) - X[n:] @ transition.T) ** 2)
    assert excess < 50 / n


def test_rows_are_not_joined_across_paths(draw, rng):
    X = draw(4, 4000, rng, 0.9)
    pairs = rng.permutation(transitions(X)[::2])
    assert np.mean((predictor(pairs)(X) - 0.9 * X) ** 2) < 0.005
