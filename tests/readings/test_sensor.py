"""Noise on the readings, and rows that are means over their step."""

import pickle

import dask.array as da
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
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
    transitions,
)
from ouslope._readings import _smoother
from ouslope.datasets import make_sparse_drift
from ouslope.simulation import CompoundPoisson

DT, SD = 0.1, 0.3
NOISE = ("measurement_noise",)


def blur(X, sd=SD, seed=1):
    return X + sd * np.random.default_rng(seed).standard_normal(X.shape)


def averages(drift, n, seed=0, dt=0.5):
    """Means over twenty parts of each step, and the states at the steps' ends."""
    X = OUSimulator(drift, dt=dt / 20, random_state=seed).sample(20 * n)
    return X.reshape(n, 20, -1).mean(axis=1), X[19::20]


def kalman(drift, noise, white, mean, X):
    """Return the filtered states and the log-likelihood, for a batch of parameters."""
    F = linalg.expm(-DT * drift)
    C = np.array(list(map(linalg.solve_continuous_lyapunov, drift, noise)))
    # With the batch on the last axis, and one cell at a time, no step needs LAPACK.
    F, V, P = (np.moveaxis(M, 0, -1).copy() for M in (F, C - F @ C @ F.mT, C))
    x, states, total = 0 * mean.T, [], 0.0
    for t, row in enumerate(X):
        x = np.einsum("ijb,jb->ib", F, x)
        P = np.einsum("ikb,jkb->ijb", np.einsum("ijb,jkb->ikb", F, P), F) + V
        for i in np.flatnonzero(~np.isnan(row)):
            variance, error = P[i, i] + white[:, i], row[i] - mean[:, i] - x[i]
            total -= (t > 0) * (error**2 / variance + np.log(2 * np.pi * variance)) / 2
            gain = P[i] / variance
            x, P = x + gain * error, P - gain[:, None] * P[i]
        states.append(x.T + mean)
    return np.stack(states, axis=1), total


def parameters(model):
    noise = model.noise_covariance_ + model.jump_covariance_
    parts = model.drift_, noise, model.measurement_variance_, model.mean_
    return [part[None] for part in parts]


@pytest.mark.parametrize("holes", [0, 0.25])
def test_the_unpenalised_fit_is_where_the_kalman_likelihood_peaks(X, punch, holes):
    rows = punch(blur(X[:1500, :3]), holes)
    model = OUMLE(dt=DT, jump_threshold=None).fit(rows)
    assert model.adjustments_ == NOISE + ("holes",) * (holes > 0)

    # One Newton step in all 21 parameters, by finite differences.
    upper = np.triu_indices(3)
    drift, noise, white, mean = (part[0] for part in parameters(model))
    fitted, h = np.r_[drift.ravel(), noise[upper], white, mean], 1e-3
    i, j = np.triu_indices(21)
    steps = h * np.eye(21)
    points = fitted + np.r_[0 * steps[:1], steps, -steps, steps[i] + steps[j]]
    noises = np.zeros((len(points), 3, 3))
    noises[:, *upper] = noises[:, *upper[::-1]] = points[:, 9:15]
    drifts = points[:, :9].reshape(-1, 3, 3)
    totals = kalman(drifts, noises, points[:, 15:18], points[:, 18:], rows)[1]
    middle, ahead, behind, both = np.split(totals, [1, 22, 43])
    hessian = np.zeros((21, 21))
    hessian[i, j] = hessian[j, i] = (both - ahead[i] - ahead[j] + middle) / h**2
    covariance = np.linalg.inv(-hessian)
    errors = np.sqrt(covariance.diagonal())
    assert np.abs(covariance @ (ahead - behind) / (2 * h) / errors).max() < 0.2


