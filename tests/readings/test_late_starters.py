import numpy as np
import pytest

from ouslope import OULasso, OUSimulator

DT = 0.1

pytestmark = pytest.mark.filterwarnings("ignore::ouslope.PathWarning")


def late_yields(drift, fall, seed):
    """Return four series that all fall, of which the first starts late."""
    X = OUSimulator(drift, dt=DT, random_state=seed).sample(2000)[:, :4]
    X += np.linspace(fall, 0, len(X))[:, None]
    X[:800, 0] = np.nan
    return X


@pytest.mark.parametrize("seed", range(6))
def test_a_late_starter_keeps_its_tie_to_a_series_that_came_from_afar(seed):
    drift = np.eye(4)
    drift[1, 1], drift[[0, 2, 3], 1] = 0.001, -1
    model = OULasso(dt=DT).fit(late_yields(drift, 300, seed))
    lower, upper = model.conf_int()
    assert lower[0, 0] < 1 < upper[0, 0]
    assert upper[0, 0] - lower[0, 0] < 0.6


def test_a_posterior_that_runs_away_still_gives_intervals():
    drift = np.diag([1, 1, 1, 1, 0.01])
    drift[0, 1], drift[1:4, 4] = -1, -1
    lower, upper = OULasso(dt=DT).fit(late_yields(drift, 100, 4)).conf_int()
    assert lower[0, 0] < 1 < upper[0, 0]
