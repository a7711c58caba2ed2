"""Labels, clocks and empty columns, as the estimators meet them."""

import io
import pickle

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pytest
import xarray as xr
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.model_selection import KFold, cross_val_score

from ouslope import (
    OUMLE,
    DriftMonitor,
    OULasso,
    OULassoCV,
    OUSimulator,
    PathWarning,
    RIECovariance,
    RIECrossCovariance,
    ThresholdedCovariance,
)
from ouslope.plot import DriftDisplay, NetworkDisplay

CHAIN = 0.3 * np.array([[1, 0, 0], [-1, 1, 0], [0, -1, 1]])
DAYS = pd.bdate_range("2010-01-04", periods=2000, name="date")
VALUES = OUSimulator(CHAIN, random_state=0).sample(len(DAYS))
X = pd.DataFrame(VALUES, DAYS, list("abc"))
ESTIMATORS = [OULasso(), OULassoCV(), RIECovariance(), ThresholdedCovariance()]


def links(model):
    edges = model.edges(fdr=0.001)
    return set(zip(edges["source"].tolist(), edges["target"].tolist(), strict=True))


@pytest.mark.parametrize(
    "labels",
    [
        [7, 1, 0],
        [0.25, 2.0, 10.0],
        [("x", 1), ("x", 2), ("y", 1)],
        ["a", 2, ("b", 3)],
        list(DAYS[:3]),
    ],
)
def test_labels_of_any_kind_name_the_series(labels):
    table = X.set_axis(pd.Index(labels), axis=1)
    model = pickle.loads(pickle.dumps(OULasso().fit(table)))
    assert links(model) == {(labels[0], labels[1]), (labels[1], labels[2])}
    assert_array_equal(model.predict(table), model.predict(VALUES))
    with pytest.raises(ValueError, match="same order"):
        model.predict(table.iloc[:, ::-1])

    changed = OUSimulator(CHAIN.T, random_state=1).sample(2000)
    monitor = DriftMonitor().fit(table.reset_index(drop=True)).partial_fit(changed)
    assert monitor.edge_[1] in labels


def test_displays_show_labels_that_are_not_text():
    figure = pytest.importorskip("matplotlib.figure")
    model = OULasso().fit(X.set_axis([7, 1, 30], axis=1))
    ax = DriftDisplay.from_estimator(model, ax=figure.Figure().subplots()).ax_
    assert [text.get_text() for text in ax.get_yticklabels()] == ["7", "1", "30"]
    ax = NetworkDisplay.from_estimator(model, ax=figure.Figure().subplots()).ax_
    assert {"7", "1", "30"} <= {text.get_text() for text in ax.texts}


MATRICES = {
    "support": CHAIN != 0,
    "penalty_factor": np.arange(9.0).reshape(3, 3),
    "noise_covariance": np.diag([1.0, 2.0, 3.0]) + 0.2,
}


@pytest.mark.parametrize("name", MATRICES)
@pytest.mark.parametrize("labels", [list("abc"), [5, 3, 4], [2, 0, 1]])
def test_a_labelled_matrix_is_read_by_its_labels(name, labels):
    def fit(matrix):
        return OULasso(alpha=0.02, **{name: matrix}).fit(X.set_axis(labels, axis=1))

    expected = fit(MATRICES[name]).drift_
    matrix = pd.DataFrame(MATRICES[name], labels, labels)
    assert_array_equal(fit(matrix.iloc[[2, 0, 1], ::-1]).drift_, expected)
    with pytest.raises(ValueError, match=f"{name} is read by its labels"):
        fit(matrix.rename(columns={labels[0]: "z"}))


def test_an_axis_without_labels_runs_as_the_other():
    matrix = pd.DataFrame(CHAIN != 0, X.columns, X.columns).iloc[::-1, ::-1]
    for support in pl.from_pandas(matrix), pd.DataFrame(CHAIN != 0):
        assert_array_equal(OUMLE(support=support).fit(X).drift_ != 0, CHAIN != 0)


@pytest.mark.filterwarnings("ignore::ouslope.PathWarning")
def test_a_support_without_its_diagonal_says_so():
    support = np.tril(CHAIN, -1) != 0
    with pytest.warns(UserWarning, match="diagonal") as record:
        OUMLE(support=support).fit(X)
    advice = str(record[0].message).split("pass ")[1].rstrip(".")
    support = eval(advice, {"support": support, "numpy": np})
    assert_allclose(OUMLE(support=support).fit(X).drift_, CHAIN, atol=0.05)


