"""Every observed cell counts, and codes for "missing" are holes."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import linalg, stats
from sklearn.metrics import r2_score

from ouslope import (
    PathWarning,
    RIECovariance,
    RIECrossCovariance,
    ThresholdedCovariance,
)
from ouslope.covariance import _completion, _sample


def punch(X, share, rng):
    return np.where(rng.random(X.shape) < share, np.nan, X)


def test_holes_are_drawn_from_their_conditional_law(rng, monkeypatch):
    monkeypatch.setattr(_completion, "_TOL", 1e-10)
    transition = np.array([[0.8, 0.3], [-0.2, 0.5]])
    noise = np.array([[1, 0.6], [0.6, 2]])
    stationary = linalg.solve_discrete_lyapunov(transition.T, noise)
    lagged = [stationary @ np.linalg.matrix_power(transition, k) for k in range(6)]
    path = np.block(
        [
            [lagged[t - s] if t >= s else lagged[s - t].T for t in range(6)]
            for s in range(6)
        ]
    )
    joint = linalg.block_diag(path, path)
    rows = rng.multivariate_normal(np.zeros(24), joint).reshape(12, 2)
    holes = np.isin(np.arange(24), [0, 2, 3, 4, 11, 13, 22])
    gain = joint[holes][:, ~holes] @ np.linalg.inv(joint[~holes][:, ~holes])

    whiteners = (np.linalg.inv(linalg.cholesky(c)) for c in (noise, stationary))
    model = _completion._Model(np.zeros(2), transition, *whiteners)
    bridge = _completion._Bridge(model, holes.reshape(12, 2), np.arange(11) != 5)
    assert_allclose(bridge.expect(rows).ravel()[holes], gain @ rows.ravel()[~holes])
    draws = [bridge.scatter(rng).ravel()[holes] for _ in range(1000)]
    expected = joint[holes][:, holes] - gain @ joint[~holes][:, holes]
    assert_allclose(np.cov(draws, rowvar=False), expected, atol=0.3)


@pytest.mark.parametrize("memory", [0, 0.9])
@pytest.mark.parametrize("share", [0.05, 0.5])
def test_holes_move_the_estimate_little(fit, draw, rng, share, memory):
    X = draw(8, 4000, rng, memory)
    holed, whole = punch(X, share, rng), fit(X).covariance_
    covariance = fit(holed).covariance_
    assert np.linalg.eigvalsh(covariance)[0] > 0
    # Zeros near a threshold may flip.
    assert np.median(abs(covariance - whole)) < 0.04 * share**0.5
    assert_allclose(covariance.diagonal(), whole.diagonal(), atol=0.15 * share**0.5)


def test_a_late_starter_is_tied_to_the_levels_of_the_others(draw, rng):
    level = draw(1, 3000, rng, 0.999) + np.linspace(4, 0, 3000)[:, None]
    X = level + 0.1 * draw(3, 3000, rng, 0.9)
    late = X.copy()
    late[:1500, 0] = np.nan
    model, expected = RIECovariance().fit(late), RIECovariance().fit(X)
    assert_allclose(model.covariance_, expected.covariance_, rtol=0.1)
    assert_allclose(model.location_, expected.location_, atol=0.1)


@pytest.mark.parametrize("memory", [0, 0.95])
def test_a_monthly_series_among_daily_ones(draw, rng, memory):
    truth = 0.6 + 0.4 * np.eye(3)
    X = draw(truth, 15_000, rng, memory)
    X[np.arange(len(X)) % 21 > 0, 0] = np.nan
    assert_allclose(RIECovariance().fit(X).covariance_, truth, atol=0.15)


@pytest.mark.parametrize("shape", [(6, 2), (20, 40), (60, 12)])
@pytest.mark.parametrize("kind", ["plain", "sum", "constant", "dummies", "apart"])
def test_awkward_tables_stay_positive_definite(fit, rng, shape, kind):
    X = rng.normal(size=shape)
    if kind == "sum":
        X = np.column_stack([X, X[:, 0] + X[:, 1]])
    elif kind == "constant":
        X[:, 0] = 3.3
    elif kind == "dummies":
        X = (X > 0.5) * 1.0
    X[2:-2] = np.where(np.arange(X.shape[1]) == 1, X, punch(X, 0.4, rng))[2:-2]
    if kind == "apart":
        X[: len(X) // 2, 0] = X[len(X) // 2 :, 1] = np.nan
    model = fit(X)
    np.linalg.cholesky(model.covariance_)
    assert np.isfinite(model.score(X))


def test_filled_cells_make_no_false_links(draw, rng):
    X = punch(draw(np.eye(40), 400, rng), 0.4, rng)
    X[:300, :10] = np.nan
    links = ThresholdedCovariance().fit(X).covariance_[~np.eye(40, dtype=bool)]
    assert np.mean(links != 0) < 0.01


def test_units_and_layout_do_not_matter(fit, draw, rng):
    X, units = punch(draw(4, 300, rng, 0.5), 0.1, rng), np.array([1e-30, 1, 5, 1e30])
    expected = fit(X).covariance_
    assert_allclose(fit(X * units).covariance_ / np.outer(units, units), expected, 1e-5)
    assert_allclose(fit(np.stack([X[:-1], X[1:]], axis=1)).covariance_, expected)


def test_a_huge_table_is_not_copied_for_a_few_holes(fit, draw, rng, monkeypatch):
    monkeypatch.setattr(_sample, "_HUGE_CELLS", 100)
    X = draw(3, 500, rng)
    X[0, 0] = np.nan
    assert_allclose(fit(X).covariance_, fit(X[1:]).covariance_)


def test_a_row_is_scored_by_the_cells_that_it_has(fit, draw, rng):
    X = draw(5, 200, rng)
    model, holed = fit(X), punch(X[:40], 0.4, rng)
    densities = [
        stats.multivariate_normal(
            model.location_[seen], model.covariance_[seen][:, seen]
        ).logpdf(row[seen])
        for row, seen in zip(holed, ~np.isnan(holed), strict=True)
        if seen.any()
    ]
    assert_allclose(model.score(holed), np.mean(densities))


@pytest.mark.parametrize("memory", [0.5, 0.99])
def test_forecasts_over_holes_beat_ffill_and_look_only_back(draw, rng, memory):
    X = draw(6, 2000, rng, memory)
    model, holed = RIECovariance().fit(X), punch(X, 0.2, rng)
    holed[0] = X[0]
    forecasts, filled = model.predict(holed), pd.DataFrame(holed).ffill().to_numpy()
    ours, plain = (f[:-1] - X[1:] for f in (forecasts, model.predict(filled)))
    assert np.nanmean(ours**2) < np.mean(plain**2)
    assert_allclose(model.predict(holed[:50]), forecasts[:50])
    assert_allclose(model.predict([X, holed[3:]])[1], model.predict(holed[3:]))


@pytest.mark.parametrize(
    ("at", "code"), [(70, -200), (-1, 9999.9), (slice(100, 250), -200)]
)
def test_a_code_is_quoted_and_counts_as_a_hole(fit, draw, rng, at, code):
    X = pd.DataFrame(draw(3, 400, rng, 0.5), columns=["a", "b", "c"])
    coded, holed = X.copy(), X.copy()
    coded.iloc[at, 1], holed.iloc[at, 1] = code, np.nan
    with pytest.warns(PathWarning, match=f"'b' of X holds {code}"):
        model = fit(coded)
    assert_allclose(model.covariance_, fit(holed).covariance_)
    assert model.n_faults_ == holed["b"].isna().sum()
    for fitted in model, pickle.loads(pickle.dumps(fit(X))):
        for method in fitted.predict, fitted.score:
            for rows in slice(None), holed["b"].isna().to_numpy().argmax() + np.r_[0]:
                with pytest.warns(PathWarning, match="code"):
                    result = method(coded.iloc[rows])
                assert_allclose(result, method(holed.iloc[rows]))


def test_heavy_tails_are_not_faults(fit, rng):
    X = rng.standard_t(1.5, (1000, 10))
    model = fit(X[:200])
    assert model.n_faults_ == 0
    assert np.isfinite(model.predict(X)).all()


def test_a_cross_covariance_takes_holes_and_codes_in_both_sets(draw, rng):
    rows = draw(0.5 + 0.5 * np.eye(12), 1500, rng)
    X, y = np.hsplit(punch(rows, 0.3, rng), [8])
    model = RIECrossCovariance().fit(X, y)
    assert_allclose(model.cross_covariance_, 0.5, atol=0.1)
    predictions, seen = model.predict(X), ~np.isnan(y) & ~np.isnan(X).all(1)[:, None]
    scores = [r2_score(y[at, j], predictions[at, j]) for j, at in enumerate(seen.T)]
    assert_allclose(model.score(X, y), np.mean(scores))
    assert np.mean(scores) > 0.35

    with pytest.warns(PathWarning, match="of [Xy] holds -999"):
        coded = RIECrossCovariance().fit(*(np.nan_to_num(a, nan=-999) for a in (X, y)))
    assert_array_equal(coded.cross_covariance_, model.cross_covariance_)
    assert coded.n_faults_ == np.isnan(X).sum() + np.isnan(y).sum()


def test_holes_do_not_relate_unrelated_sets(draw, rng):
    X, y = (punch(draw(15, 300, rng), 0.4, rng) for _ in range(2))
    assert abs(RIECrossCovariance().fit(X, y).cross_covariance_).max() < 0.1
