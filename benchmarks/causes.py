"""Edges and errors on simulated paths whose mean does not stand still."""

import warnings
from functools import partial

import numpy as np
from scipy import linalg

from benchmarks._cases import CASES, edge_signs, error, false_and_found
from benchmarks._harness import print_table, run
from ouslope import OULasso, OUSimulator, PathWarning

D, SEEDS = 40, range(10)
DT = CASES["plain"].dt

# Each cause takes a drift, a clean path of it and a generator, and returns the rows.


def sample(drift, n_times, rng, **options):
    return OUSimulator(drift, dt=DT, random_state=rng, **options).sample(n_times)


def trends(drift, X, rng):
    return X + np.outer(np.linspace(-1, 1, len(X)), rng.normal(0, 1.5 * X.std(axis=0)))


def season(drift, X, rng):
    """A cycle of 24 rows, of which the fit is not told."""
    wave = np.sin(2 * np.pi / 24 * np.arange(len(X)))
    return X + np.outer(wave, rng.uniform(0, X.std(axis=0)))


def level_shift(drift, X, rng):
    return X + 3 * np.outer(np.arange(len(X)) >= len(X) / 2, np.arange(D) < D / 4)


def moving_means(drift, X, rng):
    """Each series reverts to a level of its own, fifty times as slow as it."""
    rate = 0.03
    joint = linalg.block_diag(drift, rate * np.eye(D))
    joint[:D, D:] = -drift
    noise = np.diag(np.repeat([1, rate], D))
    return sample(joint, len(X), rng, noise_covariance=noise)[:, :D]


def drivers(drift, X, rng, *, count):
    """Series that are not recorded pull on all that are."""
    joint = linalg.block_diag(drift, np.diag(np.linspace(0.1, 0.8, count)))
    joint[:D, D:] = rng.normal(0, 0.6, (D, count))
    return sample(joint, len(X), rng)[:, :D]


def added_factors(drift, X, rng):
    return X + sample(np.diag([0.3, 0.8]), len(X), rng) @ rng.normal(0, 0.5, (2, D))


def own_baselines(drift, X, rng):
    """Ten subjects, each about a mean of its own."""
    return [piece + rng.normal(0, X.std(axis=0)) for piece in np.array_split(X, 10)]


CAUSES = {
    "None": lambda drift, X, rng: X,
    "Trends": trends,
    "A season": season,
    "A shift of level": level_shift,
    "Moving means": moving_means,
    "Two drivers": partial(drivers, count=2),
    "Five drivers": partial(drivers, count=5),
    "Added factors": added_factors,
    "Own baselines": own_baselines,
}


def judge(model, drift):
    lower, upper = model.conf_int()
    edges = (drift != 0) & ~np.eye(D, dtype=bool)
    return [
        *false_and_found(edge_signs(model), edges),
        ((lower <= 0) & (upper >= 0))[drift == 0].mean(),
        error(model.drift_, drift),
    ]


def causes():
    draws = [CASES["plain"].draw(D, seed) for seed in SEEDS]
    clean = np.mean([error(OULasso(dt=DT).fit(X).drift_, A) for A, X in draws])
    models, rows = [OULasso(dt=DT), OULasso(dt=DT, adjust=None)], []
    for name, cause in CAUSES.items():
        marks = []
        for seed, (drift, path) in zip(SEEDS, draws, strict=True):
            X = cause(drift, path, np.random.default_rng(seed))
            marks.append([judge(model.fit(X), drift) for model in models])
        *shares, errors = np.mean(marks, axis=0).T
        cells = ["{:.0f} ({:.0f})".format(*100 * pair) for pair in shares]
        rows.append([name, *cells, "{:.1f} ({:.1f})".format(*errors / clean)])
    header = ["Cause", "False, %", "Found, %", "Zeros covered, %", "Error over clean"]
    print_table("The default fit, and in brackets adjust=None", header, rows)


if __name__ == "__main__":
    warnings.simplefilter("ignore", PathWarning)
    run(causes)
