import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.callback import FitCallback, ProgressBar

from ouslope import OULasso, OULassoCV, OUSimulator

X = OUSimulator(np.eye(4), dt=0.1, random_state=0).sample(2000)


class Stopper(FitCallback):
    """Asks to stop after the second step of a loop."""

    def __init__(self, loop):
        self.loop, self.n_steps, self.n_open = loop, 0, 0

    def setup(self, estimator, context):
        pass

    def teardown(self, estimator, context):
        pass

    def on_fit_task_begin(self, estimator, context):
        self.n_open += 1

    def on_fit_task_end(self, estimator, context):
        self.n_open -= 1
        is_step = context.parent is not None and context.parent.task_name == self.loop
        self.n_steps += is_step
        return is_step and self.n_steps == 2


def test_a_stopped_cross_validation_chooses_by_the_folds_so_far():
    stopper = Stopper("cross-validating, stage")
    model = OULassoCV().set_callbacks(stopper).fit(X)
    assert_allclose(model.cv_scores_, OULassoCV().fit(X).cv_scores_[:, :2])
    assert_allclose(model.drift_, OULasso(alpha=model.alpha_).fit(X).drift_, atol=1e-4)
    assert stopper.n_open == 0


@pytest.mark.parametrize("method", ["fit", "partial_fit", "regularization_path"])
def test_a_fit_stopped_without_a_result_leaves_the_estimator_as_it_was(method):
    model, stopper = OULasso().fit(X[:1000]), Stopper("trying values of alpha, stage")
    before = model.drift_
    with pytest.raises(RuntimeError, match="callback stopped"):
        getattr(model.set_callbacks(stopper), method)(X)
    assert_array_equal(model.drift_, before)
    assert stopper.n_steps == 2


def test_bars_say_what_the_fit_is_doing_and_count_from_one(capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "120")
    OULassoCV().set_callbacks(ProgressBar()).fit(X)
    bars = capsys.readouterr().out
    assert "cross-validating, stage #" in bars
    assert "stage #1 " in bars
    assert "#0" not in bars
