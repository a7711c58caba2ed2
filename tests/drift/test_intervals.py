import numpy as np
import pytest
from scipy import signal

from ouslope import OUMLE, OULasso, OUSimulator

pytestmark = pytest.mark.filterwarnings("ignore::ouslope.PathWarning")


def own_intervals(model, rate, n_paths, d, start=0):
    shocks = np.random.default_rng(0).standard_normal((n_paths, 250, d))
    shocks[:, 0] += start
    paths = signal.lfilter([1], [1, -np.exp(-rate)], shocks, axis=1)
    ends = np.array([model.fit(X).conf_int() for X in paths])
    return ends.diagonal(axis1=2, axis2=3).swapaxes(0, 1)


@pytest.mark.parametrize(
    ("model", "d", "start", "rate"),
    [
        (OUMLE(), 1, 0, 0),
        (OUMLE(), 1, 0, 0.1),
        (OUMLE(fit_intercept=False), 1, 0, 0),
        (OUMLE(jump_threshold=None), 1, 300, 0.012),
        *[(OULasso(), 10, 0, rate) for rate in (0, 0.012, 0.1)],
    ],
)
def test_intervals_cover_a_slow_rate(model, d, start, rate):
    lower, upper = own_intervals(model, rate, 200 // d, d, start)
    assert np.mean((lower <= rate) & (rate <= upper)) > 0.91
    assert np.median(upper) < 1.5 * rate + 0.09
    if rate == 0.1 and d == 1:  # which Dickey and Fuller's test tells from zero
        assert np.median(lower) > 0.02


@pytest.mark.parametrize("n_rows", [200, 2000])
def test_a_rate_too_fast_to_see_has_no_upper_limit(n_rows):
    drift = np.array([[0.1, 0, 0], [-20, 20, 0], [0, -0.3, 0.3]])
    X = OUSimulator(drift, random_state=0).sample(n_rows)
    lower, upper = OULasso().fit(X).conf_int()
    assert lower[1, 1] < 20 < upper[1, 1]
    assert lower[1, 0] < -20 < upper[1, 0]
