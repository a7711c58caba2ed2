import pickle
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from sklearn.base import clone

from ouslope import PathWarning


def stream(read, pieces, model, **options):
    tail = None
    for piece in pieces:
        first = tail is None
        paths = read(
            piece, model, reset=first, need_transitions=not first, after=tail, **options
        )
        tail = pickle.loads(pickle.dumps(paths.tail))
        yield paths


@pytest.mark.parametrize("freq", ["B", "D", "W", "BME", "QS", "h"])
@given(
    start=st.integers(0, 400),
    holiday=st.integers(0, 4),
    cuts=st.sets(st.integers(1, 18), max_size=8),
)
@example(start=4, holiday=0, cuts=set(range(1, 19)))
@example(start=4, holiday=1, cuts=set(range(1, 19)))
def test_pieces_give_the_transitions_of_the_whole(
    read, reader, frame, pairs, freq, start, holiday, cuts
):
    day = np.datetime64("2024-01-01") + np.timedelta64(start, "D")
    X = frame(pd.date_range(day, periods=20, freq=freq, tz="Europe/Paris"))
    X = X.drop(X.index[holiday])
    whole, streamed = clone(reader), clone(reader)
    pieces = [X.iloc[a:b] for a, b in pairwise([0, *sorted(cuts), len(X)])]
    found = []
    for piece, paths in zip(pieces, stream(read, pieces, streamed), strict=True):
        found += pairs(paths)
        assert_array_equal(paths.restore(paths.rows), piece)
    assert found == pairs(read(X, whole))
    assert streamed.step_ == whole.step_


def test_a_weekend_row_ends_the_business_calendar(read, frame, pairs, model):
    X = frame(pd.date_range("2024-01-01", periods=20))
    pieces = [X.iloc[:3], X.iloc[3:12], X.iloc[14:]]
    found = [pair for paths in stream(read, pieces, model) for pair in pairs(paths)]
    assert found == pairs(read(pd.concat(pieces)))


def test_a_piece_starts_from_a_copy_of_the_last_row(read, rows, pairs):
    X = rows(3)
    tail = read(X, times=[0, 1, 2]).tail
    X[:] = np.nan
    paths = read(rows(1, 3), reset=False, times=[2.5], after=tail)
    assert pairs(paths) == [(2, 3)]
    assert_array_equal(paths.steps, [0.5])


def test_a_hole_at_the_end_of_a_piece_breaks_the_path(read, rows, pairs, model):
    pieces = [rows(3), np.full((1, 2), np.nan), rows(2, 4)]
    assert pairs(list(stream(read, pieces, model))[-1]) == [(4, 5)]


def test_independent_paths_do_not_continue_the_tail(read, rows, pairs):
    tail = read(rows(3)).tail
    for X in rows(4, 10).reshape(2, 2, 2), [rows(2, 10), rows(2, 12)]:
        assert pairs(read(X, reset=False, after=tail)) == [(10, 11), (12, 13)]


def test_a_piece_must_follow_the_tail_on_the_same_clock(read, frame, model):
    X = frame(pd.date_range("2024-01-01", periods=9))
    tail = read(X.iloc[:5], model).tail
    with pytest.raises(ValueError, match="2024-01-05, which is not after"):
        read(X.iloc[4:], model, reset=False, after=tail)
    with pytest.raises(ValueError, match="came with dates, but X comes with no time"):
        read(X.iloc[5:].reset_index(drop=True), model, reset=False, after=tail)


def test_a_lossy_stream_warns_once(read, rows, model):
    X = rows(100)
    X[::4] = np.nan
    with pytest.warns(PathWarning, match="NaN") as record:
        list(stream(read, X[:, None], model))
    assert len(record) == 1
