"""The advice of refusals and warnings, followed as it is written."""

import re

import numpy as np
import pandas as pd
import pytest

from ouslope import PathWarning

DAYS = pd.date_range("2024", periods=30)


def follow(read, X, pattern):
    """Run the code in the refusal of ``X`` that matches ``pattern``."""
    with pytest.raises(ValueError, match=pattern) as refusal:
        read(X)
    code = re.search(pattern, str(refusal.value))[0]
    return eval(code, {"X": X, "pandas": pd})


@pytest.mark.parametrize("order", [[0, 1], [1, 0], [0, 1, 2], [2, 0, 1], [1, 2, 0]])
@pytest.mark.parametrize("time", [DAYS, range(30)])
def test_the_levels_of_an_index_become_paths_or_series(read, frame, order, time):
    levels = [time, ["x", "y"], [1, 2, 3]]
    X = frame(pd.MultiIndex.from_product([levels[k] for k in order]))
    paths = read(follow(read, X, r"\[path\.drop.*?\)\]"))
    assert paths.n_transitions == len(X) // 30 * 29
    assert read(follow(read, X, r"X\.unstack\(.*?\)")).n_transitions == 29


@pytest.mark.parametrize("word", [".", "n.a.", "#DIV/0!", " "])
def test_a_stray_word_becomes_a_hole(read, frame, word):
    X = frame(DAYS).astype({"b": str})
    X.iloc[4, 1] = word
    X["b"] = follow(read, X, r"pandas\.to_numeric\(.*?\)")
    assert read(X).n_transitions == 27


def test_a_column_of_names_splits_the_paths(read, frame):
    X = frame(DAYS.repeat(2)).assign(who=["x", "y"] * 30)
    assert read(follow(read, X, r"\[path\.drop.*?\)\]")).n_transitions == 58


def test_repeated_stamps_are_dropped(read, frame):
    X = frame(DAYS.repeat(2))
    assert read(follow(read, X, r"X\[~.*?\]")).n_transitions == 29


@pytest.mark.parametrize("freq", ["MS", "QE", "YE", "W", "90min", "250ms", "20us"])
def test_the_time_unit_advised_counts_the_gaps(read, frame, freq):
    kept = np.flatnonzero(np.arange(60) % 4)
    X = frame(pd.date_range("1950", periods=60, freq=freq)[kept])
    with pytest.warns(PathWarning, match="time_unit") as record:
        read(X)
    unit = re.search("time_unit='(.*?)'", str(record[0].message))[1]
    np.testing.assert_allclose(read(X, time_unit=unit).steps, np.diff(kept))


def test_an_uneven_numeric_index_gives_times_or_is_dropped(read, frame):
    X = frame(np.random.default_rng(0).exponential(size=500).cumsum())
    assert read(follow(read, X, r"X\.reset_index\(.*?\)")).n_transitions == 499
    assert read(X, times=X.index).n_transitions == 499
