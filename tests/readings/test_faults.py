import dask.array as da
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import linalg, stats

from ouslope import OULasso, OUSimulator, PathWarning
from ouslope.datasets import make_sparse_drift
from ouslope.simulation import CompoundPoisson

DT = 0.1


@pytest.mark.parametrize("rows", [[0], [70], [-1], range(500, 2500), range(0, 5000, 3)])
def test_a_code_is_a_hole(X, rows):
    X[rows, 2] = -999
    with pytest.warns(PathWarning, match="-999 in column 2"):
        model = OULasso(dt=DT).fit(X)
    assert (model.adjustments_, model.n_faults_) == (("faults",), len(rows))
    holed = np.where(X == -999, np.nan, X)
    assert_array_equal(model.drift_, OULasso(dt=DT).fit(holed).drift_)
    assert_array_equal(model.predict(X), model.predict(holed))
    assert model.score(X) == model.score(holed)


@pytest.mark.filterwarnings("ignore::ouslope.PathWarning")
def test_a_code_is_found_in_a_series_without_memory(X):
    X[:, 0] = np.random.default_rng(0).standard_normal(len(X))
    X[[7, 3000], 0] = -200
    assert OULasso(dt=DT).fit(X).n_faults_ == 2


@pytest.mark.parametrize("n_rows", [1, 5, 500])
def test_a_new_code_in_the_last_row_does_not_reach_the_forecast(X, n_rows):
    model, rows = OULasso(dt=DT).fit(X), X[-n_rows:].copy()
    rows[-1, 3] = -9999
    assert_allclose(model.forecast(rows, 1), model.forecast(X, 1), atol=1.5)


@pytest.mark.parametrize("way", ["memory", "dask", "stream"])
def test_spikes_are_holes(X, way, distance):
    rng, model = np.random.default_rng(0), OULasso(dt=DT)
    is_spike = rng.random(X.shape) < 0.01
    spiky = X + is_spike * rng.choice([-6, 6], X.shape)

    def fit():
        if way == "stream":
            return [model.partial_fit(piece) for piece in np.split(spiky, 50)]
        return model.fit(da.from_array(spiky, (900, 6)) if way == "dask" else spiky)

    with pytest.warns(PathWarning, match="faulty"):
        fit()
    whole = OULasso(dt=DT).fit(X)
    assert model.n_faults_ == pytest.approx(is_spike.sum(), rel=0.05)
    assert distance(model, whole) < 0.3
    assert np.std(model.predict(spiky) - whole.predict(X)) < 0.1
    assert_array_equal(model.predict(spiky[:777]), model.predict(spiky)[:777])


@pytest.mark.filterwarnings("ignore::ouslope.PathWarning")
def test_true_jumps_keep_every_cell():
    n_faulty = 0
    for seed in range(60):
        sizes = [stats.laplace(scale=3), stats.t(2.5), stats.expon(scale=5)][seed % 3]
        dt, d = [0.02, 0.1, 0.3, 1][seed % 4], [1, 2, 4, 8, 12][seed % 5]
        drift = make_sparse_drift(d, n_nonzero_per_row=min(d, 3), random_state=seed)
        jumps = CompoundPoisson(0.3, sizes)
        X = OUSimulator(drift, jumps=jumps, dt=dt, random_state=seed).sample(2000)
        n_faulty += OULasso(dt=dt, adjust=["faults"]).fit(X).n_faults_ > 0
    assert n_faulty <= 1


@pytest.mark.parametrize("first", [0, 88.3])
def test_a_false_start_is_a_fault(X, first, distance):
    rows = X + 95
    rows[0, :2] = first
    with pytest.warns(PathWarning, match="2 reading"):
        model = OULasso(dt=0.1).fit(rows)
    assert model.adjustments_ == ("faults",)
    assert distance(model, OULasso(dt=0.1).fit(X)) < 0.1


def test_a_far_start_is_no_fault(drift):
    X = OUSimulator(drift, dt=1.0, random_state=0).sample(2000)
    start = np.linalg.solve(linalg.expm(-drift), [0, 3000, 0, 0, 0, 0])
    for row in X[:30]:  # five series are back at once, since their pulls cancel
        row += start
        start = linalg.expm(-drift) @ start
    assert OULasso().fit(X).n_faults_ == 0