def test_predictions_and_scores_are_those_of_the_kalman_filter(X, punch, monkeypatch):
    model = OULasso(dt=DT).fit(blur(X))
    monkeypatch.setattr(_smoother, "_STORED_ENTRIES", 0)  # so that blocks must join up
    rows = np.vstack([blur(X[:150]), punch(blur(X[150:400]), 0.4)])
    states, total = kalman(*parameters(model), rows)
    expected = (states[0] - model.mean_) @ linalg.expm(-DT * model.drift_).T
    # The first rows differ, by the law from which a path starts.
    assert_allclose(model.predict(rows)[40:], expected[40:] + model.mean_, atol=1e-5)
    assert_allclose(model.forecast(rows, 1)[0], model.predict(rows)[-1:])
    assert model.score(rows) == pytest.approx(total[0] / 399, abs=1e-3)
    lazy = da.from_array(rows, chunks=(70, 2))
    assert_allclose(model.predict(lazy).compute(), model.predict(rows), atol=1e-6)
    assert model.score(lazy) == pytest.approx(model.score(rows), abs=0.1)


@pytest.mark.parametrize("cls", [OUMLE, OULasso, OUSlope, OUDantzig, OULassoCV])
def test_noise_costs_little(cls, X, distance):
    white = np.array([0, 0.1, 0.2, 0.3, 0.3, 0.4])
    model, exact = cls(dt=DT).fit(blur(X, white)), cls(dt=DT).fit(X)
    assert (model.adjustments_, exact.adjustments_) == (NOISE, ())
    assert distance(model, exact) < 1
    assert_allclose(model.measurement_variance_, white**2, atol=0.012)
    assert_array_equal(exact.measurement_variance_, 0)
    assert_allclose(model.noise_covariance_, exact.noise_covariance_, atol=0.15)


@pytest.mark.parametrize("sd", [0.03, 0.2, 0.6])
def test_one_noisy_spread_gets_its_rate(sd):
    X = OUSimulator([[1.0]], dt=0.05, random_state=0).sample(100_000)
    model = OULasso(dt=0.05).fit(blur(X, sd))
    assert model.drift_[0, 0] == pytest.approx(1, rel=0.1)
    assert model.measurement_variance_[0] == pytest.approx(sd**2, rel=0.4)


@pytest.mark.parametrize("kind", ["heavy", "jumps", "crisis", "averages"])
def test_intervals_cover(kind):
    covered, rates = [], []
    for seed in range(5):
        drift, dt = make_sparse_drift(10, random_state=seed), DT
        jumps = (
            CompoundPoisson(0.5, stats.laplace(scale=2)) if kind == "jumps" else None
        )
        X = OUSimulator(drift, dt=DT, jumps=jumps, random_state=seed).sample(4000)
        if kind == "crisis":
            F = linalg.expm(-DT * drift)
            shocks = X[1:] - X[:-1] @ F.T
            shocks[2000:2400] *= 5
            for t, shock in enumerate(shocks):
                X[t + 1] = F @ X[t] + shock
        X = blur(X, 0.6 if kind == "heavy" else SD, seed + 100)
        if kind == "averages":
            X, dt = averages(drift, 3000, seed)[0], 0.5
        model = OULasso(dt=dt).fit(X)
        assert model.adjustments_ == (("averages",) if kind == "averages" else NOISE)
        lower, upper = model.conf_int()
        covered.append((lower <= drift) & (drift <= upper))
        rates.append(model.drift_.trace() / drift.trace())
    assert 0.92 < np.mean(covered) < 0.985
    assert np.mean(rates) == pytest.approx(1, abs=0.08)


def test_averages_are_told_from_noise_on_them(drift):
    X = averages(drift, 6000)[0]
    model, plain = OUMLE(dt=0.5).fit(X), OUMLE(dt=0.5, adjust=None).fit(X)
    assert plain.drift_.trace() < 0.75 * drift.trace()
    assert_allclose(model.drift_, drift, atol=0.15)
    errors = [np.mean((m.predict(X)[:-1] - X[1:]) ** 2) for m in (model, plain)]
    assert errors[0] < 0.98 * errors[1]
    noisy = OUMLE(dt=0.5).fit(blur(X, 0.1))
    assert noisy.adjustments_ == (*NOISE, "averages")
    assert noisy.measurement_variance_.mean() == pytest.approx(0.01, rel=0.4)