def test_an_infinite_penalty_is_a_hole_in_the_support():
    factors = np.where(CHAIN < 0, [np.inf, 1, 1], 1)
    model = OULasso(penalty_factor=factors).fit(X)
    assert ("a", "b") not in links(model)
    assert_allclose(model.conf_int(), OULasso(support=factors == 1).fit(X).conf_int())


@pytest.mark.parametrize("model", ESTIMATORS, ids=repr)
def test_an_empty_column_is_as_a_constant_one(model):
    text = X.to_csv().replace("\n", ",\n")
    saved = pd.read_csv(io.StringIO(text), index_col=0, parse_dates=True)
    with pytest.warns(PathWarning, match="'Unnamed: 4' of X is empty"):
        model = clone(model).fit(saved)
    without = clone(model).fit(X)
    assert_allclose(model.predict(saved)[:, :3], without.predict(X), atol=1e-4)
    assert model.score(saved) == pytest.approx(without.score(X))


def test_an_empty_column_is_left_out_of_streams_and_targets():
    saved = X.assign(d=np.nan)
    late = saved[1500:].assign(d=X["a"].to_numpy()[: len(X) - 1500])
    for model in (stream := OULasso()), (monitor := DriftMonitor()):
        with pytest.warns(PathWarning, match="empty"):
            model.fit(saved[:1000])
        model.partial_fit(saved[1000:1500])
    with pytest.raises(ValueError, match=r"'d' was empty so far"):
        monitor.partial_fit(late)
    with pytest.warns(PathWarning, match=r"'d' was empty so far.*starts again"):
        stream.partial_fit(late)
    assert_array_equal(stream.drift_, OULasso().fit(late).drift_)
    with pytest.warns(PathWarning, match="of y is empty"):
        cross = RIECrossCovariance().fit(X[["a"]], saved[["b", "d"]]).cross_covariance_
    assert_array_equal(cross != 0, [[True, False]])


def test_a_hole_in_the_first_row_of_a_stream_is_no_empty_column():
    holed = VALUES.copy()
    holed[0, 1] = np.nan
    model = OULasso().partial_fit(holed[:1]).partial_fit(holed[1:])
    assert_allclose(model.drift_, CHAIN, atol=0.05)


CLOCKS = {
    "row numbers": np.arange(2000),
    "with gaps": np.flatnonzero(np.arange(2800) % 7 < 5),
    "yyyymmdd": DAYS.strftime("%Y%m%d").astype(int),
    "years": np.round(1850 + np.arange(2000) / 12, 2),
    "seconds": 1.6e9 + 60 * np.arange(2000) + np.random.default_rng(0).random(2000),
}


@pytest.mark.parametrize("model", [OULasso(), RIECovariance(), DriftMonitor()])
@pytest.mark.parametrize("name", CLOCKS)
def test_a_numeric_clock_is_refused(model, name):
    table = X.assign(t=CLOCKS[name]).reset_index(drop=True)
    for given in table, table[::-1].reset_index(drop=True):
        with pytest.raises(ValueError, match=r"'t' of X is a clock"):
            clone(model).fit(given)
    with pytest.raises(ValueError, match="Column 3 of X is a clock"):
        clone(model).fit(table.to_numpy()[::-1])
    clone(model).fit(given.set_index("t").sort_index())


def test_a_series_that_only_rises_is_no_clock():
    rng = np.random.default_rng(0)
    table = X.assign(
        prices=np.exp(rng.uniform(0, 0.002, 2000).cumsum()),
        people=rng.integers(2, 4, 2000).cumsum(),
    )
    assert RIECovariance().fit(table).n_features_in_ == 5


@pytest.mark.parametrize("model", ESTIMATORS[1:], ids=repr)
@pytest.mark.parametrize("form", ["%Y-%m-%d", "%m/%d/%Y", "%d %b %Y", "%b %d, %Y"])
def test_a_row_of_codes_or_totals_is_refused(model, form):
    table = X.set_axis(DAYS.strftime(form))
    codes = pd.DataFrame(5.0, ["Transform:"], X.columns)
    for parts in (codes, table), (table, codes):
        with pytest.raises(ValueError, match=r"'Transform:'.*not to be data"):
            clone(model).fit(pd.concat(parts))


