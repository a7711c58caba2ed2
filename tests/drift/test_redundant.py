from itertools import combinations

import numpy as np
import pytest

from ouslope import OUMLE, OULasso, OUSimulator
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


@pytest.mark.parametrize("dt", [0.1, 0.5])
@pytest.mark.parametrize("seed", range(4))
def test_a_duplicate_leaves_the_drift_of_the_others_as_it_was(seed, dt):
    drift = make_sparse_drift(6, random_state=seed)
    X = OUSimulator(drift, dt=dt, random_state=seed).sample(3000)
    model = OULasso(0.05, dt=dt, jump_threshold=None)
    alone = model.fit(X).drift_
    beside = model.fit(np.c_[X, 3 * X[:, 1]]).drift_
    assert not beside[:6, 6].any()
    assert np.abs(beside[:6, :6] - alone).max() < 0.03


def test_large_moves_over_uneven_steps_make_no_column_redundant():
    X = np.c_[[1.8, 1.5, 1.9, 2.4, 2.8, 1.2, 1.1], [0, 1, 1, 1, 0, 0, 1]]
    times = [5.7, 5.73, 7.8, 8.1, 45.2, 173.7, 173.75]
    lower, _ = OUMLE().fit(X, times=times).conf_int()
    assert np.isfinite(lower).all()


@pytest.mark.parametrize(
    "options",
    [
        {"standardize": False},
        {"penalize_diagonal": True},
        {"penalty_factor": np.ones((7, 7))},
        {"support": np.arange(49).reshape(7, 7) != 26},
    ],
    ids=lambda options: next(iter(options)),
)
@pytest.mark.parametrize("scale", [1, 2])
def test_a_duplicate_lets_the_fit_converge_and_keeps_the_edges(scale, options):
    drift = np.eye(6) + 0.7 * np.eye(6, k=-1)
    X = OUSimulator(drift, dt=0.3, random_state=0).sample(1500)
    model = OULasso(dt=0.3, **options).fit(np.c_[X, scale * X[:, 0]])
    edges = model.edges()
    assert model.dual_gap_ <= model.tol
    assert {*zip(edges["source"], edges["target"], strict=True)} >= {
        (j, j + 1) for j in range(5)
    }
