"""Edges and the posterior mean among correlated series."""

import warnings

import numpy as np

from benchmarks._cases import Case, edge_signs, error, false_and_found
from benchmarks._harness import print_table, run
from ouslope import OUBayes, OULasso, PathWarning

SEEDS = range(10)


def sparse(case, d=40):
    return lambda seed: case.simulator(d, seed)


def sectors(seed):
    """A market, and four sectors of ten series."""
    noise = 0.4 + 0.4 * np.kron(np.eye(4), np.ones((10, 10))) + 0.2 * np.eye(40)
    return Case(0.05, 200).simulator(40, seed, noise_covariance=noise)


def hubs(d):
    """Three series that each pull on 70% of the others, and no other edge."""

    def make(seed):
        rng = np.random.default_rng(seed)
        drift, shape = np.diag(rng.uniform(1, 2, d)), (d - 3, 3)
        drift[3:, :3] = -rng.uniform(0.3, 0.8, shape) * (rng.random(shape) < 0.7)
        return Case(0.05, 200, 0.6).simulator(d, seed, drift=drift)

    return make


NETWORKS = {  # the simulator of each seed, and the rows
    "Independent noise": (sparse(Case(0.05, 200)), 4000),
    "Correlations of 0.6": (sparse(Case(0.05, 200, 0.6)), 4000),
    "Correlations of 0.9": (sparse(Case(0.05, 200, 0.9)), 4000),
    "Sectors": (sectors, 4000),
    "Hubs": (hubs(40), 4000),
    "Hubs, 100 series": (hubs(100), 4000),
    "Short": (sparse(Case(0.5, 120, 0.5)), 240),
}


def correlated():
    rows, chances, truths = [], [], []
    for name, (make, n_times) in NETWORKS.items():
        marks = []
        for simulator in map(make, SEEDS):
            drift, X = simulator.drift, simulator.sample(n_times)
            bayes, lasso = (cls(dt=simulator.dt).fit(X) for cls in (OUBayes, OULasso))
            lower, upper = bayes.conf_int()
            covered = (lower <= drift) & (drift <= upper)
            off = ~np.eye(len(drift), dtype=bool)
            marks.append(
                [
                    *false_and_found(edge_signs(bayes), off & (drift != 0)),
                    covered[drift == 0].mean(),
                    covered[drift != 0].mean(),
                    *(error(model.drift_, drift) for model in (bayes, lasso)),
                ]
            )
            chances.extend(bayes.edge_probabilities_[off])
            truths.extend(drift[off] != 0)
        *shares, own, peer = np.mean(marks, axis=0)
        rows.append([name, *(f"{100 * x:.0f}" for x in shares), f"{own / peer:.2f}"])
    header = ["Network", "False", "Found", "Zeros", "Others", "Error"]
    print_table("Edges and intervals in percent; error over OULasso's", header, rows)

    levels = [0.1, 0.3, 0.5, 0.7, 0.9]
    are_near = np.abs(np.subtract.outer(levels, chances)) < 0.05
    shares = are_near @ np.array(truths, dtype=float) / are_near.sum(axis=1)
    title = "The share of true edges among the entries given about this probability"
    print_table(title, levels, [shares.tolist()])


if __name__ == "__main__":
    warnings.simplefilter("ignore", PathWarning)  # of the short panels
    run(correlated)
