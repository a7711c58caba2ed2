import warnings

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import BaseEstimator

from ouslope import OUMLE, OULasso, OUSimulator, PathWarning, RIECovariance, rolling


@pytest.mark.parametrize("n_jobs", [None, 2])
def test_a_window_is_a_fit_of_its_rows(frame, n_jobs):
    estimator = OULasso()
    windows = dict(rolling(estimator, frame, 200, step=90, n_jobs=n_jobs))
    assert list(windows) == list(frame.index[[219, 309, 399]])
    assert not hasattr(estimator, "drift_")
    for day, model in windows.items():
        alone = OULasso().fit(frame.loc[:day].iloc[-200:])
        assert_array_equal(model.drift_, alone.drift_)
        assert_allclose(model.spillover(5), alone.spillover(5))


def test_every_container_gives_the_same_windows(frame):
    expected = dict(rolling(OUMLE(), frame, 300, step=100))
    days, text = list(expected), frame.index.strftime("%Y-%m-%d")
    for X, labels in [
        (frame.to_numpy(), [299, 399]),
        (frame.to_numpy().tolist(), [299, 399]),
        (frame[::-1], days),
        (frame.sample(frac=1, random_state=0).reset_index(), days),
        (frame.set_axis(text), list(text[[299, 399]])),
        (pl.from_pandas(frame[::-1].reset_index()), days),
        (pa.table(frame.reset_index()), days),
        (dd.from_pandas(frame, 2), days),
        (frame.to_xarray(), days),
    ]:
        windows = dict(rolling(OUMLE(), X, 300, step=100))
        assert list(windows) == labels
        for model, same in zip(windows.values(), expected.values(), strict=True):
            assert_allclose(model.drift_, same.drift_)


def test_a_series_and_a_covariance_roll(frame):
    for series in frame["a"], pl.Series(frame["a"]):
        [(_, model)] = rolling(OUMLE(), series, 400)
        assert_array_equal(model.drift_, OUMLE().fit(frame[["a"]]).drift_)
    [(_, model)] = rolling(RIECovariance(), frame, 300, step=200)
    assert_array_equal(model.covariance_, RIECovariance().fit(frame[100:]).covariance_)


def test_times_and_exog_are_cut_with_the_rows(frame):
    rng = np.random.default_rng(0)
    times = rng.uniform(0.5, 1.5, 400).cumsum()
    exog = pd.DataFrame(rng.standard_normal((400, 2)), frame.index, ["u", "v"])
    X, u, cut = frame.to_numpy(), exog.to_numpy(), slice(20, 320)
    _, model = next(rolling(OUMLE(), X, 300, step=80, times=times, exog=u))
    alone = OUMLE().fit(X[cut], times=times[cut], exog=u[cut])
    assert_array_equal(model.exog_effect_, alone.exog_effect_)

    _, model = next(rolling(OUMLE(), frame, 300, step=80, exog=exog[::-1]))
    assert_allclose(model.exog_effect_, OUMLE().fit(X[cut], exog=u[cut]).exog_effect_)
    with pytest.raises(ValueError, match="in fit it had"):
        model.predict(frame, exog=exog[["v", "u"]])


@pytest.mark.parametrize("n_jobs", [None, 2])
def test_each_kind_of_warning_is_raised_once(n_jobs):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.standard_normal((400, 3)), columns=["St. Louis", "b", "c"])
    X.iloc[:, :2] = X.iloc[:, :2].cumsum()
    X.iloc[:200, 2] = X.iloc[:200, 2].cumsum()
    with pytest.warns(PathWarning) as caught:
        list(rolling(OULasso(adjust=None), X, 100, step=25, n_jobs=n_jobs))
    text = " ".join(str(warning.message) for warning in caught)
    for kind in "No mean reversion", "Pass a longer path", "show no memory":
        assert text.count(kind) == 1
    assert "the window that ends at 99" in str(caught[0].message)
    assert {warning.filename for warning in caught} == {__file__}


def test_an_error_names_its_window_and_loses_no_earlier_one(frame):
    frame.iloc[200:, 2] = frame.iloc[200:, 1]
    windows = rolling(OUMLE(), frame, 200, step=200)
    assert next(windows)[1].n_features_in_ == 3
    with pytest.raises(ValueError, match=r"(?s)singular.*window that ends at 2021-07"):
        next(windows)


def test_warnings_of_other_estimators_keep_their_category(frame):
    class Noisy(BaseEstimator):
        def fit(self, X):
            warnings.warn(f"Mean of {X.iloc[0, 0]}", FutureWarning, stacklevel=1)

    with pytest.warns(FutureWarning, match="Mean of") as caught:
        assert len(list(rolling(Noisy(), frame, 390))) == 11
    assert len(caught) == 1


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"window": 401}, "window is 401 rows, but X has only 400"),
        ({"window": "200D"}, "window must be an integer"),
        ({"step": 0}, "step must be"),
        ({"n_jobs": 0}, "n_jobs must be"),
        ({"times": np.arange(399)}, "times must hold"),
        ({"exog": np.ones(399)}, "exog must have a row"),
        ({"X": np.ones((2, 400, 3))}, "one path"),
    ],
)
def test_bad_arguments_are_refused_at_the_call(frame, arguments, message):
    with pytest.raises(ValueError, match=message):
        rolling(OULasso(), **{"X": frame, "window": 100} | arguments)


@pytest.mark.filterwarnings("ignore::ouslope.PathWarning")
def test_short_windows_keep_the_links_that_a_slow_common_factor_makes():
    own = OUSimulator(1.2 * np.eye(50), random_state=2).sample(212)
    X = own + OUSimulator([[0.1]], random_state=102).sample(212) / 10
    for _, model in rolling(OULasso(adjust=None), X, 200, step=12):
        assert np.count_nonzero(model.drift_) > 2 * 50
