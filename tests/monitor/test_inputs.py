import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from ouslope import DriftMonitor, PathWarning, transitions


def dated(rows, freq="B"):
    index = pd.date_range("2010-01-04", periods=len(rows), freq=freq)
    return pd.DataFrame(rows, index=index, columns=["a", "b", "c"])


@pytest.mark.parametrize(
    "change",
    [
        lambda X: X + 1e9,
        lambda X: X * [1e-8, -1, 1e8],
        lambda X: X * 1e-200,
        np.asfortranarray,
        lambda X: np.repeat(X, 2, axis=1)[:, ::2],
        lambda X: (X * 1e9).astype(np.int64),
        lambda X: pd.DataFrame(X).astype("Float64"),
        pl.DataFrame,
    ],
)
def test_units_and_containers_do_not_matter(path, watch, change):
    expected = watch(path).log_evidence_
    assert_allclose(watch(change(path)).log_evidence_, expected, atol=1e-4)


def test_float32_gives_the_result_of_the_same_numbers_in_float64(path, watch):
    X = (path + 1e4).astype(np.float32)
    assert_array_equal(watch(X).log_evidence_, watch(X.astype(float)).log_evidence_)


def test_the_edge_follows_permuted_columns(path, watch):
    monitor = watch(path[:, [2, 0, 1]])
    assert monitor.edge_ == (2, 0)
    assert_allclose(monitor.log_evidence_, watch(path).log_evidence_, atol=1e-8)


@pytest.mark.parametrize("freq", ["B", "h", "ME"])
def test_dated_pieces_are_read_in_time_order(path, watch, freq):
    frame = dated(path, freq)
    monitor = DriftMonitor(dt=0.1).fit(frame[:1000][::-1])
    monitor.partial_fit(frame[1000:].sample(frac=1, random_state=0))
    assert_array_equal(monitor.log_evidence_, watch(path).log_evidence_)
    assert monitor.edge_ == ("b", "c")


def test_renamed_columns_and_old_dates_are_refused(path):
    frame = dated(path)
    monitor = DriftMonitor().fit(frame[:1000])
    with pytest.raises(ValueError, match="feature names should match"):
        monitor.partial_fit(frame[1000:][["b", "a", "c"]])
    with pytest.raises(ValueError, match="not after the last row"):
        monitor.partial_fit(frame[990:])


def test_rows_are_not_joined_across_a_hole_or_a_holiday(path, watch):
    X = path.copy()
    X[1010:1020, 1] = np.nan
    holed, pairs = watch(X), watch(transitions(X), 999)
    holidays = watch(dated(X).dropna())
    assert_array_equal(holed.log_evidence_, pairs.log_evidence_)
    assert_array_equal(holed.log_evidence_, holidays.log_evidence_)
    # Time counts rows, so that it points into the table that was given.
    firsts = [monitor.evidence_times_[0] for monitor in (holed, holidays, pairs)]
    assert_allclose(firsts, [6.1, 5.1, 5.0])


@pytest.mark.parametrize(
    "extra",
    [lambda X: 0 * X[:, 0] + 0.1, lambda X: X[:, 0], lambda X: 3 - 1e6 * X[:, 0]],
    ids=["constant", "duplicate", "multiple"],
)
def test_a_redundant_column_leaves_the_others_unchanged(path, watch, extra):
    monitor = watch(np.insert(path, 1, extra(path), axis=1))
    assert_allclose(monitor.log_evidence_, watch(path).log_evidence_, atol=1e-8)
    assert monitor.edge_ == (2, 3)


@pytest.mark.parametrize(
    "extra",
    [
        lambda X: np.arange(len(X)),
        lambda X: np.r_[0, X[:-1, 0]],
        lambda X: np.repeat(X[::-10, 0], 10),
        lambda X: np.arange(len(X)) == 500,
    ],
    ids=["row number", "lagged copy", "seldom moves", "moves once"],
)
def test_an_odd_column_neither_hides_nor_feigns_a_change(path, watch, extra):
    monitor = watch(np.column_stack([path, extra(path)]))
    assert monitor.edge_ == (1, 2)
    assert 50 < monitor.alarm_time_ < 120


@pytest.mark.parametrize("value", [-4321.5, 1.234e30])
def test_misprints_neither_hide_nor_feign_a_change(path, watch, value):
    X = path.copy()
    X[[200, 1100], 1] = X[[700, 1300]] = value
    monitor = watch(X)
    assert monitor.edge_ == (1, 2)
    assert abs(monitor.alarm_time_ - watch(path).alarm_time_) <= 10


@pytest.mark.parametrize("code", [-200, -9999, 9999.9, 1e30])
@pytest.mark.parametrize("at", [[200, 1100], slice(300, 450), slice(999, 1150)])
def test_codes_count_as_holes(path, watch, code, at):
    coded, holed = path.copy(), path.copy()
    coded[at, 1], holed[at, 1] = code, np.nan
    with pytest.warns(PathWarning, match="code for 'missing'") as caught:
        monitor = watch(coded)
    assert len(caught) == 1
    assert monitor.n_faults_ == np.isnan(holed).sum()
    assert np.array_equal(monitor.log_evidence_, watch(holed).log_evidence_)


def test_new_codes_are_found_however_the_stream_is_cut(path, watch):
    coded, holed = path[:1300].astype(np.float32), path[:1300].astype(np.float32)
    coded[1050:1200, 0], holed[1050:1200, 0] = -999.9, np.nan
    monitor = watch(coded[:1001])
    with pytest.warns(PathWarning, match="-999.9 in 1 row") as caught:
        [monitor.partial_fit(row[None]) for row in coded[1001:]]
    assert (len(caught), monitor.n_faults_) == (1, 150)
    assert np.allclose(monitor.log_evidence_, watch(holed).log_evidence_)


@pytest.mark.parametrize(
    "after",
    [
        lambda X: 0 * X + X[0],
        lambda X: X + 1.2 ** np.arange(len(X))[:, None],
        lambda X: X[:, [0, 0, 0]],
        lambda X: X * 1e-12,
    ],
    ids=["frozen", "exploding", "merged", "vanishing"],
)
def test_the_evidence_stays_finite_when_the_system_breaks(path, watch, after):
    monitor = watch(np.vstack([path[:1000], after(path[1000:])]))
    assert np.isfinite(monitor.log_evidence_).all()


def test_a_reference_made_of_outliers_is_refused():
    rng = np.random.default_rng(0)
    X = rng.standard_normal((101, 20)) + 1e3 * np.tile(np.eye(20), (6, 1))[:101]
    with pytest.raises(ValueError, match="outlier"):
        DriftMonitor().fit(X)
    assert DriftMonitor().fit(X[:, :10]).n_transitions_ == 100
