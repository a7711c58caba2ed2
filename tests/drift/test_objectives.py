"""Each estimator against an outside solution of the problem that it states."""

import cvxpy as cp
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import linalg, optimize
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import Lasso

from ouslope import OUMLE, OUDantzig, OULasso, OUSimulator, OUSlope

DT = 0.1
PLAIN = {"dt": DT, "discretization": "euler", "jump_threshold": None}
PAPERS = PLAIN | {
    "fit_intercept": False,
    "standardize": False,
    "penalize_diagonal": True,
}
TIGHT = {"tol_gap_abs": 1e-12, "tol_gap_rel": 1e-12, "tol_feas": 1e-12}


def moments(X, centred=False):
    x, v = X[:-1], np.diff(X, axis=0) / DT
    if centred:
        x, v = x - x.mean(axis=0), v - v.mean(axis=0)
    return x.T @ x / len(x), -v.T @ x / len(x)


def minimize(gram, target, noise, penalty):
    A = cp.Variable(gram.shape)
    left, right = linalg.cholesky(linalg.inv(noise)), linalg.cholesky(gram).T
    loss = cp.sum_squares(left @ (A - target @ linalg.inv(gram)) @ right) / 2
    cp.Problem(cp.Minimize(loss + penalty(A))).solve("CLARABEL", **TIGHT)
    return A.value


def minimax(p):
    return np.sqrt(np.log(2 * p / np.arange(1, p + 1)))


@pytest.mark.parametrize("alpha", [0.005, 0.1])
def test_the_lasso_is_scikit_learns(X, alpha):
    peer = Lasso(alpha, fit_intercept=False, tol=1e-14, max_iter=10**5)
    peer.fit(X[:-1], -np.diff(X, axis=0) / DT)
    model = OULasso(alpha, noise_covariance=np.eye(6), tol=1e-12, **PAPERS).fit(X)
    assert_allclose(model.drift_, peer.coef_, atol=1e-8)


@pytest.mark.parametrize("alpha", [0.01, 0.08])
@pytest.mark.parametrize("cls", [OULasso, OUSlope])
def test_the_papers_estimators_are_cvxpys(X, noise, cls, alpha):
    weights = alpha * (minimax(36) if cls is OUSlope else np.ones(36))
    expected = minimize(*moments(X), noise, lambda A: cp.dotsort(cp.abs(A), weights))
    model = cls(alpha, noise_covariance=noise, tol=1e-12, **PAPERS).fit(X)
    assert_allclose(model.drift_, expected, atol=1e-6)
    assert (model.drift_ == 0).any()


@pytest.mark.parametrize("cls", [OULasso, OUSlope])
def test_standardising_penalises_each_entry_by_its_noise(X, noise, cls):
    gram, target = moments(X, centred=True)
    scales = np.sqrt(np.outer(linalg.inv(noise).diagonal(), gram.diagonal()))
    off = ~np.eye(6, dtype=bool)
    weights = np.sqrt(2 / ((len(X) - 1) * DT)) * minimax(30)
    if cls is OULasso:
        weights[:] = weights[0]
    expected = minimize(
        gram,
        target,
        noise,
        lambda A: cp.dotsort(cp.abs(cp.multiply(scales, A)[off]), weights),
    )
    model = cls("theory", noise_covariance=noise, tol=1e-12, **PLAIN).fit(X)
    assert_allclose(model.drift_, expected, atol=1e-6)


def test_penalty_factors_weigh_free_and_forbid_entries(X, noise):
    factors = np.random.default_rng(0).uniform(0, 2, (6, 6))
    factors[0] = 0
    forbidden = factors > 1.8
    expected = minimize(
        *moments(X),
        noise,
        lambda A: 0.05 * cp.sum(cp.multiply(factors + 100 * forbidden, cp.abs(A))),
    )
    model = OULasso(0.05, noise_covariance=noise, tol=1e-12, **PAPERS)
    model.set_params(penalty_factor=np.where(forbidden, np.inf, factors))
    assert_allclose(model.fit(X).drift_, expected, atol=1e-6)
    model.set_params(penalty_factor=factors, support=~forbidden)
    assert_allclose(model.fit(X).drift_, expected, atol=1e-6)


@pytest.mark.parametrize("standardize", [False, True])
@pytest.mark.parametrize("diagonal", [False, True])
def test_the_dantzig_selector_is_cvxpys(X, noise, standardize, diagonal):
    gram, target = moments(X)
    precision = 1 / noise.diagonal()
    scales = np.sqrt(np.outer(precision, gram.diagonal())) ** standardize
    scales *= 1 - (not diagonal) * np.eye(6)
    A = cp.Variable((6, 6))
    cp.Problem(
        cp.Minimize(cp.sum(cp.multiply(scales, cp.abs(A)))),
        [cp.abs(np.diag(precision) @ (A @ gram - target)) <= 0.05 * scales],
    ).solve("CLARABEL", **TIGHT)
    model = OUDantzig(0.05, noise_covariance=np.diag(noise.diagonal()), **PAPERS)
    model.set_params(standardize=standardize, penalize_diagonal=diagonal)
    assert_allclose(model.fit(X).drift_, A.value, atol=1e-6)


