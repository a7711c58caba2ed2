"""The drift from rows with holes, faulty readings, noise and averages."""

import time
import warnings
from functools import partial

import numpy as np
from scipy import linalg, stats

from benchmarks._cases import Case, edge_signs, error, false_and_found
from benchmarks._harness import best_times, print_table, run
from ouslope import OUMLE, OULasso, PathWarning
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


def spikes(X, rng, share=0.01):
    signs = rng.choice([-1, 0, 1], X.shape, p=[share / 2, 1 - share, share / 2])
    return X + 8 * X.std(axis=0) * signs


def noise(sizes):
    return lambda X, rng: X + sizes * X.std(axis=0) * rng.standard_normal(X.shape)


def all_three(X, rng):
    return holes(0.2)(spikes(noise(0.3)(X, rng), rng, 0.001), rng)


DAMAGES = {
    "5% holes": (GAUSSIAN, holes(0.05)),
    "20% holes": (GAUSSIAN, holes(0.2)),
    "50% holes": (GAUSSIAN, holes(0.5)),
    "Jumps, 20% holes": (JUMPY, holes(0.2)),
    "Late starts": (GAUSSIAN, late_starts),
    "One monthly": (GAUSSIAN, one_monthly),
    "Codes": (GAUSSIAN, codes),
    "1% spikes": (GAUSSIAN, spikes),
    "Noise 0.3": (GAUSSIAN, noise(0.3)),
    "Noise 0.5": (GAUSSIAN, noise(0.5)),
    "Noise 1": (GAUSSIAN, noise(1)),
    "Mixed noise": (GAUSSIAN, noise(np.resize([0, 0.2, 0.5], D))),
    "Jumps, noise 0.2": (JUMPY, noise(0.2)),
    "Noise, holes, spikes": (GAUSSIAN, all_three),
    "Averages": (Case(0.5, 2000), None),
}


def judge(case, damage, seed):
    simulator = case.simulator(D, seed)
    drift = simulator.drift
    if damage is None:
        fine = simulator.set_params(dt=case.dt / 20).sample(10 * N_ROWS)
        X, damaged = fine[19::20], fine.reshape(-1, 20, D).mean(axis=1)
    else:
        X = simulator.sample(N_ROWS)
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
        own, whole, *shares = np.mean([judge(case, damage, k) for k in SEEDS], axis=0)
        rows.append([name, own / whole, *(round(100 * share) for share in shares)])
    header = [
        "Rows",
        "Error",
        "False edges",
        "Found",
        "Zeros covered",
        "Others covered",
    ]
    print_table("Error over that on the whole path; the rest in percent", header, rows)


def cost():
    simulator, rng = GAUSSIAN.simulator(D, 0), np.random.default_rng(0)
    long = simulator.sample(10 * N_ROWS)
    rows, model = [], OULasso(dt=GAUSSIAN.dt)
    for name in "20% holes", "Noise 0.3", "Noise 1":
        damaged = DAMAGES[name][1](long, rng)
        tables = {"clean": long[:N_ROWS], "short": damaged[:N_ROWS], "long": damaged}
        times = best_times({k: partial(model.fit, X) for k, X in tables.items()})
        rows.append(
            [name, times["short"] / times["clean"], times["long"] / times["short"]]
        )
    header = ["Rows", "Over the clean fit", "Ten times the rows"]
    print_table("The time of a fit", header, rows)


def varmax():
    """Five noisy series of 1,000 rows, at a step where VARMAX converges."""
    from statsmodels.tsa.statespace.varmax import VARMAX

    case, rows = Case(0.2, 200), []
    for seed in range(3):
        drift, X = case.draw(5, seed)
        X = noise(0.3)(X, np.random.default_rng(seed))
        start = time.perf_counter()
        fit = VARMAX(X, order=(1, 0), measurement_error=True).fit(
            maxiter=1000, disp=False
        )
        theirs = time.perf_counter() - start
        models = {cls: cls(dt=case.dt) for cls in (OUMLE, OULasso)}
        ours = best_times(
            {cls: partial(m.fit, X) for cls, m in models.items()}, seconds=0.3
        )
        peer = -linalg.logm(fit.coefficient_matrices_var[0]).real / case.dt
        errors = [
            error(each, drift) for each in (peer, *(m.drift_ for m in models.values()))
        ]
        rows.append([seed, *(theirs / seconds for seconds in ours.values()), *errors])
    header = [
        "Draw",
        "Time over OUMLE's",
        "Over OULasso's",
        "Its error",
        "OUMLE's",
        "OULasso's",
    ]
    print_table("VARMAX(measurement_error=True)", header, rows)


if __name__ == "__main__":
    warnings.simplefilter("ignore", PathWarning)
    run(damaged, cost, varmax)
