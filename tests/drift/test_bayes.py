"""The posterior, as ``OUBayes`` and the edges of every estimator show it."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import NotFittedError

from ouslope import OUMLE, OUBayes, OULasso, OUSimulator, OUSlope
from ouslope.datasets import make_sparse_drift

D = 12


def draw(drift, correlation, seed, n_times=2000):
    noise = correlation + (1 - correlation) * np.eye(len(drift))
    simulator = OUSimulator(drift, noise_covariance=noise, dt=0.1, random_state=seed)
    return simulator.sample(n_times)


def judge(model, drift):
    """Return the shares of false edges, of true ones found and of entries covered."""
    edges, (lower, upper) = model.edges(fdr=0.1), model.conf_int()
    is_true = drift[edges["target"], edges["source"]] != 0
    found = is_true.sum() / (np.count_nonzero(drift) - len(drift))
    return 1 - is_true.mean(), found, np.mean((lower <= drift) & (drift <= upper))


@pytest.fixture(scope="module")
def network():
    return make_sparse_drift(D, random_state=0)


@pytest.fixture(scope="module")
def path(network):
    return draw(network, 0.6, 0)


def test_edges_are_found_among_correlated_series_with_far_less_error(error):
    marks, errors, chances, truth = [], [], [], []
    for seed in range(5):
        drift = make_sparse_drift(24, random_state=seed)
        X = draw(drift, 0.9, seed)
        bayes, lasso = (kind(dt=0.1).fit(X) for kind in (OUBayes, OULasso))
        marks.append(judge(bayes, drift))
        errors.append([error(model.drift_, drift) for model in (bayes, lasso)])
        chances.extend(bayes.edge_probabilities_[~np.eye(24, dtype=bool)])
        truth.extend(drift[~np.eye(24, dtype=bool)] != 0)
    false, found, covered = np.mean(marks, axis=0)
    assert false < 0.12
    assert found > 0.85  # least squares finds under a tenth
    assert 0.93 < covered < 0.98
    assert np.divide(*np.mean(errors, axis=0)) < 0.65
    assert np.sum(chances) == pytest.approx(np.sum(truth), rel=0.15)
    assert np.mean(np.subtract(chances, truth) ** 2) < 0.15 * np.var(truth)


def test_the_followers_of_hubs_do_not_pass_for_their_sources():
    marks = []
    for seed in range(5):
        rng = np.random.default_rng(seed)
        drift = np.diag(rng.uniform(1, 2, 30))
        drift[3:, :3] = -rng.uniform(0.3, 0.8, (27, 3)) * (rng.random((27, 3)) < 0.7)
        marks.append(judge(OUBayes(dt=0.1).fit(draw(drift, 0.3, seed)), drift))
    false, found, covered = np.mean(marks, axis=0)
    assert false < 0.13
    assert found > 0.7
    assert covered > 0.93


def test_inference_is_the_same_whichever_estimator_read_the_rows(path):
    expected = OUBayes(dt=0.1).fit(path)
    stored = pickle.loads(pickle.dumps(expected))
    assert_allclose(stored.edge_probabilities_, expected.edge_probabilities_)
    for model in stored, OUMLE(dt=0.1).fit(path), OUSlope(5.0, dt=0.1).fit(path):
        pd.testing.assert_frame_equal(
            model.edges(1, as_frame=True), expected.edges(1, as_frame=True), rtol=1e-9
        )
        assert_allclose(model.conf_int(), expected.conf_int(), atol=1e-3)


def test_a_stream_gives_the_fit_of_all_its_rows(network):
    X = draw(network, 0.6, 1, n_times=6000)
    stream, whole = OUBayes(dt=0.1), OUBayes(dt=0.1).fit(X)
    for piece in np.split(X, 3):
        chances = stream.partial_fit(piece).edge_probabilities_
    assert_allclose(stream.drift_, whole.drift_, atol=0.03)
    assert_allclose(chances, whole.edge_probabilities_, atol=0.1)


def test_only_what_may_be_an_edge_has_a_probability(path):
    support = np.ones((D + 1, D + 1), dtype=bool)
    support[0, 1:] = False
    assert not hasattr(OUBayes(), "edge_probabilities_")
    with pytest.raises(NotFittedError):
        OUBayes().edges()
    model = OUBayes(dt=0.1, support=support).fit(np.c_[path, np.ones(len(path))])
    support[D] = support[:, D] = False
    assert_array_equal(model.drift_ != 0, support)
    np.fill_diagonal(support, False)
    assert_array_equal(model.edge_probabilities_ > 0, support)
    assert model.edge_probabilities_.max() <= 1


@pytest.mark.parametrize(
    "options",
    [
        {"noise_covariance": 0.6 + 0.4 * np.eye(D)},
        {"fit_intercept": False, "jump_threshold": None},
        {"discretization": "euler"},
        {"adjust": ["moving_mean"]},
    ],
)
def test_the_posterior_serves_every_setting(network, path, options, error):
    model = OUBayes(dt=0.1, **options).fit(path)
    false, found, _ = judge(model, network)
    assert false < 0.2
    assert found > 0.75
    lasso = OULasso(dt=0.1, **options).fit(path)
    assert error(model.drift_, network) < error(lasso.drift_, network)


def test_late_starters_among_correlated_series_keep_their_edges():
    marks = []
    for seed in range(3):
        drift = make_sparse_drift(D, random_state=seed)
        X = draw(drift, 0.6, seed, n_times=3000)
        for column, start in enumerate([600, 1200, 1800, 2100]):
            X[:start, column] = np.nan
        marks.append(judge(OUBayes(dt=0.1).fit(X), drift))
    false, found, covered = np.mean(marks, axis=0)
    assert false < 0.15
    assert found > 0.7
    assert covered > 0.92


@pytest.mark.parametrize("gap", [0, 0.1])
def test_a_series_that_repeats_another_gives_it_no_false_edge(network, gap):
    for seed in range(3):
        X = draw(network, 0.6, seed)
        twin = X[:, :1] + gap * draw(network[:1, :1], 0, seed + 10)
        lower, upper = OUBayes(dt=0.1).fit(np.hstack([X, twin])).conf_int(0.9999)
        assert ((lower[0, :D] <= network[0]) & (network[0] <= upper[0, :D])).all()


@pytest.mark.filterwarnings("ignore::ouslope.PathWarning")
@pytest.mark.parametrize("n_times", [3, 8, 30])
def test_a_few_rows_give_a_usable_answer(path, n_times):
    model = OUBayes(dt=0.1).fit(path[:n_times])
    assert np.isfinite([model.drift_, model.edge_probabilities_]).all()
    assert np.isfinite(model.forecast(path, 2)).all()
    assert len(model.edges(fdr=0.01)["source"]) <= 2


@pytest.mark.filterwarnings("ignore::ouslope.PathWarning")
def test_a_dense_mean_costs_the_noise_only_its_degrees_of_freedom():
    X = OUSimulator(0.5 * np.eye(50), random_state=0).sample(80)
    assert OUBayes().fit(X).noise_covariance_.trace() == pytest.approx(50, rel=0.15)


def test_an_edge_can_outgrow_the_first_estimate():
    """A fast follower is nearly collinear with its source, and starts with no edge."""
    drift = 0.3 * np.eye(D)
    drift[:2, :2] = [[0.1, 0], [-2, 2]]
    model = OUBayes().fit(OUSimulator(drift, random_state=0).sample(8000))
    assert_allclose(model.drift_[1, :2], [-2, 2], rtol=0.15)


def test_the_path_is_the_posterior_mean_at_every_alpha(path):
    _, drifts = OUBayes(dt=0.1).regularization_path(path, alphas=2)
    assert_allclose(drifts, 2 * [OUBayes(dt=0.1).fit(path).drift_])


def test_edges_come_as_a_frame(path):
    model = OUBayes(dt=0.1).fit(pd.DataFrame(path).add_prefix("x"))
    table = model.edges(as_frame=True)
    pd.testing.assert_frame_equal(table, pd.DataFrame(model.edges()))
    assert table["source"].str.startswith("x").all()
    with pytest.raises(ValueError, match="as_frame"):
        model.edges(as_frame="yes")


@pytest.mark.parametrize("digits", [15, 3])
def test_a_total_beside_its_parts_costs_no_edge(network, digits):
    X = draw(network, 0, 0)
    model = OUBayes(dt=0.1).fit(np.column_stack([X, X.sum(axis=1).round(digits)]))
    table, alone = model.edges(), OUBayes(dt=0.1).fit(X).edges()
    for key in "source", "target":
        assert table[key][:10].tolist() == alone[key][:10].tolist()
    assert (np.abs(model.conf_int())[:, -1] > 1000).all()
    with pytest.raises(ValueError, match=f"column {X.shape[1]} from the earlier"):
        model.test_edges(0, 1)
