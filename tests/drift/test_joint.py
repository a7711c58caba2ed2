import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

from ouslope import OUMLE, OULasso, OUSimulator
from ouslope._fit._block_test import _p_value, _squared_distance

PLAIN = {"discretization": "euler", "jump_threshold": None}
# b follows a, and c follows b. The noise of a and d is linked.
CHAIN = np.array([[1, 0, 0, 0], [-1, 1, 0, 0], [0, -1, 1, 0], [0, 0, 0, 1.0]])
NOISE = np.eye(4) + 0.5 * (np.eye(4, k=3) + np.eye(4, k=-3))


def chain(n_times, dt, seed=0):
    simulator = OUSimulator(CHAIN, noise_covariance=NOISE, dt=dt, random_state=seed)
    return pd.DataFrame(simulator.sample(n_times), columns=list("abcd"))


@pytest.fixture(scope="module")
def frame():
    return chain(5000, 0.5)


@pytest.fixture(scope="module")
def model(frame):
    return OULasso(dt=0.5).fit(frame)


def residuals(rows, sources):
    states = np.column_stack([np.ones(len(rows) - 1), rows[:-1, sources]])
    return rows[1:] - states @ np.linalg.lstsq(states, rows[1:])[0]


def test_the_statistic_is_that_of_a_vector_autoregression(frame):
    rows, block = frame.to_numpy(), np.ix_([2, 3], [2, 3])
    full, rest = (np.cov(residuals(rows, kept).T) for kept in ([0, 1, 2, 3], [2, 3]))
    trace = np.trace(np.linalg.solve(full[block], (rest - full)[block]))
    result = OUMLE(**PLAIN).fit(rows).test_edges([0, 1], [2, 3])
    assert result.df == 4
    assert result.statistic == pytest.approx((len(rows) - 6) * trace, rel=0.01)


@pytest.mark.parametrize(("n_targets", "df", "dfd"), [(1, 3, 20), (3, 3, 18)])
def test_one_target_has_the_f_law_and_one_source_hotellings(n_targets, df, dfd):
    expected = stats.f.sf(7.0 / df * dfd / 20, df, dfd)
    assert _p_value(7.0, df, n_targets, 20) == pytest.approx(expected)


@pytest.mark.parametrize("seed", range(3))
def test_any_set_of_entries_is_weighed_by_its_own_covariance(seed):
    rng = np.random.default_rng(seed)
    rows, columns = (np.corrcoef(rng.normal(size=(k, 9))) for k in (4, 5))
    z, mask = rng.normal(size=(4, 5)), rng.random((4, 5)) < 0.6
    law = np.kron(rows, columns)[np.ix_(mask.ravel(), mask.ravel())]
    expected = z[mask] @ np.linalg.solve(law, z[mask])
    assert _squared_distance(z, rows, columns, mask) == pytest.approx(expected, 1e-6)


def test_an_influence_by_way_of_a_third_series_is_no_edge(model, frame):
    assert model.test_edges("a", "b").pvalue < 1e-20
    assert model.test_edges("a", "c").pvalue > 0.01
    assert model.test_edges(["c", "d"], ["a", "b"]).pvalue > 0.01
    assert OUMLE(**PLAIN).fit(frame).test_edges("a", "c").pvalue < 1e-3


def test_true_nulls_have_uniform_p_values_on_short_paths():
    models = [OUMLE(dt=0.5).fit(chain(120, 0.5, seed)) for seed in range(60)]
    p_values = [model.test_edges(["c", "d"], ["a", "b"]).pvalue for model in models]
    assert stats.kstest(p_values, "uniform").pvalue > 0.01
    assert sum(len(model.noise_links(0.1)["first"]) > 1 for model in models) <= 18


def test_answers_depend_on_no_estimator_and_survive_a_pickle(estimator, X):
    reference = OULasso(dt=0.1).fit(X)
    model = pickle.loads(pickle.dumps(estimator.fit(X)))
    expected = reference.test_edges([0, 1], [2, 3])
    assert_allclose(model.test_edges([0, 1], [2, 3]), expected, rtol=1e-3)
    for key, column in reference.noise_links().items():
        assert_allclose(model.noise_links()[key], column, rtol=1e-3)


def test_own_rates_constant_columns_and_known_zeros_are_not_tested(frame):
    frame = frame.assign(e=1.0)
    support = np.ones((5, 5), dtype=bool)
    support[0, 1] = False
    model = OULasso(dt=0.5, support=support).fit(frame)
    assert model.test_edges(frame.columns, frame.columns).df == 11
    for sources, targets in ("a", "a"), ("e", "a"), ("b", "a"), ([], "a"):
        with pytest.raises(ValueError, match="no edge to test"):
            model.test_edges(sources, targets)


@pytest.mark.parametrize("label", ["z", 0, None, [["a"]], [True, False, True, True]])
def test_unknown_labels_are_refused(model, label):
    with pytest.raises(
        ValueError, match=r"sources has the unknown label .*such as 'a'"
    ):
        model.test_edges(label, "b")


@pytest.mark.filterwarnings("ignore::ouslope.PathWarning")
def test_too_few_rows_are_refused_with_the_number_needed(frame):
    model = OULasso(dt=0.5).fit(frame[:9])
    with pytest.raises(ValueError, match=r"at least 10 transitions .* there are 8"):
        model.test_edges("a", "b")


def test_noise_links_are_the_partial_correlations_of_the_residuals(frame):
    links = OUMLE(**PLAIN).fit(frame.to_numpy()).noise_links(fdr=1)
    precision = np.linalg.inv(np.cov(residuals(frame.to_numpy(), slice(None)).T))
    scales = np.sqrt(precision.diagonal())
    expected = -(precision / np.outer(scales, scales))[links["first"], links["second"]]
    assert len(expected) == 6
    assert_allclose(links["partial_correlation"], expected, atol=2e-3)
    assert_array_equal(links["p_value"], np.sort(links["p_value"]))


def test_edges_over_a_coarse_step_do_not_pass_for_links(model):
    links = pd.DataFrame(model.noise_links(fdr=0.01))
    assert list(links) == ["first", "second", "partial_correlation", "p_value"]
    assert links.to_numpy()[:, :3].tolist() == [
        ["a", "d", pytest.approx(0.5, abs=0.04)]
    ]


def test_one_series_and_a_constant_have_no_links(frame):
    assert not len(OUMLE().fit(frame[["a"]].assign(e=1.0)).noise_links(1)["first"])
