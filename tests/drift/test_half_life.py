import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import linalg
from scipy.signal import lfilter

from ouslope import OUMLE, OULasso, OUSimulator
from ouslope._fit._half_lives import _Ratios

pytestmark = pytest.mark.filterwarnings("ignore::ouslope.PathWarning")
PLAIN = {"adjust": None, "jump_threshold": None}


def autoregressions(half_life, shape, seed=0):
    root, noise = 0.5 ** (1 / half_life), np.random.default_rng(seed).normal(size=shape)
    if root < 1:
        noise[..., 0] /= np.sqrt(1 - root**2)
    return lfilter([1], [1, -root], noise)


def least_squares(paths):
    """Return the root of each path, and its standard error."""
    x, y = (z - z.mean(axis=1)[:, None] for z in (paths[:, :-1], paths[:, 1:]))
    roots = np.vecdot(x, y) / np.vecdot(x, x)
    squares = np.sum((y - roots[:, None] * x) ** 2, axis=1) / (x.shape[1] - 2)
    return roots, np.sqrt(squares / np.vecdot(x, x))


def inverted(paths, miss):
    roots, errors = least_squares(paths)
    count = paths.shape[1] - 1
    return _Ratios(roots, errors, errors, 0 * roots, count, True).roots(miss)


@pytest.mark.parametrize("half_life", [1, 5, 20, 60, np.inf])
def test_the_estimate_is_a_median_and_the_interval_covers(half_life):
    largest, median, least = inverted(autoregressions(half_life, (4000, 250)), 0.05)
    root = 0.5 ** (1 / half_life)
    assert np.mean(median < root) == pytest.approx(0.5, abs=0.025)
    assert np.mean((least <= root) & (root <= largest)) == pytest.approx(
        0.95, abs=0.012
    )


@pytest.mark.parametrize("seed", range(4))
def test_one_series_is_judged_by_its_least_squares_ratio(seed):
    path = autoregressions(10, (1, 250), seed)
    estimate, lower, upper = OUMLE(dt=0.5, **PLAIN).fit(path.T).half_life(0.9)
    expected = inverted(path, 0.1)
    assert_allclose(0.5 ** (0.5 / np.array([upper, estimate, lower])), expected, 1e-4)


def test_the_interval_is_open_unless_dickey_and_fuller_reject():
    paths = autoregressions(15, (500, 250))
    roots, errors = least_squares(paths)
    ratios, is_open = (roots - 1) / errors, inverted(paths, 0.05)[0] == 1
    assert ratios[is_open].min() == pytest.approx(-2.87, abs=0.03)
    assert ratios[~is_open].max() == pytest.approx(-2.87, abs=0.03)


def test_a_cointegrated_pair_has_a_random_walk_and_a_spread():
    walk, spread = autoregressions(np.inf, 3000), autoregressions(8, 3000, seed=1)
    model = OULasso().fit(np.column_stack([2 * walk + spread, walk]))
    half_life = model.half_life()
    assert half_life.upper[0] == np.inf
    assert 6 < half_life.lower[1] < 8 < half_life.upper[1] < 11
    assert_allclose(model.modes_[1], [-0.5, 1], atol=0.03)


def test_every_estimator_covers_the_true_half_lives(estimator, X, drift):
    estimate, lower, upper = estimator.fit(X).half_life(0.99)
    truth = np.log(2) / np.sort(np.linalg.eigvals(drift).real)
    assert ((lower <= truth) & (truth <= upper)).all()
    assert ((lower <= estimate) & (estimate <= upper)).all()
    assert_allclose(estimate, truth, rtol=0.5)


def test_holes_widen_the_interval():
    path = autoregressions(1, 4000)[:, None]
    holed = np.where(np.random.default_rng(1).random(path.shape) < 0.4, np.nan, path)
    whole, partial = (OUMLE().fit(rows).half_life() for rows in (path, holed))
    assert partial.upper / partial.lower > 1.02 * whole.upper / whole.lower
    assert partial.lower < 1 < partial.upper


def test_a_series_without_memory_may_be_any_faster():
    noise = np.random.default_rng(0).normal(size=(500, 1))
    _, lower, upper = OUMLE().fit(noise).half_life()
    assert lower == 0
    assert upper < 0.5


def test_a_walk_about_a_moving_mean_is_not_said_to_revert():
    rows = autoregressions(np.inf, (3, 3000)) + 5 * autoregressions(2, (3, 3000), 1)
    model = OULasso().fit(rows.T)
    assert "moving_mean" in model.adjustments_
    estimate, lower, upper = model.half_life()
    assert_allclose(estimate, model.half_lives_, rtol=1e-6)
    assert upper[0] == np.inf
    assert lower.min() > 30


def test_modes_are_left_eigenvectors_in_the_units_of_the_data():
    drift = [[1, 0, 0], [-1, 2, 0], [0.5, -1, 4]]
    X = OUSimulator(drift, dt=0.05, random_state=0).sample(5000) * [1, 100, 0.01]
    model = OULasso(dt=0.05).fit(X)
    rates = np.log(2) / model.half_lives_
    modes = model.modes_
    assert_allclose(modes @ model.drift_, rates[:, None] * modes, atol=1e-9)
    assert_array_equal(modes.max(axis=1), 1)


def test_a_pair_that_turns_has_two_portfolios_that_span_its_plane():
    drift = linalg.block_diag([[0.5, 3], [-3, 0.5]], 2)
    drift[2, 0] = 1
    X = OUSimulator(drift, dt=0.05, random_state=0).sample(5000)
    model = OUMLE(dt=0.05).fit(X)
    plane = model.modes_[:2]
    within = plane @ model.drift_ @ np.linalg.pinv(plane)
    assert_allclose(within @ plane, plane @ model.drift_, atol=1e-9)
    assert_allclose(np.log(2) / np.linalg.eigvals(within).real, model.half_lives_[:2])


def test_a_constant_column_is_a_mode_that_never_decays(X):
    model = OULasso(dt=0.1).fit(np.insert(X, 2, 7.0, axis=1))
    without = OULasso(dt=0.1).fit(X)
    assert_array_equal(model.modes_[0], np.eye(7)[2])
    assert_allclose(np.delete(model.modes_[1:], 2, axis=1), without.modes_, atol=1e-6)
    ends = np.array(model.half_life())
    assert np.isinf(ends[:, 0]).all()
    assert_allclose(ends[:, 1:], without.half_life(), rtol=1e-6)


@pytest.mark.parametrize("level", [0, 1, 95, "high"])
def test_a_level_must_be_a_probability(X, level):
    with pytest.raises(ValueError, match="level must be"):
        OUMLE().fit(X).half_life(level)


def test_a_faint_slow_mode_does_not_lift_the_interval_off_the_truth():
    rows = autoregressions(20, 20_000) + 2 * autoregressions(1, 20_000, seed=1)
    model = OULasso().fit(rows[:, None])
    assert "moving_mean" in model.adjustments_
    _, lower, upper = model.half_life()
    assert 8 < lower < 20 < upper
