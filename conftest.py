"""Settings for the tests and for the snippets in the documentation."""

import gc

import matplotlib.pyplot as plt
import pytest
from hypothesis import settings
from threadpoolctl import threadpool_limits

settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=25, database=None
)
settings.load_profile("seeded")
plt.switch_backend("agg")


def pytest_collection_finish():
    """Spare the garbage collector the modules and the tests, which stay to the end."""
    gc.freeze()


@pytest.fixture(autouse=True, scope="session")
def _one_blas_thread():
    """The test processes already fill the cores."""
    with threadpool_limits(1):
        yield


@pytest.fixture(autouse=True)
def _close_figures():
    yield
    plt.close("all")
