import datetime
import tracemalloc
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal
from sklearn.base import BaseEstimator
from sklearn.utils.estimator_checks import (
    check_dataframe_column_names_consistency,
    parametrize_with_checks,
)
from sklearn.utils.validation import check_is_fitted

from ouslope._reading import read_input

VALUES = np.arange(60).reshape(20, 3)
FRAME = pd.DataFrame(VALUES, columns=["a", "b", "c"])
COLUMNS = FRAME.to_dict("list")


class Wrapped:
    def __array__(self, dtype=None, copy=None):
        return VALUES


def unaligned():
    memory = b"\0" + VALUES.astype(float).tobytes()
    return np.frombuffer(memory, offset=1).reshape(VALUES.shape)


CONTAINERS = {
    "integers": VALUES,
    "half": VALUES.astype(np.float16),
    "long double": VALUES.astype(np.longdouble),
    "big-endian": VALUES.astype(">f8"),
    "unaligned": unaligned(),
    "objects": VALUES.astype(object),
    "lists": VALUES.tolist(),
    "list of rows": list(VALUES),
    "__array__": Wrapped(),
    "pandas": FRAME,
    "mixed": FRAME.astype({"a": "float32", "b": object, "c": "category"}),
    "decimal": FRAME.map(Decimal),
    "nullable": FRAME.convert_dtypes(),
    "pandas Arrow": FRAME.convert_dtypes(dtype_backend="pyarrow"),
    "polars": pl.DataFrame(COLUMNS),
    "Arrow": pa.table(COLUMNS),
}


@pytest.mark.parametrize("name", CONTAINERS)
def test_every_container_gives_the_same_floats(read, name):
    X = CONTAINERS[name]
    for paths in read(X), read([X]):
        assert paths.rows.dtype == np.float64
        assert paths.rows.flags.aligned
        assert_array_equal(paths.rows, VALUES)
        assert_array_equal(paths.steps, np.ones(19))


def with_a_hole():
    hole = VALUES == 16
    nullable = FRAME.convert_dtypes().mask(hole)
    columns = {**COLUMNS, "b": [None if x == 16 else x for x in COLUMNS["b"]]}
    yield np.ma.masked_array(VALUES, hole)
    yield np.ma.masked_invalid(np.where(hole, np.inf, VALUES))
    yield [np.ma.masked_array(VALUES, hole)]
    yield list(np.ma.masked_array(VALUES, hole))
    yield np.where(hole, None, VALUES).tolist()
    yield from (nullable, nullable.astype(object), nullable.to_numpy())
    yield nullable.convert_dtypes(dtype_backend="pyarrow")
    yield from (pl.DataFrame(columns), pa.table(columns))


@pytest.mark.parametrize("X", list(with_a_hole()))
def test_every_kind_of_missing_value_breaks_the_path(read, X):
    paths = read(X)
    assert_array_equal(np.flatnonzero(~paths.complete), [5])
    assert_array_equal(np.flatnonzero(np.isnan(paths.transitions)), [4, 5])


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_floats_are_not_copied(read, dtype):
    X = VALUES.astype(dtype)
    for view in X, X[::-2, ::2], X.T.copy().T, X.reshape(4, 5, 3):
        assert np.shares_memory(read(view).rows, view)
    frame = FRAME.astype(dtype).copy()
    assert np.shares_memory(read(frame).rows, frame.to_numpy())


def test_a_memory_map_costs_no_memory_per_row(read, tmp_path):
    np.save(tmp_path / "X.npy", np.ones((2_000_000, 2), dtype=np.float32))
    X = np.load(tmp_path / "X.npy", mmap_mode="r")
    tracemalloc.start()
    paths = read(X, dt=0.5)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < len(X) / 2
    assert (paths.n_transitions, paths.step) == (len(X) - 1, 0.5)


def test_the_largest_floats_are_finite(read):
    assert read(np.full((9, 2), np.finfo(np.float32).max)).complete.all()


DAYS = [datetime.date(2020, 1, day) for day in range(1, 21)]


@pytest.mark.parametrize("table", [pd.DataFrame, pl.DataFrame, pa.table])
@pytest.mark.parametrize(
    "column",
    [
        DAYS,
        list(pd.DatetimeIndex(DAYS, tz="UTC").to_pydatetime()),
        [day - DAYS[0] for day in DAYS],
        list(map(str, DAYS)),
    ],
)
def test_one_date_column_gives_the_time_and_two_are_refused(read, model, table, column):
    columns = {**COLUMNS, "when": column}
    newest_first = table({name: values[::-1] for name, values in columns.items()})
    for X in newest_first, [newest_first]:
        assert_array_equal(read(X, model).rows, VALUES)
        assert_array_equal(model.feature_names_in_, ["a", "b", "c"])
        assert model.step_ == pd.Timedelta(days=1)
    with pytest.raises(ValueError, match="Column 'when' of X holds"):
        read(table({**columns, "also": column}))


