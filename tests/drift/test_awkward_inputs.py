import tracemalloc
import warnings

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import KFold, cross_val_score

from ouslope import OUMLE, OUDantzig, OULasso, OULassoCV, OUSlope, PathWarning

NAMES = list("abcdef")


def fitted(estimator, X, **options):
    return clone(estimator).fit(X, **options)


def assert_has_intervals(model):
    """Only a series whose rate may be too fast to see has ends that are infinite."""
    lower, upper = model.conf_int()
    is_seen = upper.diagonal() < np.inf
    assert np.isfinite([lower[is_seen], upper[is_seen]]).all()
    assert (np.isfinite(lower) | np.isfinite(upper)).all()
    assert (lower <= upper).all()


def assert_finite(model, X):
    for name in "drift_", "mean_", "noise_covariance_", "jump_covariance_":
        value = getattr(model, name)
        assert value.dtype == np.float64
        assert np.isfinite(value).all()
    assert np.isfinite(model.score(X))
    assert np.isfinite(model.predict(X)).all()
    assert_has_intervals(model)
    assert np.isfinite(model.forecast(X, 2)).all()
    assert np.isfinite(model.spillover(model.dt)).all()


def test_high_levels_cost_no_digits(estimator, jumpy):
    for X in jumpy + 1e9, (jumpy + 1e4).astype(np.float32):
        centred = X - X.mean(axis=0, dtype=np.float64)
        assert_allclose(
            fitted(estimator, X).drift_, fitted(estimator, centred).drift_, atol=1e-5
        )


def test_containers_give_the_float64_result(reader, X):
    X = (100 * X).round()
    expected = fitted(reader, X).drift_
    frame = pd.DataFrame(X, columns=NAMES)
    for data in (
        X.astype(np.int16),
        np.asfortranarray(X),
        np.repeat(X, 2, axis=1)[:, ::2],
        frame.astype("Int64"),
        frame.astype("float64[pyarrow]"),
        pl.from_numpy(X, NAMES),
    ):
        assert_allclose(fitted(reader, data).drift_, expected, atol=1e-9)


def test_a_dated_frame_is_read_in_time_order(reader, X):
    frame = pd.DataFrame(X, pd.bdate_range("2000", periods=len(X)), NAMES)
    expected = fitted(reader, X)
    as_text = frame.set_axis(frame.index.strftime("%Y-%m-%d"))
    for data in frame[::-1], as_text.sample(frac=1, random_state=0):
        model = fitted(reader, data)
        assert_allclose(model.drift_, expected.drift_, atol=1e-9)
        assert_allclose(model.predict(data), expected.predict(data.to_numpy()))
        assert_allclose(model.forecast(data, 2), expected.forecast(X, 2))
        assert model.score(data) == pytest.approx(expected.score(X))


def test_time_unit_counts_gaps_as_times_do(reader, X):
    rows = np.flatnonzero(np.random.default_rng(0).random(len(X)) < 0.6)
    frame = pd.DataFrame(X[rows], pd.to_timedelta(6 * rows, unit="min"))
    timed = fitted(reader, X[rows], times=0.1 * rows)
    model = fitted(reader.set_params(time_unit="1h"), frame)
    assert_allclose(model.drift_, timed.drift_, atol=1e-4)
    assert_allclose(
        model.predict(frame), timed.predict(X[rows], horizon=0.1), atol=1e-4
    )
    with pytest.raises(ValueError, match="needs times"):
        timed.score(X)
    with pytest.raises(ValueError, match="horizon"):
        timed.predict(X)
    with pytest.raises(ValueError, match="uneven"):
        timed.forecast(X, 1)


def test_unadjusted_rows_are_never_joined_across_a_hole(X):
    holed = X.copy()
    holed[:200, 2] = holed[1000] = np.nan
    model = OULasso(dt=0.1, adjust=None).fit(holed)
    assert model.n_transitions_ == 3000 - 200 - 3
    assert_allclose(model.drift_, OULasso(dt=0.1).fit([X[200:1000], X[1001:]]).drift_)
    assert_array_equal(np.isnan(model.predict(holed)).all(1), np.isnan(holed).any(1))


@pytest.mark.parametrize("method", ["predict", "score"])
def test_other_columns_are_refused(reader, X, method):
    frame = pd.DataFrame(X, columns=NAMES)
    with pytest.raises(ValueError, match="feature names should match"):
        getattr(reader.fit(frame), method)(frame[NAMES[::-1]])


def test_a_constant_column_changes_nothing_else(estimator, jumpy):
    X = np.insert(jumpy, 2, 0.1, axis=1)
    model, expected = fitted(estimator, X), fitted(estimator, jumpy)
    padded = np.insert(np.insert(expected.drift_, 2, 0, axis=0), 2, 0, axis=1)
    assert_allclose(model.drift_, padded, atol=1e-9)
    assert model.is_stable_
    assert model.score(X) == pytest.approx(expected.score(jumpy))
    assert_allclose(model.predict(X)[:, 2], 0.1)
    assert_allclose(model.to_simulator().sample(5)[:, 2], 0.1)
    assert 2 not in np.r_[model.edges(1)["source"], model.edges(1)["target"]]
    assert_finite(model, X)


