from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from ouslope import PathWarning
from ouslope._input import transitions


@given(
    st.lists(st.lists(st.booleans(), min_size=1, max_size=9), min_size=1, max_size=4)
)
def test_transitions_are_the_pairs_of_complete_neighbours(read, rows, pairs, holes):
    X = [rows(len(path), 10 * k) for k, path in enumerate(holes)]
    for path, missing in zip(X, holes, strict=True):
        path[missing, 1] = np.nan
    expected = [
        (x[0], y[0])
        for path in X
        for x, y in pairwise(path)
        if np.isfinite(x + y).all()
    ]
    assert pairs(read(X, need_transitions=False)) == expected


def test_holes_and_infinities_are_found_far_into_the_data(read):
    X = np.zeros((300_000, 3))
    X[200_000, 1] = np.nan
    assert_array_equal(np.flatnonzero(~read(X).complete), [200_000])
    X[290_000, 2] = -np.inf
    with pytest.raises(ValueError, match="infinity in row 290000, column 2"):
        read(X)


def test_an_infinity_is_located_in_the_input(read, frame):
    X = frame(pd.date_range("2020", periods=9)[::-1])
    Y = X.replace(2.5, np.inf)
    with pytest.raises(ValueError, match="row 2 of path 1, column 'b'"):
        read([X, Y])


def test_losing_over_a_fifth_warns_and_names_the_column(read, frame):
    X = frame(range(101))
    X.iloc[:20, 1] = np.nan
    assert read(X).n_transitions == 80
    X.iloc[20, 1] = np.nan
    with pytest.warns(PathWarning, match=r"79 of 100.*\(column 'b' has 21\)"):
        read(X)
    assert read(X, rows_as_given=True).n_transitions == 79
    assert read(X, need_transitions=False).n_transitions == 79


def test_losing_over_a_fifth_to_gaps_blames_the_index(read, frame):
    hours = np.cumsum([1, 1, 5] * 10)
    with pytest.warns(PathWarning, match=r"gaps in the index.*time_unit='1h'"):
        read(frame(pd.to_timedelta(hours, unit="h")))


def test_one_transition_is_scored_and_one_row_predicted(read, rows, model):
    read(rows(3), model)
    assert read(rows(2), model, reset=False).n_transitions == 1
    assert read(rows(1), model, reset=False, need_transitions=False).steps.shape == (0,)
    with pytest.raises(ValueError, match="1 sample"):
        read(rows(1), model, reset=False)


def test_transitions_skip_holes_and_gaps_and_read_back_the_same(read, frame, pairs):
    X = frame(pd.bdate_range("2024-01-01", periods=30)).astype(np.float32)
    X = X.drop(X.index[7]).replace(20.5, np.nan).iloc[::-1]
    cut = transitions(X)
    assert cut.dtype == np.float32
    assert cut[:, 0, 0].tolist() == [k for k in range(29) if k not in (6, 7, 19, 20)]
    assert_array_equal(cut[:, 1], cut[:, 0] + 1)
    assert pairs(read(cut)) == pairs(read(X))
