"""Speed of simulation: beside statsmodels, by kind of noise, and the cost of jumps."""

from functools import partial

import numpy as np
from scipy import linalg, stats
from sklearn.base import clone
from statsmodels.tsa.vector_ar.util import varsim

from benchmarks._harness import best_times, print_table, run
from ouslope import OULasso
from ouslope.datasets import make_sparse_drift
from ouslope.simulation import (
    CompoundPoisson,
    NormalInverseGaussian,
    OUSimulator,
    VarianceGamma,
    invariant_measure,
)

DT = 0.05
STATIONARY = {
    "Stationary start": lambda s: s.sample(1),
    "64 stationary starts": lambda s: s.sample(1, n_paths=64),
    "invariant_measure": invariant_measure,
}


def beside_varsim(d, n, correlation):
    """Ours starts from the drift; varsim is handed the exact step for free."""
    drift = make_sparse_drift(d, random_state=0)
    noise = (1 - correlation) * np.eye(d) + correlation
    transition = linalg.expm(-drift * DT)
    covariance = linalg.solve_continuous_lyapunov(drift, noise)
    step = covariance - transition @ covariance @ transition.T
    simulator = OUSimulator(drift, noise_covariance=noise, dt=DT)
    times = best_times(
        {
            "ours": partial(simulator.sample, n),
            "varsim": partial(varsim, transition[None], None, step, n),
        },
        seconds=max(0.2, d / 200),
    )
    ours, peer = times["ours"], times["varsim"]
    return d, n, correlation, 1e3 * ours, 1e3 * peer, peer / ours


def by_kind(d, n):
    """Return the milliseconds that each kind of noise and of steps takes."""
    drift = make_sparse_drift(d, random_state=0)
    waits = np.random.default_rng(0).exponential(DT, n)

    def sample(jumps=None, times=None):
        return partial(OUSimulator(drift, jumps=jumps, dt=DT).sample, n, times=times)

    calls = {
        "Brownian": sample(),
        "Uneven times": sample(times=waits.cumsum()),
        "Laplace jumps, rate 0.5": sample(CompoundPoisson(0.5, stats.laplace())),
        "Variance gamma": sample(VarianceGamma(1, 0.5)),
        "Normal inverse Gaussian": sample(NormalInverseGaussian(2, 0, 1)),
    }
    return {name: 1e3 * time for name, time in best_times(calls, seconds=0.3).items()}


def paths():
    sizes = [(5, 10_000), (20, 4_000), (100, 10_000), (300, 20_000)]
    print_table(
        "One Gaussian path",
        ["d", "n", "Correlation", "ouslope (ms)", "varsim (ms)", "Ratio"],
        [
            beside_varsim(*size, correlation)
            for size in sizes
            for correlation in (0, 0.6)
        ],
    )
    small, large = by_kind(20, 4_000), by_kind(100, 10_000)
    print_table(
        "Milliseconds by kind",
        ["Case", "d = 20, n = 4,000", "d = 100, n = 10,000"],
        [(name, small[name], large[name]) for name in small],
    )


def ratio(call, jumpy, plain):
    """Return the milliseconds with jumps and without, and their ratio."""
    times = best_times({"with": partial(call, jumpy), "without": partial(call, plain)})
    return 1e3 * times["with"], 1e3 * times["without"], times["with"] / times["without"]


def jumps():
    """Time each call with jumps, over the same call without them."""
    drift = make_sparse_drift(90, random_state=0)
    laplace = CompoundPoisson(0.05, stats.laplace(scale=3))
    truth = OUSimulator(drift, jumps=laplace, dt=0.1, random_state=0)
    X = truth.sample(5000)
    model = OULasso(dt=0.1).fit(X)
    smooth = OULasso(dt=0.1, jump_threshold=None).fit(X)

    rows = [
        (
            "forecast",
            f"{n} steps",
            *ratio(lambda m, n=n: m.forecast(X, n), model, smooth),
        )
        for n in (10, 60)
    ]
    simulators = {
        "fitted jumps": model.to_simulator(),
        "Laplace, rate 0.05": truth,
        "Laplace, rate 0.5": clone(truth).set_params(
            jumps=CompoundPoisson(0.5, stats.laplace())
        ),
    }
    for name, call in STATIONARY.items():
        for case, jumpy in simulators.items():
            plain = clone(jumpy).set_params(jumps=None)
            rows.append((name, case, *ratio(call, jumpy, plain)))
    header = ["Call", "Case", "With (ms)", "Without (ms)", "Ratio"]
    print_table("The cost of jumps at d = 90", header, rows)


def drifts():
    """The same ratios for other drifts, with Student jumps at a rate of 0.05."""
    cases = {
        "Chain of equal rates": np.eye(90) - 0.7 * np.eye(90, k=1),
        "Rotations": np.kron(np.eye(45), [[0.5, -4], [4, 0.5]]),
        "Rates from 0.01 to 2": np.diag(np.geomspace(0.01, 2, 90))
        - 0.01 * np.eye(90, k=1),
    }
    rows = []
    for name, drift in cases.items():
        plain = OUSimulator(drift, dt=0.1)
        jumpy = clone(plain).set_params(jumps=CompoundPoisson(0.05, stats.t(4)))
        rows.append([name, *(ratio(f, jumpy, plain)[2] for f in STATIONARY.values())])
    print_table("With jumps over without, at d = 90", ["Drift", *STATIONARY], rows)


def main():
    run(paths, jumps, drifts)


if __name__ == "__main__":
    main()
