import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import integrate, linalg

from ouslope._process._law import (
    decay_rates,
    noise_from_step,
    stationary_covariance,
    step_covariance,
    there_and_back,
    transition_matrix,
)

seeds = st.integers(0, 1000)


def draw(seed):
    rng = np.random.default_rng(seed)
    d = rng.integers(1, 5)
    factor = rng.normal(size=(d, d + 1))
    return 2 * np.eye(d) + rng.uniform(-0.45, 0.45, (d, d)), factor @ factor.T


def test_a_rotation_has_its_closed_form():
    drift = np.array([[0.1, 1], [-1, 0.1]])
    rotation = np.array([[np.cos(1), -np.sin(1)], [np.sin(1), np.cos(1)]])
    assert_allclose(transition_matrix(drift, 1.0), np.exp(-0.1) * rotation)
    assert_allclose(decay_rates(drift), [0.1, 0.1])


def test_decay_rates_come_slowest_first():
    assert_allclose(
        decay_rates(np.triu([[3, 1, 1], [0, -1, 1], [0, 0, 2]])), [-1, 2, 3]
    )


def test_stationary_covariance_of_a_one_way_pull():
    covariance = stationary_covariance(np.array([[1, -0.8], [0, 1]]), np.eye(2))
    assert_allclose(covariance, [[0.66, 0.2], [0.2, 0.5]])


@pytest.mark.parametrize(
    ("rate", "step", "expected"),
    [(2, 0.5, 1.945496), (2, 1e-15, 9e-15), (0, 3, 27), (-1, 1, 4.5 * np.expm1(2))],
)
def test_step_variance_of_one_series(rate, step, expected):
    covariance = step_covariance(np.full((1, 1), float(rate)), 9 * np.eye(1), step)
    assert_allclose(covariance, expected, rtol=1e-6)


def test_a_stiff_step_reaches_the_stationary_covariance():
    drift = np.array([[247.0, 0], [-6283, 6283]])
    expected = linalg.solve_continuous_lyapunov(drift, np.eye(2))
    assert_allclose(step_covariance(drift, np.eye(2), 1.0), expected, rtol=1e-12)


@given(seeds, st.floats(1e-4, 4))
def test_step_covariance_is_the_integral(seed, step):
    drift, noise = draw(seed)
    expected, _ = integrate.quad_vec(
        lambda s: linalg.expm(-drift * s) @ noise @ linalg.expm(-drift.T * s), 0, step
    )
    assert_allclose(step_covariance(drift, noise, step), expected, atol=1e-9 * step)


@given(seeds, st.floats(1e-4, 2))
def test_noise_from_step_inverts_step_covariance(seed, step):
    drift, noise = draw(seed)
    covariance = step_covariance(drift, noise, step)
    assert_allclose(noise_from_step(drift, covariance, step), noise, atol=1e-8)


@pytest.mark.parametrize(
    "drift",
    [
        [[0, 0], [-3, 3]],  # a unit root
        [[2, 5], [0, 2]],  # one eigenvector
        [[0.1, 2.5], [-2.5, 0.1]],
        [[-0.5, 1], [2, 4]],
        [[1, 0], [-3000, 3000]],
    ],
)
def test_the_noise_is_recovered_from_a_long_step_of_any_drift(drift):
    drift, noise = np.array(drift, dtype=float), np.array([[1, 0.5], [0.5, 2]])
    covariance = step_covariance(drift, noise, 1.0)
    assert_allclose(noise_from_step(drift, covariance, 1.0), noise, rtol=1e-7)


@given(seeds, st.floats(1e-6, 10), st.sampled_from([np.asarray, np.triu]))
def test_the_exponentials_agree_with_scipy(seed, step, pattern):
    drift = pattern(np.random.default_rng(seed).normal(size=(6, 6)))
    for sign, ours in zip((-1, 1), there_and_back(drift, step), strict=True):
        expected = linalg.expm(sign * step * drift)
        assert_allclose(ours, expected, rtol=0, atol=1e-11 * np.abs(expected).max())


@given(seeds, st.sampled_from([np.asarray, np.triu]))
def test_the_units_of_the_series_do_not_matter(seed, pattern):
    drift, noise = draw(seed)
    drift = pattern(drift)
    scale = 10 ** np.random.default_rng(seed).uniform(-8, 8, len(drift))
    ratios, units = scale[:, None] / scale, np.outer(scale, scale)
    pairs = [
        (
            transition_matrix(drift * ratios, 0.7) / ratios,
            transition_matrix(drift, 0.7),
        ),
        (
            step_covariance(drift * ratios, noise * units, 0.7) / units,
            step_covariance(drift, noise, 0.7),
        ),
        (
            stationary_covariance(drift * ratios, noise * units) / units,
            stationary_covariance(drift, noise),
        ),
    ]
    for rescaled, expected in pairs:
        assert_allclose(rescaled, expected, atol=1e-9)
