"""The simulator."""

import zlib

import numpy as np
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils.validation import validate_data

from ouslope._process import stationary_covariance, step_covariance, transition_matrix
from ouslope._validation import check_square


def _root(covariance):
    values, vectors = np.linalg.eigh(covariance)
    return vectors * np.sqrt(values.clip(0)) @ vectors.T


class OUSimulator(OneToOneFeatureMixin, TransformerMixin, BaseEstimator):
    """Exact simulator of an Ornstein-Uhlenbeck process."""

    def __init__(
        self,
        drift=1.0,
        *,
        noise_covariance=1.0,
        mean=0.0,
        jumps=None,
        dt=1.0,
        initial="stationary",
        random_state=None,
    ):
        self.drift = drift
        self.noise_covariance = noise_covariance
        self.mean = mean
        self.jumps = jumps
        self.dt = dt
        self.initial = initial
        self.random_state = random_state

    def fit(self, X, y=None):
        validate_data(self, X)
        return self

    def transform(self, X):
        Z = validate_data(self, X, reset=False, dtype=np.float64, order="C")
        return self._path(
            Z, None, np.random.default_rng([zlib.crc32(Z), self.random_state or 0])
        )

    def sample(self, n_times, *, n_paths=None, times=None):
        rng = np.random.default_rng(self.random_state)
        arrays = (self.drift, self.noise_covariance, self.mean, self.initial)
        d = max([len(a) for a in arrays if np.ndim(a)], default=1)
        paths = [
            self._path(rng.standard_normal((n_times, d)), times, rng)
            for _ in range(n_paths or 1)
        ]
        return paths[0] if n_paths is None else np.stack(paths)

    def _path(self, Z, times, rng):
        n, d = Z.shape
        A, Q = (
            check_square(self.drift, "drift", d),
            check_square(self.noise_covariance, "noise_covariance", d),
        )
        t = np.arange(n) * self.dt if times is None else np.asarray(times) - times[0]
        X, centre = np.zeros((n, d)), np.zeros(d) + self.mean
        if self.jumps is not None:
            when, sizes, rate = self.jumps._draw(t[-1], d, rng)
            centre = centre - np.linalg.solve(A, rate)
            rows = np.searchsorted(t, when)
            longest = np.diff(t).max()
            lag = (t[rows] - when) / longest
            for level in range(1, 30):
                on = (lag * 2**level).astype(int) % 2 == 1
                sizes[on] = sizes[on] @ transition_matrix(A, longest / 2**level).T
            np.add.at(X, rows, sizes)
        if isinstance(self.initial, str):
            X[0] = self.mean - centre + _root(stationary_covariance(A, Q)) @ Z[0]
        else:
            X[0] = self.initial - centre
        for k in range(1, n):
            if k == 1 or times is not None:
                step = t[k] - t[k - 1]
                F, L = transition_matrix(A, step), _root(step_covariance(A, Q, step))
            X[k] += F @ X[k - 1] + L @ Z[k]
        return X + centre