@pytest.mark.filterwarnings("ignore::ouslope.PathWarning")
def test_a_column_that_is_constant_in_one_fold_leaves_scores_finite(estimator, X):
    X = X.copy()
    X[:2500, 0] = 3.0
    first, *_, last = KFold().split(X)  # constant in the test rows, and in the others
    scores = cross_val_score(estimator, X, cv=[first, last], error_score="raise")
    assert np.isfinite(scores).all()
    assert np.isfinite(getattr(estimator.fit(X), "cv_scores_", 0)).all()


def test_the_moves_of_a_sticky_series_are_not_jumps(X):
    rng = np.random.default_rng(0)
    sticky = X.copy()
    last_move = np.maximum.accumulate(np.arange(len(X)) * (rng.random(len(X)) < 0.3))
    sticky[:, 0] = X[last_move, 0]
    assert OULasso(dt=0.1).fit(sticky).n_jumps_ < 0.05 * 0.3 * len(X)


@pytest.mark.filterwarnings("ignore::ouslope.PathWarning")
@pytest.mark.parametrize("kind", ["duplicate", "wide"])
def test_only_the_mle_refuses_singular_problems(estimator, X, kind):
    X = np.c_[X, X[:, 1]] if kind == "duplicate" else np.hstack(np.split(X[:96], 8))
    if type(estimator) is OUMLE:
        with pytest.raises(ValueError, match=r"singular.*OULasso"):
            estimator.fit(X)
    else:
        assert_finite(estimator.fit(X), X)


@pytest.mark.parametrize("kind", ["shuffled", "returns", "alternating"])
def test_rows_without_memory_are_pointed_out(estimator, X, kind):
    X = {
        "shuffled": np.random.default_rng(0).permutation(X),
        "returns": np.diff(X, axis=0),
        "alternating": np.c_[X[:, 1:], X[:, 0] * (-1) ** np.arange(len(X))],
    }[kind]
    with pytest.warns(PathWarning, match="no memory at this dt"):
        estimator.fit(X)
    assert_finite(estimator, X)


def test_random_walks_are_pointed_out_and_forecast_to_stay(estimator):
    X = np.random.default_rng(0).standard_normal((2000, 5)).cumsum(axis=0)
    with pytest.warns(PathWarning, match="[Nn]o mean reversion"):
        estimator.fit(X)
    assert np.std(estimator.predict(X) - X) < 0.15


def test_an_unstable_fit_predicts_and_says_what_it_lacks(estimator):
    X = np.random.default_rng(0).standard_normal((600, 2)).cumsum(axis=0)
    X[:, 0] += 1.01 ** np.arange(600)
    with pytest.warns(PathWarning, match="unstable"):
        estimator.fit(X)
    assert not estimator.is_stable_
    assert estimator.half_lives_[0] == np.inf
    assert_finite(estimator, X)
    with pytest.raises(AttributeError, match="unstable"):
        _ = estimator.stationary_covariance_
    with pytest.raises(ValueError, match="unstable"):
        estimator.to_simulator()


@st.composite
def oddities(draw):
    """Small tables that are anything but an Ornstein-Uhlenbeck path."""
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    n, d = draw(st.sampled_from([3, 4, 7, 30, 200])), draw(st.integers(1, 8))
    k = np.arange(n)
    makers = [
        lambda: rng.standard_normal(n),
        lambda: rng.standard_cauchy(n).cumsum(),
        lambda: rng.integers(0, 2, n),
        lambda: k == rng.integers(n),
        lambda: k,
        lambda: (-1.0) ** k,
        lambda: np.sin(rng.uniform(0, 3) * k),
        lambda: rng.uniform(0.8, 1.1) ** k,
        lambda: np.ones(n),
    ]
    X = np.column_stack([makers[i]() for i in rng.integers(len(makers), size=d)])
    times = rng.lognormal(0, 2, n).cumsum() if draw(st.booleans()) else None
    return X * 10.0 ** rng.integers(-8, 9, d), times


@pytest.mark.parametrize("cls", [OUMLE, OULasso, OUSlope, OUDantzig, OULassoCV])
@given(oddities())
def test_any_table_gives_finite_results_or_a_reason(cls, data):
    X, times = data
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", PathWarning)
        warnings.simplefilter("ignore", ConvergenceWarning)
        try:
            model = cls().fit(X, times=times)
        except ValueError as error:
            reasons = "singular", "constant", "transitions"
            if not any(reason in str(error) for reason in reasons):
                raise
            return
    assert np.isfinite(model.drift_).all()
    assert np.isfinite(model.noise_covariance_).all()
    assert_has_intervals(model)
    assert np.isfinite(model.predict(X, horizon=1e-3)).all()
    assert not np.isnan(model.score(X, times=times))


def test_working_memory_does_not_grow_with_the_rows(jumpy):
    peaks = []
    for n_copies in 30, 300:
        X = np.tile(jumpy.astype(np.float32), (n_copies, 1))
        tracemalloc.start()
        OULasso(dt=0.1, n_jobs=1).fit(X).score(X)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 1.5 * peaks[0] < X.nbytes


@pytest.mark.filterwarnings("ignore::ouslope.PathWarning")
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_series_without_noise_survive_the_trial_of_a_sensor():
    t = np.arange(200)
    X = np.c_[0.927278**t, t == 70, np.sin(2.4838 * t), 0.88274**t]
    assert_finite(OULasso().fit(X), X)
