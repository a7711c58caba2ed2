"""The monitor's kernels, against NumPy."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from ouslope import DriftMonitor, OUSimulator
from ouslope._core._huber import factor, solve, variances
from ouslope.monitor._design import watched_units


@pytest.mark.parametrize("size", [1, 5, 17, 70])
def test_the_roots_solve_as_the_matrices_do(size):
    rng = np.random.default_rng(size)
    rows = rng.standard_normal((3, 2 * size, size))
    information, columns = rows.mT @ rows, rng.standard_normal((size, size + 3))
    roots, inverse = factor(information), np.linalg.inv(information)
    expected = (columns.T @ inverse @ columns).diagonal(0, 1, 2)
    assert_allclose(variances(roots, columns), expected, rtol=1e-9)
    vectors = rng.standard_normal((3, size))
    expected = (inverse @ vectors[..., None])[..., 0]
    solve(roots, vectors)
    assert_allclose(vectors, expected, rtol=1e-9)


def test_a_matrix_that_rounding_made_singular_still_has_a_root():
    information = np.eye(3) + 1e20 * np.ones((1, 3, 3))
    root = np.triu(factor(information)[0])
    assert (root.diagonal() > 0).all()
    assert_allclose(root.T @ root, information[0], rtol=1e-13)


def test_series_that_freeze_leave_the_evidence_finite():
    X = OUSimulator(np.eye(4), dt=0.1, random_state=0).sample(6000)
    X[2000:, :2] = 3 * X[:, :2].std(axis=0)
    monitor = DriftMonitor().fit(X[:1000]).partial_fit(X[1000:])
    assert np.isfinite(monitor.log_evidence_).all()


def test_the_spread_is_a_quantile_of_the_distances_that_are_not_zero():
    rng = np.random.default_rng(0)
    states = rng.standard_normal((500, 3)) * (rng.random((500, 3)) < [1, 0.5, 0.1])
    distances = abs(states - np.median(states, axis=0)).T
    expected = [np.quantile(x[x > 0], 0.9) / 1.645 for x in distances]
    assert_allclose(watched_units(states).scale, expected)
