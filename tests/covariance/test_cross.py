import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.linear_model import LinearRegression

from ouslope import RIECrossCovariance

TRUTH = np.eye(80, 60) * np.linspace(0, 0.9, 60)
JOINT = np.block([[np.eye(80), TRUTH], [TRUTH.T, np.eye(60)]])


@pytest.fixture
def sets(draw, rng):
    both = draw(7, 200, rng, 0.7)
    return both[:, ::2], both[:, 1::2]


def cross(X, y):
    return RIECrossCovariance().fit(X, y).cross_covariance_


@pytest.mark.parametrize(
    ("method", "n", "memory"),
    [
        ("cv", 40, 0),
        ("cv", 400, 0),
        ("cv", 3000, 0.99),
        ("cv", 1000, 0.9),
        ("analytic", 40, 0),
        ("analytic", 400, 0),
    ],
)
@pytest.mark.parametrize("standardize", [False, True])
def test_the_loss_is_near_the_oracle(draw, rng, method, n, memory, standardize):
    both = draw(JOINT, n, rng, memory)
    model = RIECrossCovariance(method, standardize=standardize)
    model.fit(*np.hsplit(both, [80]))
    left, values, right = np.linalg.svd(np.cov(both.T)[:80, 80:], full_matrices=False)
    oracle = (left * np.diag(left.T @ TRUTH @ right.T)) @ right
    cleaned = model.cross_covariance_
    assert np.sum((cleaned - TRUTH) ** 2) < 1.1 * np.sum((oracle - TRUTH) ** 2)
    if standardize:
        values = np.linalg.svdvals(np.corrcoef(both.T)[:80, 80:])
        scale = both.std(axis=0, ddof=1)
        cleaned = cleaned / np.outer(scale[:80], scale[80:])
    assert_allclose(model.sample_singular_values_, values, atol=1e-10)
    assert_allclose(model.singular_values_, np.linalg.svdvals(cleaned), atol=1e-10)


@pytest.mark.parametrize(("n", "memory"), [(200, 0), (3000, 0.99)])
def test_unrelated_sets_give_nearly_zero(draw, rng, n, memory):
    X, y = draw(80, n, rng, memory), draw(60, n, rng, memory)
    model = RIECrossCovariance().fit(X, y)
    noise = np.sum(model.sample_singular_values_**2)
    assert np.sum(model.cross_covariance_**2) < 0.02 * noise
    assert_allclose(model.predict(X) - y.mean(axis=0), 0, atol=1e-12)


@pytest.mark.parametrize(("n", "margin"), [(100, 0.5), (3000, -0.002)])
def test_predictions_match_least_squares_or_beat_it(draw, rng, n, margin):
    X, y = np.hsplit(draw(JOINT, n + 1000, rng) * rng.lognormal(0, 3, 140) + 5, [80])
    ours, peer = (
        model.fit(X[:n], y[:n]).score(X[n:], y[n:])
        for model in (RIECrossCovariance(), LinearRegression(tol=0))
    )
    assert ours > max(peer + margin, 0)


@pytest.mark.parametrize("method", ["cv", "analytic"])
def test_copies_in_mixed_units_have_no_correlation_above_one(draw, rng, method):
    for _ in range(20):
        X = draw(np.ones((6, 6)) + np.diag(rng.uniform(0, 0.3, 6) ** 3), 30, rng)
        X, y = X * rng.lognormal(0, 3, (2, 1, 6))
        implied = RIECrossCovariance(method).fit(X, y).cross_covariance_
        implied /= np.outer(X.std(axis=0, ddof=1), y.std(axis=0, ddof=1))
        assert 0.8 < implied.max() <= 1 + 1e-12


def test_a_single_target_keeps_its_shape(sets):
    X, y = sets
    flat, column = (RIECrossCovariance().fit(X, t) for t in (y[:, 0], y[:, :1]))
    assert flat.cross_covariance_.shape == (4, 1)
    assert_allclose(flat.predict(X), column.predict(X)[:, 0], strict=True)


def test_dated_frames_are_paired_by_date(sets):
    X, y = (pd.DataFrame(s, pd.date_range("2020", periods=200)) for s in sets)
    shuffled = X.sample(frac=1, random_state=0)
    for pair in (X[::-1], y[::-1]), (shuffled, y), (X[::-1], sets[1][::-1]):
        assert_allclose(cross(*pair), cross(*sets))


def test_lists_and_arrays_of_paths_agree(sets):
    X, y = (s.reshape(10, 20, -1) for s in sets)
    assert_allclose(cross(list(X), list(y)), cross(X, y))
    assert_allclose(cross(list(X), list(y[..., 0])), cross(X, y[..., :1]))


def test_a_blank_row_in_either_set_is_left_out(sets):
    X, y = (s.copy() for s in sets)
    X[:10] = y[-10:] = np.nan
    assert_allclose(cross(X, y), cross(X[10:-10], y[10:-10]))


def test_constant_columns_get_zeros(sets):
    X, y = (np.insert(s, 0, 3.3, axis=1) for s in sets)
    assert_allclose(cross(X, y), np.pad(cross(*sets), (1, 0)))
    assert not cross(X, y[:, 0]).any()
    assert_allclose(RIECrossCovariance().fit(X[:, :1], y).predict([[0]])[0], y.mean(0))


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda y: None, "requires y"),
        (lambda y: y[1:], "row for row"),
        (lambda y: y * np.nan, "without NaN"),
        (lambda y: y + np.inf, "Cannot read y"),
    ],
)
def test_an_unusable_y_is_refused(sets, spoil, message):
    with pytest.raises(ValueError, match=message):
        cross(sets[0], spoil(sets[1]))


def test_a_score_needs_the_targets_of_the_fit(sets):
    X, y = sets
    with pytest.raises(ValueError, match="different number"):
        RIECrossCovariance().fit(X, y).score(X, y[:, :2])


def test_frames_with_other_dates_are_paired_by_position(sets):
    X, y = (pd.DataFrame(s, pd.date_range("2020", periods=200)) for s in sets)
    assert_allclose(cross(X[:-1], y[1:]), cross(sets[0][:-1], sets[1][1:]))
