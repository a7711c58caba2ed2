import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import linalg, sparse

from ouslope.simulation import _flow
from ouslope.simulation._flow import Flow

seeds = st.integers(0, 1000)


def draw(seed, n):
    rng = np.random.default_rng(seed)
    d = rng.integers(1, 5)
    drift = np.diag(rng.lognormal(1, 1, d) + 2) + rng.uniform(-0.6, 0.6, (d, d))
    return drift, rng.normal(size=(n, d)), rng.lognormal(-2, 2, n)


def noiseless(drift):
    return Flow(drift, 0 * drift, 1.0)


def exponentials(drift, lags):
    return linalg.expm(-drift * lags[:, None, None])


@given(seeds)
def test_carry_is_one_exponential_for_each_vector(seed):
    drift, vectors, lags = draw(seed, 20)
    expected = (exponentials(drift, lags) @ vectors[..., None])[..., 0]
    assert_allclose(noiseless(drift).carry(vectors, lags), expected, atol=1e-13)


@given(seeds, st.sampled_from([np.asarray, sparse.csr_array]))
def test_collect_sums_the_carried_vectors_by_group(seed, container):
    drift, vectors, lags = draw(seed, 20)
    bounds = np.array([0, 0, 7, 7, 8, 20, 20])
    carried = (exponentials(drift, lags) @ vectors[..., None])[..., 0]
    expected = [group.sum(axis=0) for group in np.split(carried, bounds[1:-1])]
    collected = noiseless(drift).collect(container(vectors), lags, bounds)
    assert_allclose(collected, expected, atol=1e-13)


@given(seeds)
def test_a_constant_input_builds_up_its_closed_form(seed):
    drift, vectors, lags = draw(seed, 10)
    limit = np.linalg.solve(drift, vectors[0])
    expected = limit - exponentials(drift, lags) @ limit
    assert_allclose(noiseless(drift).integrate(vectors[0], lags), expected, atol=1e-13)


@pytest.mark.parametrize("lag", [0.01, 0.21, 0.9, 7.3])
def test_diffuse_has_the_step_covariance_to_rounding(lag, monkeypatch):
    """Each normal is 1 in one row alone, so that the rows are the columns of a root."""
    drift, noise = np.array([[1.0, -0.8], [0.3, 1.5]]), np.diag([0.0, 2.0])
    columns = iter(np.eye(40))

    def unit_vectors(shape, rng):
        *lead, n, d = shape
        rows = [next(columns)[:n] for _ in range(d * np.prod(lead, dtype=int))]
        return np.reshape(rows, (*lead, d, n)).swapaxes(-1, -2).copy()

    monkeypatch.setattr(_flow, "standard_normal", unit_vectors)
    root = Flow(drift, noise, 0.27).diffuse(np.full(40, lag), None)
    covariance = linalg.solve_continuous_lyapunov(drift, noise)
    transition = linalg.expm(-drift * lag)
    expected = covariance - transition @ covariance @ transition.T
    assert_allclose(root.T @ root, expected, atol=1e-14)


def test_memory_outlasts_a_long_chain_of_equal_rates():
    drift = np.eye(60) - np.eye(60, k=1)
    assert linalg.expm(-drift * noiseless(drift).memory).max() < 1e-15


def test_rates_far_apart_are_still_stable():
    covariance = Flow(np.diag([1e-5, 1e5]), 2 * np.eye(2), 1).stationary_covariance()
    assert_allclose(covariance, np.diag([1e5, 1e-5]), rtol=1e-5)


DRIFTS = {
    "defective": np.eye(6) - np.eye(6, k=1),
    "stiff": np.diag(np.geomspace(1e-3, 1e2, 6)) + np.eye(6, k=-1) / 100,
    "turning": np.kron(np.eye(3), [[0.01, -3], [3, 0.01]]),
    "unstable": np.diag([-0.2, 0, 0, 1, 1, 2]),
}


@pytest.mark.parametrize("name", DRIFTS)
@pytest.mark.parametrize("n_groups", [1, 200])
@pytest.mark.parametrize("alone", [True, False])
def test_many_jumps_over_long_lags_are_summed_to_rounding(name, n_groups, alone):
    """Later calls widen the panels further, and the units of the series differ."""
    rng, drift = np.random.default_rng(0), DRIFTS[name]
    lags = np.sort(rng.uniform(0, 40, (n_groups, 400 // n_groups))).ravel()
    sizes = rng.normal(size=(400, 6))
    if alone:
        sizes *= np.eye(6)[rng.integers(6, size=400)]
    carried = (exponentials(drift, lags) @ sizes[..., None]).reshape(n_groups, -1, 6)
    expected, units = carried.sum(axis=1), 2.0 ** np.array([0, 3, -3, 0, 2, 0])
    flow = noiseless(drift * units[:, None] / units)
    sizes = sparse.csr_array(sizes * units) if alone else sizes * units
    for _ in range(12):
        sums = flow.collect(sizes, lags, np.arange(0, 401, 400 // n_groups)) / units
        assert_allclose(sums, expected, rtol=1e-10, atol=1e-10)
