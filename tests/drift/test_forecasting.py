import warnings

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import linalg, signal, stats

from ouslope import OUMLE, OULasso, OUSimulator, PathWarning
from ouslope.simulation import CompoundPoisson


def step_law(model, step):
    """The transition matrix and the covariance of a step, from the attributes."""
    F, stationary = linalg.expm(-model.drift_ * step), model.stationary_covariance_
    return F, stationary - F @ stationary @ F.T


@pytest.fixture(scope="module")
def model(jumpy):
    return OULasso(dt=0.1).fit(jumpy)


@pytest.mark.parametrize("horizon", [None, 0, 2.5])
def test_predictions_are_conditional_means(model, jumpy, horizon):
    F, _ = step_law(model, 0.1 if horizon is None else horizon)
    expected = model.mean_ + (jumpy - model.mean_) @ F.T
    assert_allclose(model.predict(jumpy, horizon=horizon), expected, atol=1e-12)
    cube = model.predict(jumpy.reshape(3, -1, 6), horizon=horizon)
    assert_allclose(cube, expected.reshape(3, -1, 6), atol=1e-12)


def test_euler_predictions_take_whole_steps(X):
    model = OULasso(dt=0.1, discretization="euler").fit(X)
    assert_allclose(model.predict(X), X + 0.1 * (model.intercept_ - X @ model.drift_.T))
    assert_allclose(model.predict(X, horizon=0.2), model.predict(model.predict(X)))


@pytest.mark.parametrize(
    ("spacing", "rel"), [("even", 1e-9), ("few", 1e-9), ("any", 5e-3)]
)
def test_the_score_is_the_gaussian_log_likelihood(model, spacing, rel):
    rng = np.random.default_rng(0)
    steps = {
        "even": np.full(300, 0.1),
        "few": rng.choice([0.1, 0.2, 0.3, 40], 300),
        "any": rng.exponential(0.1, 300),
    }[spacing]
    times = np.r_[0, steps.cumsum()]
    X = model.to_simulator().set_params(random_state=0).sample(301, times=times)
    terms = []
    for k, step in enumerate(steps):
        F, covariance = step_law(model, step)
        mean = model.mean_ + F @ (X[k] - model.mean_)
        terms.append(stats.multivariate_normal.logpdf(X[k + 1], mean, covariance))
    assert model.score(X, times=times) == pytest.approx(np.mean(terms), rel=rel)


def test_after_a_long_path_gaussian_bands_are_the_closed_form(drift, noise):
    X = OUSimulator(drift, noise_covariance=noise, dt=0.1, random_state=0).sample(10**5)
    model = OULasso(dt=0.1).fit(X)
    mean, lower, upper = model.forecast(X, 7, level=0.8)
    assert_allclose(mean[-1], model.predict(X, horizon=0.7)[-1])
    width = stats.norm.ppf(0.9) * np.sqrt(step_law(model, 0.7)[1].diagonal())
    widths = [mean[-1] - lower[-1], upper[-1] - mean[-1]]
    assert_allclose(widths, [width, width], rtol=2e-3)


def test_the_first_band_is_the_prediction_interval_of_least_squares(X):
    X = X[:200, :3]
    model = OUMLE(dt=0.1, discretization="euler", jump_threshold=None)
    with warnings.catch_warnings(action="ignore", category=PathWarning):
        mean, _, upper = model.fit(X).forecast(X, 1)
    design, state = np.c_[np.ones(199), X[:-1]], np.r_[1, X[-1]]
    variance = np.linalg.lstsq(design, X[1:])[1] / 195
    variance *= 1 + state @ np.linalg.solve(design.T @ design, state)
    width = stats.t(195).ppf(0.975) * np.sqrt(variance)
    assert (upper - mean)[0] == pytest.approx(width, rel=0.01)


@pytest.mark.filterwarnings("ignore::ouslope.PathWarning")
@pytest.mark.parametrize("memory", [0.97, 1])
def test_bands_cover_after_a_short_path(memory):
    shocks = np.random.default_rng(0).standard_normal((80, 310, 5))
    inside = []
    for X in signal.lfilter([1], [1, -memory], shocks, axis=1):
        _, lower, upper = OULasso().fit(X[:250]).forecast(X[:250], 60)
        inside.append((lower <= X[250:]) & (X[250:] <= upper))
    assert_allclose(np.mean(inside, axis=(0, 2))[[0, 9, 59]], 0.95, atol=0.035)


def test_an_absurd_number_of_steps_is_refused(model, jumpy):
    with pytest.raises(ValueError, match=r"at most 1,000,000.*predict"):
        model.forecast(jumpy, 10**12)
    assert_allclose(model.predict(jumpy[-1:], horizon=1e11)[0], model.mean_)


