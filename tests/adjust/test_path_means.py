import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from ouslope import OULasso, OUSimulator
from ouslope._adjust import demeaning_loss
from ouslope.datasets import make_sparse_drift


def panel(seed, dt, length, spread):
    drift = make_sparse_drift(10, random_state=seed)
    X = OUSimulator(drift, dt=dt, random_state=seed).sample(2000)
    paths = X.reshape(-1, length, 10)
    means = np.random.default_rng(seed).standard_normal((len(paths), 1, 10))
    return drift, paths + spread * X.std(axis=0) * means


@pytest.mark.filterwarnings("ignore:No mean reversion")
@pytest.mark.parametrize(("dt", "length"), [(0.01, 25), (0.05, 10), (0.05, 25)])
@pytest.mark.parametrize("seed", range(3))
def test_short_paths_about_one_mean_keep_it(seed, dt, length):
    assert OULasso(dt=dt).fit(panel(seed, dt, length, 0)[1]).adjustments_ == ()


@pytest.mark.parametrize(("dt", "length"), [(0.2, 10), (0.05, 50)])
@pytest.mark.parametrize("seed", range(2))
def test_short_paths_about_their_own_means_get_them(seed, dt, length):
    drift, paths = panel(seed, dt, length, 2)
    model = OULasso(dt=dt).fit(paths)
    assert model.adjustments_ == ("path_means",)
    assert np.sum((model.drift_ - drift) ** 2) < 0.2 * np.sum(drift**2)


def test_one_long_path_among_short_ones_gives_the_rate():
    rng, lengths = np.random.default_rng(0), [2000] + 100 * [10]
    X = OUSimulator(np.eye(3), dt=0.1, random_state=0).sample(sum(lengths))
    paths = [
        p + 2 * rng.standard_normal(3) for p in np.split(X, np.cumsum(lengths)[:-1])
    ]
    model = OULasso(dt=0.1).fit(paths)
    assert model.adjustments_ == ("path_means",)
    assert model.drift_.trace() / 3 == pytest.approx(1, abs=0.15)


@given(seed=st.integers(0, 2**32), length=st.integers(2, 70))
def test_nickells_loss_is_the_covariance_of_the_noise_with_later_states(seed, length):
    transition = np.random.default_rng(seed).uniform(-0.3, 0.3, (3, 3))
    noise = np.eye(3) + 0.5
    pairs = [(t, s) for t in range(length) for s in range(t + 1, length)]
    powers = [np.linalg.matrix_power(transition, k) for k in range(length)]
    expected = noise @ sum(powers[s - t - 1] for t, s in pairs).T / length**2
    assert_allclose(
        demeaning_loss(transition, noise, length, 5), 0.8 * expected, atol=1e-12
    )
