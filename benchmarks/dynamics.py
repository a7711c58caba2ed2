"""Half-lives, joint tests, links of the noise and bands of responses, by Monte Carlo.

A folder of outside panels, as ``real_data`` describes it, adds to the placebos.
"""

import sys
import warnings
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy import linalg, stats

from benchmarks._harness import print_table, run
from benchmarks._panels import packaged_panels, panels_in, placebo
from ouslope import OULasso, OUSimulator, PathWarning
from ouslope.datasets import make_sparse_drift
from ouslope.simulation import CompoundPoisson

HORIZONS = np.array([0.5, 1, 3])  # a series' own half-life is about 0.5
LEVEL_RATE = 0.03  # of each moving mean


class Case(NamedTuple):
    dt: float = 0.05
    n_times: int = 4000
    d: int = 10
    correlation: float = 0.2  # of neighbours in a chain, whose links are the true ones
    jumps: CompoundPoisson | None = None
    holes: float = 0.0
    kept: float = 1.0  # the share of the rows
    has_levels: bool = False
    n_drivers: int = 0
    n_draws: int = 400


CASES = {
    "Plain": Case(),
    "Correlation 0.8": Case(correlation=0.8),
    "Jumps": Case(jumps=CompoundPoisson(0.5, stats.laplace(scale=2))),
    "Steps of 0.5": Case(dt=0.5, n_times=2000),
    "100 steps of 0.5": Case(dt=0.5, n_times=100),
    "Uneven steps": Case(kept=0.3, n_draws=100),
    "20% holes": Case(holes=0.2, n_draws=100),
    "40 series": Case(d=40, n_times=8000, n_draws=60),
    "Moving means": Case(n_times=8000, has_levels=True, n_draws=60),
    "A driver, 30 series": Case(d=30, n_times=8000, n_drivers=1, n_draws=40),
}


def system(case, rng):
    """Return a drift and a noise in which the first half drives none of the second.

    Hidden series follow those that are seen.
    """
    d, drift = case.d, -np.ones((1, 1))
    while np.linalg.eigvals(drift).real.min() < 0.1:
        drift = make_sparse_drift(d, random_state=rng)
        drift[d // 2 :, : d // 2] = 0
    noise = linalg.toeplitz(case.correlation ** np.arange(d))
    if case.has_levels:
        slow = LEVEL_RATE * np.eye(d)
        drift = np.block([[drift, -drift], [0 * drift, slow]])
        noise = linalg.block_diag(noise, slow)
    elif k := case.n_drivers:
        drift = linalg.block_diag(drift, 0.3 * np.eye(k))
        drift[:d, d:] = rng.normal(0, 0.6, (d, k))
        noise = linalg.block_diag(noise, np.eye(k))
    return drift, noise


def true_responses(case, drift, noise):
    """Return what a surprise in a row adds to the best forecast, by Kalman's filter."""
    d, gain = case.d, np.eye(case.d)
    if len(drift) > d:
        move, seen = linalg.expm(-drift * case.dt), np.eye(len(drift), d)
        steady = linalg.solve_continuous_lyapunov(drift, noise)
        shock = steady - move @ steady @ move.T
        doubt = linalg.solve_discrete_are(
            move.T, seen, (shock + shock.T) / 2, 1e-9 * np.eye(d)
        )
        gain = doubt[:, :d] @ np.linalg.inv(doubt[:d, :d])
    return np.array([linalg.expm(-drift * h)[:d] @ gain for h in HORIZONS])


def rejections(model, sources, targets):
    """Return the rejection rates for single edges, whole targets and the block."""
    pairs = zip(sources, targets, strict=False)
    families = pairs, [(sources, one) for one in targets], [(sources, targets)]
    return [
        np.mean([model.test_edges(*test).pvalue < 0.05 for test in family])
        for family in families
    ]


def judge(case, seed):
    rng, d = np.random.default_rng([seed, case.d]), case.d
    drift, noise = system(case, rng)
    simulator = OUSimulator(
        drift, noise_covariance=noise, jumps=case.jumps, dt=case.dt, random_state=seed
    )
    X = simulator.sample(case.n_times)[:, :d]
    X[rng.random(X.shape) < case.holes] = np.nan
    rows = np.flatnonzero(rng.random(len(X)) < case.kept)
    times = case.dt * rows if case.kept < 1 else None
    model = OULasso(dt=case.dt).fit(X[rows], times=times)

    links = model.noise_links(fdr=0.1)
    is_true = links["second"] - links["first"] == 1
    _, lower, upper = model.impulse_response(HORIZONS, level=0.95)
    truth = true_responses(case, drift, noise)
    return [
        *rejections(model, range(d // 2), range(d // 2, d)),
        np.sum(~is_true) / max(len(is_true), 1),
        is_true.sum() / (d - 1),
        *np.mean((lower <= truth) & (truth <= upper), axis=(1, 2)),
    ]


def simulated():
    rows = []
    for name, case in CASES.items():
        marks = np.mean([judge(case, seed) for seed in range(case.n_draws)], axis=0)
        rows.append([name, case.n_draws, *(f"{100 * mark:.1f}" for mark in marks)])
    header = ["Case", "Draws", "Edge", "Target", "Block", "False", "Found"]
    header += [f"h = {h:g}" for h in HORIZONS]
    print_table("Rejections at 5%, links at fdr=0.1, and 95% bands", header, rows)


def placebos():
    panels, rows = packaged_panels(), []
    for folder in filter(Path.is_dir, map(Path, sys.argv[1:])):
        panels |= panels_in(folder)
    for name, panel in panels.items():
        marks = []
        for seed in range(10):
            rng = np.random.default_rng(seed)
            X = placebo(panel.frame, rng)[0]
            model, names = OULasso().fit(X), rng.permutation(X.columns)
            halves = np.array_split(names, 2)
            rates = [rejections(model, *sides) for sides in (halves, halves[::-1])]
            n_links = len(model.noise_links(fdr=0.1)["first"])
            marks.append([*100 * np.mean(rates, axis=0), n_links])
        rows.append([name, *(f"{mark:.1f}" for mark in np.mean(marks, axis=0))])
    header = ["Panel", "Edge", "Target", "Block", "Links"]
    print_table("Percent of rejections at 5%, and links, on placebos", header, rows)


def half_lives(n_times=250, n_draws=2000):
    rows, rng = [], np.random.default_rng(0)
    for truth in 5, 20, 60, np.inf:
        if np.isinf(truth):
            paths = rng.normal(size=(n_draws, n_times, 1)).cumsum(axis=1)
        else:
            simulator = OUSimulator([[np.log(2) / truth]], random_state=truth)
            paths = simulator.sample(n_times, n_paths=n_draws)
        fits = [OULasso().fit(path) for path in paths]
        estimate, lower, upper = np.hstack([fit.half_life() for fit in fits])
        raw = np.median([fit.half_lives_ for fit in fits])
        shares = (lower <= truth) & (truth <= upper), np.isinf(upper)
        rows.append([truth, raw, np.median(estimate), *100 * np.mean(shares, axis=1)])
    header = ["Truth", "Fitted", "Corrected", "Covered, %", "Open above, %"]
    print_table(f"Median half-lives of one series of {n_times} rows", header, rows)


if __name__ == "__main__":
    warnings.simplefilter("ignore", PathWarning)
    run(half_lives, simulated, placebos)
