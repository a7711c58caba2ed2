"""Predictions, scores and forecasts of an adjusted model."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import linalg, stats

from ouslope import OULasso


def head(case, n_rows):
    return {name: values[:n_rows] for name, values in case.inputs.items()}


def test_a_prediction_uses_no_later_row(case):
    model = case.fit()
    whole = model.predict(case.X, horizon=1, **case.inputs)
    for n_rows in 1, 2, 150:
        first = model.predict(case.X[..., :n_rows, :], horizon=1, **head(case, n_rows))
        assert_allclose(first, whole[..., :n_rows, :], atol=1e-9)


def test_later_rows_are_predicted_better_than_with_no_adjustment(case):
    (train, test), steps = np.split(case.X, 2), np.s_[..., :-3, :]
    known, later = (
        {k: np.split(v, 2)[i] for k, v in case.inputs.items()} for i in (0, 1)
    )
    model = OULasso(**case.params).fit(train, **known)
    plain = OULasso(**case.params, adjust=None).fit(train)
    errors = [
        np.mean(
            (each.predict(test, horizon=0.6, **inputs)[steps] - test[..., 3:, :]) ** 2
        )
        for each, inputs in [(model, later), (plain, {})]
    ]
    # A dense network can stand in for a driver, and predicts almost as well.
    slack = 0.01 * (case.names == ("drivers",))
    assert errors[0] < (1 + slack) * errors[1]
    assert model.score(test, **later) > plain.score(test) - slack


def test_the_score_is_the_density_of_the_prediction_errors(single):
    model, X = single.fit(), single.X
    errors = X[1:] - model.predict(X, **single.inputs)[:-1]
    best = stats.multivariate_normal(cov=np.cov(errors.T)).logpdf(errors).mean()
    assert model.score(X, **single.inputs) == pytest.approx(best, abs=0.03)


def test_a_forecast_is_the_prediction_at_each_horizon(single):
    model, X, inputs = single.fit(), single.X[:500], head(single, 500)
    held = {k: np.pad(v, [(0, 30), (0, 0)], "edge") for k, v in inputs.items()}
    mean = model.forecast(X, 30, **held)[0]
    for k in 1, 7, 30:
        expected = model.predict(X, horizon=0.2 * k, **inputs)[-1]
        assert_allclose(mean[k - 1], expected, atol=1e-8)


def test_bands_cover(single):
    model, X = (
        OULasso(**single.params).fit(single.X[:3000], **head(single, 3000)),
        single.X,
    )
    covered = []
    for end in range(3000, 5980, 31):
        _, lower, upper = model.forecast(X[:end], 20, **head(single, end + 20))
        covered.append((lower < X[end : end + 20]) & (X[end : end + 20] < upper))
    assert_allclose(np.mean(covered, axis=(0, 2))[[0, -1]], 0.95, atol=0.03)


def test_a_response_is_what_a_shock_adds_to_the_prediction(single):
    model, X, inputs = single.fit(), single.X[:3000], head(single, 3000)
    shocked = X.copy()
    shocked[-1, 4] += 1
    before, after = (model.predict(x, horizon=2, **inputs)[-1] for x in (X, shocked))
    assert_allclose(model.impulse_response([2])[0, :, 4], after - before, atol=1e-3)


def test_spillovers_are_shares_that_follow_the_edges(case):
    shares = case.fit().spillover(2)
    assert_allclose(shares.sum(axis=1), 1)
    assert shares[case.drift < 0].mean() > 1.3 * shares[case.drift == 0].mean()


@pytest.mark.parametrize("cause", ["moving_mean", "drivers"])
def test_the_long_run_is_that_of_the_rows(make, cause):
    case = make(cause)
    model = case.fit()
    ratios = model.stationary_covariance_.diagonal() / case.X.var(axis=0)
    assert 0.7 < np.median(ratios) < 1.4
    assert (
        model.half_lives_[0] > 2 * np.log(2) / np.linalg.eigvals(case.drift).real.min()
    )
    assert_allclose(model.predict(case.X, horizon=1e6)[-1], model.mean_, atol=1e-6)


def test_the_far_future_is_the_season(make):
    case = make("seasons")
    far = case.fit().predict(case.X[:100], horizon=48)
    assert_allclose(far, case.season[240:340], atol=0.15)


def test_a_new_path_teaches_its_mean(make):
    case, new = make("path_means"), make("path_means", 1)
    far = case.fit().predict(new.X, horizon=100)
    errors = np.mean((far - new.means) ** 2, axis=(0, 2))
    assert errors[-1] < 0.03 < errors[0] < np.mean(new.means**2)


def test_later_inputs_move_the_forecast_from_the_step_after_them(make):
    case = make("exog")
    model, exog = case.fit(), case.inputs["exog"][:110].copy()
    before = model.forecast(case.X[:100], 10, exog=exog)[0]
    exog[103, 0] += 1
    change = model.forecast(case.X[:100], 10, exog=exog)[0] - before
    gain = np.linalg.solve(case.drift, np.eye(12) - linalg.expm(-0.2 * case.drift))
    assert_allclose(change[:4], 0, atol=1e-12)
    assert_allclose(change[4], gain @ case.effect[:, 0], atol=0.04)


@pytest.mark.filterwarnings("ignore::ouslope.PathWarning")
@settings(max_examples=15)
@given(d=st.integers(1, 15), n=st.integers(40, 1500), seed=st.integers(0, 2**16))
@example(d=6, n=40, seed=1)  # a chain of unit roots
@example(d=15, n=40, seed=0)  # a trend by chance
def test_random_walks_neither_explode_nor_revert_quickly(d, n, seed):
    X = np.random.default_rng(seed).standard_normal((n, d)).cumsum(axis=0)
    model = OULasso(adjust=["moving_mean"]).fit(X)
    assert np.abs(model.predict(X, horizon=100 * n)).max() < 20 * np.abs(X).max()
    assert model.half_lives_[0] > n / 100


@pytest.mark.filterwarnings("ignore::ouslope.PathWarning")
@pytest.mark.parametrize(("d", "n"), [(1, 300), (3, 1000), (8, 2000)])
def test_a_linear_trend_goes_on(make, d, n):
    X = make("clean").X[: 2 * (n + 20) : 2, :d] + 0.2 * np.arange(n + 20)[:, None]
    model = OULasso().fit(X[:n])
    mean, lower, upper = model.forecast(X[:n], 20)
    assert np.abs(mean - X[n:]).mean() < 0.8
    assert np.mean((lower < X[n:]) & (X[n:] < upper)) > 0.9


def test_every_wave_of_a_strong_week_is_found(make):
    week = np.sin(2 * np.pi * np.arange(600) / 5)[:, None] * [5, 10, 15]
    scores = []
    for start in pd.bdate_range("2008-01-01", periods=5):
        X = pd.DataFrame(
            make("clean").X[:600, :3] + week, pd.bdate_range(start, periods=600)
        )
        scores.append(OULasso().fit(X).score(X))
    assert np.ptp(scores) < 0.05
