import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import linalg, stats
from sklearn.base import clone
from sklearn.utils.estimator_checks import check_estimator, parametrize_with_checks

from ouslope.simulation import (
    CompoundPoisson,
    NormalInverseGaussian,
    OUSimulator,
    VarianceGamma,
)

DRIFT = np.array([[1.0, -0.8], [0.3, 1.5]])
NOISE = np.array([[1.0, 0.3], [0.3, 0.5]])
MEAN = np.array([2.0, -1.0])
SIZES = np.array([[1.0, 0.5], [2.0, 0.0], [0.0, -1.0]])
# Each law with its covariance per unit time.
LAWS = {
    "none": (None, np.zeros((2, 2))),
    "alone": (CompoundPoisson(1.5, stats.expon(scale=0.5)), 0.75 * np.eye(2)),
    "normal": (
        CompoundPoisson(0.5, stats.multivariate_normal([1, 0], NOISE)),
        0.5 * (NOISE + np.diag([1, 0])),
    ),
    "resampled": (CompoundPoisson(0.6, SIZES), 0.2 * SIZES.T @ SIZES),
    "gamma": (VarianceGamma(1.0, 0.25, -1.0), 1.25 * np.eye(2)),
    "inverse": (NormalInverseGaussian(2.5, 1.5, 1.28), np.eye(2)),
}


def assert_mean_is(draws, expected):
    error = draws.std(axis=0) / np.sqrt(len(draws))
    assert (np.abs(draws.mean(axis=0) - expected) < 4.5 * error).all()


def rows_are_not_exchangeable(estimator):
    return dict.fromkeys(
        ["check_methods_sample_order_invariance", "check_methods_subset_invariance"],
        "A state depends on the innovations before it.",
    )


@parametrize_with_checks(
    [OUSimulator(), OUSimulator(jumps=LAWS["gamma"][0])],
    expected_failed_checks=rows_are_not_exchangeable,
)
def test_estimator_checks(estimator, check):
    check(estimator)


def test_estimator_checks_with_a_scipy_law():
    # Its repr holds an address, so it cannot name tests that processes must agree on.
    simulator = OUSimulator(jumps=LAWS["alone"][0])
    expected = rows_are_not_exchangeable(simulator)
    check_estimator(simulator, expected_failed_checks=expected, on_skip=None)


@pytest.mark.parametrize("law", LAWS)
@pytest.mark.parametrize("dt", [0.01, 3.0, None])
def test_stationary_moments_are_the_closed_forms(law, dt):
    jumps, jump_covariance = LAWS[law]
    times = np.arange(4) * dt if dt else np.array([1.0, 1.02, 1.7, 4.0])
    simulator = OUSimulator(
        DRIFT,
        noise_covariance=NOISE,
        mean=MEAN,
        jumps=jumps,
        dt=dt or 1,
        random_state=0,
    )
    X = simulator.sample(4, n_paths=4000, times=None if dt else times) - MEAN
    covariance = linalg.solve_continuous_lyapunov(DRIFT, NOISE + jump_covariance)
    assert_mean_is(X, 0)
    assert_mean_is(X[..., None] * X[..., None, :], covariance)
    for k in range(1, 4):
        transition = linalg.expm(-DRIFT * (times[k] - times[k - 1]))
        assert_mean_is(X[:, k, :, None] * X[:, k - 1, None], transition @ covariance)
        shocks = X[:, k] - X[:, k - 1] @ transition.T
        step = covariance - transition @ covariance @ transition.T
        assert_mean_is(shocks[..., None] * shocks[:, None], step)


@given(st.integers(1, 70), st.integers(1, 30), st.floats(1e-3, 5), st.integers(0, 99))
def test_transform_is_the_exact_recursion(n, d, dt, seed):
    rng = np.random.default_rng(seed)
    drift = 2 * np.eye(d) + rng.uniform(-1.9, 1.9, (d, d)) / d
    Z = rng.normal(size=(n, d))
    covariance = linalg.solve_continuous_lyapunov(drift, np.eye(d))
    transition = linalg.expm(-drift * dt)
    root = np.linalg.cholesky(covariance - transition @ covariance @ transition.T)
    expected = [np.linalg.cholesky(covariance) @ Z[0]]
    for z in Z[1:]:
        expected.append(transition @ expected[-1] + root @ z)
    assert_allclose(OUSimulator(drift, dt=dt).fit_transform(Z), expected, atol=1e-10)


