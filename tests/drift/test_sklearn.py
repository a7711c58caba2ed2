import pickle

import numpy as np
import pandas as pd
import pytest
import sklearn
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.callback import FitCallback, ProgressBar
from sklearn.model_selection import GridSearchCV, KFold, ShuffleSplit, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from ouslope import (
    OUMLE,
    OUBayes,
    OUDantzig,
    OULasso,
    OULassoCV,
    OUSimulator,
    OUSlope,
    OUSlopeCV,
    transitions,
)

GRID = {"alpha": np.geomspace(0.003, 1, 8)}


@pytest.mark.filterwarnings("ignore::ouslope.PathWarning")
@parametrize_with_checks(
    [
        OUMLE(),
        OUBayes(),
        OULasso(),
        OUSlope(),
        OUDantzig(),
        OULassoCV(alphas=3),
        OUSlopeCV(alphas=3),
    ],
    expected_failed_checks=lambda estimator: (
        {"check_array_api_input": "singular data"} if type(estimator) is OUMLE else {}
    ),
)
def test_estimator_checks(estimator, check):
    check(estimator)


def test_a_pickle_carries_on(estimator, jumpy):
    copy = pickle.loads(pickle.dumps(estimator.fit(jumpy)))
    assert copy.score(jumpy) == estimator.score(jumpy)
    assert_array_equal(copy.conf_int(), estimator.conf_int())
    assert not hasattr(clone(estimator), "mean_")


def test_a_search_over_a_pipeline_picks_a_good_alpha(drift, error):
    Z = np.random.default_rng(0).standard_normal((3000, 6))
    pipeline = make_pipeline(OUSimulator(drift, dt=0.1), OUSlope(dt=0.1))
    search = GridSearchCV(pipeline, {"ouslope__alpha": GRID["alpha"]}, n_jobs=2).fit(Z)
    path = pipeline[-1].regularization_path(
        pipeline[0].fit_transform(Z), alphas=GRID["alpha"]
    )
    best = min(error(fit, drift) for fit in path[1])
    assert error(search.best_estimator_[-1].drift_, drift) < 1.5 * best


def test_shuffled_transitions_pick_as_blocks_do(X):
    shuffled = KFold(shuffle=True, random_state=0)
    picks = [
        GridSearchCV(OULasso(dt=0.1), GRID, cv=cv).fit(data).best_index_
        for data, cv in [(X, 5), (transitions(X), shuffled)]
    ]
    assert abs(picks[0] - picks[1]) <= 1


@pytest.mark.filterwarnings("ignore:Only .* transitions:ouslope.PathWarning")
@pytest.mark.parametrize(
    "cv",
    [KFold(3), KFold(3, shuffle=True, random_state=0), ShuffleSplit(2, random_state=0)],
)
def test_no_splitter_makes_a_false_transition_of_dated_rows(X, cv):
    frame = pd.DataFrame(X, index=pd.date_range("2000", periods=len(X)))
    folds = cross_validate(OULasso(), frame, cv=cv, return_estimator=True)
    for model, (train, _) in zip(folds["estimator"], cv.split(X), strict=True):
        assert model.n_transitions_ == np.count_nonzero(np.diff(np.sort(train)) == 1)
    assert np.isfinite(folds["test_score"]).all()


def test_times_are_routed_through_a_searched_pipeline(drift, error):
    times = np.random.default_rng(0).exponential(0.1, 4000).cumsum()
    X = OUSimulator(drift, random_state=0).sample(len(times), times=times)
    pipeline = make_pipeline(StandardScaler(with_std=False), OULasso())
    grid = {"oulasso__alpha": [0.03, 3]}
    cv = KFold(3, shuffle=True, random_state=0)
    with sklearn.config_context(enable_metadata_routing=True):
        search = GridSearchCV(pipeline, grid, cv=cv, error_score="raise")
        search.fit(X, times=times)
    assert search.best_index_ == 0
    assert error(search.best_estimator_[-1].drift_, drift) < 0.05


def test_read_only_memory_maps_work_in_other_processes(X, tmp_path):
    np.save(tmp_path / "X.npy", X)
    mapped = np.load(tmp_path / "X.npy", mmap_mode="r")
    scores = [
        cross_validate(OULasso(dt=0.1), data, n_jobs=n_jobs)["test_score"]
        for data, n_jobs in [(mapped, 2), (X, None)]
    ]
    assert_allclose(*scores)


class Recorder(FitCallback):
    def __init__(self):
        self.begun, self.open = [], 0

    def setup(self, estimator, context):
        pass

    def teardown(self, estimator, context):
        pass

    def on_fit_task_begin(self, estimator, context):
        self.begun.append(context.task_name)
        self.open += 1

    def on_fit_task_end(self, estimator, context):
        self.open -= 1


@pytest.mark.parametrize(
    ("cls", "method", "loop"),
    [
        (OULasso, "fit", "trying values of alpha"),
        (OUSlope, "partial_fit", "trying values of alpha"),
        (OUSlope, "regularization_path", "trying values of alpha"),
        (OULassoCV, "fit", "cross-validating"),
    ],
)
def test_callbacks_hear_of_each_loop(X, cls, method, loop):
    recorder = Recorder()
    getattr(cls(dt=0.1).set_callbacks(recorder), method)(X)
    assert recorder.begun[0] == method
    assert f"{loop}, stage" in recorder.begun
    assert recorder.open == 0


def test_progress_is_shown_only_when_asked_for(X, capsys):
    OULassoCV(dt=0.1).fit(X)
    assert capsys.readouterr() == ("", "")
    OULassoCV(dt=0.1).set_callbacks(ProgressBar()).fit(X)
    assert "OULassoCV" in capsys.readouterr().out
