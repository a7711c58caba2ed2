import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import linalg
from sklearn.decomposition import PCA

from ouslope import ThresholdedCovariance


def pairs(d):
    return np.kron(np.eye(d // 2), [[1, 0.95], [0.95, 1]])


@pytest.mark.parametrize("rule", ["hard", "soft"])
def test_a_number_thresholds_the_covariances_as_they_are(draw, rng, rule):
    X = draw(10, 50, rng) * np.linspace(0.3, 3, 10)
    sample = np.cov(X.T, bias=True)
    cut = 0.4 * np.sign(sample) * (rule == "soft")
    expected = np.where(abs(sample) > 0.4, sample - cut, 0)
    np.fill_diagonal(expected, sample.diagonal())
    model = ThresholdedCovariance(0.4, rule=rule, positive_definite=False).fit(X)
    assert_allclose(model.covariance_, expected)


@pytest.mark.parametrize("d", [6, 60])
@pytest.mark.parametrize(
    ("n", "memory", "tail"),
    [
        (100, 0, None),
        (400, 0, 5),
        (3000, 0.99, None),
        (1000, -0.9, None),
        (999, 0.9, 5),
    ],
)
def test_false_links_are_rare_and_strong_ones_kept(draw, rng, d, n, memory, tail):
    truth, found = pairs(d), []
    for _ in range(2 if d > 6 else 60):
        X = draw(truth, n, rng, memory)
        if tail:
            X /= np.sqrt(rng.chisquare(tail, (n, 1)))
        found.append(ThresholdedCovariance().fit(X).covariance_ != 0)
    assert np.mean(found, where=truth == 0) <= 0.01
    assert np.mean(found, where=truth == 0.95) >= 0.9


def test_each_pair_is_thresholded_at_its_own_memory(draw, rng):
    n = 20_000
    X = np.hstack([draw(np.eye(2), n, rng, memory) for memory in (0, 0.9)])
    threshold = ThresholdedCovariance().fit(X).threshold_
    independent = np.sqrt(2 * np.log(100) / n)
    assert_allclose(threshold[0, 1:], independent, rtol=0.1)
    assert_allclose(threshold[2, 3], independent * np.sqrt(1.81 / 0.19), rtol=0.1)


def test_a_fine_path_has_a_quarter_of_the_plain_loss(draw, rng):
    truth = linalg.toeplitz(np.pad([1, 0.6, 0.3], (0, 97)))
    X = draw(truth, 3000, rng, np.exp(-0.01))
    plain = ThresholdedCovariance(np.sqrt(np.log(100) / 1500), positive_definite=False)
    error = ThresholdedCovariance().fit(X).error_norm(truth)
    assert error < plain.fit(X).error_norm(truth) / 4


@pytest.mark.parametrize("threshold", ["auto", 0.7])
def test_the_repair_keeps_zeros_and_variances(draw, rng, threshold):
    X = draw(linalg.toeplitz(0.9 ** np.arange(40)), 40, rng)
    raw = ThresholdedCovariance(threshold, n_factors=0, positive_definite=False).fit(X)
    repaired = ThresholdedCovariance(threshold, n_factors=0).fit(X).covariance_
    assert np.linalg.eigvalsh(raw.covariance_)[0] < 0 < np.linalg.eigvalsh(repaired)[0]
    assert_array_equal(repaired == 0, raw.covariance_ == 0)
    assert_allclose(repaired.diagonal(), X.var(axis=0))
    assert raw.score(X) == -np.inf


def test_a_sound_matrix_is_not_repaired(draw, rng):
    X = draw(pairs(10), 200, rng)
    raw = ThresholdedCovariance(positive_definite=False).fit(X)
    assert_array_equal(ThresholdedCovariance().fit(X).covariance_, raw.covariance_)


def market(d, n_sectors, rng):
    loadings = rng.uniform(0.3, 0.8, d)
    sectors = 0.5 * np.eye(n_sectors + 1)[np.arange(d) % (n_sectors + 1), 1:]
    truth = np.outer(loadings, loadings) + sectors @ sectors.T
    np.fill_diagonal(truth, 1)
    return truth


@pytest.mark.parametrize(("d", "n_sectors"), [(20, 0), (80, 0), (80, 3)])
@pytest.mark.parametrize(("n", "memory"), [(60, 0), (250, 0), (1000, 0.9)])
def test_a_market_is_estimated_better_than_by_the_sample(
    draw, rng, d, n_sectors, n, memory
):
    truth, errors = market(d, n_sectors, rng), np.zeros(2)
    for _ in range(4):
        X = draw(truth, n, rng, memory)
        model = ThresholdedCovariance().fit(X)
        errors += model.error_norm(truth), np.sum((np.cov(X.T) - truth) ** 2) / d
        assert_allclose(model.covariance_.diagonal(), X.var(axis=0))
    assert errors[0] < errors[1]


@pytest.mark.parametrize(("size", "strength"), [(5, 0.5), (10, 0.3), (30, 0.8)])
def test_blocks_are_not_taken_for_factors(draw, rng, size, strength):
    truth = np.kron(np.eye(60 // size), np.full((size, size), strength))
    np.fill_diagonal(truth, 1)
    for _ in range(5):
        X = draw(truth, 200, rng)
        model, plain = (ThresholdedCovariance(n_factors=k).fit(X) for k in ("auto", 0))
        assert model.n_factors_ == 0
        assert_array_equal(model.covariance_, plain.covariance_)


def test_zeros_at_odds_with_the_links_give_way_to_a_factor(rng):
    maturities, errors = np.linspace(0, 1.5, 8), []
    for _ in range(20):
        level, slope = rng.standard_normal((2, 300, 1)).cumsum(axis=1)
        X = level + slope * maturities + 0.3 * rng.standard_normal((300, 8))
        X /= X.std(axis=0)
        fits = (ThresholdedCovariance(n_factors=k).fit(X) for k in ("auto", 0))
        errors.append([fit.error_norm(np.corrcoef(X.T)) for fit in fits])
    ours, plain = np.mean(errors, axis=0)
    assert ours < 0.6 * plain


@pytest.mark.parametrize("n_factors", [1, 3])
def test_a_number_thresholds_what_probabilistic_pca_leaves(draw, rng, n_factors):
    X = draw(market(10, 2, rng), 100, rng) * np.linspace(0.5, 2, 10)
    scale = X.std(axis=0, ddof=1)
    pca = PCA(n_factors).fit(X / scale)
    common = pca.get_covariance() - pca.noise_variance_ * np.eye(10)
    common *= np.outer(X.std(axis=0), X.std(axis=0))
    rest = np.cov(X.T, bias=True) - common
    expected = common + rest * ((abs(rest) > 0.08) | np.eye(10, dtype=bool))
    model = ThresholdedCovariance(0.08, n_factors=n_factors, positive_definite=False)
    assert_allclose(model.fit(X).covariance_, expected)