def test_parameters_set_after_the_fit_change_no_answer(jumpy):
    def answers(model):
        yield from (model.predict(jumpy), model.forecast(jumpy, 3), model.score(jumpy))
        yield from (model.spillover(1), model.impulse_response([1]), model.mean_)
        yield from (model.conf_int(anytime=True), model.to_simulator().dt)

    kept, changed = (OULasso(dt=0.1).fit(jumpy) for _ in range(2))
    changed.set_params(
        dt=5,
        time_unit="1h",
        discretization="euler",
        noise_covariance=np.eye(6),
        jump_threshold=None,
        fit_intercept=False,
        support=np.eye(6, dtype=bool),
    )
    for answer, expected in zip(answers(changed), answers(kept), strict=True):
        assert_allclose(answer, expected)


@pytest.mark.parametrize("calendar", ["D", "B"])
def test_the_unit_of_time_changes_no_spillover_and_no_width(X, calendar):
    frame = pd.DataFrame(X, pd.date_range("2000", periods=len(X), freq=calendar))
    days, years = (OULasso(time_unit=unit).fit(frame) for unit in ("1D", "365D"))
    assert_allclose(years.spillover(30 / 365), days.spillover(30), atol=1e-4)
    expected = days.conf_int(anytime=True)
    assert_allclose(np.divide(years.conf_int(anytime=True), 365), expected, atol=1e-4)


@pytest.mark.filterwarnings("ignore::ouslope.PathWarning")
@pytest.mark.parametrize("correlation", [0, 0.15, 0.5])
def test_short_windows_keep_the_total_spillover(correlation):
    noise = correlation + (1 - correlation) * np.eye(40)
    truth = OUSimulator(0.7 * np.eye(40), noise_covariance=noise, random_state=0)
    own = [OULasso().fit(X).spillover(10).trace() for X in truth.sample(150, n_paths=8)]
    assert np.mean(own) / 40 == pytest.approx(1 / (noise[0] ** 2).sum(), abs=0.05)


@pytest.mark.parametrize("horizon", [0.1, 0.25, 3])
def test_euler_responses_are_what_a_shock_adds_to_a_prediction(X, horizon):
    model = OUMLE(dt=0.1, discretization="euler").fit(X)
    moved = model.predict(model.mean_ + np.eye(6), horizon=horizon) - model.mean_
    assert_allclose(model.impulse_response([horizon])[0], moved.T, atol=1e-12)


@pytest.mark.parametrize("sizes", [stats.laplace(scale=2), stats.expon(scale=2)])
def test_bands_cover_under_jumps(drift, sizes):
    truth = OUSimulator(
        drift, jumps=CompoundPoisson(0.5, sizes), dt=0.05, random_state=0
    )
    X = truth.sample(20_000)
    _, lower, upper = OULasso(dt=0.05).fit(X).forecast(X, 20)
    future = truth.set_params(initial=X[-1]).sample(21, n_paths=3000)[:, 1:]
    for missed in future < lower, future > upper:
        assert_allclose(missed.mean(axis=(0, 2)), 0.025, atol=0.008)


def test_impulse_responses_are_matrix_exponentials(model):
    expected = [linalg.expm(-model.drift_ * h) for h in (0, 0.5, 30)]
    assert_allclose(model.impulse_response([0, 0.5, 30]), expected, atol=1e-12)


def test_spillovers_are_the_variance_explained_in_a_simulation(X):
    model = OULasso(dt=0.1).fit(X)
    simulator = model.to_simulator().set_params(initial=model.mean_, random_state=0)
    paths = simulator.sample(11, n_paths=20_000)
    shocks = paths[:, 1:] - model.predict(paths[:, :-1])
    explained = np.column_stack(
        [
            np.var(own @ np.linalg.lstsq(own, paths[:, -1] - model.mean_)[0], axis=0)
            for own in shocks.transpose(2, 0, 1)
        ]
    )
    shares = explained / explained.sum(axis=1, keepdims=True)
    assert_allclose(model.spillover(1.0), shares, atol=0.01)
    assert_allclose(model.spillover(1e12), model.spillover(100), atol=1e-12)


def test_a_path_from_the_simulator_gives_back_the_model(model):
    X = model.to_simulator().set_params(random_state=0).sample(200_000)
    again = OULasso(dt=0.1).fit(X)
    assert_allclose(again.drift_, model.drift_, atol=0.04)
    assert_allclose(again.mean_, model.mean_, atol=0.06)
    assert_allclose(again.noise_covariance_, model.noise_covariance_, atol=0.06)
    variances = [fit.jump_covariance_.diagonal() for fit in (again, model)]
    assert_allclose(*variances, rtol=0.1)
