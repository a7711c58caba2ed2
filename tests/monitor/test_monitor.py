import pickle
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.utils.estimator_checks import parametrize_with_checks

from ouslope import DriftMonitor


@parametrize_with_checks([DriftMonitor()], legacy=False)
def test_it_meets_the_scikit_learn_api(estimator, check):
    check(estimator)


def test_there_is_no_alarm_before_the_change(path, watch):
    monitor = watch(path[:1500])
    assert monitor.alarm_ is False
    assert monitor.alarm_time_ is None
    assert monitor.edge_ is None


def test_the_alarm_comes_at_the_first_crossing_and_names_the_edge(path, watch):
    monitor = watch(path, false_alarm_rate=0.01)
    assert monitor.alarm_ is True
    assert monitor.edge_ == (1, 2)
    assert monitor.log_threshold_ == pytest.approx(np.log(100))
    assert_allclose(monitor.evidence_times_, 5.0 * np.arange(1, 31))
    crossed = monitor.evidence_times_[monitor.log_evidence_ >= np.log(100)]
    assert 50 < monitor.alarm_time_ == crossed[0] < 100
    assert monitor.n_transitions_ == len(path) - 1


def test_dt_only_sets_the_unit_of_time(path, watch):
    monitor, in_days = watch(path, dt=1), watch(path, dt=1 / 86400)
    assert_array_equal(in_days.log_evidence_, monitor.log_evidence_)
    assert in_days.alarm_time_ == pytest.approx(monitor.alarm_time_ / 86400)


@given(cuts=st.sets(st.integers(1001, 2499), max_size=6), hole=st.integers(990, 1110))
def test_pieces_and_pickling_change_nothing(path, watch, cuts, hole):
    X = path.copy()
    X[hole] = np.nan
    whole, monitor = watch(X), DriftMonitor(dt=0.1).fit(X[:1000])
    for start, stop in pairwise([1000, *sorted(cuts), len(X)]):
        monitor = pickle.loads(pickle.dumps(monitor)).partial_fit(X[start:stop])
    assert_array_equal(monitor.log_evidence_, whole.log_evidence_)
    assert_array_equal(monitor.evidence_times_, whole.evidence_times_)
    assert (monitor.alarm_time_, monitor.edge_) == (whole.alarm_time_, whole.edge_)


def test_single_rows_from_a_reused_buffer_give_the_same_evidence(path, watch):
    monitor, buffer = DriftMonitor().fit(path[:1000]), np.empty((1, 3))
    for buffer[0] in path[1000:1120]:
        monitor.partial_fit(buffer)
    assert_array_equal(monitor.log_evidence_, watch(path).log_evidence_[:2])


def test_only_the_record_of_evidence_grows(path, watch):
    short, long = watch(path[:1100]), watch(np.vstack([path[:1000]] * 10))
    growth = len(pickle.dumps(long)) - len(pickle.dumps(short))
    assert growth < long.log_evidence_.nbytes + long.evidence_times_.nbytes + 100


def test_fit_forgets_the_alarm(path, watch):
    monitor = watch(path).fit(path[1600:])
    assert (monitor.alarm_, monitor.alarm_time_, monitor.edge_) == (False, None, None)
    assert monitor.log_evidence_.shape == monitor.evidence_times_.shape == (0,)


def test_parameters_take_effect_at_the_next_fit(path, watch):
    monitor = DriftMonitor(dt=0.1).fit(path[:1000])
    monitor.set_params(false_alarm_rate=0.999, dt=7).partial_fit(path[1000:])
    assert monitor.alarm_time_ == watch(path).alarm_time_


@pytest.mark.parametrize("rate", [0, 1, -0.1, 5, np.nan, "0.05", None])
def test_a_rate_outside_the_unit_interval_is_refused(path, rate):
    with pytest.raises(ValueError, match=r"false_alarm_rate must be .* > 0 and < 1"):
        DriftMonitor(false_alarm_rate=rate).fit(path)


def test_a_reference_too_short_for_its_series_is_refused(path):
    with pytest.raises(ValueError, match=r"too short.* 10 complete.* at least 11"):
        DriftMonitor().fit(path[:11])
    assert DriftMonitor().fit(path[:12]).n_transitions_ == 11


def test_too_many_series_are_refused_before_their_memory_is_taken():
    with pytest.raises(ValueError, match=r"301 series.* in groups"):
        DriftMonitor().fit(np.zeros((1000, 301)))


def test_without_a_fit_the_first_piece_is_the_reference(path, watch):
    monitor = DriftMonitor().partial_fit(path[:1000]).partial_fit(path[1000:])
    assert_array_equal(monitor.log_evidence_, watch(path).log_evidence_)


def test_a_refused_call_leaves_the_monitor_as_it_was(path, watch):
    monitor = watch(path[:1234])
    before = pickle.dumps(monitor)
    with pytest.raises(ValueError, match="infinity"):
        monitor.partial_fit(np.vstack([path[1234:], np.full(3, np.inf)]))
    with pytest.raises(ValueError, match="constant"):
        monitor.fit(np.ones((100, 2)))
    assert pickle.dumps(monitor) == before
