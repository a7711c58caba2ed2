import pickle

import dask.array as da
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import linalg, stats

from ouslope import (
    OUMLE,
    OUDantzig,
    OULasso,
    OULassoCV,
    OUSimulator,
    OUSlope,
    PathWarning,
)
from ouslope._readings import _completed
from ouslope.datasets import make_sparse_drift
from ouslope.simulation import CompoundPoisson

DT = 0.1


def kalman(drift, noise, mean, X):
    """Return the filtered rows, and the log-likelihood given the first, a whole one."""
    F, C = linalg.expm(-DT * drift), linalg.solve_continuous_lyapunov(drift, noise)
    V, x, P = C - F @ C @ F.T, X[0] - mean, np.zeros_like(C)
    states, total = [x], 0.0
    for row in X[1:] - mean:
        x, P, seen = F @ x, F @ P @ F.T + V, ~np.isnan(row)
        S, error = P[seen][:, seen], (row - x)[seen]
        inverse = np.linalg.inv(S)
        total -= (error @ inverse @ error + np.linalg.slogdet(2 * np.pi * S)[1]) / 2
        gain = P[:, seen] @ inverse
        x, P = x + gain @ error, P - gain @ P[seen]
        states.append(x)
    return np.array(states) + mean, total


def test_the_unpenalised_fit_is_where_the_kalman_likelihood_peaks(X, punch):
    holed = np.vstack([X[:1, :3], punch(X[1:800, :3], 0.3)])
    model = OUMLE(dt=DT, jump_threshold=None, adjust=["holes"]).fit(holed)
    lower, upper = model.conf_int(0.6827)
    rest = model.noise_covariance_, model.mean_, holed
    middle = kalman(model.drift_, *rest)[1]
    for step in np.eye(9).reshape(9, 3, 3) * (upper - lower) / 2:
        ahead, behind = (kalman(model.drift_ + s, *rest)[1] for s in (step, -step))
        assert abs(ahead - behind) / 2 < 0.2 * (2 * middle - ahead - behind)


def test_predictions_and_scores_are_those_of_the_kalman_filter(X, punch):
    model = OULasso(dt=DT, jump_threshold=None).fit(X)
    holed = np.vstack([X[:1], punch(X[1:300], 0.4)])
    states, total = kalman(model.drift_, model.noise_covariance_, model.mean_, holed)
    assert_allclose(model.predict(holed), model.predict(states), atol=1e-8)
    assert_allclose(model.forecast(holed, 3)[0], model.forecast(states, 3)[0])
    assert model.score(holed) == pytest.approx(total / 299)
    lazy = model.predict(da.from_array(holed, chunks=(70, 2))).compute()
    assert_allclose(lazy, model.predict(holed), atol=1e-6)


@pytest.mark.parametrize("cls", [OUMLE, OULasso, OUSlope, OUDantzig, OULassoCV])
def test_a_hole_costs_its_cell(cls, X, punch, distance):
    model, whole = cls(dt=DT).fit(punch(X, 0.3)), cls(dt=DT).fit(X)
    assert model.adjustments_ == ("holes",)
    assert model.n_transitions_ == whole.n_transitions_
    assert distance(model, whole) < 0.5
    assert_allclose(model.noise_covariance_, whole.noise_covariance_, atol=0.06)


@pytest.mark.parametrize(
    ("kind", "n_draws"), [("jumps", 8), ("late", 8), ("monthly", 20)]
)
def test_intervals_cover(kind, n_draws, punch):
    covered, jumps = [], CompoundPoisson(0.5, stats.laplace(scale=2))
    for seed in range(n_draws):
        drift = make_sparse_drift(10, random_state=seed)
        options = {"jumps": jumps} if kind == "jumps" else {}
        X = OUSimulator(drift, dt=DT, random_state=seed, **options).sample(3000)
        if kind == "jumps":
            X = punch(X, 0.2, seed)
        elif kind == "late":
            X[:2000, ::2] = np.nan
        else:
            X[np.arange(3000) % 10 > 0, :2] = np.nan
        lower, upper = OULasso(dt=DT).fit(X).conf_int()
        covered.append((lower <= drift) & (drift <= upper))
    assert 0.92 < np.mean(covered) < 0.985


def test_streams_dask_blocks_and_copies_agree(X, punch, distance, monkeypatch):
    holed = punch(X, 0.2)
    whole, stream = OULasso(dt=DT).fit(holed), OULasso(dt=DT)
    for piece in np.split(holed, [1, 2, 5, 900, 2500, *range(2501, 2510), 2600, 4000]):
        stream = pickle.loads(pickle.dumps(stream.partial_fit(piece)))
    lazy = OULasso(dt=DT).fit(da.from_array(holed, chunks=(700, 3)))
    monkeypatch.setattr(_completed, "_BLOCK_ENTRIES", 1000)
    for model in stream, lazy, OULasso(dt=DT).fit(holed):
        assert model.n_transitions_ == whole.n_transitions_
        assert distance(model, whole) < 0.2
        assert_allclose(model.conf_int(), whole.conf_int(), atol=0.04)
        assert model.score(holed) == pytest.approx(whole.score(holed), abs=0.01)


def test_uneven_steps(drift, punch, distance):
    times = np.random.default_rng(0).exponential(DT, 4000).cumsum()
    X = OUSimulator(drift, random_state=0).sample(len(times), times=times)
    models = [OULasso().fit(rows, times=times) for rows in (punch(X, 0.2), X)]
    assert distance(*models) < 0.5


def test_a_few_blank_rows_part_the_path_and_many_are_bridged(X, distance):
    whole = OULasso(dt=DT).fit(X)
    X[1000] = np.nan
    model = OULasso(dt=DT).fit(X)
    assert (model.adjustments_, model.n_transitions_) == ((), len(X) - 3)
    X[1:-1:2] = np.nan
    assert distance(OULasso(dt=DT).fit(X), whole) < 0.5


def test_constant_and_all_but_empty_columns(X, punch):
    X[:, 0] = 0.1
    X = punch(X, 0.1)
    X[1:, 1], X[0, 1] = np.nan, 3
    model = OULasso(dt=DT, adjust=["holes"]).fit(X)
    assert_array_equal(model.drift_[:2], 0)
    assert_allclose(model.predict(X)[-1, :2], [0.1, 3])


def test_holes_join_the_other_adjustments(X, punch, distance):
    X += 2 * np.sin(2 * np.pi * np.arange(len(X)) / 50)[:, None]
    holed, params = punch(X, 0.1), {"dt": DT, "periods": [50 * DT]}
    model, whole = OULasso(**params).fit(holed), OULasso(**params).fit(X)
    assert model.adjustments_ == ("seasons", "holes")
    assert distance(model, whole) < 0.6
    assert np.std(model.predict(holed) - whole.predict(X)) < 0.1


def test_a_young_stream_takes_a_late_starter(X, distance):
    X[:700, 1] = np.nan
    with pytest.warns(PathWarning, match="empty"):
        stream = OULasso(dt=DT).partial_fit(X[:500])
    for piece in np.split(X[500:], 9):
        stream.partial_fit(piece)
    assert stream.n_transitions_ == len(X) - 1
    assert distance(stream, OULasso(dt=DT).fit(X)) < 0.2
