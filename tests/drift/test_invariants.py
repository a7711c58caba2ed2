from functools import partial

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from ouslope import OUMLE, OUBayes, OUDantzig, OULasso, OULassoCV, OUSlope

each_estimator = pytest.mark.parametrize(
    "make",
    [
        OUMLE,
        OUBayes,
        OULasso,
        OUSlope,
        OUDantzig,
        partial(OULasso, adaptive=True),
        partial(OULassoCV, alphas=6),
    ],
)
few, seeds = settings(max_examples=2), st.integers(0, 2**16)


def assert_same_network(drift, expected):
    assert_allclose(drift, expected, atol=1e-4)
    assert_array_equal(drift == 0, expected == 0)


@each_estimator
@few
@given(seed=seeds)
def test_the_units_and_origins_of_the_series_do_not_matter(make, jumpy, seed):
    rng = np.random.default_rng(seed)
    scale = 10 ** rng.permutation([-8, 8, *rng.uniform(-8, 8, 4)])
    shift = rng.uniform(-99, 99)
    X, ratio = (jumpy + shift) * scale, np.outer(1 / scale, scale)
    model, expected = make(dt=0.1).fit(X), make(dt=0.1).fit(jumpy)
    assert_same_network(model.drift_ * ratio, expected.drift_)
    assert_allclose(model.mean_ / scale - shift, expected.mean_, atol=1e-4)
    assert_allclose(model.conf_int() * ratio, expected.conf_int(), atol=1e-4)
    assert_allclose(model.spillover(1), expected.spillover(1), atol=1e-4)
    assert_allclose(
        model.stationary_covariance_ / np.outer(scale, scale),
        expected.stationary_covariance_,
        atol=1e-3,
    )
    assert model.score(X) + np.log(scale).sum() == pytest.approx(expected.score(jumpy))


@each_estimator
@pytest.mark.parametrize(
    ("unit", "uneven"), [(1e-9, False), (1e9, False), (1 / 86400, True)]
)
def test_the_unit_of_time_does_not_matter(make, jumpy, unit, uneven):
    rows = np.flatnonzero(
        np.random.default_rng(0).random(len(jumpy)) < 1 - 0.4 * uneven
    )
    model, expected = (
        make(dt=0.1 * u).fit(jumpy[rows], times=0.1 * u * rows if uneven else None)
        for u in (unit, 1)
    )
    assert_same_network(model.drift_ * unit, expected.drift_)
    assert_allclose(
        model.noise_covariance_ * unit, expected.noise_covariance_, atol=1e-4
    )
    assert_allclose(model.edges()["p_value"], expected.edges()["p_value"], atol=1e-4)


@each_estimator
@few
@given(seed=seeds)
def test_the_order_of_the_columns_does_not_matter(make, X, seed):
    order = np.random.default_rng(seed).permutation(6)
    expected = make(dt=0.1).fit(X).drift_[np.ix_(order, order)]
    assert_same_network(make(dt=0.1).fit(X[:, order]).drift_, expected)


@pytest.mark.parametrize("make", [OULasso, OUDantzig, partial(OULassoCV, alphas=6)])
def test_the_number_of_threads_does_not_matter(make):
    X = np.random.default_rng(0).standard_t(4, (60_000, 30))
    for k in range(5):
        X[2**k :] += 0.8 ** (2**k) * X[: -(2**k)]
    model, expected = (make(n_jobs=n_jobs).fit(X) for n_jobs in (2, 1))
    assert model.n_jumps_ == expected.n_jumps_
    assert_same_network(model.drift_, expected.drift_)