@given(st.integers(1, 40), st.integers(1, 30), st.booleans(), st.integers(0, 99))
def test_without_noise_a_path_solves_the_differential_equation(n, n_paths, even, seed):
    gaps = np.random.default_rng(seed).lognormal(-2, 2, (n_paths, n))
    times = np.broadcast_to(0.1 * np.arange(n), gaps.shape) if even else gaps.cumsum(1)
    drift = np.array([[0.1, 1], [-1, 0.1]])
    simulator = OUSimulator(drift, noise_covariance=0, mean=MEAN, dt=0.1, initial=1)
    X = simulator.sample(n, n_paths=n_paths, times=None if even else times)
    decay = np.exp((-0.1 + 1j) * (times - times[:, :1]))
    expected = decay * complex(*(1 - MEAN))
    assert_allclose(X - MEAN, np.dstack([expected.real, expected.imag]), atol=1e-11)


def test_long_uneven_paths_join_their_blocks():
    times = np.random.default_rng(0).exponential(0.3, 150_000).cumsum()
    x = OUSimulator(2.0, noise_covariance=4.0, random_state=0).sample(
        len(times), times=times
    )[:, 0]
    decay = np.exp(-2 * np.diff(times))
    innovations = (x[1:] - decay * x[:-1]) / np.sqrt(1 - decay**2)
    assert stats.kstest(innovations, "norm").pvalue > 1e-3
    assert np.abs(innovations).max() < 6


def test_integer_times_keep_their_last_digits():
    simulator = OUSimulator(random_state=0)
    steps = np.array([0, 1, 3])
    assert_array_equal(
        simulator.sample(3, times=2**60 + steps), simulator.sample(3, times=steps)
    )


def test_step_variance_is_not_eulers():
    simulator = OUSimulator(2.0, noise_covariance=9.0, dt=0.5, initial=0.0)
    assert simulator.transform([[0], [1]])[1, 0] ** 2 == pytest.approx(1.9455, abs=1e-4)


@pytest.mark.parametrize("times", [None, np.arange(5000)])
@pytest.mark.parametrize("law", ["none", "alone", "gamma"])
def test_a_stiff_drift_gives_independent_stationary_rows(times, law):
    drift = np.array([[247.0, 0], [-6283, 6283]])
    jumps, jump_covariance = LAWS[law]
    X = OUSimulator(drift, jumps=jumps, random_state=0).sample(5000, times=times)
    covariance = linalg.solve_continuous_lyapunov(drift, np.eye(2) + jump_covariance)
    assert_mean_is(X[..., None] * X[:, None], covariance)
    assert_mean_is(X[1:] * X[:-1], 0)


@pytest.mark.parametrize("times", [None, np.arange(50) ** 1.5])
def test_singular_noise_stays_in_its_subspace(times):
    loadings = np.array([1.0, -2.0, 0.0, 0.3])
    simulator = OUSimulator(noise_covariance=np.outer(loadings, loadings))
    X = simulator.set_params(random_state=0).sample(50, times=times)
    assert X[:, 0].std() > 0.3
    assert_allclose(X, X[:, :1] * loadings, atol=1e-12)
    assert not X[:, 2].any()


@pytest.mark.parametrize("times", [None, np.arange(200) ** 1.1])
def test_a_series_without_drift_or_noise_is_constant(times):
    keep = np.ix_([0, 2], [0, 2])
    drift, noise = np.zeros((2, 3, 3))
    drift[keep], noise[keep] = DRIFT, NOISE
    X = OUSimulator(
        drift,
        noise_covariance=noise,
        mean=0.3,
        jumps=CompoundPoisson(1.0, np.insert(SIZES, 1, 0, axis=1)),
        initial=[0.0, 0.1, 0.0],
        random_state=0,
    ).sample(200, times=times)
    assert (X[:, 1] == 0.1).all()
    assert (X[:, [0, 2]].std(axis=0) > 0.3).all()


def test_a_zero_drift_gives_a_centred_random_walk():
    simulator = OUSimulator(0.0, jumps=LAWS["alone"][0], initial=0.0, random_state=0)
    ends = simulator.sample(5, n_paths=5000)[:, -1]
    assert_mean_is(ends, 0)
    assert_mean_is(ends**2, 4 * 1.75)


@pytest.mark.parametrize("drift", [DRIFT, np.triu(DRIFT)])
def test_units_of_series_and_time_only_rescale_the_path(drift):
    scale, second = np.array([1e-8, 1e8]), 86400
    Z = np.random.default_rng(0).normal(size=(100, 2))
    rescaled = OUSimulator(
        drift * scale[:, None] / scale * second,
        noise_covariance=NOISE * np.outer(scale, scale) * second,
        dt=1 / second,
    )
    expected = OUSimulator(drift, noise_covariance=NOISE).transform(Z)
    assert_allclose(rescaled.transform(Z) / scale, expected, atol=1e-12)


@pytest.mark.parametrize("law", LAWS)
@pytest.mark.parametrize("seed", [int, np.random.default_rng, np.random.RandomState])
def test_a_seed_fixes_the_path_and_spares_the_global_state(law, seed):
    def sample(number):
        return OUSimulator(DRIFT, jumps=LAWS[law][0], random_state=seed(number)).sample(
            9
        )

    before = pickle.dumps(np.random.get_state())  # noqa: NPY002
    assert_array_equal(sample(1), sample(1))
    assert (sample(1) != sample(2)).all()
    OUSimulator(DRIFT, jumps=LAWS[law][0]).sample(9)
    assert pickle.dumps(np.random.get_state()) == before  # noqa: NPY002