def test_rows_labelled_by_name_are_still_a_sample():
    RIECovariance().fit(X.set_axis([f"patient {k}" for k in range(2000)]))


def test_targets_with_their_own_dates_are_matched_by_them():
    x, y = X[["a"]].reset_index(), X[["b", "c"]][::-1].reset_index()
    expected = RIECrossCovariance().fit(X[["a"]], X[["b", "c"]]).cross_covariance_
    assert_allclose(RIECrossCovariance().fit(x, y).cross_covariance_, expected)


def test_a_target_may_come_from_xarray():
    array = xr.DataArray(X)
    expected = RIECrossCovariance().fit(X[["a"]], X["b"]).cross_covariance_
    for x in X[["a"]], array[:, :1]:
        model = RIECrossCovariance().fit(x, array[:, 1])
        assert_allclose(model.cross_covariance_, expected)


HOLIDAYS = X.drop(DAYS[::23])[::-1]
ARRAY = xr.DataArray(HOLIDAYS, dims=["date", "series"])
DATED = {
    "Dask frame": dd.from_pandas(HOLIDAYS, npartitions=3, sort=False),
    "polars": pl.from_pandas(HOLIDAYS.reset_index()),
    "DataArray": ARRAY,
    "time last": ARRAY.T,
    "chunked": ARRAY.chunk(date=500),
    "Dataset": ARRAY.to_dataset("series"),
    "3-D": ARRAY.expand_dims("path"),
}


@pytest.mark.parametrize("name", DATED)
def test_other_tables_keep_their_dates_and_labels(name):
    model = OULasso().fit(DATED[name])
    assert_allclose(model.drift_, OULasso().fit(HOLIDAYS).drift_)
    assert links(model) == {("a", "b"), ("b", "c")}


@pytest.mark.filterwarnings("ignore::ouslope.PathWarning")
@pytest.mark.parametrize("name", ["polars", "DataArray", "chunked"])
def test_folds_keep_the_dates(name):
    cv = KFold(3, shuffle=True, random_state=0)
    expected = cross_val_score(OUMLE(), HOLIDAYS, cv=cv)
    assert_allclose(cross_val_score(OUMLE(), DATED[name], cv=cv), expected)


@pytest.mark.parametrize("model", ESTIMATORS, ids=repr)
def test_dask_keeps_its_mask(model):
    mask = np.random.default_rng(0).random(X.shape) < 0.005
    mask[:250] = True  # most of the first fold
    lazy = da.ma.masked_array(da.from_array(np.where(mask, 99, X), (300, 2)), mask)
    holed = np.where(mask, np.nan, X)
    if "adjust" in model.get_params():  # filled cells depend a little on the chunks
        model = clone(model).set_params(adjust=None)
    model, expected = clone(model).fit(lazy), clone(model).fit(holed)
    assert model.score(lazy) == pytest.approx(expected.score(holed))
    assert_allclose(getattr(model, "cv_scores_", 0), getattr(expected, "cv_scores_", 0))


@pytest.mark.parametrize("model", ESTIMATORS[:2], ids=repr)
def test_dask_leaves_an_empty_column_out(model):
    lazy = da.from_array(X.assign(d=np.nan).to_numpy(), (700, 2))
    with pytest.warns(PathWarning, match="Column 3 of X is empty"):
        model = clone(model).fit(lazy)
    assert model.score(lazy) == pytest.approx(clone(model).fit(VALUES).score(VALUES))


@pytest.mark.parametrize("model", [*ESTIMATORS, DriftMonitor()], ids=repr)
def test_a_transposed_table_is_refused_at_once(model):
    with pytest.raises(ValueError, match="transpose"):
        clone(model).fit(np.zeros((5, 9999)))


def test_a_transposed_stream_is_refused_at_once():
    with pytest.raises(ValueError, match="transpose"):
        OULasso().partial_fit(np.zeros((5, 9999)))


@pytest.mark.parametrize("alphas", [10**9, np.ones(10**5)])
def test_absurd_alphas_are_refused_at_once(alphas):
    with pytest.raises(ValueError, match=r"alphas.*10,000"):
        OULassoCV(alphas=alphas).fit(X)
    with pytest.raises(ValueError, match=r"alphas.*10,000"):
        OULasso().regularization_path(X, alphas=alphas)
