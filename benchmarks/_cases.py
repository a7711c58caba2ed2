"""The simulated cases of the drift benchmarks, and what people fit to them today."""

from typing import NamedTuple

import numpy as np
from scipy import stats
from sklearn.linear_model import LassoCV

from ouslope import OUSimulator
from ouslope.datasets import make_sparse_drift
from ouslope.simulation import CompoundPoisson


class Case(NamedTuple):
    dt: float
    duration: float
    correlation: float = 0.0
    jumps: CompoundPoisson | None = None

    def noise(self, d):
        return (1 - self.correlation) * np.eye(d) + self.correlation

    def simulator(self, d, seed, **changes):
        rng = np.random.default_rng([seed, d])
        return OUSimulator(
            make_sparse_drift(d, random_state=rng),
            noise_covariance=self.noise(d),
            jumps=self.jumps,
            dt=self.dt,
            random_state=int(rng.integers(2**31)),
        ).set_params(**changes)

    def draw(self, d, seed, duration=None):
        """Return a drift and a path."""
        simulator = self.simulator(d, seed)
        n_times = round((duration or self.duration) / self.dt) + 1
        return simulator.drift, simulator.sample(n_times)


CASES = {
    "plain": Case(0.05, 400),
    "correlated": Case(0.05, 400, correlation=0.6),
    "coarse": Case(0.5, 2000),
    "jumps": Case(0.05, 200, jumps=CompoundPoisson(0.5, stats.laplace(scale=2))),
}


def error(estimate, drift):
    """Return the relative squared error of one estimate or of a stack of them."""
    return ((estimate - drift) ** 2).sum(axis=(-2, -1)) / (drift**2).sum()


def edge_signs(model, fdr=0.1):
    """Return the sign of the drift at each edge, as ``[target, source]``; else zero."""
    d, table = model.n_features_in_, model.edges(fdr=fdr)
    names = list(getattr(model, "feature_names_in_", range(d)))
    signs = np.zeros((d, d))
    cells = ([names.index(name) for name in table[k]] for k in ("target", "source"))
    signs[tuple(cells)] = np.sign(table["drift"])
    return signs


def false_and_found(signs, edges):
    """Return the share of reported edges that are false, and of true ones reported."""
    hits = edges[signs != 0]
    return (~hits).sum() / max(len(hits), 1), hits.sum() / edges.sum()


def band_coverage(model, X, cut, n_origins=100):
    """Return the share of ``X[cut:]`` within its 95% bands, at 1 and at 20 steps."""
    covered = []
    for origin in np.unique(np.linspace(cut, len(X) - 20, n_origins, dtype=int)):
        _, lower, upper = model.forecast(X[:origin], 20)
        future = np.asarray(X[origin : origin + 20])
        covered.append((lower <= future) & (future <= upper))
    return np.mean(covered, axis=(0, 2))[[0, -1]]


def lasso_cv_per_row(states, velocities, **options):
    """Return the drift and the intercept from one ``LassoCV`` for each series."""
    fits = [LassoCV(**options).fit(states, -column) for column in velocities.T]
    return np.array([f.coef_ for f in fits]), -np.array([f.intercept_ for f in fits])


def regression(X, dt):
    return X[:-1], np.diff(X, axis=0) / dt


def bare_products(X):
    """The limit for any fit: one ``syrk`` and one ``gemm`` over the rows."""
    return X[:-1].T @ X[:-1], X[1:].T @ X[:-1]
