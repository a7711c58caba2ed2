import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.model_selection import KFold

from ouslope import PathWarning

N = 600
DAYS = pd.bdate_range("2019-01-07", periods=N)
MINUTES = pd.date_range("2020", periods=N, freq="min")
MONTHS = pd.date_range("1960", periods=N, freq="MS")


def week(days, start="2019-01-07", periods=N):
    return pd.bdate_range(start, periods=periods, freq="C", weekmask=days)


def moved(index, unit, choices):
    return index + pd.to_timedelta(np.random.default_rng(0).choice(choices, N), unit)


CALENDARS = {
    "a stray Saturday": DAYS[:-1].insert(105, pd.Timestamp("2019-06-01")),
    "Sunday to Thursday": week("Sun Mon Tue Wed Thu"),
    "Saturday to Wednesday": week("Sat Sun Mon Tue Wed"),
    "six days": week("Mon Tue Wed Thu Fri Sat"),
    "four days": week("Mon Tue Wed Thu"),
    "three a week": week("Mon Wed Fri"),
    "two a week": week("Mon Thu"),
    "Sydney in UTC": DAYS.tz_localize("Australia/Sydney").tz_convert("UTC"),
    "London in UTC": DAYS.tz_localize("Europe/London").tz_convert("UTC"),
    "any office hour": moved(DAYS, "h", range(9, 18)),
    "holidays move Fridays": moved(week("Fri"), "D", [0] * 6 + [-1]),
    "jitter": moved(MINUTES, "s", range(-5, 6)),
    "fine jitter": moved(MINUTES, "ms", range(3000)),
    "twice a month": pd.date_range("1990", periods=N, freq="SME"),
    "dekads": MONTHS[:200].repeat(3) + pd.to_timedelta([0, 10, 20] * 200, "D"),
    "yyyymm": MONTHS.strftime("%Y%m").astype(int),
    "yyyymmdd": DAYS.strftime("%Y%m%d").astype(int),
    "yyyymmddhhmm": MINUTES.strftime("%Y%m%d%H%M").astype(int),
    "Unix seconds": DAYS.as_unit("s").astype(int),
    "Unix milliseconds": DAYS.as_unit("ms").astype(int),
    "row numbers": pd.RangeIndex(N),
    "every fifth row": pd.RangeIndex(3, 5 * N, 5),
    "rounded years": pd.Index(np.round(1950 + np.arange(N) / 12, 2)),
}


def neighbours(kept):
    return [(k, k + 1) for k in kept[:-1][np.diff(kept) == 1]]


@pytest.mark.parametrize("name", CALENDARS)
def test_rows_are_joined_unless_one_is_missing(read, frame, pairs, name):
    X = frame(CALENDARS[name])
    assert read(X).n_transitions == N - 1
    kept = np.setdiff1d(np.arange(N), np.arange(13, N, 17))
    assert pairs(read(X.iloc[kept])) == neighbours(kept)


@pytest.mark.filterwarnings("ignore::ouslope.PathWarning")
@pytest.mark.parametrize("name", list(CALENDARS)[1:])
def test_shuffled_folds_join_only_neighbours(read, frame, pairs, model, name):
    X = frame(CALENDARS[name])
    for train, test in KFold(5, shuffle=True, random_state=0).split(X):
        assert pairs(read(X.iloc[train], model)) == neighbours(train)
        assert pairs(read(X.iloc[test], model, reset=False)) == neighbours(test)


@pytest.mark.parametrize("name", CALENDARS)
@pytest.mark.parametrize("size", [1, 7, 40])
def test_a_stream_learns_the_calendar_in_its_first_weeks(
    read, frame, pairs, model, name, size
):
    kept = np.setdiff1d(np.arange(120), [50, 79, 80])
    X, found, tail = frame(CALENDARS[name]).iloc[kept], [], None
    for start in range(0, len(X), size):
        options = {"reset": not start, "need_transitions": start > 0, "after": tail}
        paths = read(X.iloc[start : start + size], model, **options)
        found, tail = found + pairs(paths), paths.tail
    assert set(found) <= set(neighbours(kept))
    assert all(size < 40 and k < 20 for k, _ in set(neighbours(kept)) - set(found))


@pytest.mark.parametrize("share", [0.08, 0.1, 0.12, 0.3])
@pytest.mark.parametrize(
    "index", [range(10_000), pd.date_range("1990", periods=10_000)]
)
def test_a_grid_that_lost_most_rows_keeps_its_step(read, frame, pairs, share, index):
    kept = np.flatnonzero(np.random.default_rng(0).random(10_000) < share)
    with pytest.warns(PathWarning):
        assert pairs(read(frame(index).iloc[kept])) == neighbours(kept)


def test_the_working_week_may_change(read, frame):
    early = week("Mon Tue Wed Thu Fri Sat", "1940", 2000)
    late = pd.bdate_range(early[-1] + pd.Timedelta("1D"), periods=2000)
    assert read(frame(early.append(late))).n_transitions > 3985


def test_pieces_numbered_afresh_continue_a_stream(read, frame, model):
    tail = read(frame(range(9)), model).tail
    for piece in frame(range(5)), frame([3, 4, 5, 6, 7]), frame(range(9, 14)):
        assert read(piece, model, reset=False, after=tail).n_transitions == 5
    assert read(frame(range(10, 15)), model, reset=False, after=tail).n_transitions == 4


def test_row_numbers_that_come_to_look_like_dates_stay_numbers(read, frame, model):
    tail = read(frame(range(199_990, 200_001)), model).tail
    piece = frame(range(200_001, 200_005))
    assert read(piece, model, reset=False, after=tail).n_transitions == 4


def test_numbers_that_spell_dates_are_sorted(read, frame):
    X = frame(CALENDARS["yyyymmdd"])
    assert_array_equal(read(X[::-1]).rows, X)


@given(st.sets(st.integers(0, 40), min_size=25))
def test_dropping_rows_with_holes_changes_no_transition(
    read, reader, frame, pairs, kept
):
    X = frame(range(41))
    holed = X.where(X["a"].isin(kept), axis=0)
    options = {"need_transitions": False, "rows_as_given": True}
    dropped = read(holed.dropna(), clone(reader), **options)
    assert pairs(dropped) == pairs(read(holed, **options))


@pytest.mark.parametrize(
    ("unit", "months"),
    [
        *[(unit, 1) for unit in ("1MS", "ME", "1 month", pd.offsets.MonthEnd())],
        *[(unit, 3) for unit in ("3MS", "QE", pd.DateOffset(months=3))],
        *[(unit, 12) for unit in ("YS", pd.offsets.YearEnd(), pd.DateOffset(years=1))],
    ],
)
def test_a_time_unit_counts_calendar_months(read, frame, model, unit, months):
    kept = np.delete(np.arange(N), [5, 6, 20])
    paths = read(frame(MONTHS[kept]), model, time_unit=unit)
    assert_allclose(paths.steps, np.diff(kept) / months)
    assert model.step_ == pd.DateOffset(months=months)
