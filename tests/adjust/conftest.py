"""Paths that something else moves, simulated without ouslope."""

from functools import cache
from types import SimpleNamespace

import numpy as np
import pytest
from scipy import linalg

from ouslope import OULasso

D, N, DT, PERIOD = 12, 6000, 0.2, 4.8


def ring(d):
    """Each series pulls on the next, and pushes on the third after it."""
    one = np.eye(d)
    return 1.5 * one - 0.6 * np.roll(one, 1, axis=0) + 0.5 * np.roll(one, 3, axis=0)


def sample(drift, rng, *, n=N, noise=1.0, forcing=0.0):
    """An exact path, with a velocity ``forcing`` that is held over each step."""
    d, transition = len(drift), linalg.expm(-drift * DT)
    spread = linalg.solve_continuous_lyapunov(drift, np.eye(d) * noise)
    step = spread - transition @ spread @ transition.T
    X = rng.standard_normal((n, d)) @ np.linalg.cholesky(step).T
    gain = np.linalg.solve(drift, np.eye(d) - transition)
    X[1:] += (np.zeros((n, d)) + forcing)[:-1] @ gain.T
    for k in range(1, n):
        X[k] += transition @ X[k - 1]
    return X


@cache
def make(cause, seed=0):
    rng, drift, row = np.random.default_rng(seed), ring(D), np.arange(N)[:, None]
    case = SimpleNamespace(drift=drift, params={"dt": DT}, inputs={}, names=(cause,))
    X = sample(drift, rng)
    if cause == "seasons":
        case.season = np.sin(2 * np.pi * row * DT / PERIOD + rng.uniform(0, 6, D))
        case.params["periods"] = [PERIOD]
        X += case.season
    elif cause == "moving_mean":
        whole = np.block([[drift, -drift], [0 * drift, 0.005 * np.eye(D)]])
        X = sample(whole, rng, noise=np.repeat([1, 0.005], D))[:, :D]
    elif cause == "drivers":
        whole = linalg.block_diag(drift, 0.2)
        whole[:D, D] = rng.choice([-0.7, 0.7], D)
        X = sample(whole, rng)[:, :D]
    elif cause == "path_means":
        case.means = rng.standard_normal((20, 1, D))
        X = X.reshape(20, -1, D) + case.means
    elif cause == "exog":
        case.effect, case.names = rng.standard_normal((D, 2)), ()
        case.inputs["exog"] = exog = 3 + sample(0.5 * np.eye(2), rng)
        X = sample(drift, rng, forcing=exog @ case.effect.T)
    else:
        case.names = ()
    X.flags.writeable = False
    case.X = X
    # The default fit, which tests share and so must not change.
    case.fit = cache(lambda: OULasso(**case.params).fit(X, **case.inputs))
    return case


@pytest.fixture(scope="session", name="make")
def make_fixture():
    return make


@pytest.fixture(params=["seasons", "moving_mean", "drivers", "path_means", "exog"])
def case(request):
    return make(request.param)


@pytest.fixture(params=["seasons", "moving_mean", "drivers", "exog"])
def single(request):
    """A case with one path."""
    return make(request.param)
