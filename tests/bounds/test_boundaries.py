from functools import partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import integrate, stats

from ouslope.bounds import (
    SubExponential,
    SubGamma,
    SubGaussian,
    gamma_exponential_boundary,
    line_boundary,
    normal_mixture_boundary,
    stitched_boundary,
)

BOUNDARIES = {
    "line": partial(line_boundary, lam=0.2, psi=SubExponential(1)),
    "normal": partial(normal_mixture_boundary, v_opt=100),
    "gamma": partial(gamma_exponential_boundary, v_opt=100, c=1),
    "stitched": partial(stitched_boundary, v_min=1, c=1),
}
each_boundary = pytest.mark.parametrize("boundary", BOUNDARIES.values(), ids=BOUNDARIES)


def tuned(v_opt, alpha):
    return v_opt / (-2 * np.log(alpha) + np.log(1 - 2 * np.log(alpha)))


@pytest.mark.parametrize(
    ("boundary", "expected"),
    [
        (BOUNDARIES["normal"], 30.352089903763),
        (BOUNDARIES["gamma"], 30.2381296201),
        (BOUNDARIES["stitched"], 47.260825665201),
        (partial(stitched_boundary, v_min=1), 37.915642403694),
        (partial(line_boundary, lam=0.5, psi=SubGamma(1)), 2 * np.log(20) + 50),
    ],
)
def test_known_values(boundary, expected):
    value = boundary(100, 0.05)
    assert type(value) is float
    assert value == pytest.approx(expected, abs=1e-9, rel=0)


@pytest.mark.parametrize("v", [0, 3, 1000])
def test_the_normal_mixture_is_worth_one_over_alpha_on_its_boundary(v):
    s = normal_mixture_boundary(v, 0.01, v_opt=50)
    prior = stats.norm(scale=tuned(50, 0.01) ** -0.5)
    lam = np.linspace(-8, 8, 20001)
    mixture = integrate.simpson(
        np.exp(lam * s - lam**2 * v / 2) * prior.pdf(lam), x=lam
    )
    assert mixture == pytest.approx(100)


@pytest.mark.parametrize("v", [0, 3, 1000])
@pytest.mark.parametrize("c", [0.01, 0.3, 2])
def test_the_gamma_mixture_is_worth_one_over_alpha_on_its_boundary(v, c):
    s = gamma_exponential_boundary(v, 0.01, v_opt=50, c=c)
    shape = tuned(50, 0.02) / c**2
    prior = stats.gamma(shape, scale=1 / shape)  # of 1 - cλ, cut off at 1

    def wealth(lam):
        psi = (-np.log1p(-c * lam) - c * lam) / c**2
        return np.exp(lam * s - psi * v + prior.logpdf(1 - c * lam))

    mixture = c * integrate.tanhsinh(wealth, 0, min(1 / c, 8)).integral / prior.cdf(1)
    assert mixture == pytest.approx(100)


def test_the_gamma_mixture_tends_smoothly_to_the_one_sided_normal_one():
    c = np.r_[0, np.logspace(-12, -2, 41)]
    s = gamma_exponential_boundary(100, 0.05, v_opt=100, c=c)
    rho = tuned(100, 0.1)
    x = s[0] / np.sqrt(100 + rho)
    mixture = 2 * np.sqrt(rho / (100 + rho)) * np.exp(x**2 / 2) * stats.norm.cdf(x)
    assert mixture == pytest.approx(20, rel=1e-12)
    assert_allclose((s[1:] - s[0]) / c[1:], (s[-1] - s[0]) / c[-1], rtol=0.02)


@given(
    log_v_opt=st.floats(-12, 12),
    log_c=st.floats(-12, 12),
    log_alpha=st.floats(-200, -0.01),
)
def test_the_gamma_mixture_is_found_at_any_scale(log_v_opt, log_c, log_alpha):
    v = np.r_[0, np.logspace(-15, 15, 31)]
    s = gamma_exponential_boundary(v, 10**log_alpha, v_opt=10**log_v_opt, c=10**log_c)
    assert (s > 0).all()
    assert np.isfinite(s).all()
    assert (s[1:] >= s[:-1] * (1 - 1e-9)).all()


@pytest.mark.parametrize("name", ["line", "gamma", "stitched"])
def test_an_exponential_walk_crosses_no_more_often_than_alpha(name):
    walks = (np.random.default_rng(0).exponential(size=(1000, 1000)) - 1).cumsum(axis=1)
    crossed = (walks >= BOUNDARIES[name](np.arange(1, 1001), 0.2)).any(axis=1)
    assert 0 < crossed.mean() <= 0.2


def test_a_gaussian_walk_leaves_the_normal_mixture_nearly_as_often_as_alpha():
    walks = np.random.default_rng(0).standard_normal((1000, 2000)).cumsum(axis=1)
    boundary = normal_mixture_boundary(np.arange(1, 2001), 0.2, v_opt=100)
    assert 0.1 < (abs(walks) >= boundary).any(axis=1).mean() <= 0.2


def test_a_matrix_walk_needs_its_dimension():
    # The eigenvalues of a diagonal matrix are separate walks: the worst case.
    walks = np.random.default_rng(0).standard_normal((200, 500, 20)).cumsum(axis=1)
    line = partial(line_boundary, np.arange(1, 501), 0.2, lam=0.3, psi=SubGaussian())
    assert (walks.max(axis=2) >= line(dim=20)).any(axis=1).mean() <= 0.2
    assert (walks.max(axis=2) >= line()).any(axis=1).mean() > 0.8


@each_boundary
def test_arguments_broadcast_and_a_dimension_divides_alpha(boundary):
    expected = [[boundary(v, alpha / 4) for v in (0, 7, 1e6)] for alpha in (0.1, 0.01)]
    assert_allclose(boundary([0, 7, 1e6], [[0.1], [0.01]], dim=4), expected)
    assert boundary([], 0.05).shape == (0,)


@each_boundary
@pytest.mark.parametrize("alpha", [0, 1, -0.1, 95, [0.05, 2], np.nan])
def test_a_level_outside_the_unit_interval_is_refused(boundary, alpha):
    with pytest.raises(ValueError, match="alpha must"):
        boundary(1, alpha)


@pytest.mark.parametrize(
    ("name", "bad"),
    [
        ("normal", {"v": -1}),
        ("normal", {"v_opt": 0}),
        ("normal", {"dim": 1.5}),
        ("gamma", {"c": -1}),
        ("stitched", {"v_min": 0}),
        ("line", {"lam": 1}),
        ("line", {"psi": SubGaussian}),
    ],
)
def test_a_bad_argument_is_named(name, bad):
    with pytest.raises(ValueError, match=f"^{next(iter(bad))} must"):
        BOUNDARIES[name](**{"v": 1, "alpha": 0.05, **bad})