@pytest.mark.parametrize("kind", ["noise", "averages"])
def test_bands_and_scenarios_are_those_of_the_next_rows(kind, X, drift):
    X, dt = (blur(X), DT) if kind == "noise" else (averages(drift, 5000)[0], 0.5)
    model, covered = OULasso(dt=dt).fit(X), []
    for t in range(100, 5000, 40):
        _, lower, upper = model.forecast(X[t - 50 : t], 3, level=0.8)
        covered.append((lower < X[t : t + 3]) & (X[t : t + 3] < upper))
    assert_allclose(np.mean(covered, axis=(0, 2)), 0.8, atol=0.04)
    futures = model.scenarios(X, 3, n_paths=20_000, random_state=0)
    ends = np.quantile(futures, [0.1, 0.9], axis=0)
    assert_allclose(ends, model.forecast(X, 3, level=0.8)[1:], atol=0.04)


@pytest.mark.parametrize("sd", [0.07, SD])
def test_ticks_have_noise_and_uneven_times(sd, drift, distance):
    X = OUSimulator(drift, dt=DT / 20, random_state=0).sample(60_000)
    ticks = np.flatnonzero(np.random.default_rng(0).random(len(X)) < 0.05)
    times = ticks * DT / 20
    model = OULasso().fit(blur(X[ticks], sd), times=times)
    assert model.adjustments_ == NOISE
    assert_allclose(model.measurement_variance_, sd**2, rtol=0.35)
    assert distance(model, OULasso().fit(X[ticks], times=times)) < 1


@pytest.mark.parametrize(("short", "adjust"), [(0.4, "auto"), (0.01, NOISE)])
def test_noise_is_learnt_from_readings_in_bursts(short, adjust, drift):
    is_short = np.random.default_rng(0).random(4000) < 0.6
    times = DT * np.where(is_short, short, 6).cumsum()
    X = OUSimulator(drift, random_state=0).sample(len(times), times=times)
    model = OULasso(adjust=adjust).fit(blur(X), times=times)
    assert model.adjustments_ == NOISE
    assert_allclose(model.measurement_variance_, SD**2, rtol=0.2)
    assert np.sum((model.drift_ - drift) ** 2) < 0.05 * np.sum(drift**2)


@pytest.mark.parametrize("kind", ["seasons", "path_means", "exog"])
def test_noise_goes_with_the_other_adjustments(kind, X, drift, distance):
    rng, rows, given, periods = np.random.default_rng(2), blur(X), {}, None
    if kind == "seasons":
        added, periods = (
            np.sin(np.arange(5000)[:, None] / 4 + np.arange(6)),
            [DT * 8 * np.pi],
        )
    elif kind == "path_means":
        added, rows = rng.standard_normal((10, 1, 6)), rows.reshape(10, 500, 6)
    else:
        added, F, effect = np.zeros_like(X), linalg.expm(-DT * drift), np.arange(6.0)
        given = {"exog": rng.standard_normal((5000, 1))}
        push = np.linalg.solve(drift, effect - F @ effect)
        for t in range(4999):
            added[t + 1] = F @ added[t] + push * given["exog"][t]
    model = OULasso(dt=DT, periods=periods).fit(rows + added, **given)
    alone = OULasso(dt=DT).fit(rows)
    assert model.adjustments_ == (kind,) * (kind != "exog") + NOISE
    assert distance(model, alone) < 0.5
    assert model.score(rows + added, **given) == pytest.approx(
        alone.score(rows), abs=0.06
    )
    if given:
        assert_allclose(model.exog_effect_[:, 0], effect, atol=0.25)


@pytest.mark.parametrize("kind", ["stream", "dask", "memmap"])
def test_pieces_agree_with_one_fit(kind, X, distance, tmp_path):
    rows, model = blur(X), OULasso(dt=DT)
    if kind == "stream":
        for piece in np.split(rows, [700, 2300, 2400, 2450, 3000, 4000]):
            model = pickle.loads(pickle.dumps(model.partial_fit(piece)))
    elif kind == "dask":
        model.fit(da.from_array(rows, chunks=(1300, 6)))
    else:
        np.save(tmp_path / "rows.npy", rows)
        model.fit(np.load(tmp_path / "rows.npy", mmap_mode="r"))
    whole = OULasso(dt=DT).fit(rows)
    assert (model.adjustments_, model.n_transitions_) == (NOISE, 4999)
    assert distance(model, whole) < 0.4
    assert_allclose(model.measurement_variance_, whole.measurement_variance_, rtol=0.04)


