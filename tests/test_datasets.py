import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import stats

from ouslope.datasets import make_interbank, make_sparse_drift


def off_diagonal(matrix):
    return matrix - np.diag(matrix.diagonal())


@pytest.mark.parametrize(
    ("d", "asked", "drawn"),
    [(1, 3, 0), (2, 3, 1), (9, 0, 0), (200, 3, 3), (80, 40, 40)],
)
def test_a_sparse_drift_is_stable_with_as_many_edges_as_fit(d, asked, drawn):
    drift = make_sparse_drift(d, n_nonzero_per_row=asked, random_state=0)
    assert np.linalg.eigvals(drift).real.min() > 0.2
    assert ((off_diagonal(drift) != 0).sum(axis=1) == drawn).all()


def test_entries_of_a_sparse_drift_follow_the_stated_laws():
    drift = make_sparse_drift(200, random_state=1)
    edges = drift[off_diagonal(drift) != 0]
    assert stats.kstest(drift.diagonal(), stats.uniform(1, 1).cdf).pvalue > 1e-3
    assert stats.kstest(np.abs(edges), stats.uniform(0.3, 0.5).cdf).pvalue > 1e-3
    assert (edges > 0).mean() == pytest.approx(0.5, abs=0.08)


@pytest.mark.parametrize("n_banks", [2, 7, 30, 100])
def test_peripheral_banks_deal_only_with_the_core(n_banks):
    banks = make_interbank(n_banks, 5, dt=0.1, random_state=0)
    is_core = np.char.startswith(banks.feature_names, "core")
    lending = -off_diagonal(banks.drift)
    assert (banks.data.shape, banks.dt) == ((5, n_banks), 0.1)
    assert len(set(banks.feature_names)) == n_banks
    assert (lending >= 0).all()
    assert lending.any(axis=1).all()
    assert not lending[np.ix_(~is_core, ~is_core)].any()
    assert (banks.drift.sum(axis=1) > 0).all()


def test_reserves_are_positive_with_sudden_losses():
    reserves = make_interbank(random_state=0).data
    assert reserves.min() > 0
    assert (stats.skew(np.diff(reserves, axis=0)) < -1).all()


def test_even_least_squares_sees_most_of_the_default_network():
    banks = make_interbank(random_state=0)
    X = banks.data - banks.data.mean(axis=0)
    drift = -np.linalg.lstsq(X[:-1], np.diff(X, axis=0) / banks.dt)[0].T
    is_edge = off_diagonal(banks.drift) != 0
    strongest = np.argsort(off_diagonal(drift), axis=None)[: is_edge.sum()]
    assert is_edge.flat[strongest].mean() > 0.85


def test_a_seed_fixes_network_and_path():
    first, second = (make_interbank(5, 20, random_state=3) for _ in range(2))
    assert_array_equal(first.data, second.data)
    assert_array_equal(*(make_sparse_drift(5, random_state=3) for _ in range(2)))


@pytest.mark.parametrize(
    ("make", "arguments"),
    [
        (make_sparse_drift, {"n_features": 0}),
        (make_sparse_drift, {"n_nonzero_per_row": -1, "n_features": 3}),
        (make_interbank, {"n_banks": 1}),
        (make_interbank, {"n_times": 2.5}),
        (make_interbank, {"dt": -1}),
        (make_interbank, {"random_state": "seed"}),
    ],
)
def test_a_wrong_argument_is_named(make, arguments):
    with pytest.raises(ValueError, match=f"{next(iter(arguments))} must be"):
        make(**arguments)
