from itertools import combinations

import numpy as np
import pytest

from ouslope import OULasso, OUSimulator
from ouslope.datasets import make_sparse_drift

pytestmark = pytest.mark.filterwarnings("ignore::ouslope.PathWarning")


@pytest.mark.parametrize("digits", [3, 15])
@pytest.mark.parametrize("seed", range(4))
def test_cross_rates_are_forecast_as_well_as_the_rates_alone(seed, digits):
    drift = make_sparse_drift(7, random_state=seed)
    values = OUSimulator(drift, dt=0.05, random_state=seed).sample(8000)
    X = np.transpose([a - b for a, b in combinations(values.T, 2)]).round(digits)

    def spread_of_errors(X):
        errors = X[2501:] - OULasso().fit(X[:2500]).predict(X)[2500:-1]
        return np.linalg.det(np.cov(errors[:, :6].T)) ** (1 / 6)

    assert spread_of_errors(X) < 1.003 * spread_of_errors(X[:, :6])
