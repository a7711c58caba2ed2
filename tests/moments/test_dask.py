import os
import signal
import sys

import dask
import dask.array as da
import joblib
import numpy as np
import pytest
from distributed import Client, LocalCluster
from distributed.utils import get_mp_context
from numpy.testing import assert_allclose
from scipy import stats
from sklearn.model_selection import GridSearchCV

from ouslope import OUMLE, OULasso, OULassoCV, OUSimulator, OUSlope, PathWarning
from ouslope.datasets import make_sparse_drift
from ouslope.simulation import CompoundPoisson


@pytest.fixture(scope="module")
def X():
    jumps = CompoundPoisson(0.2, stats.laplace(scale=3))
    drift = make_sparse_drift(6, random_state=0)
    return OUSimulator(drift, jumps=jumps, dt=0.1, random_state=0).sample(9000)


@pytest.fixture
def quick_workers():
    """Fork the workers from a server, so that the library is imported only once."""
    method = "spawn" if sys.platform == "win32" else "forkserver"
    with dask.config.set({"distributed.worker.multiprocessing-method": method}):
        get_mp_context().set_forkserver_preload(["distributed", "ouslope"])
        yield


def assert_same_fit(model, expected):
    assert model.n_transitions_ == expected.n_transitions_
    assert model.n_jumps_ == expected.n_jumps_ > 0
    assert_allclose(model.drift_, expected.drift_, atol=1e-6)


@pytest.mark.parametrize("cls", [OUMLE, OUSlope, OULassoCV])
@pytest.mark.parametrize("chunks", [(700, 4), ((1, 0, 4000, 4998, 1), 6)])
def test_the_fit_equals_that_in_memory(X, cls, chunks):
    lazy = da.from_array(X, chunks=chunks)
    model, expected = cls(dt=0.1).fit(lazy), cls(dt=0.1).fit(X)
    assert_same_fit(model, expected)
    assert model.score(lazy) == pytest.approx(expected.score(X))
    assert_allclose(model.predict(lazy).compute(), expected.predict(X), atol=1e-5)


def test_holes_times_several_paths_and_unknown_sizes_are_kept(X):
    rng = np.random.default_rng(0)
    holed = np.where(rng.random((len(X), 1)) < 0.05, np.nan, X).astype(np.float32)
    times = rng.uniform(0.05, 0.15, len(X)).cumsum()
    lazy = da.from_array(holed, chunks=(1000, 6))
    assert_same_fit(OULasso().fit(lazy, times=times), OULasso().fit(holed, times=times))
    assert_same_fit(
        OULasso().fit(lazy.reshape(30, 300, 6)),
        OULasso().fit(holed.reshape(30, 300, 6)),
    )
    assert_same_fit(
        OULasso().fit(lazy[da.ones(len(X), dtype=bool, chunks=1000)]),
        OULasso().fit(holed),
    )


def test_each_chunk_is_made_twice_and_the_path_can_go_on(X):
    made = []
    lazy = da.from_array(X[:8000], chunks=(1000, 6)).map_blocks(
        lambda block: made.append(1) or block, meta=X[:0]
    )
    model = OULasso(dt=0.1).fit(lazy)
    assert len(made) == 2 * 8
    assert model.partial_fit(X[8000:]).n_transitions_ == len(X) - 1


def test_faults_in_a_chunk_are_named(X):
    bad = X.copy()
    bad[::4] = np.nan
    with pytest.warns(PathWarning, match="NaN"):
        OULasso(dt=0.1, adjust=None).fit(da.from_array(bad, chunks=1000))
    bad[::2] = np.nan
    with pytest.raises(ValueError, match="no complete transition"):
        OULasso(dt=0.1, adjust=None).fit(da.from_array(bad, chunks=1000))
    bad[2005, 3] = np.inf
    with pytest.raises(ValueError, match=r"from row 2000.*infinity in row 5, column 3"):
        OULasso(dt=0.1).fit(da.from_array(bad, chunks=1000))
    with pytest.raises(ValueError, match="time order"):
        OULasso().fit(da.from_array(X), times=-np.arange(len(X)))


@pytest.mark.filterwarnings("ignore::ResourceWarning")
@pytest.mark.usefixtures("quick_workers")
def test_a_cluster_survives_the_death_of_a_worker_and_runs_a_search(X, tmp_path):
    def die_once(block, block_id=None):
        if block_id[0] == 5 and not (tmp_path / "died").exists():
            (tmp_path / "died").touch()
            os.kill(os.getpid(), signal.SIGTERM)
        return block

    lazy = da.from_array(X, chunks=(1000, 6)).map_blocks(die_once, meta=X[:0])
    search = GridSearchCV(OULasso(dt=0.1), {"alpha": [0.01, 0.03, 1]}, n_jobs=2)
    options = {"threads_per_worker": 1, "dashboard_address": None, "host": "127.0.0.1"}
    with LocalCluster(n_workers=2, **options) as cluster, Client(cluster):
        model = OULasso(dt=0.1).fit(lazy)
        with joblib.parallel_config(backend="dask"):
            scores = search.fit(X).cv_results_["mean_test_score"]
    assert (tmp_path / "died").exists()
    assert_same_fit(model, OULasso(dt=0.1).fit(X))
    local = search.set_params(n_jobs=1).fit(X)
    assert_allclose(scores, local.cv_results_["mean_test_score"])
