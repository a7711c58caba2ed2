import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from sklearn.model_selection import KFold, ShuffleSplit

TIMES = np.array([0, 1, 3, 7])


def test_times_replace_dt(read, rows):
    paths = read(rows(4), times=TIMES, dt=9)
    assert_array_equal(paths.steps, [1, 2, 4])
    assert (paths.step, paths.clock.is_timed) == (None, True)


@pytest.mark.parametrize(
    "times",
    [
        TIMES,
        pd.Series(TIMES),
        [TIMES, TIMES],
        np.stack([TIMES, TIMES + 1]),
        [*TIMES] * 2,
    ],
)
def test_times_are_shared_or_per_path_or_per_row(read, rows, times):
    for X in [rows(4), rows(4)], np.stack([rows(4), rows(4)]):
        assert_array_equal(read(X, times=times).steps, [1, 2, 4, np.nan, 1, 2, 4])


def test_paths_of_unequal_length_have_their_own_times(read, rows):
    paths = read([rows(4), rows(2)], times=[TIMES, [0.5, 1]])
    assert_array_equal(paths.steps, [1, 2, 4, np.nan, 0.5])


@pytest.mark.parametrize(
    "times",
    [
        np.arange(999) * 0.1,
        np.arange(999, dtype=np.float32) * np.float32(0.1),
        1.7e9 + np.arange(999) * 0.1,
    ],
)
@pytest.mark.parametrize("scale", [2.0**-60, 1, 2.0**60])
def test_times_even_to_rounding_share_a_step(read, rows, times, scale):
    paths = read(rows(999), times=times * scale)
    assert paths.step / scale == pytest.approx(0.1)
    assert (paths.steps == paths.step).all()


def test_tiny_uneven_steps_stay_uneven(read, rows):
    assert read(rows(4), times=TIMES * 1e-20).step is None


def test_integer_times_keep_every_digit(read, rows):
    assert_array_equal(read(rows(4), times=2**62 + TIMES).steps, [1, 2, 4])
    assert_array_equal(read(rows(3), times=np.int8([-100, 100, 101])).steps, [200, 1])


@pytest.mark.parametrize(
    ("times", "message"),
    [
        (TIMES[:3], r"each of the 4 rows of X; got shape \(3,\)"),
        (1.0, "each of the 4 rows"),
        ([TIMES, TIMES], "each of the 4 rows"),
        ([0, 1, 1, 2], "1 is repeated, in row 1 and row 2"),
        ([0, np.nan, 1, 2], "row 1 of X is missing"),
        ([0, 1, 2, np.inf], "infinity for row 3"),
        ([-1.7e308, -1e308, 1e308, 1.7e308], "overflow"),
        (pd.date_range("2020", periods=4), "time_unit"),
        (list("0123"), "must hold numbers"),
    ],
)
def test_bad_times_are_refused(read, rows, times, message):
    with pytest.raises(ValueError, match=message):
        read(rows(4), times=times)


def test_times_may_not_contradict_the_index_or_have_a_unit(read, frame):
    X = frame(pd.date_range("2020", periods=4))
    assert_array_equal(read(X.iloc[::-1], times=TIMES[::-1]).rows, X)
    with pytest.raises(ValueError, match="different orders"):
        read(X.iloc[::-1], times=TIMES)
    with pytest.raises(ValueError, match="Leave one of them out"):
        read(X, times=TIMES, time_unit="1h")


SPLITTERS = [
    KFold(4),
    KFold(4, shuffle=True, random_state=0),
    ShuffleSplit(4, test_size=0.15, random_state=0),
]


@pytest.mark.parametrize("splitter", SPLITTERS)
def test_no_splitter_falsifies_a_step_with_times(read, frame, model, splitter):
    X, times = frame(range(300)), np.random.default_rng(0).random(300).cumsum()
    for train, test in splitter.split(X):
        for fold in train, test:
            paths = read(X.iloc[fold], model, reset=fold is train, times=times[fold])
            assert_array_equal(paths.rows[:, 0], np.sort(fold))
            assert_array_equal(paths.steps, np.diff(times[np.sort(fold)]))


@pytest.mark.filterwarnings("ignore::ouslope.PathWarning")
@pytest.mark.parametrize("freq", ["B", "D", "ME", "min"])
@pytest.mark.parametrize("splitter", SPLITTERS)
def test_no_splitter_joins_dated_rows(read, frame, pairs, model, splitter, freq):
    X = frame(pd.date_range("2000", periods=300, freq=freq))
    for train, test in splitter.split(X):
        for fold in train, test:
            paths = read(X.iloc[fold], model, reset=fold is train)
            assert pairs(paths) == [(k, k + 1) for k in sorted(fold) if k + 1 in fold]


@pytest.mark.parametrize(
    ("freq", "expected"), [("B", [(3, 4), (4, 5)]), ("D", [(3, 4)])]
)
def test_a_sparse_fold_is_read_quietly_by_the_fitted_calendar(
    read, frame, pairs, model, freq, expected
):
    X = frame(pd.date_range("2024-01-01", periods=20, freq=freq))
    read(X, model)
    fold = X.loc[[f"2024-01-{day:02}" for day in (2, 4, 5, 8, 10)]]
    assert pairs(read(fold, model, reset=False)) == expected
