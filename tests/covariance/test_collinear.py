"""Slow series that move almost as one, like the points of a yield curve."""

import numpy as np
import pytest

from ouslope import OUSimulator, RIECovariance, RIECrossCovariance


@pytest.fixture(params=range(5))
def curve(request):
    rng = np.random.default_rng(request.param)
    level = OUSimulator(dt=0.01, random_state=rng).sample(3000)
    return level + rng.normal(size=(3000, 8)) * np.linspace(0.01, 0.05, 8)


def test_a_spread_keeps_its_variance(curve):
    spread = np.r_[np.zeros(6), 1, -1]
    variance = spread @ RIECovariance().fit(curve).covariance_ @ spread
    assert variance == pytest.approx(0.05**2 + 0.0443**2, rel=0.3)


@pytest.mark.parametrize("n_rows", [300, 1000])
def test_a_near_copy_is_predicted_from_few_independent_stretches(curve, n_rows):
    X, y = curve[:n_rows, 1:], curve[:n_rows, 0]
    assert RIECrossCovariance().fit(X, y).score(X, y) > 0.95


def test_a_trend_implies_no_correlation_above_one(curve):
    X, y = np.hsplit(curve + np.linspace(0, 10, 3000)[:, None], 2)
    cross = RIECrossCovariance().fit(X, y).cross_covariance_
    assert (cross / np.outer(X.std(axis=0), y.std(axis=0))).max() < 1.001
