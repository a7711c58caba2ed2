import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import linalg, stats
from sklearn.covariance import ledoit_wolf

from ouslope import RIECovariance


@pytest.fixture(scope="module")
def truth():
    basis = stats.ortho_group.rvs(100, random_state=0)
    return (basis * np.resize([1, 3, 3, 10, 10], 100)) @ basis.T


def loss(estimate, truth):
    return np.sum((estimate - truth) ** 2)


def oracle_loss(X, truth):
    vectors = np.linalg.eigh(np.cov(X.T))[1]
    return loss((vectors * np.diag(vectors.T @ truth @ vectors)) @ vectors.T, truth)


@pytest.mark.parametrize("n", [50, 100, 1000])
@pytest.mark.parametrize(
    ("model", "bound"),
    [
        (RIECovariance(), 1.2),
        (RIECovariance(standardize=False), 1.1),
        (RIECovariance("analytic", standardize=False), 1.1),
    ],
)
def test_independent_rows_come_near_the_oracle(draw, rng, truth, n, model, bound):
    X = draw(truth, n, rng)
    assert loss(model.fit(X).covariance_, truth) < bound * oracle_loss(X, truth)


def test_a_fine_path_beats_the_oracle_and_ledoit_wolf(draw, rng, truth):
    X = draw(truth, 3000, rng, np.exp(-0.01))
    error = loss(RIECovariance().fit(X).covariance_, truth)
    assert error < 0.5 * oracle_loss(X, truth)
    assert error < 0.1 * loss(ledoit_wolf(X)[0], truth)


@pytest.mark.parametrize("method", ["cv", "analytic"])
def test_a_path_comes_near_the_oracle_without_prewhitening(draw, rng, truth, method):
    X = draw(truth, 2000, rng, 0.9)
    model = RIECovariance(method, standardize=False, prewhiten=False).fit(X)
    assert loss(model.covariance_, truth) < 1.15 * oracle_loss(X, truth)


def test_many_short_paths_come_near_the_oracle(draw, rng, truth):
    paths = np.array([draw(truth, 10, rng, 0.99) for _ in range(60)])
    error = loss(RIECovariance().fit(paths).covariance_, truth)
    assert error < 1.15 * oracle_loss(np.vstack(paths), truth)


def test_a_long_coupled_path_gives_its_stationary_covariance(rng):
    transition = linalg.expm(-0.3 * np.array([[1, -0.8], [0, 1]]))
    truth = np.array([[0.66, 0.2], [0.2, 0.5]])
    step = truth - transition @ truth @ transition.T
    X = rng.multivariate_normal([0, 0], step, 80_000)
    for k in range(1, len(X)):
        X[k] += transition @ X[k - 1]
    assert_allclose(RIECovariance().fit(X).covariance_, truth, atol=0.02)


@pytest.mark.parametrize("method", ["cv", "analytic", "clip"])
def test_pure_noise_has_eigenvalues_near_one(rng, method):
    model = RIECovariance(method).fit(rng.standard_normal((400, 200)))
    assert_allclose(np.linalg.eigvalsh(model.covariance_), 1, atol=0.3)


@pytest.mark.parametrize("n", [10, 200])
@pytest.mark.parametrize("method", ["cv", "analytic", "clip"])
def test_the_sample_eigenvectors_and_trace_are_kept(draw, rng, method, n):
    X = draw(20, n, rng)
    model, sample = RIECovariance(method, standardize=False).fit(X), np.cov(X.T)
    cleaned = model.covariance_
    assert_allclose(cleaned @ sample, sample @ cleaned, atol=1e-10)
    assert_allclose(np.trace(cleaned), np.trace(sample))
    assert_allclose(model.eigenvalues_[::-1], np.linalg.eigvalsh(cleaned))
    assert_allclose(
        model.sample_eigenvalues_[::-1], linalg.eigvalsh(sample), atol=1e-10
    )


@pytest.mark.parametrize("memory", [0, 0.9])
def test_the_sample_spectrum_of_noise_has_the_marchenko_pastur_spread(
    draw, rng, memory
):
    model = RIECovariance().fit(draw(np.eye(100), 2000, rng, memory))
    spectrum = model.sample_eigenvalues_
    assert_allclose(spectrum.mean(), 1, rtol=0.01)
    assert_allclose(spectrum.var(), 100 / model.effective_n_samples_, rtol=0.1)
    share = (1 - memory**2) / (1 + memory**2)
    assert_allclose(model.effective_n_samples_, 2000 * share, rtol=0.1)


def test_clipping_keeps_a_factor_and_levels_the_rest(draw, rng):
    model = RIECovariance("clip").fit(draw(0.5 + np.eye(30), 200, rng))
    assert_allclose(model.eigenvalues_[0], model.sample_eigenvalues_[0])
    assert_allclose(model.eigenvalues_[1:], model.sample_eigenvalues_[1:].mean())


def test_normal_rows_keep_their_variances_and_ignore_prewhitening(draw, rng):
    X = draw(20, 100, rng) * np.arange(1, 21)
    covariance = RIECovariance().fit(X).covariance_
    assert_allclose(covariance.diagonal(), X.var(axis=0, ddof=1))
    assert_array_equal(covariance, RIECovariance(prewhiten=False).fit(X).covariance_)


def test_rows_of_unequal_volatility_beat_the_oracle(draw, rng, truth):
    X = draw(truth, 1000, rng) * np.sqrt(3 / rng.chisquare(5, (1000, 1)))
    assert loss(RIECovariance().fit(X).covariance_, truth) < 0.8 * oracle_loss(X, truth)


def test_crashes_with_their_own_correlation_are_not_evened_away(rng):
    n = 50_000
    crashes = (rng.random((n, 1)) < 0.05) * rng.normal(0, 4, (n, 1))
    model = RIECovariance().fit(rng.standard_normal((n, 10)) + crashes)
    assert_allclose(model.covariance_, np.eye(10) + 0.8, atol=0.1)


@pytest.mark.parametrize(("n_crashing", "error"), [(20, 0.03), (5, 0.07)])
def test_series_that_crash_together_keep_their_joint_risk(rng, n_crashing, error):
    portfolio, ratios = np.arange(20) < n_crashing, []
    for _ in range(30):
        X = rng.standard_t(5, (250, 1)) + rng.standard_normal((250, 20))
        X += portfolio * rng.normal(0, 6, (250, 1)) * (rng.random((250, 1)) < 0.03)
        covariance = RIECovariance().fit(X).covariance_
        assert_allclose(covariance.diagonal(), X.var(axis=0, ddof=1))
        ratios.append(portfolio @ covariance @ portfolio / np.var(X @ portfolio))
    assert np.mean(ratios) == pytest.approx(1, abs=error)
