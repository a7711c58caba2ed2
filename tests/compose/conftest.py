import pandas as pd
import pytest

from ouslope import OUSimulator

DRIFT = [[0.5, 0, 0], [-0.4, 0.5, 0], [0, 0, 0.3]]


@pytest.fixture(scope="session")
def subjects():
    return OUSimulator(DRIFT, random_state=0).sample(400, n_paths=4)


@pytest.fixture
def frame(subjects):
    days = pd.bdate_range("2020", periods=400, name="day")
    return pd.DataFrame(subjects[0], days, list("abc"), copy=True)
