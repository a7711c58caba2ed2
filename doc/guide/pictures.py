"""The pictures of the page on the default checks: one function for each case."""

import warnings

import matplotlib.pyplot as plt
import numpy as np
from scipy import linalg

from ouslope import OULasso, OUSimulator, PathWarning
from ouslope.datasets import make_sparse_drift

D, N, DT = 15, 4000, 0.2
DRIFT = make_sparse_drift(D, n_nonzero_per_row=2, random_state=0)


def simulate(drift=DRIFT, n_times=N, dt=DT, **options):
    return OUSimulator(drift, dt=dt, random_state=0, **options).sample(n_times)


def compare(X, *, n_shown, dt=DT, **options):
    """Draw the first series, the true drift, and the fits without and with checks."""
    with warnings.catch_warnings(action="ignore", category=PathWarning):
        before = OULasso(dt=dt, adjust=None).fit(X)
        after = OULasso(dt=dt, **options).fit(X)
    figure, axes = plt.subplots(
        1, 4, figsize=(8.4, 2.3), width_ratios=[1.4, 1, 1, 1], layout="constrained"
    )
    axes[0].plot(X.reshape(-1, D)[:n_shown, 0], color="0.25", linewidth=0.7)
    axes[0].set(title="One of the series", xlabel="row", yticks=[])
    panels = {"True drift": None, "adjust=None": before, "Default": after}
    for ax, (title, model) in zip(axes[1:], panels.items(), strict=True):
        drift = DRIFT if model is None else model.drift_
        ax.imshow(drift, cmap="RdBu_r", vmin=-2, vmax=2)
        error = linalg.norm(drift - DRIFT) / linalg.norm(DRIFT)
        label = "" if model is None else f"error {error:.0%}"
        ax.set(title=title, xlabel=label, xticks=[], yticks=[])
    return figure


def path_means():
    paths = simulate().reshape(10, -1, D)
    baselines = np.random.default_rng(1).normal(0, 1.5, (10, 1, D))
    compare(paths + baselines, n_shown=1600)


def seasons():
    rng, time = np.random.default_rng(1), DT * np.arange(N)[:, None]
    cycle = np.sin(2 * np.pi * time / 6 + rng.uniform(0, 2 * np.pi, D))
    compare(simulate() + 1.5 * cycle, n_shown=200, periods=[6])


def moving_mean():
    levels = np.random.default_rng(1).normal(0, 0.03, (N, D)).cumsum(axis=0)
    compare(simulate() + levels, n_shown=N)


def drivers():
    whole = linalg.block_diag(DRIFT, 0.2)
    whole[:D, D] = np.random.default_rng(1).normal(0, 1, D)
    compare(simulate(whole)[:, :D], n_shown=1000)


def measurement_noise():
    noise = np.random.default_rng(1).normal(0, 0.3, (N, D))
    compare(simulate() + noise, n_shown=200)


def averages():
    fine = simulate(n_times=20 * N, dt=0.5 / 20)
    compare(fine.reshape(N, 20, D).mean(axis=1), n_shown=100, dt=0.5)


def holes():
    is_missing = np.random.default_rng(1).random((N, D)) < 0.1
    compare(np.where(is_missing, np.nan, simulate()), n_shown=100)


def faults():
    is_faulty = np.random.default_rng(1).random((N, D)) < 0.01
    compare(simulate() + 8 * is_faulty, n_shown=400)
