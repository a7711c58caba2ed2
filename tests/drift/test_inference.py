import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from ouslope import OUMLE, OULasso, OUSimulator
from ouslope.datasets import make_sparse_drift
from ouslope.simulation import CompoundPoisson


@pytest.mark.parametrize(
    "options",
    [
        {"dt": 0.05},
        {"dt": 0.05, "noise_covariance": 0.6 + 0.4 * np.eye(20)},
        {"dt": 0.5},
        {"dt": 0.05, "jumps": CompoundPoisson(0.5, stats.laplace(scale=2))},
    ],
)
def test_intervals_cover_and_few_edges_are_false(options):
    covered, is_false, dt = [], [], options["dt"]
    for seed in range(12):
        drift = make_sparse_drift(20, random_state=seed)
        X = OUSimulator(drift, random_state=seed, **options).sample(round(400 / dt))
        model = OULasso(dt=dt).fit(X)
        lower, upper = model.conf_int()
        covered.append((lower <= drift) & (drift <= upper))
        edges = model.edges(fdr=0.1)
        is_false.extend(drift[edges["target"], edges["source"]] == 0)
    assert 0.93 < np.mean(covered) < 0.97
    assert np.mean(np.diagonal(covered, axis1=1, axis2=2)) > 0.88
    assert np.mean(is_false) < 0.13
    assert len(is_false) > 0.6 * 12 * 60


def test_intervals_cover_when_volatility_moves_with_the_market():
    rng = np.random.default_rng(0)
    volatility = np.exp(
        0.5 * OUSimulator(0.1, dt=0.1, random_state=0).sample(4000) / 2.2
    )
    covered = []
    for _ in range(10):
        X = OUSimulator(np.eye(12), dt=0.1).fit_transform(
            volatility * rng.standard_normal((4000, 12))
        )
        lower, upper = OULasso(dt=0.1).fit(X).conf_int()
        covered.append(((lower <= 0) & (upper >= 0))[~np.eye(12, dtype=bool)])
    assert np.mean(covered) > 0.93


def test_intervals_cover_on_paths_that_start_far_from_the_mean(drift):
    rng, covered = np.random.default_rng(0), []
    for seed in range(20):
        paths = [
            OUSimulator(drift, dt=0.1, initial=x, random_state=8 * seed + k).sample(50)
            for k, x in enumerate(rng.normal(0, 10, (8, 6)))
        ]
        lower, upper = OULasso(dt=0.1).fit(paths).conf_int()
        covered.append((lower <= drift) & (drift <= upper))
    assert np.mean(covered) > 0.9


def test_among_few_series_the_intervals_are_those_of_least_squares(drift):
    X = OUSimulator(drift, dt=0.01, random_state=0).sample(300_000)
    model = OUMLE(dt=0.01, discretization="euler", jump_threshold=None).fit(X)
    lower, upper = model.conf_int(0.9)
    x = X[:-1] - X[:-1].mean(axis=0)
    residuals = (X[1:] - model.predict(X[:-1])) / 0.01
    variance = np.outer(residuals.var(axis=0), np.linalg.inv(x.T @ x).diagonal())
    assert_allclose(upper - lower, 2 * 1.6449 * np.sqrt(variance), rtol=0.01)
    assert_allclose((upper + lower) / 2, model.drift_, atol=0.01)


def test_edges_are_a_named_table_of_what_passes(estimator, X):
    names = np.array(list("abcdef"))
    estimator.fit(pd.DataFrame(X, columns=names))
    table, every = (pd.DataFrame(estimator.edges(fdr)) for fdr in (0.1, 1))
    assert list(table) == ["source", "target", "drift", "std_error", "p_value"]
    assert len(every) == 30
    assert every.p_value.is_monotonic_increasing
    passing = np.flatnonzero(every.p_value <= 0.1 * np.arange(1, 31) / 30)
    pd.testing.assert_frame_equal(table, every[: passing[-1] + 1])

    entry = names.searchsorted(every.target), names.searchsorted(every.source)
    assert_allclose(
        estimator.conf_int()[1][entry],
        every.drift + stats.norm.ppf(0.975) * every.std_error,
    )
    assert_allclose(
        every.p_value, stats.chi2(1).sf((every.drift / every.std_error) ** 2)
    )


def test_entries_outside_the_support_are_not_tested(X, drift):
    model = OULasso(dt=0.1, support=drift != 0).fit(X)
    assert not np.array(model.conf_int())[:, drift == 0].any()
    assert len(model.edges(1)["source"]) == 12


def test_a_single_series_has_an_interval_and_no_edges(estimator):
    estimator.fit(OUSimulator(2.0, dt=0.1, random_state=0).sample(5000))
    lower, upper = estimator.conf_int(0.999)
    assert lower < 2 < upper
    assert pd.DataFrame(estimator.edges()).empty


def test_anytime_intervals_are_wider_and_tightest_when_planned(X):
    model = OULasso(dt=0.1).fit(X)
    fixed = np.diff(model.conf_int(), axis=0)
    factors = [
        np.diff(model.conf_int(anytime=True, planned_time=time), axis=0) / fixed
        for time in (30, 299.9, 3000)
    ]
    assert_allclose(factors[1], 3.0352089903763 / 1.959964)
    assert (factors[1] < np.minimum(factors[0], factors[2])).all()


@pytest.mark.filterwarnings("ignore::ouslope.PathWarning")
def test_independent_random_walks_seldom_have_edges():
    walks = np.random.default_rng(0).standard_normal((60, 500, 5)).cumsum(axis=1)
    has_edges = [len(OUMLE().fit(X).edges(fdr=0.1)["source"]) > 0 for X in walks]
    assert np.mean(has_edges) <= 0.2
