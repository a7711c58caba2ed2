import numpy as np
import pytest
from scipy import linalg, signal
from sklearn.base import clone

from ouslope import RIECovariance, ThresholdedCovariance


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(scope="session")
def draw():
    """Draw a stationary AR(1) path; without ``memory``, independent rows."""

    def draw(covariance, n, rng, memory=0.0):
        if np.ndim(covariance) == 0:
            covariance = linalg.toeplitz(0.6 ** np.arange(covariance))
        shocks = rng.standard_normal((n, len(covariance))) @ linalg.cholesky(covariance)
        shocks[1:] *= np.sqrt(1 - memory**2)
        return signal.lfilter([1], [1, -memory], shocks, axis=0)

    return draw


@pytest.fixture(
    params=[
        RIECovariance(),
        RIECovariance("analytic"),
        RIECovariance("clip"),
        ThresholdedCovariance(),
    ],
    ids=repr,
    scope="session",
)
def fit(request):
    """Fit a fresh estimator of a stationary covariance."""
    return lambda X, **params: clone(request.param).set_params(**params).fit(X)
