import io
from datetime import timedelta

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from ouslope import PathWarning

DAY, HOUR = pd.Timedelta(days=1), pd.Timedelta(hours=1)
MONTH, QUARTER, YEAR = (pd.DateOffset(months=k) for k in (1, 3, 12))


def dates(freq, start="2024-03-01", tz=None, periods=60):
    return pd.date_range(start, periods=periods, freq=freq, tz=tz)


NEW_YORK = dates("B", tz="America/New_York")
GRIDS = {
    **{unit: (dates("h").as_unit(unit), HOUR) for unit in ("s", "ms", "us", "ns")},
    **{freq: (dates(freq), MONTH) for freq in ("ME", "MS", "BME", "BMS", "WOM-3FRI")},
    **{freq: (dates(freq), QUARTER) for freq in ("QE", "QS", "BQE")},
    **{freq: (dates(freq, "1870"), YEAR) for freq in ("YE", "YS", "BYE")},
    **{f"{n} days": (dates(f"{n}D"), n * DAY) for n in (1, 7, 28, 30, 365)},
    "nanoseconds": (pd.to_datetime(2**60 + 3 * np.arange(60)), pd.Timedelta(3)),
    "three months": (dates("MS", "2024-07-01", periods=3), MONTH),
    "middle ages": (
        pd.Index(np.arange("1200", "1260", dtype="M8[Y]").astype("M8[s]")),
        YEAR,
    ),
    "business days": (dates("B"), DAY),
    "local days": (NEW_YORK, DAY),
    "days east of UTC": (dates("B", tz="Asia/Tokyo"), DAY),
    "UTC days shown locally": (dates("D", tz="UTC").tz_convert("Europe/Paris"), DAY),
    "clocks forward": (dates("h", "2024-03-30", "Europe/Paris"), HOUR),
    "clocks back": (dates("h", "2024-10-26", "Europe/Paris"), HOUR),
    "monthly periods": (dates("ME").to_period("M"), MONTH),
    "weekly periods": (dates("W").to_period("W"), 7 * DAY),
    "daily periods": (dates("B").to_period("D"), DAY),
    "durations": (pd.to_timedelta(np.arange(60), unit="D"), DAY),
    "text": (dates("B").astype(str), DAY),
    "padded text": (" " + dates("B").astype(str), DAY),
    "text months": (dates("MS").strftime("%Y-%m"), MONTH),
    "text with offsets": (NEW_YORK.astype(str), DAY),
    "text hours with offsets": (
        dates("h", "2024-10-26", "Europe/Paris").astype(str),
        HOUR,
    ),
    "date objects": (pd.Index(dates("B").date), DAY),
    "datetime objects": (NEW_YORK.astype(object), DAY),
    "categories": (pd.CategoricalIndex(dates("B")), DAY),
    "Arrow dates": (pd.Index(dates("B").date, dtype=pd.ArrowDtype(pa.date32())), DAY),
    "Arrow stamps": (
        NEW_YORK.astype(pd.ArrowDtype(pa.timestamp("us", "America/New_York"))),
        DAY,
    ),
    "Arrow durations": (
        pd.to_timedelta(np.arange(60), unit="h").astype("duration[us][pyarrow]"),
        HOUR,
    ),
}


@pytest.mark.parametrize("name", GRIDS)
def test_a_regular_index_in_any_order_is_one_even_path(read, frame, model, name):
    index, step = GRIDS[name]
    X = frame(index)
    for given in X, X.iloc[::-1], X.sample(frac=1, random_state=0):
        paths = read(given, model, dt=0.25)
        assert model.step_ == step
        assert_array_equal(paths.rows, X)
        assert_array_equal(paths.steps, np.full(len(X) - 1, 0.25))
        assert_array_equal(paths.restore(paths.rows), given)
        assert (paths.step, paths.clock.is_timed) == (0.25, False)


@pytest.mark.parametrize("name", [name for name in GRIDS if name != "three months"])
def test_a_missing_row_breaks_the_path(read, frame, pairs, name):
    X = frame(GRIDS[name][0]).iloc[np.arange(60) != 30]
    assert pairs(read(X)) == [(k, k + 1) for k in range(59) if k not in (29, 30)]


def test_nights_break_minute_bars(read, frame, model):
    index = dates("min", periods=3 * 1440)
    paths = read(frame(index[index.hour == 10]), model)
    assert model.step_ == pd.Timedelta(minutes=1)
    assert paths.n_transitions == 3 * 59


def test_monday_does_not_follow_friday_in_data_with_weekends(read, frame, pairs):
    X = frame(dates("D", "2024-01-01"))
    assert (4, 7) not in pairs(read(X.drop(X.index[[5, 6]])))


def test_the_step_is_the_smallest_spacing_with_a_tenth_of_the_gaps(read, frame, model):
    def spaced(n_short):
        hours = np.cumsum([0] + [1] * n_short + [2] * (100 - n_short))
        return frame(pd.to_timedelta(hours, unit="h"))

    assert read(spaced(9), model).n_transitions == 91
    assert model.step_ == 2 * HOUR
    with pytest.warns(PathWarning):
        assert read(spaced(10), model).n_transitions == 10
    assert model.step_ == HOUR


@pytest.mark.parametrize(("step", "unit"), [(0.1, "s"), (1 / 3, "s"), (1 / 252, "D")])
def test_rounding_in_durations_is_no_gap(read, frame, step, unit):
    X = frame(pd.to_timedelta(np.arange(500) * step, unit=unit))
    assert read(X).n_transitions == 499
    assert read(X, time_unit=f"1{unit}").step == pytest.approx(step)


