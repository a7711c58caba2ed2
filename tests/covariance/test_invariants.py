import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from ouslope import RIECovariance, RIECrossCovariance

cases = st.tuples(
    st.integers(0, 2**32),
    st.integers(1, 16),
    st.integers(8, 120),
    st.sampled_from([0, 0.6, 0.95, -0.8]),
    st.booleans(),
)


@pytest.fixture(scope="module")
def sample(draw):
    def sample(seed, d, n, memory, heavy):
        rng = np.random.default_rng(seed)
        return draw(d, n, rng, memory) * rng.lognormal(0, heavy / 2, (n, 1)), rng

    return sample


@given(case=cases)
def test_shifts_scales_and_column_order_change_nothing_else(fit, sample, case):
    X, rng = sample(*case)
    d = X.shape[1]
    order, shift = rng.permutation(d), rng.uniform(-1e3, 1e3, d)
    scale = rng.choice([-1, 1], d) * 10 ** rng.uniform(-8, 8, d)
    moved = (X[:, order] + shift) * scale
    before, after = fit(X), fit(moved)

    expected = before.covariance_[np.ix_(order, order)]
    assert_allclose(after.covariance_ / np.outer(scale, scale), expected, atol=1e-6)
    assert_array_equal(after.covariance_ == 0, expected == 0)
    assert_allclose(after.mahalanobis(moved), before.mahalanobis(X), rtol=1e-5)
    forecast = after.predict(moved) / scale - shift
    assert_allclose(forecast, before.predict(X)[:, order], atol=1e-6)
    assert_allclose(
        after.score(moved) + np.log(abs(scale)).sum(), before.score(X), 1e-5
    )


@given(case=cases)
def test_the_result_is_symmetric_and_positive_definite(fit, sample, case):
    model = fit(sample(*case)[0])
    assert_array_equal(model.covariance_, model.covariance_.T)
    assert np.linalg.eigvalsh(model.covariance_)[0] > 0
    identity = model.precision_ @ model.covariance_
    assert_allclose(identity, np.eye(len(identity)), atol=1e-6)


@pytest.mark.parametrize("method", ["cv", "analytic", "clip"])
@given(case=cases, unit=st.sampled_from([1e-4, 1e4]))
def test_a_common_unit_only_rescales_an_unstandardised_fit(sample, method, case, unit):
    X, _ = sample(*case)
    before, after = (
        RIECovariance(method, standardize=False).fit(x) for x in (X, unit * X)
    )
    assert_allclose(after.covariance_ / unit**2, before.covariance_, atol=1e-7)
    assert_allclose(after.eigenvalues_ / unit**2, before.eigenvalues_, atol=1e-7)


@pytest.mark.parametrize("method", ["cv", "analytic"])
@given(case=cases, n_targets=st.integers(1, 12), standardize=st.booleans())
def test_cross_covariance_follows_units_shifts_and_swaps(
    sample, method, case, n_targets, standardize
):
    seed, d, *rest = case
    both, rng = sample(seed, d + n_targets, *rest)
    X, y = np.hsplit(rng.permutation(both, axis=1), [d])
    order = rng.permutation(d)

    def cross(X, y):
        model = RIECrossCovariance(method, standardize=standardize)
        return model.fit(X, y).cross_covariance_

    expected = cross(X, y)
    u, v = 1e-4, 1e6
    if standardize:
        u, v = (10 ** rng.uniform(-6, 6, count) for count in (d, n_targets))
    moved = cross(u * (X[:, order] + 100), v * (y - 50))
    assert_allclose(moved / np.outer(u, v), expected[order], atol=1e-7)
    assert_allclose(cross(y, X), expected.T, atol=1e-7)
