"""Synthetic networks whose truth is known."""

import numpy as np
from scipy import stats
from sklearn.utils import Bunch

from ouslope._process import decay_rates
from ouslope.simulation import CompoundPoisson, OUSimulator


def make_sparse_drift(n_features, *, n_nonzero_per_row=3, random_state=None):
    """Draw a sparse, stable drift matrix."""
    rng = np.random.default_rng(random_state)
    k = min(n_nonzero_per_row, n_features - 1)
    while True:
        drift = np.diag(rng.uniform(1, 2, n_features))
        for i, row in enumerate(drift):
            sources = (
                i + 1 + rng.choice(n_features - 1, k, replace=False)
            ) % n_features
            row[sources] = rng.choice([-1, 1], k) * rng.uniform(0.3, 0.8, k)
        if decay_rates(drift)[0] > 0.2:
            return drift


def make_interbank(n_banks=30, n_times=10_000, *, dt=0.05, random_state=None):
    """Simulate the reserves of banks that lend to each other."""
    rng = np.random.default_rng(random_state)
    drift = make_sparse_drift(n_banks, random_state=rng)
    jumps = CompoundPoisson(0.1, stats.laplace(scale=2))
    data = OUSimulator(drift, jumps=jumps, dt=dt, random_state=rng).sample(n_times)
    names = [f"bank_{i}" for i in range(n_banks)]
    return Bunch(data=data, drift=drift, feature_names=names, dt=dt)