@pytest.mark.parametrize("mean", [60, 30 * 86_400])
@pytest.mark.parametrize(
    "unit", ["1h", "60min", timedelta(hours=1), np.timedelta64(1, "h")]
)
def test_irregular_stamps_need_a_time_unit(read, frame, mean, unit):
    seconds = np.random.default_rng(0).exponential(mean, 200).cumsum()
    X = frame(pd.Timestamp("2000") + pd.to_timedelta(seconds, unit="s"))
    with pytest.raises(ValueError, match=r"no usual spacing.*time_unit"):
        read(X)
    paths = read(X, time_unit=unit)
    assert_allclose(paths.steps, np.diff(seconds) / 3600, rtol=1e-6)
    assert paths.step is None
    assert read(X.iloc[::-1], rows_as_given=True).n_transitions == 199


def test_a_time_unit_counts_weekends_but_not_clock_changes(read, frame, model):
    paths = read(frame(NEW_YORK), model, time_unit="1D", dt=2)
    assert_array_equal(paths.steps, np.where(NEW_YORK.day_of_week[:-1] == 4, 3, 1))
    assert model.step_ == 2 * DAY


@pytest.mark.parametrize("unit", [1, "1", "-1h", "0s", "1M", "day-ish", pd.NaT, True])
def test_a_time_unit_is_a_positive_duration(read, frame, unit):
    with pytest.raises(ValueError, match="time_unit must be"):
        read(frame(dates("h")), time_unit=unit)


def test_a_time_unit_needs_a_time_index_except_to_predict(read, rows, model):
    with pytest.raises(ValueError, match="has no such index"):
        read(rows(5), time_unit="1h")
    options = {"reset": False, "need_transitions": False, "time_unit": "1h"}
    assert len(read(rows(5), model, **options).rows) == 5


@pytest.mark.parametrize("dt", [0, -1, np.nan, np.inf, "1h", None])
def test_dt_is_a_positive_number(read, rows, dt):
    with pytest.raises(ValueError, match="dt must be"):
        read(rows(5), dt=dt)


def test_each_path_of_a_list_has_its_own_index(read, frame, model):
    first, second = frame(dates("B")), frame(dates("B", "2024-03-05").as_unit("s"))
    paths = read([first.iloc[::-1], second], model)
    assert paths.n_transitions == 118
    assert_array_equal(paths.rows, np.vstack([first, second]))
    assert_array_equal(paths.restore(paths.rows)[0], first.iloc[::-1])
    with pytest.raises(ValueError, match="dates and some have no time index"):
        read([first, second.reset_index(drop=True)])


def test_a_refit_forgets_the_calendar(read, frame, rows, model):
    read(frame(dates("h")), model)
    assert read(frame(dates("B")), model).n_transitions == 59
    read(rows(5), model)
    assert not hasattr(model, "step_")


def test_a_score_at_another_spacing_is_refused(read, frame, model):
    read(frame(dates("h")), model)
    with pytest.raises(ValueError, match=r"no complete.*usual spacing \(1h"):
        read(frame(dates("D")), model, reset=False)


def test_a_gap_in_a_numeric_index_breaks_the_path(read, frame, pairs, model):
    X = frame([1, 2, 3, 4, 5, 50, 51, 52])
    assert pairs(read(X, model)) == [(k, k + 1) for k in range(7) if k != 4]
    assert not hasattr(model, "step_")


@pytest.mark.parametrize(
    ("index", "message"),
    [
        (list("wxyz"), "'w' of row 0 is not an ISO date"),
        (["1001", "1002", "1003", "1004"], "not an ISO date"),
        (["01/02/2024", "02/02/2024", "03/02/2024", "04/02/2024"], "format="),
        (pd.MultiIndex.from_product([[0, 1], [0, 1]]), "MultiIndex.*list of paths"),
        ([3, 2, 1, 0], r"3 is followed by 2.*sort_index"),
        ([0, 0, 1, 1], "list of paths"),
    ],
)
def test_an_order_in_doubt_is_refused_unless_waived(read, frame, index, message):
    X = frame(index)
    with pytest.raises(ValueError, match=message):
        read(X)
    assert_array_equal(read(X, rows_as_given=True).rows, X)
    assert_array_equal(read(X, times=[0, 1, 2, 3]).rows, X)


@pytest.mark.parametrize("convert", [pd.Index, pd.to_datetime])
def test_a_repeated_or_missing_stamp_is_refused(read, frame, convert):
    days = ["2024-01-01", "2024-01-02", "2024-01-03"]
    with pytest.raises(ValueError, match=r"2024-01-02 is repeated, in row 1 and row 3"):
        read(frame(convert([*days, days[1]])))
    with pytest.raises(ValueError, match="stamp of row 3 of X is missing"):
        read(frame(convert([*days, None])))


def read_csv(text):
    return pd.read_csv(io.StringIO(text), index_col=0, parse_dates=True)


def test_blank_rows_of_a_spreadsheet_are_skipped(read, frame):
    X = frame(dates("B"))
    saved = read_csv(X.to_csv() + ",,\n,,\n")
    paths = read(saved)
    assert_array_equal(paths.rows, X)
    assert_array_equal(paths.restore(paths.rows), saved)


@pytest.mark.filterwarnings("ignore:Could not infer format")
@pytest.mark.parametrize("freq", ["B", "D", "12h", "W", "MS"])
@pytest.mark.parametrize("form", ["%d/%m/%y %H:%M", "%d/%m/%Y %H:%M"])
def test_day_first_dates_parsed_month_first_are_refused(read, frame, freq, form):
    text = frame(dates(freq, "2020-01-01")).to_csv(date_format=form)
    with pytest.raises(ValueError, match="format"):
        read(read_csv(text))