@pytest.mark.parametrize(
    "index", [range(20, 0, -1), list("ab") * 10, pd.MultiIndex.from_arrays(VALUES.T)]
)
def test_a_date_column_overrules_the_index(read, index):
    X = FRAME.assign(when=pd.period_range("2020", periods=20, freq="M"))
    paths = read(X[::-1].set_axis(index))
    assert_array_equal(paths.rows, VALUES)
    assert paths.n_transitions == 19


def test_the_word_that_made_a_column_text_is_shown(read):
    with pytest.raises(ValueError, match=r"Column 'b'.*'\.' in row 2.*to_numeric"):
        read(pd.DataFrame({"a": [1, 2, 3], "b": ["1.5", "2", "."]}))
    with pytest.raises(ValueError, match=r"Column 1.*'x' in row 1"):
        read([[1, 2], [3, "x"], [5, 6]])


@pytest.mark.parametrize(
    ("X", "message"),
    [
        (np.ones((3, 10_001)), "transpose"),
        ([np.ones((3, 10_001))], "transpose"),
        (np.ones((2, 3)), "at least 3 rows"),
        (np.ones((5, 1, 3)), r"5 sample\(s\) in 5 path"),
        (np.ones((0, 4, 3)), "0 sample"),
        (np.ones((4, 0, 3)), "0 sample"),
        (np.ones((2, 2, 2, 2)), "must have shape"),
        (FRAME.iloc[0], r"1D Series.*to_frame\(\).T"),
        ([pd.Series(1.0, pd.DatetimeIndex(DAYS))] * 3, "pandas.concat"),
        ([[1, 2], [3], [4, 5]], "differ in shape"),
        (list(FRAME.groupby(FRAME.index // 5)), "groupby"),
        (FRAME[[]], "0 feature"),
        (FRAME.iloc[:0].astype(object), "0 sample"),
        ([], "Reshape"),
        ("path.csv", "Reshape"),
        (None, "Reshape"),
        ([VALUES, VALUES[:, :2]], r"Path 1 of X has shape \(20, 2\)"),
        ([VALUES, VALUES[:0]], "Path 1.*at least one row"),
        ([FRAME, FRAME[["b", "a", "c"]]], "Path 1.*same order"),
        ([VALUES, VALUES + 1j], "Complex data"),
    ],
)
def test_a_wrong_shape_is_refused_with_its_cause(read, X, message):
    with pytest.raises(ValueError, match=message):
        read(X)


def test_paths_are_never_joined(read, rows, pairs):
    expected = [(0, 1), (1, 2), (3, 4), (4, 5)]
    first, second = rows(3), rows(3, 3)
    ragged = np.array([first, second, rows(1, 6)], dtype=object)
    for X in np.stack([first, second]), (first, second.tolist()), ragged:
        assert pairs(read(X)) == expected
    assert_array_equal(read(ragged).bounds, [0, 3, 6, 7])


def test_features_are_counted_along_the_last_axis(read, model):
    read(np.ones((4, 5, 3)), model)
    assert model.n_features_in_ == 3
    with pytest.raises(ValueError, match="X has 2 features"):
        read(np.ones((4, 3, 2)), model, reset=False)


def test_a_list_of_frames_keeps_and_checks_its_names(read, model):
    read([FRAME, FRAME], model)
    assert_array_equal(model.feature_names_in_, ["a", "b", "c"])
    with pytest.raises(ValueError, match="same order as they were in fit"):
        read([FRAME.iloc[:, ::-1]], model, reset=False)


def test_results_take_the_shape_of_the_input(read, rows):
    X = rows(12).reshape(3, 4, 2)
    paths = read(X)
    assert_array_equal(paths.restore(paths.rows), X)
    assert_array_equal(paths.restore(paths.rows[:, 0]), X[..., 0])
    paths = read([rows(3), rows(5)])
    assert [len(part) for part in paths.restore(paths.rows)] == [3, 5]


class Persistence(BaseEstimator):
    """The least that an estimator does with its input."""

    def __sklearn_tags__(self):
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def fit(self, X, y=None):
        read_input(self, X, reset=True)
        return self

    def predict(self, X):
        check_is_fitted(self)
        paths = read_input(self, X, reset=False, need_transitions=False)
        return paths.restore(paths.rows.astype(float))

    def score(self, X, y=None):
        check_is_fitted(self)
        return float(read_input(self, X, reset=False).n_transitions)


@pytest.mark.filterwarnings("ignore::ouslope.PathWarning")
@parametrize_with_checks([Persistence()])
def test_an_estimator_on_the_reader_passes_the_checks(estimator, check):
    check(estimator)


def test_an_estimator_on_the_reader_checks_column_names():
    check_dataframe_column_names_consistency("Persistence", Persistence())
