import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pytest
from joblib import parallel_config
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.model_selection import cross_val_score

from ouslope import (
    RIECovariance,
    RIECrossCovariance,
    ThresholdedCovariance,
    transitions,
)


@pytest.fixture
def X(draw, rng):
    return draw(6, 300, rng, 0.8)


def dated(X):
    return pd.DataFrame(X, pd.bdate_range("2020", periods=len(X))).add_prefix("x")


def assert_usable(model, X):
    assert np.isfinite(model.precision_).all()
    assert np.isfinite(model.predict(X)).all()
    assert np.isfinite(model.score(X))
    assert np.all(model.mahalanobis(X) >= 0)


@pytest.mark.parametrize(("level", "dtype"), [(1e9, np.float64), (1e4, np.float32)])
def test_a_high_level_costs_no_digits(fit, X, level, dtype):
    high = (X + level).astype(dtype)
    expected = fit(high.astype(float) - level).covariance_
    assert_allclose(fit(high).covariance_, expected, atol=1e-9)


@pytest.mark.parametrize(
    "convert",
    [
        lambda X: X.astype(np.int16),
        np.asfortranarray,
        lambda X: np.repeat(X, 2, axis=1)[:, ::2],
        lambda X: pd.DataFrame(X).astype("Int64"),
        lambda X: pd.DataFrame(X).astype("float64[pyarrow]"),
        pl.DataFrame,
        lambda X: pd.DataFrame(X, [f"row {k}" for k in range(len(X))]),
        lambda X: pd.DataFrame(X, pd.MultiIndex.from_product([range(30), range(10)])),
        lambda X: dated(X)[::-1],
        lambda X: dated(X).sample(frac=1, random_state=0),
        lambda X: dated(X).rename(index=lambda day: f"{day:%Y-%m-%d}")[::-1],
        lambda X: dated(X)[::-1].reset_index(),
        transitions,
    ],
)
def test_every_container_gives_the_result_of_the_array(fit, X, convert):
    X = np.round(1000 * X)
    X.flags.writeable = False
    assert_allclose(fit(convert(X)).covariance_, fit(X).covariance_, atol=1e-4)


def test_results_come_in_the_order_and_shape_of_the_input(fit, X):
    model, frame = fit(X), dated(X)
    for method in "predict", "mahalanobis":
        call, expected = getattr(model, method), getattr(model, method)(X)
        assert_allclose(getattr(fit(frame), method)(frame[::-1]), expected[::-1])
        assert_allclose(np.concatenate(call([X[:7], X[7:]])), expected)
        assert_allclose(call(X.reshape(30, 10, 6))[1], expected[10:20])


def test_read_only_memory_maps_are_scored_in_parallel(X, tmp_path):
    np.save(tmp_path / "X.npy", X)
    mapped = np.load(tmp_path / "X.npy", mmap_mode="r")
    with parallel_config("threading"):
        scores = cross_val_score(RIECovariance(), mapped, n_jobs=2)
    assert_allclose(scores, cross_val_score(RIECovariance(), X))


def test_holidays_cost_only_their_transitions(fit, X):
    model = fit(dated(X).drop(pd.to_datetime(["2020-04-10", "2020-07-03"])))
    assert model.n_transitions_ == len(X) - 5
    assert_allclose(model.covariance_, fit(X).covariance_, atol=0.1)


def test_blank_rows_are_left_out_and_give_nan(fit, X):
    holed = X.copy()
    holed[:100] = np.nan
    model, expected = fit(holed), fit(X[100:])
    assert_allclose(model.covariance_, expected.covariance_, atol=1e-12)
    assert_allclose(model.score(holed), expected.score(X[100:]))
    assert np.isnan(model.predict(holed)[:100]).all()
    assert_allclose(model.predict(holed)[100:], expected.predict(X[100:]))
    assert np.isnan(model.mahalanobis(holed)[:100]).all()
    with pytest.raises(ValueError, match="Every row of X is missing"):
        model.score(holed[:100])
    assert np.isfinite(model.score(np.nan_to_num(holed[:100])))


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda X: X[:2], "sample"),
        (lambda X: np.where(X > 2, np.inf, X), "infinit"),
        (lambda X: np.where(np.arange(300)[:, None] % 2, X, np.nan), "transition"),
        (lambda X: X * [1, 1, 1e200, 1, 1, 1], "column 2 of X"),
        (lambda X: X * [1, 1e-200, 1, 1, 1, 1], "column 1 of X"),
        (lambda X: np.zeros((20, 100_000)), "ranspos"),
        (lambda X: dated(X).iloc[[0, 1, 1, 2, 3]], "2020-01-02"),
    ],
)
def test_unusable_input_is_refused_with_its_cause(fit, X, spoil, message):
    with pytest.raises(ValueError, match=message):
        fit(spoil(X))


