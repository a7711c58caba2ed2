from unittest.mock import patch

import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator

from ouslope._input import Clock
from ouslope._reading import learnt_step, read_input


class Reader(BaseEstimator):
    step_ = property(learnt_step)


def numbered(n_rows, start=0):
    """Rows that hold their own number, so that a false transition shows."""
    return np.arange(start, start + n_rows)[:, None] + np.array([0.0, 0.5])


@pytest.fixture(scope="session")
def rows():
    return numbered


@pytest.fixture(scope="session")
def frame():
    return lambda index: pd.DataFrame(numbered(len(index)), index, ["a", "b"])


@pytest.fixture(scope="session")
def read():
    def read(X, estimator=None, *, reset=True, dt=1.0, time_unit=None, **options):
        clock = None if estimator and not reset else Clock.of(dt, time_unit)
        # Numbered rows are just what a fit takes for a clock.
        with patch("ouslope._reading.refuse_clocks", lambda *args, **kwargs: None):
            return read_input(estimator or Reader(), X, clock, reset=reset, **options)

    return read


@pytest.fixture(scope="session")
def pairs():
    def pairs(paths):
        """The numbers of the two rows of each transition."""
        starts = np.flatnonzero(~np.isnan(paths.transitions))
        assert len(starts) == paths.n_transitions
        return [(paths.rows[k, 0], paths.rows[k + 1, 0]) for k in starts]

    return pairs


@pytest.fixture(scope="session")
def reader():
    return Reader()


@pytest.fixture
def model():
    return Reader()
