import numpy as np
import pytest

from ouslope import DriftMonitor, OUSimulator

DRIFT = np.array([[1.0, 0.5, 0.0], [0.0, 1.5, 0.0], [-0.4, 0.0, 1.0]])


@pytest.fixture(scope="session")
def path():
    """A path on which series 1 starts to drive series 2 at row 1500."""
    changed = DRIFT.copy()
    changed[2, 1] = -3.0
    before = OUSimulator(DRIFT, dt=0.1, random_state=0).sample(1500)
    after = OUSimulator(changed, dt=0.1, initial=before[-1], random_state=1)
    rows = np.vstack([before, after.sample(1001)[1:]])
    rows.flags.writeable = False
    return rows


@pytest.fixture(scope="session")
def watch():
    def run(X, n_reference=1000, **params):
        monitor = DriftMonitor(**{"dt": 0.1, **params})
        return monitor.fit(X[:n_reference]).partial_fit(X[n_reference:])

    return run
