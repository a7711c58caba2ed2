"""The laws of many steps from one series, against SciPy's exponential."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import linalg

from ouslope._process._law import laws_after

DRIFTS = {
    "defective": np.eye(4) - np.eye(4, k=1),
    "stiff": np.diag([1e-2, 1, 10, 1e3]) + np.eye(4, k=-1) / 100,
    "turning": np.kron(np.eye(2), [[0.05, -3], [3, 0.05]]),
    "unstable": np.diag([-0.2, 0.5, 1, 2]) + np.eye(4, k=2),
}


@pytest.mark.parametrize("name", DRIFTS)
@pytest.mark.parametrize("steps", [[0.3], [1e-3, 2e-3], [20, 1e-3, 0.25, 1, 3.7]])
def test_each_step_has_its_closed_form_whatever_the_units(name, steps):
    drift, noise = DRIFTS[name], 0.5 + np.eye(4)
    units = np.array([1, 1e4, 1e-3, 7])
    ratios, products = units[:, None] / units, np.outer(units, units)
    limit = linalg.solve_continuous_lyapunov(drift, noise)
    laws = laws_after(drift * ratios, noise * products, steps)
    for step, (transition, covariance) in zip(steps, laws, strict=True):
        expected = linalg.expm(-drift * step)
        assert_allclose(transition / ratios, expected, rtol=1e-8, atol=1e-10)
        expected = limit - expected @ limit @ expected.T
        assert_allclose(covariance / products, expected, rtol=1e-8, atol=1e-10)


def test_without_a_drift_the_covariance_grows_with_the_step():
    laws = laws_after(np.zeros((2, 2)), np.eye(2), [0.5, 3.0])
    assert_allclose(list(laws), np.multiply.outer([[1, 0.5], [1, 3]], np.eye(2)))
