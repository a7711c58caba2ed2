import pickle

import numpy as np
import pytest
import sklearn
from sklearn.model_selection import GridSearchCV, TimeSeriesSplit, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from ouslope import OUMLE, OULasso, OUSimulator, forecast_scorer


def skill(model, X, lag, **known):
    X = np.asarray(X)
    expected = model.predict(X, horizon=lag * model.dt, **known)[..., :-lag, :]
    now, later = X[..., :-lag, :], X[..., lag:, :]
    errors = (later - expected + 0 * now) ** 2
    return 1 - np.nansum(errors) / np.nansum((later - now) ** 2)


@pytest.mark.parametrize(("horizon", "lag"), [(None, 1), (0.1, 1), (0.3, 3), (0.25, 3)])
def test_the_score_is_the_gain_over_a_random_walk(subjects, horizon, lag):
    model, X = OULasso(dt=0.1).fit(subjects[0]), subjects[1:].copy()
    X[0, 50, 1] = np.nan
    scorer = pickle.loads(pickle.dumps(forecast_scorer(horizon)))
    assert scorer(model, X) == pytest.approx(skill(model, X, lag))


def test_rows_are_paired_in_time_order_and_not_across_a_break(frame):
    model, scorer = OULasso().fit(frame), forecast_scorer(2)
    broken = frame.drop(frame.index[100:110]).sample(frac=1, random_state=0)
    assert scorer(model, broken) == pytest.approx(
        scorer(model, [frame[:100], frame[110:]])
    )


def test_uneven_rows_are_forecast_over_their_own_gaps():
    rng = np.random.default_rng(0)
    rows = np.sort(rng.choice(20_000, 2000, replace=False))
    X, times = (
        OUSimulator([[1]], dt=0.05, random_state=0).sample(20_000)[rows],
        rows / 20,
    )
    model = OUMLE().fit(X, times=times)
    kept = np.exp(-model.drift_ * np.diff(times)[:, None])
    errors = X[1:] - model.mean_ - kept * (X[:-1] - model.mean_)
    expected = 1 - np.sum(errors**2) / np.sum(np.diff(X, axis=0) ** 2)
    score = forecast_scorer()(model, X, times=times)
    assert score == pytest.approx(expected, abs=0.002)
    with pytest.raises(ValueError, match="needs times"):
        forecast_scorer()(model, X)


def test_a_pipeline_is_scored_on_what_reaches_its_last_step(subjects):
    X = subjects[0] * [1, 100, 1] + 50
    pipeline = make_pipeline(StandardScaler(), "passthrough", OULasso())
    search = GridSearchCV(
        pipeline, {"oulasso__alpha": [0.01, 10]}, scoring=forecast_scorer()
    ).fit(X)
    assert search.best_params_ == {"oulasso__alpha": 0.01}
    best = search.best_estimator_
    expected = skill(best[-1], best[0].transform(X), 1)
    assert search.score(X) == forecast_scorer()(search, X) == pytest.approx(expected)


def test_exog_is_routed_to_the_scorer(subjects):
    X, exog, cv = subjects[0, :, 1:], subjects[0, :, :1], TimeSeriesSplit(2)
    scoring = {"near": forecast_scorer(), "far": forecast_scorer(3)}
    with sklearn.config_context(enable_metadata_routing=True):
        results = cross_validate(
            OUMLE(), X, scoring=scoring, cv=cv, params={"exog": exog}
        )
    for (train, test), score in zip(cv.split(X), results["test_far"], strict=True):
        model = OUMLE().fit(X[train], exog=exog[train])
        assert score == pytest.approx(skill(model, X[test], 3, exog=exog[test]))


def test_refusals_name_their_cause(subjects):
    with pytest.raises(ValueError, match="horizon must be"):
        forecast_scorer(0)
    with pytest.raises(ValueError, match="a shorter horizon"):
        forecast_scorer(400)(OUMLE().fit(subjects), subjects)
    with pytest.raises(ValueError, match="needs a drift estimator"):
        forecast_scorer()(StandardScaler(), subjects[0])
