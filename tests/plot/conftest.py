import pandas as pd
import pytest

from ouslope import OULassoCV, OUSimulator


@pytest.fixture(scope="session")
def prices():
    """Gas follows oil, and coal moves against gas."""
    drift = [[1, 0, 0], [-1.5, 1, 0], [0, 0.6, 1]]
    rows = OUSimulator(drift, dt=0.1, random_state=0).sample(5000)
    return pd.DataFrame(rows, columns=["oil", "gas", "coal"])


@pytest.fixture(scope="session")
def fitted(prices):
    return OULassoCV(dt=0.1, alphas=10).fit(prices)
