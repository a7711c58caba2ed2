import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from sklearn.model_selection import KFold, RepeatedKFold, ShuffleSplit, TimeSeriesSplit

from ouslope import OULasso, OULassoCV, OUSimulator, OUSlope, OUSlopeCV, transitions
from ouslope.datasets import make_sparse_drift

PAIRS = [(OULassoCV, OULasso), (OUSlopeCV, OUSlope)]


@pytest.mark.parametrize(("cross_validated", "plain"), PAIRS)
def test_the_choice_is_near_the_best_of_the_path(cross_validated, plain, error):
    drift = make_sparse_drift(25, random_state=0)
    X = OUSimulator(drift, dt=0.1, random_state=0).sample(4000)
    model = cross_validated(dt=0.1).fit(X)
    assert model.cv_scores_.shape == (30, 5)
    assert model.alpha_ == model.alphas_[model.cv_scores_.mean(axis=1).argmax()]
    assert_allclose(model.drift_, plain(model.alpha_, dt=0.1).fit(X).drift_, atol=1e-4)
    _, path = plain(dt=0.1).regularization_path(X, alphas=model.alphas_)
    assert error(model.drift_, drift) < 1.15 * min(error(fit, drift) for fit in path)


@pytest.mark.parametrize(
    "cv",
    [
        KFold(3),
        KFold(3, shuffle=True, random_state=0),
        TimeSeriesSplit(3, gap=5),
        ShuffleSplit(2, train_size=0.5, test_size=0.2, random_state=0),
        RepeatedKFold(n_splits=2, n_repeats=6, random_state=0),
    ],
)
@pytest.mark.parametrize("relax", [False, True])
def test_each_fold_is_a_fit_on_its_training_rows_alone(X, noise, cv, relax):
    options = {"dt": 0.1, "discretization": "euler", "jump_threshold": None}
    options |= {"noise_covariance": noise, "relax": relax}
    pairs, alphas = transitions(X), [0.5, 0.1, 0.0]
    model = OULassoCV(alphas=alphas, cv=cv, **options).fit(pairs)
    for scores, (train, test) in zip(model.cv_scores_.T, cv.split(pairs), strict=True):
        law, expected = stats.multivariate_normal(cov=0.1 * noise), []
        for alpha in alphas:
            predicted = (
                OULasso(alpha, **options).fit(pairs[train]).predict(pairs[test, 0])
            )
            expected.append(law.logpdf(pairs[test, 1] - predicted).mean())
        assert_allclose(scores, expected, atol=3e-4)


def test_a_splitter_on_rows_deals_out_their_transitions(jumpy):
    blocks = [(np.arange(1500, 3000), np.arange(1500))]
    blocks.append(blocks[0][::-1])
    scores = [OULassoCV(dt=0.1, cv=cv).fit(jumpy).cv_scores_ for cv in (2, blocks)]
    assert_allclose(*scores)


def test_overlapping_folds_count_each_jump_once(jumpy):
    model = OULassoCV(
        dt=0.1, alphas=3, cv=ShuffleSplit(8, test_size=0.5, random_state=0)
    )
    plain = OULasso(dt=0.1).fit(jumpy)
    assert model.fit(jumpy).n_jumps_ == plain.n_jumps_
    assert model.n_transitions_ == plain.n_transitions_


def test_scores_are_held_out_log_likelihoods(X):
    model = OULassoCV(dt=0.1, jump_threshold=None).fit(X)
    held_out = OULasso(model.alpha_, dt=0.1).fit(X[:2401]).score(X[2400:])
    best = model.cv_scores_[model.alphas_ == model.alpha_, -1]
    assert best == pytest.approx(held_out, abs=0.02)


def test_the_adaptive_lasso_is_cross_validated_too(X, drift, error):
    plain, adaptive = (OULassoCV(dt=0.1, adaptive=a).fit(X) for a in (False, True))
    assert np.count_nonzero(adaptive.drift_) < np.count_nonzero(plain.drift_)
    assert error(adaptive.drift_, drift) < 0.1


def test_threads_share_the_folds_without_changing_them():
    X = OUSimulator(np.eye(70), dt=0.1, random_state=0).sample(4000)
    one, two = (OULassoCV(alphas=5, dt=0.1, n_jobs=n).fit(X) for n in (1, 2))
    assert_allclose(one.cv_scores_, two.cv_scores_, rtol=1e-9)


def test_the_grid_spares_its_dense_end_only_where_that_is_hopeless():
    drift = make_sparse_drift(70, random_state=0)
    X = OUSimulator(drift, dt=0.1, random_state=0).sample(2000)
    whole, _ = OULasso(dt=0.1).regularization_path(X, alphas=10)
    short, long = (OULassoCV(dt=0.1, alphas=grid).fit(X) for grid in (10, whole))
    assert short.alphas_[-1] > 5 * whole[-1]
    spared = long.cv_scores_.mean(axis=1)[whole < short.alphas_[-1]]
    assert spared.max() < short.cv_scores_.mean(axis=1).max()


def test_cross_rates_are_searched_past_a_plateau():
    drift = make_sparse_drift(7, random_state=0)
    X = OUSimulator(drift, dt=0.05, random_state=0).sample(2500)
    X = np.column_stack([X[:, i] - X[:, j] for i in range(7) for j in range(i)])
    model = OULassoCV(dt=0.05, alphas=8).fit(X)
    assert model.alpha_ < model.alphas_[0] / 10
