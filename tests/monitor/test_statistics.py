"""Lean versions of the experiments in ``benchmarks/monitor.py``."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import signal

from ouslope import DriftMonitor, OUSimulator
from ouslope.datasets import make_sparse_drift
from ouslope.monitor._evidence import Evidence
from ouslope.monitor._forecaster import HuberRegression, Scores

SHAPE = (24, 2000, 4)  # runs, rows and series
N_REFERENCE = 500


def reverting(shocks, memory=0.9):
    return signal.lfilter([1], [1, -memory], shocks, axis=1)


def curve(shocks, rng, memory=0.9):
    """Series that share a slow level, and differ by small spreads."""
    level = reverting(rng.standard_normal((*shocks.shape[:2], 1)), 0.99)
    return level + 0.1 * reverting(shocks, memory)


def volatility_times(factor):
    return np.where(np.arange(SHAPE[1]) < N_REFERENCE, 1, factor)[:, None]


def until_alarm(X, n_reference):
    """Watch up to the alarm, since later rows change neither its time nor its edge."""
    monitor = DriftMonitor(dt=0.1).fit(X[:n_reference])
    for start in range(n_reference, len(X), 300):
        if monitor.partial_fit(X[start : start + 300]).alarm_:
            break
    return monitor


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
    "rare counts": lambda z, rng: rng.poisson([0.01, 0.03, 0.1, 0.3], SHAPE),
    "rain": lambda z, rng: (rng.random(SHAPE) < 0.05) * z**2,
    "slow spreads": lambda z, rng: reverting(z[..., :1] + 0.1 * z[:, ::-1], 0.995),
    "misprints in the spreads": lambda z, rng: (
        curve(z, rng) + 10 * (rng.random(SHAPE) < 0.002)
    ),
}


@pytest.mark.parametrize("case", UNCHANGED)
def test_false_alarms_are_no_more_frequent_than_asked(watch, case):
    # A high rate lets few runs tell.
    rng = np.random.default_rng(0)
    paths = UNCHANGED[case](rng.standard_normal(SHAPE), rng)
    alarms = [watch(X, N_REFERENCE, false_alarm_rate=0.25).alarm_ for X in paths]
    assert np.mean(alarms) <= 0.25


def test_chance_coincidences_in_the_reference_raise_no_alarm(watch):
    # Among 400 entries, some have several where less than one is expected.
    paths = np.random.default_rng(0).poisson(0.02, (40, 4000, 20))
    assert np.mean([watch(X).alarm_ for X in paths]) <= 0.05


def test_a_new_edge_among_ten_series_is_found_and_named():
    rng = np.random.default_rng(0)
    delays, named = [], []
    for _ in range(30):
        drift = make_sparse_drift(10, random_state=rng)
        before = OUSimulator(drift, dt=0.1, random_state=rng).sample(2000)
        target, source = rng.choice(np.argwhere(drift == 0))
        drift[target, source] = 1
        after = OUSimulator(drift, dt=0.1, initial=before[-1], random_state=rng)
        monitor = until_alarm(np.vstack([before, after.sample(2501)[1:]]), 2000)
        delays.append(monitor.alarm_time_ or np.inf)
        named += [monitor.edge_ == (source, target)] * monitor.alarm_
    assert np.median(delays) <= 125
    assert np.mean(named) >= 0.8


@pytest.mark.parametrize("size", [2, -5, 30])
@pytest.mark.parametrize("is_sudden", [True, False])
def test_a_moved_mean_is_named_as_one(size, is_sudden):
    rng, named = np.random.default_rng(0), []
    for _ in range(20):
        drift, row = make_sparse_drift(6, random_state=rng), rng.integers(2000, 2200)
        simulator = OUSimulator(drift, dt=0.1, random_state=rng)
        X = simulator.sample(3500)
        mean = size * X.std(axis=0) * np.eye(6)[4]
        simulator.set_params(mean=mean, initial=X[row] + is_sudden * mean)
        X[row:] = simulator.sample(len(X) - row)
        named.append(until_alarm(X, 2000).edge_ == (None, 4))
    assert np.mean(named) >= 0.8


@pytest.mark.parametrize("memory", [0.85**2, 0.85**0.5])
def test_a_doubled_or_halved_rate_is_not_taken_for_a_moved_mean(memory):
    z = np.random.default_rng(0).standard_normal((20, 8000, 3))
    paths = reverting(z, 0.85)
    paths[:, 4000:, 1] = reverting(z[:, 4000:, 1], memory)
    assert np.mean([until_alarm(X, 4000).edge_ == (1, 1) for X in paths]) >= 0.8


def test_a_change_in_the_spreads_shows_under_a_common_level():
    rng = np.random.default_rng(0)
    z = rng.standard_normal((20, 4000, 5))
    paths = curve(z, rng)
    paths[:, 3000:, 2] += 0.1 * (reverting(z, 0.5) - reverting(z))[:, 3000:, 2]
    assert np.mean([until_alarm(X, 3000).edge_ == (2, 2) for X in paths]) >= 0.8


def test_the_running_fit_stays_near_least_squares_on_all_rows():
    rng = np.random.default_rng(0)
    regressors = np.column_stack([np.ones(5000), rng.standard_normal((5000, 2))])
    moves = regressors @ rng.standard_normal((3, 2)) + rng.normal(0, 0.3, (5000, 2))
    forecaster = HuberRegression.from_reference(
        regressors[:200], moves[:200], np.eye(3)
    )
    for rows in np.arange(200, 5000).reshape(-1, 50):
        forecaster, _ = forecaster.learn(regressors[rows], moves[rows], np.eye(3))
    std_error = 0.3 / np.sqrt(5000)
    expected = np.linalg.lstsq(regressors, moves)[0].T
    assert_allclose(forecaster.coef, expected, atol=std_error)
    variances = np.linalg.inv(forecaster.information).diagonal(0, 1, 2)
    assert_allclose(np.sqrt(variances), std_error, rtol=0.1)


def test_the_bets_are_fair_on_gaussian_scores():
    evidence = Evidence.start(1, 400)
    nodes, weights = np.polynomial.hermite_e.hermegauss(30)
    weights /= np.sqrt(2 * np.pi)
    scores = [Scores(np.full((1, 2), 3 * x), np.full((1, 2), 9.0)) for x in nodes]
    totals = [
        [evidence.bet(first, 50).bet(second, 50).log_total() for first in scores]
        for second in scores
    ]
    assert weights @ np.exp(totals) @ weights == pytest.approx(1)