@pytest.mark.parametrize(
    "seed", [None, 0, np.random.default_rng(0), np.random.RandomState(0)]
)
def test_transform_gives_all_clones_the_same_jumps(seed):
    Z = np.random.default_rng(0).normal(size=(50, 2))
    Z.flags.writeable = False
    simulator = OUSimulator(
        noise_covariance=0, jumps=LAWS["alone"][0], random_state=seed
    )
    X = simulator.fit_transform(Z)
    assert_array_equal(clone(simulator).fit_transform(np.asfortranarray(Z)), X)
    assert_array_equal(pickle.loads(pickle.dumps(simulator)).transform(Z), X)
    assert (simulator.transform(np.vstack([Z[:-1], Z[0]])) != X).all()
    assert (simulator.set_params(random_state=1).transform(Z) != X).all()


def test_pandas_output_keeps_index_and_columns():
    Z = pd.DataFrame(np.eye(2), pd.date_range("2020", periods=2), ["a", "b"])
    X = OUSimulator(DRIFT).set_output(transform="pandas").fit_transform(Z)
    expected = pd.DataFrame(OUSimulator(DRIFT).transform(np.eye(2)), Z.index, Z.columns)
    pd.testing.assert_frame_equal(X, expected)


def test_any_array_parameter_or_fit_sets_the_number_of_series():
    assert OUSimulator().sample(1).shape == (1, 1)
    assert OUSimulator(mean=[0, 0, 0]).sample(4, n_paths=1).shape == (1, 4, 3)
    assert OUSimulator(jumps=LAWS["resampled"][0]).sample(1).shape == (1, 2)
    assert OUSimulator().fit(np.eye(3)).sample(1, times=[2.0]).shape == (1, 3)


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"drift": -1.0}, "not stable.*pass a first row"),
        ({"drift": [[1, -1], [-1, 1]]}, "not stable"),
        ({"drift": [[0, -1], [1, 0]]}, "not stable"),
        ({"drift": np.eye(3)}, r"drift must have shape \(2, 2\)"),
        ({"drift": [1, 2]}, "drift must have shape"),
        ({"drift": np.nan}, "drift must hold finite"),
        ({"noise_covariance": -1}, "positive semi-definite"),
        ({"noise_covariance": [[1e-20, 2], [2, 1e20]]}, "positive semi-definite"),
        ({"noise_covariance": [[0, 1], [1, 1]]}, "positive semi-definite"),
        ({"noise_covariance": [[1, 0], [0.5, 1]]}, "symmetric"),
        ({"mean": [0, 0, 0]}, "mean must be a number or have shape"),
        ({"initial": "zero"}, "initial must be 'stationary'"),
        ({"initial": None}, "initial must hold"),
        ({"dt": 0}, "dt must be"),
        ({"jumps": stats.norm()}, "jumps must be None"),
        ({"jumps": CompoundPoisson(1, np.eye(3))}, "for 3 series, but there are 2"),
        ({"random_state": -1}, "random_state must be"),
    ],
)
def test_a_wrong_parameter_is_named_and_leaves_no_fit(parameters, message):
    simulator = OUSimulator(**parameters)
    with pytest.raises(ValueError, match=message):
        simulator.fit(np.eye(2))
    assert not hasattr(simulator, "n_features_in_")


@pytest.mark.parametrize(
    ("parameters", "arguments", "message"),
    [
        ({}, {"n_times": 0}, "n_times must be"),
        ({}, {"n_paths": 0}, "n_paths must be"),
        ({}, {"times": [0, 1]}, "one number for each row"),
        ({}, {"times": [0, 1, 1]}, "row 2 is not after row 1"),
        ({}, {"times": pd.date_range("2020", periods=3)}, "times must hold real"),
        ({"dt": 1e308}, {}, "same unit"),
        ({"drift": -1, "initial": 1}, {"n_times": 1000}, "overflows"),
        ({"drift": -DRIFT, "initial": 1, "dt": 1e4}, {}, "overflows"),
        ({"drift": -DRIFT, "initial": 1}, {"times": [0, 1, 1e4]}, "overflows"),
        ({"jumps": CompoundPoisson(1e9, stats.norm())}, {}, "too many"),
    ],
)
def test_an_impossible_sample_is_refused(parameters, arguments, message):
    with pytest.raises(ValueError, match=message):
        OUSimulator(**parameters).sample(**{"n_times": 3, **arguments})


def test_a_transposed_input_is_refused():
    with pytest.raises(ValueError, match="transpose"):
        OUSimulator().fit(np.zeros((2, 100_000)))
