"""The weights of a blend of rules are the best ones, whatever SciPy is installed."""

import numpy as np
import pytest

from ouslope.covariance._regression import blend_weights


@pytest.mark.parametrize(
    ("n_rules", "n_errors"), [(3, 2), (3, 9), (7, 1), (7, 4), (7, 20)]
)
def test_no_shift_of_weight_lowers_the_error(n_rules, n_errors):
    rng = np.random.default_rng(0)
    for _ in range(100):
        errors = rng.normal(size=(n_errors, n_rules)) + rng.normal(size=(n_errors, 1))
        errors[:, 0] *= 10  # so that the plain rule is beaten
        excess = errors.T @ errors
        weights = blend_weights(excess, 0, noise=1e-4)
        assert weights.min() >= 0
        assert weights.sum() == pytest.approx(1)
        assert (excess @ weights).min() >= weights @ excess @ weights - 1e-8