@pytest.mark.parametrize("method", ["predict", "score", "mahalanobis"])
def test_reordered_columns_are_refused(fit, X, method):
    with pytest.raises(ValueError, match="feature names"):
        getattr(fit(dated(X)), method)(dated(X).iloc[:, ::-1])


def test_a_constant_column_gets_zeros_and_changes_nothing_else(fit, X):
    padded = np.insert(X, 0, 0.1, axis=1)
    model, expected = fit(padded), fit(X)
    assert_allclose(model.covariance_, np.pad(expected.covariance_, (1, 0)), atol=1e-12)
    assert_allclose(model.precision_, np.pad(expected.precision_, (1, 0)), atol=1e-12)
    assert_allclose(model.predict(padded), np.insert(expected.predict(X), 0, 0.1, 1))
    padded[:, 0] = 7
    assert_allclose(model.score(padded), expected.score(X))


def test_all_columns_may_be_constant(fit):
    X = np.full((10, 3), 0.3)
    assert_allclose(fit(X).covariance_, 0, atol=1e-12)
    assert not fit(X).precision_.any()
    assert_array_equal(fit(X).predict(X), X)
    assert_usable(fit(X), X)


@pytest.mark.parametrize("value", [0, -7, 1e-200, 1e200])
def test_a_constant_column_leaves_the_matrix_positive_definite(fit, X, value):
    model = fit(np.insert(X, 2, value, axis=1))
    assert np.isfinite(np.linalg.cholesky(model.covariance_)).all()


@pytest.mark.parametrize("unit", [1e-200, 1e200])
def test_the_remedy_for_an_extreme_unit_works(fit, X, unit):
    X[:, 1] *= unit
    with pytest.raises(ValueError, match="Divide the column by its largest"):
        fit(X)
    X[:, 1] /= np.abs(X[:, 1]).max()
    assert_usable(fit(X), X)


AWKWARD = {
    "duplicated": lambda X: X[:, [0, 0, 1, 2]],
    "duplicated among many": lambda X: X.reshape(12, 150)[:, [0, *range(150)]],
    "all alike": lambda X: X[:, [0, 0, 0]],
    "summing to zero": lambda X: X - X.mean(axis=1, keepdims=True),
    "mostly unchanged": lambda X: np.repeat(X[:10], 30, axis=0),
    "one move": lambda X: np.c_[X, np.arange(300) == 299],
    "one step": lambda X: np.c_[X, np.arange(300) > 149],
    "one outlier": lambda X: np.vstack([X[::10], 1e8 * X[:1]]),
    "alternating": lambda X: X * (-1) ** np.arange(300)[:, None],
    "signs alone": lambda X: (-1.0) ** np.arange(300)[:, None] * [1, 2],
    "returns": lambda X: np.diff(X, axis=0),
    "walks": lambda X: X.cumsum(axis=0),
    "trends": lambda X: np.arange(300.0)[:, None] ** [1, 2, 3],
    "wide": lambda X: X.T,
    "three rows": lambda X: X[:3],
    "one series": lambda X: X[:, :1],
}


@pytest.mark.parametrize("kind", AWKWARD)
def test_awkward_series_give_a_positive_definite_result(fit, X, kind):
    X = AWKWARD[kind](X)
    model = fit(X)
    assert np.linalg.cholesky(model.covariance_).diagonal().min() > 0
    assert_usable(model, X)


@pytest.mark.parametrize("kind", AWKWARD)
@pytest.mark.parametrize("method", ["cv", "analytic"])
def test_awkward_series_give_a_finite_cross_covariance(X, kind, method):
    X = AWKWARD[kind](X)
    model = RIECrossCovariance(method).fit(X, X[:, ::-1])
    assert np.isfinite(model.cross_covariance_).all()
    assert np.isfinite(model.predict(X)).all()


@pytest.mark.parametrize("n", [5, 39, 40, 41, 42])
@pytest.mark.parametrize("memory", [0, 0.9])
def test_as_many_series_as_rows_stay_well_conditioned(fit, draw, rng, n, memory):
    assert np.linalg.cond(fit(draw(40, n, rng, memory)).covariance_) < 1e3


@pytest.mark.parametrize(
    "estimator", [RIECovariance(), ThresholdedCovariance(), RIECrossCovariance()]
)
def test_a_long_path_is_fitted_in_less_memory_than_it_fills(draw, rng, estimator):
    X = draw(10, 100_000, rng, 0.9).astype(np.float32)
    tracemalloc.start()
    try:
        estimator.fit(X, X)
        assert tracemalloc.get_traced_memory()[1] < X.nbytes
    finally:
        tracemalloc.stop()
