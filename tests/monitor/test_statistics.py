"""Lean versions of the experiments in ``benchmarks/monitor.py``."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import signal

from ouslope import OUSimulator
from ouslope.datasets import make_sparse_drift
from ouslope.monitor._evidence import Evidence
from ouslope.monitor._forecaster import HuberRegression, Scores

SHAPE = (60, 2000, 4)  # runs, rows and series
N_REFERENCE = 500


def reverting(shocks, memory=0.9):
    return signal.lfilter([1], [1, -memory], shocks, axis=1)


def volatility_times(factor):
    return np.where(np.arange(SHAPE[1]) < N_REFERENCE, 1, factor)[:, None]


UNCHANGED = {
    "gaussian": lambda z, rng: reverting(z),
    "coarse steps": lambda z, rng: reverting(z, 0.5),
    "upward jumps": lambda z, rng: reverting(
        z + (rng.random(SHAPE) < 0.05) * rng.exponential(6, SHAPE)
    ),
    "volatility halves": lambda z, rng: reverting(z * volatility_times(0.5)),
    "volatility doubles": lambda z, rng: reverting(z * volatility_times(2)),
    "one series calms": lambda z, rng: reverting(
        z * volatility_times(0.02) ** [1, 0, 0, 0]
    ),
    "noisy readings": lambda z, rng: reverting(z) + rng.standard_normal(SHAPE),
    "random walks": lambda z, rng: z.cumsum(axis=1),
}


@pytest.mark.parametrize("case", UNCHANGED)
def test_false_alarms_are_no_more_frequent_than_asked(watch, case):
    # A high rate lets few runs tell.
    rng = np.random.default_rng(0)
    paths = UNCHANGED[case](rng.standard_normal(SHAPE), rng)
    alarms = [watch(X, N_REFERENCE, false_alarm_rate=0.25).alarm_ for X in paths]
    assert np.mean(alarms) <= 0.25


def test_a_new_edge_among_ten_series_is_found_and_named(watch):
    rng = np.random.default_rng(0)
    delays, named = [], []
    for _ in range(30):
        drift = make_sparse_drift(10, random_state=rng)
        before = OUSimulator(drift, dt=0.1, random_state=rng).sample(2000)
        target, source = rng.choice(np.argwhere(drift == 0))
        drift[target, source] = 1
        after = OUSimulator(drift, dt=0.1, initial=before[-1], random_state=rng)
        monitor = watch(np.vstack([before, after.sample(2501)[1:]]), 2000)
        delays.append(monitor.alarm_time_ or np.inf)
        named += [monitor.edge_ == (source, target)] * monitor.alarm_
    assert np.median(delays) <= 125
    assert np.mean(named) >= 0.8


def test_the_running_fit_stays_near_least_squares_on_all_rows():
    rng = np.random.default_rng(0)
    regressors = np.column_stack([np.ones(5000), rng.standard_normal((5000, 2))])
    moves = regressors @ rng.standard_normal((3, 2)) + rng.normal(0, 0.3, (5000, 2))
    forecaster = HuberRegression.from_reference(regressors[:200], moves[:200])
    for rows in np.arange(200, 5000).reshape(-1, 50):
        forecaster, _ = forecaster.learn(regressors[rows], moves[rows])
    std_error = 0.3 / np.sqrt(5000)
    expected = np.linalg.lstsq(regressors, moves)[0].T
    assert_allclose(forecaster.coef, expected, atol=std_error)
    variances = np.linalg.inv(forecaster.information).diagonal(0, 1, 2)
    assert_allclose(np.sqrt(variances), std_error, rtol=0.1)


def test_the_bets_are_fair_on_gaussian_scores():
    evidence = Evidence.start(1, 400)
    nodes, weights = np.polynomial.hermite_e.hermegauss(30)
    weights /= np.sqrt(2 * np.pi)
    scores = [Scores(np.full((1, 1), 3 * x), np.full((1, 1), 9.0)) for x in nodes]
    totals = [
        [evidence.bet(first, 50).bet(second, 50).log_total() for first in scores]
        for second in scores
    ]
    assert weights @ np.exp(totals) @ weights == pytest.approx(1)
