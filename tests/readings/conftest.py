import numpy as np
import pytest

from ouslope import OUSimulator
from ouslope.datasets import make_sparse_drift


@pytest.fixture(scope="session")
def drift():
    return make_sparse_drift(6, n_nonzero_per_row=2, random_state=0)


@pytest.fixture
def X(drift):
    """A Gaussian path at steps of 0.1, with correlated noise and a mean of five."""
    noise = 0.6 * np.eye(6) + 0.4
    simulator = OUSimulator(
        drift, noise_covariance=noise, mean=5, dt=0.1, random_state=0
    )
    return simulator.sample(5000)


@pytest.fixture(scope="session")
def punch():
    def punch(X, share, seed=0):
        return np.where(np.random.default_rng(seed).random(X.shape) < share, np.nan, X)

    return punch


@pytest.fixture(scope="session")
def distance():
    def distance(model, other):
        """The root mean square difference of the drifts, in standard errors."""
        lower, upper = other.conf_int(0.6827)
        return np.sqrt(
            np.mean(((model.drift_ - other.drift_) * 2 / (upper - lower)) ** 2)
        )

    return distance
