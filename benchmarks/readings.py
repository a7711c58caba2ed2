"""The drift from rows with holes and faulty readings."""

import warnings

import numpy as np
from scipy import stats

from benchmarks._cases import Case, edge_signs, false_and_found
from benchmarks._harness import print_table, run
from ouslope import OULasso, PathWarning
from ouslope.simulation import CompoundPoisson

D, N_ROWS, SEEDS = 40, 8000, range(10)
GAUSSIAN = Case(0.05, 400)
JUMPY = Case(0.05, 400, jumps=CompoundPoisson(0.5, stats.laplace(scale=2)))
ROW = np.arange(N_ROWS)[:, None]


def holes(share):
    return lambda X, rng: np.where(rng.random(X.shape) < share, np.nan, X)


def late_starts(X, rng):
    starts = np.arange(D) % 2 * rng.uniform(0, 0.8 * N_ROWS, D)
    return np.where(starts > ROW, np.nan, X)


def one_monthly(X, rng):
    return np.where((ROW % 21 > 0) & (np.arange(D) == 0), np.nan, X)


def codes(X, rng):
    X = X.copy()
    X[rng.integers(N_ROWS, size=3), rng.integers(D, size=3)] = -999
    X[3000:3100, 1] = X[-1, 2] = -999
    return X


def spikes(X, rng):
    return X + 8 * X.std(axis=0) * rng.choice(
        [-1, 0, 1], X.shape, p=[0.005, 0.99, 0.005]
    )


DAMAGES = {
    "5% holes": (GAUSSIAN, holes(0.05)),
    "20% holes": (GAUSSIAN, holes(0.2)),
    "50% holes": (GAUSSIAN, holes(0.5)),
    "Jumps, 20% holes": (JUMPY, holes(0.2)),
    "Late starts": (GAUSSIAN, late_starts),
    "One monthly": (GAUSSIAN, one_monthly),
    "Codes": (GAUSSIAN, codes),
    "1% spikes": (GAUSSIAN, spikes),
}


def judge(case, damage, seed):
    simulator = case.simulator(D, seed)
    drift, X = simulator.drift, simulator.sample(N_ROWS)
    damaged = damage(X, np.random.default_rng(seed))
    model, whole = (OULasso(dt=case.dt).fit(rows) for rows in (damaged, X))
    lower, upper = model.conf_int()
    covered, is_zero = (lower <= drift) & (drift <= upper), drift == 0
    shares = false_and_found(edge_signs(model), ~is_zero & ~np.eye(D, dtype=bool))
    errors = (np.sum((each.drift_ - drift) ** 2) for each in (model, whole))
    return *errors, *shares, covered[is_zero].mean(), covered[~is_zero].mean()


def damaged():
    rows = []
    for name, (case, damage) in DAMAGES.items():
        error, whole, *shares = np.mean([judge(case, damage, k) for k in SEEDS], axis=0)
        rows.append([name, error / whole, *(round(100 * share) for share in shares)])
    header = [
        "Rows",
        "Error",
        "False edges",
        "Found",
        "Zeros covered",
        "Others covered",
    ]
    print_table("Error over that on the whole path; the rest in percent", header, rows)


if __name__ == "__main__":
    warnings.simplefilter("ignore", PathWarning)
    run(damaged)