@pytest.mark.parametrize("intercept", [False, True])
@pytest.mark.parametrize("discretization", ["euler", "exact"])
def test_the_mle_is_the_closed_form(X, discretization, intercept):
    gram, target = moments(X + 1, centred=intercept)
    expected = pull = target @ linalg.inv(gram)
    if discretization == "exact":
        expected = -linalg.logm(np.eye(6) - DT * pull) / DT
    options = PLAIN | {"discretization": discretization, "fit_intercept": intercept}
    model = OUMLE(**options).fit(X + 1)
    assert_allclose(model.drift_, expected, atol=1e-10)
    mean = (X[:-1] + 1).mean(axis=0) + linalg.solve(pull, X[-1] - X[0]) / 299.9
    assert_allclose(model.mean_, mean * intercept, atol=1e-10)
    assert_allclose(model.intercept_, model.drift_ @ model.mean_)


@pytest.mark.parametrize(
    "model",
    [
        OULasso(0),
        OUSlope(0),
        OUDantzig(0),
        OULasso(0.1, penalty_factor=np.zeros((6, 6))),
        OUSlope(0.1, weights=np.zeros(30)),
        OULasso(1e-10, tol=1e-10),
    ],
)
def test_without_a_penalty_all_are_the_mle(jumpy, model):
    expected = OUMLE(dt=DT).fit(jumpy).drift_
    assert_allclose(model.set_params(dt=DT).fit(jumpy).drift_, expected, atol=1e-7)


def test_the_mle_on_a_support_maximises_the_exact_likelihood(drift, noise):
    X = OUSimulator(drift, noise_covariance=noise, dt=DT, random_state=1).sample(20_000)
    support, joint = drift != 0, np.cov(X[:-1].T, X[1:].T)

    def profile(values):
        A = np.zeros((6, 6))
        A[support] = values
        to_residuals = np.c_[-linalg.expm(-A * DT), np.eye(6)]
        return np.linalg.slogdet(to_residuals @ joint @ to_residuals.T)[1]

    model = OUMLE(dt=DT, support=support, jump_threshold=None).fit(X)
    best = optimize.minimize(profile, model.drift_[support], tol=1e-7).x
    assert_allclose(model.drift_[support], best, atol=2e-3)
    assert not model.drift_[~support].any()


@pytest.mark.parametrize("cls", [OULasso, OUSlope])
def test_relaxing_gives_the_mle_on_the_selected_entries(X, cls):
    selected = cls("theory", **PLAIN, noise_covariance=1.0).fit(X).drift_ != 0
    relaxed = cls("theory", relax=True, tol=1e-10, noise_covariance=1.0, **PLAIN).fit(X)
    gram, target = moments(X, centred=True)
    assert_array_equal(relaxed.drift_ != 0, selected)
    assert_allclose((target - relaxed.drift_ @ gram)[selected], 0, atol=1e-7)


@pytest.mark.parametrize("discretization", ["euler", "exact"])
@pytest.mark.parametrize("cls", [OULasso, OUSlope, OUDantzig])
def test_a_path_holds_the_separate_fits(jumpy, cls, discretization):
    model = cls(dt=DT, discretization=discretization)
    before = vars(model).copy()
    alphas, drifts = model.regularization_path(jumpy, alphas=6)
    assert vars(model) == before
    assert (np.diff(alphas) < 0).all()
    assert np.count_nonzero(drifts[0]) == 6
    assert (
        np.count_nonzero(cls(0.98 * alphas[0], **_shared(model)).fit(jumpy).drift_) > 6
    )
    for alpha, drift in zip(alphas, drifts, strict=True):
        assert_allclose(
            cls(alpha, **_shared(model)).fit(jumpy).drift_, drift, atol=1e-4
        )
    assert_array_equal(model.regularization_path(jumpy, alphas=[0, 1])[0], [1, 0])


def _shared(model):
    return {"dt": model.dt, "discretization": model.discretization}


@pytest.mark.parametrize("discretization", ["euler", "exact"])
@pytest.mark.parametrize("cls", [OULasso, OUSlope])
def test_the_warning_comes_exactly_when_the_gap_is_too_large(X, cls, discretization):
    model = cls(0.01, dt=DT, discretization=discretization, max_iter=1)
    with pytest.warns(ConvergenceWarning, match="max_iter"):
        model.fit(X)
    assert model.n_iter_ == 1
    assert model.dual_gap_ > model.tol
    assert model.set_params(max_iter=100).fit(X).dual_gap_ <= model.tol


@pytest.mark.parametrize("cls", [OULasso, OUSlope])
def test_a_warm_start_saves_iterations_and_changes_nothing(X, cls):
    model = cls(0.02, dt=DT, warm_start=True).fit(X)
    cold, n_iter = model.drift_, model.n_iter_
    assert model.fit(X).n_iter_ < n_iter
    assert_allclose(model.drift_, cold, atol=1e-4)
    assert model.fit(X[:, :3]).drift_.shape == (3, 3)
