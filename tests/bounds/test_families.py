import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import optimize, stats

from ouslope.bounds import (
    SubBernoulli,
    SubExponential,
    SubGamma,
    SubGaussian,
    SubPoisson,
)

SCALED = [SubPoisson, SubGamma, SubExponential]
MEMBERS = [
    SubGaussian(),
    *(family(0.7) for family in SCALED),
    SubBernoulli(0.5, 2),
    SubBernoulli(2, 0.5),
]
scales = st.floats(1e-3, 1e3)


@pytest.mark.parametrize(
    ("psi", "law", "scale"),
    [
        (SubGaussian(), stats.norm(), 3),
        (SubPoisson(0.7), stats.poisson(2), 0.7),
        (SubExponential(0.7), stats.gamma(2), 0.7),
        (SubBernoulli(0.5, 2), stats.binom(1, 0.2), 2.5),
    ],
)
@pytest.mark.parametrize("lam", [0.05, 0.5])
def test_psi_is_the_cumulant_of_its_law_per_unit_variance(psi, law, scale, lam):
    top = min(law.support()[1], 60)
    moment = law.expect(lambda x: np.exp(lam * scale * (x - law.mean())), ub=top)
    assert psi.psi(lam) == pytest.approx(np.log(moment) / (scale**2 * law.var()))


def test_sub_gamma_is_bernsteins_bound():
    assert_allclose(SubGamma(2).psi([0, 0.25, 0.5, 9]), [0, 1 / 16, np.inf, np.inf])


@pytest.mark.parametrize("psi", MEMBERS, ids=repr)
@pytest.mark.parametrize("u", [0.01, 0.12, 0.45])
def test_the_conjugate_is_the_legendre_transform(psi, u):
    best = optimize.minimize_scalar(
        lambda lam: psi.psi(lam) - lam * u,
        bounds=(0, min(psi.lam_max, 10)),
        options={"xatol": 1e-10},
    )
    assert psi.conjugate(u) == pytest.approx(-best.fun, rel=1e-9)
    assert psi.conjugate(-u) == 0


def test_bounded_increments_cannot_outrun_their_range():
    # At u = 1 / g every increment is h, which has probability g / (g + h).
    assert_allclose(SubBernoulli(0.5, 2).conjugate([2, 2.001]), [np.log(5), np.inf])


@pytest.mark.parametrize("family", SCALED)
@pytest.mark.parametrize("c", [0, 1e-14])
def test_a_vanishing_scale_gives_the_gaussian_family(family, c):
    assert family(c).psi(3) == pytest.approx(4.5, rel=1e-12)
    assert family(c).conjugate(3) == pytest.approx(4.5, rel=1e-12)


@pytest.mark.parametrize("psi", MEMBERS, ids=repr)
def test_extreme_arguments_give_increasing_values_and_no_nan(psi):
    x = np.r_[0, np.logspace(-300, 300, 61)]
    for values in psi.psi(x), psi.conjugate(x):
        assert values[0] == 0
        assert (values[1:] >= values[:-1]).all()


@given(g=scales, h=scales)
def test_a_converted_condition_is_implied_by_the_original(g, h):
    lam = np.logspace(-3, 2, 300) / h
    implied = {
        SubBernoulli(g, h): [SubGaussian, *SCALED],
        SubGaussian(): SCALED,
        SubPoisson(h): SCALED,
        SubGamma(h): SCALED[1:],
        SubExponential(h): SCALED[1:],
    }
    for psi, families in implied.items():
        for family in families:
            converted, factor = psi.convert(family)
            assert type(converted) is family
            assert (psi.psi(lam) <= factor * converted.psi(lam) * (1 + 1e-12)).all()


@pytest.mark.parametrize("psi", MEMBERS[1:5], ids=repr)
@pytest.mark.parametrize("family", [SubGamma, SubExponential])
def test_no_smaller_scale_would_do(psi, family):
    lam = np.geomspace(1e-3, 1.43, 300)
    assert (psi.psi(lam) > family(0.98 * psi.convert(family)[0].c).psi(lam)).any()


def test_no_smaller_gaussian_variance_would_bound_a_coin():
    psi, lam = SubBernoulli(0.5, 2), np.linspace(0.01, 5, 5000)
    largest = np.max(psi.psi(lam) / SubGaussian().psi(lam))
    assert psi.convert(SubGaussian)[1] == pytest.approx(largest)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: SubGamma(1).convert(SubGaussian), "tails are lighter"),
        (lambda: SubGaussian().convert(SubBernoulli), "tails are lighter"),
        (lambda: SubGamma(1).convert(SubGamma(1)), "must be a class"),
        (lambda: SubGamma(-1), "c must be"),
        (lambda: SubBernoulli(0, 1), "g must be"),
        (lambda: SubGaussian().psi([1, -1]), "lam must be >= 0; got -1"),
    ],
)
def test_impossible_requests_are_refused(call, message):
    with pytest.raises(ValueError, match=message):
        call()
