"""Accuracy and speed of ``invariant_measure``, and two experiments on its steps.

Run as ``python -m benchmarks.invariant_measure [accuracy] [coverage] [exponents] [clt]
[speed]``.
"""

import warnings
from functools import partial

import numpy as np
from scipy import integrate, stats
from sklearn.exceptions import ConvergenceWarning

from benchmarks._harness import best_times, print_table, run
from ouslope.datasets import make_sparse_drift
from ouslope.simulation import (
    CompoundPoisson,
    OUSimulator,
    WeightedChains,
    invariant_measure,
)

NORMAL, GAMMA = stats.norm(1, 1), stats.gamma(3, scale=0.5)
UPWARD = CompoundPoisson(3.0, stats.expon(scale=0.5))
LAWS = {
    "Gaussian OU, exact": partial(
        invariant_measure, OUSimulator(2.0, noise_covariance=4.0, mean=1.0)
    ),
    "Gaussian OU, Euler": partial(invariant_measure, lambda x: 2 * (1 - x), 2.0),
    "Double well, Euler": partial(invariant_measure, lambda x: x - x**3, 1.0),
    "Gamma OU, exact": partial(
        invariant_measure, OUSimulator(noise_covariance=0, mean=1.5, jumps=UPWARD)
    ),
    "Gamma OU, Euler": partial(invariant_measure, np.negative, jumps=UPWARD),
}


def gibbs_law():
    """Return the law of the double well, by quadrature."""
    edges = np.linspace(-4, 4, 8001)
    mass = integrate.cumulative_trapezoid(np.exp(-((edges**2 - 1) ** 2) / 2), edges)
    return stats.rv_histogram((np.diff(mass, prepend=0), edges), density=False)


def kolmogorov_distance(law, cdf):
    order = law.states.argsort(axis=None)
    weights = law.weights[order % len(law.weights)] / len(law.states)
    gaps = weights.cumsum() - cdf(law.states.ravel()[order])
    return max(gaps.max(), (weights - gaps).max())


def accuracy(n_runs=20):
    truths = [NORMAL, NORMAL, gibbs_law(), GAMMA, GAMMA]
    rows = []
    for (name, estimate), truth in zip(LAWS.items(), truths, strict=True):
        errors = []
        for seed in range(n_runs):
            law = estimate(random_state=seed)
            error = abs(law.covariance().value.item() - truth.var())
            errors.append([error, kolmogorov_distance(law, truth.cdf)])
        both = np.column_stack([np.mean(errors, axis=0), np.max(errors, axis=0)])
        rows.append([name, *(f"{error:.4f}" for error in both.ravel())])
    header = ["Case", "Variance", "worst", "Kolmogorov", "worst"]
    print_table(f"Mean and worst error in {n_runs} runs", header, rows)


def coverage(n_runs=400, n_steps=2000):
    rows = []
    for name, truth in ("Gaussian OU, exact", NORMAL), ("Gamma OU, exact", GAMMA):
        low = truth.ppf(0.01)
        values = [
            truth.mean(),
            truth.var(),
            -low,
            -truth.expect(ub=low, conditional=True),
        ]
        hits = []
        for seed in range(n_runs):
            law = LAWS[name](n_steps=n_steps, random_state=seed)
            risks = law.value_at_risk(0.99), law.expected_shortfall(0.99)
            estimates = law.mean(), law.covariance(), *risks
            value, std_error = np.array([np.ravel(each) for each in estimates]).T
            hits.append(abs(value - values) < 2 * std_error)
        rows.append([name, *(f"{share:.3f}" for share in np.mean(hits, axis=0))])
    header = ["Case", "Mean", "Variance", "Value at risk", "Expected shortfall"]
    print_table(f"Share of {n_runs} runs within two standard errors", header, rows)


def exponents(lengths=(2000, 20_000, 200_000), chains=(16_384, 4096, 1024)):
    """The step bias falls as n^-a, and the noise as n^-(1 - a)/2.

    Many chains measure both, and the noise is then scaled to that of 64.
    """
    rows = []
    for exponent in 0.1, 0.2, 1 / 3, 0.5, 0.7:
        errors = []
        for n_steps, n_chains in zip(lengths, chains, strict=True):
            # The extreme exponents are meant to do badly.
            with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
                law = LAWS["Gaussian OU, Euler"](
                    n_steps=n_steps,
                    n_chains=n_chains,
                    step_exponent=exponent,
                    random_state=0,
                )
            variance, std_error = np.ravel(law.expect(lambda x: (x - 1) ** 2))
            noise = std_error * np.sqrt(n_chains / 64)
            errors.append(np.hypot(variance - 1, noise))
        rate = -np.polyfit(np.log(lengths), np.log(errors), 1)[0]
        theory = min(exponent, (1 - exponent) / 2)
        cells = [f"{error:.4f}" for error in errors]
        rows.append([f"{exponent:.2f}", *cells, f"{rate:.2f}", f"{theory:.2f}"])
    header = ["Exponent", *(f"n = {n:,}" for n in lengths), "Rate", "In theory"]
    print_table("Root mean squared error of the variance, 64 chains", header, rows)


def clt(n_runs=20, n_paths=256):
    """Weights 1/k on S_k / sqrt(k), for the sums S_k of fair signs."""
    rng, rows = np.random.default_rng(0), []
    for n_steps in 100, 1000, 10_000:
        k, distances = np.arange(1, n_steps + 1), []
        for _ in range(n_runs):
            sums = rng.choice([-1, 1], (n_paths, n_steps)).cumsum(axis=1)
            states = (sums / np.sqrt(k))[..., None]
            # A path beside its own copy has the law of that path.
            laws = WeightedChains(states[[0, 0]], 1 / k), WeightedChains(states, 1 / k)
            distances.append([kolmogorov_distance(law, stats.norm.cdf) for law in laws])
        cells = *np.mean(distances, axis=0), np.max(distances, axis=0)[1]
        rows.append([f"{n_steps:,}", *(f"{cell:.3f}" for cell in cells)])
    header = ["Steps", "One path", f"{n_paths} paths", "worst"]
    print_table(f"Kolmogorov distance to N(0, 1), in {n_runs} runs", header, rows)


def speed(n_steps=20_000, n_chains=64):
    """Count only the steps taken one by one: exact chains leap over the others."""
    calls = LAWS | {
        f"OU of {d} series, exact": partial(
            invariant_measure, OUSimulator(make_sparse_drift(d, random_state=0))
        )
        for d in (10, 100)
    }
    rows = []
    for name, seconds in best_times(calls, seconds=1).items():
        taken = n_steps if "Euler" in name else len(calls[name]().weights)
        rows.append([name, seconds, n_chains * taken / seconds / 1e6])
    header = ["Case", "Seconds", "Million steps a second"]
    print_table("A default call on one thread", header, rows)


def main():
    run(accuracy, coverage, exponents, clt, speed)


if __name__ == "__main__":
    main()
