import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from ouslope import OUMLE, OUSimulator

N = 90
ROWS = OUSimulator([[0.7, 0], [-0.5, 0.7]], random_state=0).sample(N)
DAYS = pd.bdate_range("2024-01-01", periods=N + 40, name="day")
ZONE = "Europe/London"
INDEXES = {
    "business days": DAYS,
    "Sunday to Thursday": DAYS - pd.Timedelta("1D"),
    "days across a change of clocks": pd.date_range(
        "2023-12-20 09:00", periods=N + 40, tz=ZONE
    ),
    "hours across it": pd.date_range("2024-10-23", periods=N + 40, freq="h", tz=ZONE),
    "quarters": pd.period_range("1990Q1", periods=N + 40, freq="Q"),
    "durations": pd.timedelta_range("0s", periods=N + 40, freq="720ms"),
    "years": pd.Index(np.arange(1900, 1900 + N + 40), name="year"),
    "seconds": pd.Index(np.arange(N + 40) * 0.5),
    "numbers": pd.RangeIndex(N + 40),
    "mid-months": pd.date_range(
        "1990-01-15", periods=N + 40, freq=pd.DateOffset(months=1)
    ),
    **{
        freq: pd.date_range("1900", periods=N + 40, freq=freq)
        for freq in ["W-FRI", "MS", "ME", "BME", "BMS", "QE", "YE", "15min"]
    },
}


@pytest.mark.parametrize("name", INDEXES)
def test_a_forecast_continues_the_index(name):
    index = INDEXES[name]
    X = pd.DataFrame(ROWS, index[:N], ["a", "b"])
    model = pickle.loads(pickle.dumps(OUMLE().fit(X)))
    frames = model.forecast(X, 40, as_frame=True)
    for frame, array in zip(frames, model.forecast(X, 40), strict=True):
        assert frame.index.equals(index[N:])
        assert (frame.index.name, list(frame)) == (index.name, ["a", "b"])
        assert_array_equal(frame, array)
    assert model.forecast(X.iloc[-1:], 40, as_frame=True)[0].index.equals(index[N:])


def test_dates_may_come_in_any_order_and_container():
    X = pd.DataFrame(ROWS, DAYS[:N], ["a", "b"])[::-1]
    polars = pl.from_pandas(X.reset_index())
    for table in X, X.reset_index(), polars, polars.cast({"day": pl.Date}):
        model = OUMLE().fit(table)
        assert list(model.forecast(table, 40, as_frame=True)[0].index) == list(DAYS[N:])
        expected = model.predict(table, as_frame=True)
        assert list(expected.index) == list(X.index)
        assert_array_equal(expected[["a", "b"]], model.predict(table))


def test_polars_keeps_its_time_zone():
    index = INDEXES["hours across it"]
    X = pl.from_pandas(pd.DataFrame(ROWS, index[:N], ["a", "b"]).reset_index())
    later = OUMLE().fit(X).forecast(X, 40, as_frame=True)[0].index
    assert list(later) == list(index[N:])
    assert str(later.tz) == ZONE


def test_a_step_of_time_unit_dates_the_forecast():
    X = pd.DataFrame(ROWS, DAYS[:N])
    later = OUMLE(time_unit="1D", dt=7).fit(X).forecast(X, 2, as_frame=True)[0].index
    assert list((later - DAYS[N - 1]).days) == [7, 14]


def test_arrays_are_numbered_and_each_path_has_a_frame():
    model, paths = OUMLE().fit(ROWS), ROWS.reshape(3, -1, 2)
    mean = model.forecast(ROWS, 2, as_frame=True)[0]
    assert (list(mean.index), list(mean)) == ([N, N + 1], [0, 1])
    assert_array_equal(model.predict(paths, as_frame=True), model.predict(paths))
    frames = [pd.DataFrame(ROWS[:9], DAYS[:9]), pd.DataFrame(ROWS[:5], DAYS[20:25])]
    for expected, X in zip(model.predict(frames, as_frame=True), frames, strict=True):
        assert list(expected.index) == list(X.index)
        assert_allclose(expected, model.predict(X))
    with pytest.raises(ValueError, match="as_frame must be"):
        model.predict(ROWS, as_frame="yes")


@pytest.mark.parametrize("name", ["spread", None])
@pytest.mark.parametrize("index", [DAYS[:N], DAYS[:N].astype(str), None])
def test_a_series_is_a_frame_of_one_column(name, index):
    series = pd.Series(ROWS[:, 0], index, name=name)
    model, same = OUMLE().fit(series), OUMLE().fit(series.to_frame())
    assert_array_equal(model.drift_, same.drift_)
    assert_array_equal(model.predict(series), same.predict(series.to_frame()))
    assert list(model.forecast(series, 3, as_frame=True)[0]) == [name or 0]
    assert_allclose(OUMLE().fit(pl.Series("x", ROWS[:, 0])).drift_, same.drift_)
