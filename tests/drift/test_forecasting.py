import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import linalg, stats

from ouslope import OULasso, OUSimulator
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


def test_gaussian_bands_are_the_closed_form(X):
    model = OULasso(dt=0.1).fit(X)
    mean, lower, upper = model.forecast(X, 7, level=0.8)
    assert_allclose(mean[-1], model.predict(X, horizon=0.7)[-1])
    width = stats.norm.ppf(0.9) * np.sqrt(step_law(model, 0.7)[1].diagonal())
    assert_allclose([mean[-1] - lower[-1], upper[-1] - mean[-1]], [width, width])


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
