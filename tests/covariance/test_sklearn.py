import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from sklearn.covariance import EmpiricalCovariance
from sklearn.datasets import load_digits
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.model_selection import GridSearchCV
from sklearn.utils.estimator_checks import parametrize_with_checks

from ouslope import RIECovariance, RIECrossCovariance, ThresholdedCovariance


@parametrize_with_checks(
    [
        RIECovariance(),
        RIECovariance("analytic", standardize=False),
        RIECrossCovariance(),
        RIECrossCovariance("analytic"),
        ThresholdedCovariance(),
    ]
)
def test_estimator_checks_pass(estimator, check):
    check(estimator)


@pytest.mark.parametrize("assume_centered", [False, True])
def test_a_zero_threshold_gives_empirical_covariance(draw, rng, assume_centered):
    X, new = draw(6, 200, rng) + 1, draw(6, 30, rng)
    ours = ThresholdedCovariance(0, assume_centered=assume_centered).fit(X)
    peer = EmpiricalCovariance(assume_centered=assume_centered).fit(X)
    for name in "covariance_", "precision_", "location_":
        assert_allclose(getattr(ours, name), getattr(peer, name))
    assert_allclose(ours.get_precision(), peer.get_precision())
    assert_allclose(ours.mahalanobis(new), peer.mahalanobis(new))
    assert_allclose(ours.score(new), peer.score(new))
    for options in {}, {"norm": "spectral"}, {"scaling": False, "squared": False}:
        assert_allclose(*(m.error_norm(np.eye(6), **options) for m in (ours, peer)))


def test_the_score_is_the_mean_normal_log_density(fit, draw, rng):
    model, new = fit(draw(8, 100, rng, 0.8)), draw(8, 20, rng)
    law = stats.multivariate_normal(model.location_, model.covariance_)
    assert_allclose(model.score(new), law.logpdf(new).mean())


@pytest.mark.parametrize(
    ("estimator", "name", "worse", "better"),
    [
        (RIECovariance(), "assume_centered", True, False),
        (ThresholdedCovariance(), "threshold", 10.0, "auto"),
    ],
)
def test_a_search_finds_the_better_setting(draw, rng, estimator, name, worse, better):
    search = GridSearchCV(estimator, {name: [worse, better]})
    assert search.fit(draw(8, 400, rng, 0.5) + 5).best_params_ == {name: better}


@pytest.mark.parametrize("estimator", [RIECovariance(), ThresholdedCovariance()])
def test_discriminant_analysis_gains_from_cleaning(draw, rng, estimator):
    labels = np.arange(2080) % 2
    X = draw(60, 2080, rng) + 0.6 * labels[:, None]
    cleaned, plain = (
        LinearDiscriminantAnalysis("lsqr", covariance_estimator=covariance)
        .fit(X[:80], labels[:80])
        .score(X[80:], labels[80:])
        for covariance in (estimator, None)
    )
    assert cleaned > plain + 0.05


@pytest.mark.parametrize("estimator", [RIECovariance(), ThresholdedCovariance()])
@pytest.mark.parametrize(("level", "unit"), [(0, 1), (0.1, 1), (255, -1), (0, 1e-12)])
def test_blank_pixels_change_no_discriminant(estimator, level, unit):
    X, labels = load_digits(return_X_y=True)
    X, known = level + unit * X, slice(1000)
    varying = np.ptp(X[known], axis=0) > 0
    model = LinearDiscriminantAnalysis("eigen", covariance_estimator=estimator)
    expected = model.fit(X[known, varying], labels[known]).predict(X[:, varying])
    shares = model.explained_variance_ratio_
    assert_array_equal(model.fit(X[known], labels[known]).predict(X), expected)
    assert_allclose(model.explained_variance_ratio_, shares, atol=0.01)
    assert model.score(X[1000:], labels[1000:]) > 0.9


@pytest.mark.parametrize("n", [100, 30_000])
def test_a_model_owes_nothing_to_its_input_after_fit(draw, rng, n):
    X, new = draw(5, n, rng, 0.7), draw(5, 3, rng)
    expected = RIECovariance().fit(X).predict(new)
    model = RIECovariance().fit(X)
    X[:] = 0
    assert_array_equal(pickle.loads(pickle.dumps(model)).predict(new), expected)


@pytest.mark.parametrize(
    ("estimator", "name", "value"),
    [
        (RIECovariance, "method", "exact"),
        (RIECovariance, "standardize", "no"),
        (RIECovariance, "prewhiten", 0.5),
        (RIECovariance, "assume_centered", None),
        (ThresholdedCovariance, "threshold", -1),
        (ThresholdedCovariance, "threshold", "best"),
        (ThresholdedCovariance, "n_factors", -1),
        (ThresholdedCovariance, "n_factors", 2),
        (ThresholdedCovariance, "n_factors", 1.0),
        (ThresholdedCovariance, "n_factors", True),
        (ThresholdedCovariance, "n_factors", "all"),
        (RIECrossCovariance, "standardize", "no"),
        (ThresholdedCovariance, "rule", "firm"),
        (ThresholdedCovariance, "positive_definite", 1),
        (RIECrossCovariance, "method", "clip"),
    ],
)
def test_a_bad_parameter_is_named_and_leaves_the_fit(draw, rng, estimator, name, value):
    X = draw(4, 50, rng)
    model = estimator().fit(X, X)
    expected = model.predict(X)
    with pytest.raises(ValueError, match=f"{name} must be"):
        model.set_params(**{name: value}).fit(X[:, :2], X)
    assert_array_equal(model.predict(X), expected)
