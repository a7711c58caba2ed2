import numpy as np
import pytest
from scipy import stats
from sklearn.base import clone

from ouslope import (
    OUMLE,
    OUBayes,
    OUDantzig,
    OULasso,
    OULassoCV,
    OUSimulator,
    OUSlope,
    OUSlopeCV,
)
from ouslope.datasets import make_sparse_drift
from ouslope.simulation import CompoundPoisson

DT = 0.1


def frozen(array):
    array.flags.writeable = False
    return array


@pytest.fixture(scope="session")
def drift():
    return frozen(make_sparse_drift(6, n_nonzero_per_row=2, random_state=0))


@pytest.fixture(scope="session")
def noise():
    scale = np.linspace(0.5, 2, 6)
    return frozen((0.5 + 0.5 * np.eye(6)) * np.outer(scale, scale))


@pytest.fixture(scope="session")
def X(drift, noise):
    """A Gaussian path at steps of 0.1, with correlated noise and a mean of zero."""
    simulator = OUSimulator(drift, noise_covariance=noise, dt=DT, random_state=0)
    return frozen(simulator.sample(3000))


@pytest.fixture(scope="session")
def jumpy(drift):
    """A path at steps of 0.1, with jumps and a mean of one."""
    jumps = CompoundPoisson(0.3, stats.laplace(scale=3))
    simulator = OUSimulator(drift, mean=1, jumps=jumps, dt=DT, random_state=0)
    return frozen(simulator.sample(3000))


@pytest.fixture(
    params=[OUMLE, OUBayes, OULasso, OUSlope, OUDantzig, OULassoCV, OUSlopeCV]
)
def estimator(request):
    """Each drift estimator, for steps of 0.1."""
    estimator = request.param(dt=DT)
    return estimator.set_params(alphas=8) if hasattr(estimator, "cv") else estimator


@pytest.fixture(params=[OULasso(dt=DT), OULassoCV(dt=DT, alphas=8)], ids=["one", "cv"])
def reader(request):
    """All estimators read their input alike, except that some cut it into folds."""
    return clone(request.param)


@pytest.fixture(scope="session")
def error():
    return lambda estimate, truth: ((estimate - truth) ** 2).sum() / (truth**2).sum()
