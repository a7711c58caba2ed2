import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import linalg, stats

from ouslope import OUMLE, OULasso, OUSimulator

DRIFT = np.array([[0.4, 0.6, 0], [-0.6, 0.4, 0], [0, -0.5, 0.8]])  # a pair that turns


@pytest.fixture(scope="module")
def rows():
    return OUSimulator(DRIFT, dt=0.5, random_state=0).sample(20_000)


@pytest.mark.parametrize("discretization", ["exact", "euler"])
@pytest.mark.parametrize("n_steps", [1, 4])
def test_widths_are_the_delta_methods_for_a_var(rows, discretization, n_steps):
    states, later = (z - z.mean(axis=0) for z in (rows[:-1], rows[1:]))
    slopes = np.linalg.lstsq(states, later)[0].T
    law = np.kron(np.cov((later - states @ slopes.T).T), linalg.inv(states.T @ states))
    powers = [np.linalg.matrix_power(slopes, k) for k in range(n_steps)]
    jacobian = sum(map(np.kron, powers, [power.T for power in powers[::-1]]))
    errors = np.sqrt(np.diag(jacobian @ law @ jacobian.T)).reshape(3, 3)
    model = OUMLE(dt=0.5, discretization=discretization, jump_threshold=None).fit(rows)
    _, [lower], [upper] = model.impulse_response(0.5 * n_steps, level=0.9)
    assert_allclose(upper - lower, 2 * stats.norm.ppf(0.95) * errors, rtol=0.02)


def test_bands_cover_at_their_level():
    horizons, covered = [0.2, 1, 3], []
    truth = np.array([linalg.expm(-DRIFT * h) for h in horizons])
    for path in OUSimulator(DRIFT, dt=0.5, random_state=1).sample(400, n_paths=40):
        _, lower, upper = (
            OULasso(dt=0.5).fit(path).impulse_response(horizons, level=0.9)
        )
        covered.append((lower <= truth) & (truth <= upper))
    assert_allclose(np.mean(covered, axis=(0, 2, 3)), 0.9, atol=0.05)


def test_many_short_steps_are_summed_in_strides():
    path = OUSimulator([[0.5]], dt=0.002, random_state=0).sample(400_000)
    model = OUMLE(dt=0.002, adjust=None, jump_threshold=None).fit(path)
    _, lower, upper = model.impulse_response(2, level=0.95)
    slowest, fastest = model.conf_int()
    assert_allclose([lower[0], upper[0]], np.exp([-2 * fastest, -2 * slowest]), 0.01)


def test_every_estimators_response_is_within_its_band(estimator, X):
    model = estimator.fit(np.insert(X, 1, 7.0, axis=1))
    response, lower, upper = model.impulse_response([0, 0.05, 2], level=0.5)
    assert_array_equal(response, model.impulse_response([0, 0.05, 2]))
    assert ((lower <= response) & (response <= upper)).all()
    assert_allclose([lower[0], upper[0]], [np.eye(7)] * 2, atol=1e-12)
    assert_array_equal(lower[:, 1], upper[:, 1])
    assert (upper[1:, 2:, 2:] > lower[1:, 2:, 2:]).all()


def test_bands_follow_the_units(X):
    units = np.geomspace(1e-3, 1e3, 6)
    plain = OULasso(dt=0.1).fit(X).impulse_response([1], level=0.9)
    scaled = OULasso(dt=6).fit(X * units).impulse_response([60], level=0.9)
    assert_allclose(scaled / np.outer(units, 1 / units), plain, atol=1e-4)


def test_a_moving_mean_keeps_part_of_a_shock_within_the_band():
    rng = np.random.default_rng(0)
    noise, moves = rng.normal(size=(2, 5000, 2))
    model = OULasso(adjust=["moving_mean"]).fit(noise + moves.cumsum(axis=0) / 2)
    _, lower, upper = model.impulse_response([1, 5], level=0.99)
    kept = (np.sqrt(17) - 1) / 8 * np.eye(2)  # Muth's weight for a walk under noise
    assert ((lower <= kept) & (kept <= upper)).all()
    assert (upper - lower).max() < 0.15


@pytest.mark.filterwarnings("ignore::ouslope.PathWarning")
def test_an_unstable_fit_has_bands():
    path = (
        1.02 ** np.arange(200)[:, None]
        + np.random.default_rng(0).normal(size=(200, 1)) / 50
    )
    model = OUMLE(adjust=None).fit(path)
    _, lower, upper = model.impulse_response(10, level=0.99)
    assert 1 < lower.item() < 1.02**10 < upper.item() < 1.3


@pytest.mark.filterwarnings("ignore::ouslope.PathWarning")
def test_bad_levels_and_too_few_rows_are_refused(X):
    with pytest.raises(ValueError, match="level must be"):
        OUMLE().fit(X).impulse_response([1], level=95)
    with pytest.raises(ValueError, match="at least 8 transitions"):
        OULasso().fit(X[::50][:7]).impulse_response([1], level=0.9)
