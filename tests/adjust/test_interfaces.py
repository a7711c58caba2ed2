"""Adjustments by way of streams, files, Dask, uneven steps and searches."""

import pickle

import dask.array as da
import numpy as np
import pytest
import sklearn
from numpy.testing import assert_allclose
from sklearn.model_selection import GridSearchCV, TimeSeriesSplit
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from ouslope import OULasso, PathWarning, transitions


def error(model, case):
    return np.sum((model.drift_ - case.drift) ** 2) / np.sum(case.drift**2)


def pieces(case, n_pieces):
    for rows in np.array_split(np.arange(len(case.X)), n_pieces):
        yield case.X[rows], {name: values[rows] for name, values in case.inputs.items()}


@pytest.mark.parametrize("n_pieces", [2, 10])
def test_a_stream_ends_near_the_fit(case, n_pieces):
    model, stream = case.fit(), OULasso(**case.params)
    for X, inputs in pieces(case, n_pieces):
        stream.partial_fit(X, **inputs)
    assert stream.adjustments_ == case.names
    assert stream.n_transitions_ == model.n_transitions_
    assert_allclose(stream.drift_, model.drift_, atol=0.1)
    scores = (each.score(case.X, **case.inputs) for each in (stream, model))
    assert next(scores) == pytest.approx(next(scores), abs=0.02)


def test_a_stream_does_not_grow(single):
    stream, sizes = OULasso(**single.params), []
    for X, inputs in pieces(single, 4):
        sizes.append(len(pickle.dumps(stream.partial_fit(X, **inputs))))
    assert sizes[-1] < 1.1 * sizes[-2]


@pytest.mark.parametrize("kind", ["dask", "memmap"])
def test_rows_on_disk_or_in_blocks_give_the_same_model(case, kind, tmp_path):
    np.save(tmp_path / "X.npy", case.X)
    X = np.load(tmp_path / "X.npy", mmap_mode="r")
    X = da.from_array(case.X, chunks={0: len(X) // 3 + 1}) if kind == "dask" else X
    model, other = case.fit(), OULasso(**case.params).fit(X, **case.inputs)
    assert other.adjustments_ == case.names
    assert_allclose(other.drift_, model.drift_, atol=0.02)
    for method in model.predict, model.score:
        assert_allclose(
            method(X, **case.inputs), method(case.X, **case.inputs), atol=1e-9
        )


@pytest.mark.parametrize("cause", ["seasons", "moving_mean", "drivers"])
def test_uneven_steps(make, cause):
    case = make(cause)
    kept = np.flatnonzero(np.random.default_rng(0).random(len(case.X)) < 0.7)
    X, times = case.X[kept], 0.2 * kept
    model, plain = (
        OULasso(**case.params, adjust=adjust).fit(X, times=times)
        for adjust in ("auto", None)
    )
    assert model.adjustments_ == case.names
    assert error(model, case) < 0.7 * error(plain, case)
    errors = [
        np.mean(
            (each.predict(X, horizon=0.2, times=times)[:-1] - X[1:])[np.diff(kept) == 1]
            ** 2
        )
        for each in (model, plain)
    ]
    assert errors[0] < 1.01 * errors[1]
    assert model.score(X, times=times) > plain.score(X, times=times) - 0.05


def test_a_search_routes_the_inputs_through_a_pipeline(make):
    case = make("exog")
    pipeline = make_pipeline(StandardScaler(), OULasso(**case.params))
    grid, cv = {"oulasso__alpha": ["auto", 100.0]}, TimeSeriesSplit(2)
    with sklearn.config_context(enable_metadata_routing=True):
        search = GridSearchCV(pipeline, grid, cv=cv).fit(case.X, **case.inputs)
    assert search.best_params_ == {"oulasso__alpha": "auto"}
    effect = search.best_estimator_[1].exog_effect_ * case.X.std(axis=0)[:, None]
    assert_allclose(effect, case.effect, atol=0.4)


def test_a_search_prefers_the_adjustment(make):
    case, grid = make("moving_mean"), {"adjust": [None, "auto"]}
    search = GridSearchCV(OULasso(**case.params), grid, cv=TimeSeriesSplit(2))
    assert search.fit(case.X).best_params_ == {"adjust": "auto"}


def test_the_path_of_alphas_is_adjusted_too(case):
    model = case.fit()
    drifts = model.regularization_path(case.X, alphas=[model.alpha_], **case.inputs)[1]
    assert_allclose(drifts[0], model.drift_, atol=0.02)


def test_pairs_that_call_for_an_adjustment_say_so(make):
    case = make("moving_mean")
    with pytest.warns(PathWarning, match="whole paths"):
        model = OULasso(**case.params).fit(transitions(case.X))
    assert model.adjustments_ == ()