def test_a_moving_mean_is_not_taken_for_noise(drift):
    one = np.eye(6)
    whole = np.block([[drift, -drift], [0 * one, 0.03 * one]])
    noise = np.diag([1.0] * 6 + [0.05] * 6)
    X = OUSimulator(whole, noise_covariance=noise, dt=DT, random_state=0).sample(8000)
    assert "moving_mean" in OULasso(dt=DT).fit(X[:, :6]).adjustments_


@settings(max_examples=3, deadline=None, derandomize=True)
@given(st.permutations(range(3)), st.floats(-8, 8), st.floats(-1e3, 1e3))
def test_units_do_not_matter(order, power, shift):
    X = blur(
        OUSimulator(np.eye(3) + np.eye(3, k=1), dt=DT, random_state=0).sample(1500)
    )
    scales = 10.0 ** (power * np.array(order) / 2)
    model, other = (OULasso(dt=DT).fit(rows) for rows in (X, (X + shift) * scales))
    assert_allclose(other.drift_ * scales / scales[:, None], model.drift_, atol=1e-3)
    assert_allclose(
        other.measurement_variance_ / scales**2, model.measurement_variance_, rtol=1e-3
    )


def test_euler_knows_nothing_of_averages(X):
    with pytest.raises(ValueError, match="'averages' needs discretization='exact'"):
        OULasso(discretization="euler", adjust=["averages"]).fit(X)


def test_one_averaged_series_gets_its_rate():
    model = OULasso(dt=0.5).fit(averages(np.eye(1), 6000)[0])
    assert model.adjustments_ == ("averages",)
    assert model.drift_[0, 0] == pytest.approx(1, rel=0.1)


def test_rounding_is_noise(drift):
    X = OUSimulator(drift, dt=0.01, random_state=0).sample(8000)
    model = OULasso(dt=0.01).fit(np.round(X * 8) / 8)
    assert_allclose(model.measurement_variance_, 1 / 12 / 8**2, rtol=0.2)
    assert model.drift_.trace() == pytest.approx(drift.trace(), rel=0.15)


def test_a_column_may_begin_to_vary_late_in_a_stream(X):
    rows, model = blur(X[:3500, :3]), OULasso(dt=DT, adjust=NOISE)
    rows[:2500, 2] = 5
    for piece in np.split(rows, [2400, 2800, 3200]):
        model.partial_fit(piece)
    assert_allclose(model.measurement_variance_[:2], SD**2, rtol=0.2)


@pytest.mark.parametrize("weights", [[1, 0, 0], [1, -1, 0]])
def test_a_column_without_noise_of_its_own_is_named(X, weights):
    rows = blur(X[:2000, :3])
    rows = np.column_stack([rows, rows @ weights])
    with pytest.warns(PathWarning, match="'measurement_noise'.*duplicate"):
        OULasso(dt=DT).fit(rows)
    with pytest.raises(ValueError, match="duplicate or a linear combination"):
        OULasso(dt=DT, adjust=NOISE).fit(rows)


def test_noise_needs_paths_and_rows(X):
    with pytest.raises(ValueError, match=r"not transitions\(X\)"):
        OULasso(adjust=NOISE).fit(transitions(X))
    with pytest.raises(ValueError, match="needs 20 transitions"):
        OULasso(adjust=NOISE).fit(X[:12])


def test_jumps_within_holes_leave_the_noise_alone(drift, punch):
    jumps = CompoundPoisson(0.5, stats.laplace(scale=2))
    X = OUSimulator(drift, dt=0.05, jumps=jumps, random_state=0).sample(5000)
    model = OULasso(dt=0.05).fit(punch(blur(X), 0.2))
    assert model.adjustments_ == (*NOISE, "holes")
    assert model.drift_.trace() == pytest.approx(drift.trace(), rel=0.08)
    assert_allclose(model.measurement_variance_, SD**2, rtol=0.2)
