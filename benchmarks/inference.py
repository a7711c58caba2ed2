"""Coverage of intervals and bands, and the false discovery rate of edges."""

import warnings

import numpy as np

from benchmarks._cases import CASES, band_coverage, edge_signs, false_and_found
from benchmarks._harness import print_table, run
from ouslope import OUBayes, OULasso, PathWarning

SEEDS = range(20)


def judge(model, drift):
    lower, upper = model.conf_int()
    covered = (lower <= drift) & (drift <= upper)
    off = ~np.eye(len(drift), dtype=bool)
    shares = false_and_found(edge_signs(model), off & (drift != 0))
    return [covered[off].mean(), covered[~off].mean(), *shares]


def intervals():
    rows = []
    for name, case in CASES.items():
        for d, duration in [(10, 400), (40, 400), (120, 1200), (120, 200)]:
            draws = (case.draw(d, seed, duration) for seed in SEEDS[: 600 // d])
            marks = [judge(OUBayes(dt=case.dt).fit(X), drift) for drift, X in draws]
            rows.append([name, d, duration, *100 * np.mean(marks, axis=0)])
    header = ["Case", "d", "T", "Off-diagonal", "Diagonal", "False edges", "Found"]
    print_table("95% intervals, and edges at fdr=0.1, in percent", header, rows)


def no_edges():
    rows = []
    for name, case in CASES.items():
        silent = 0
        for seed in range(300):
            simulator = case.simulator(15, seed)
            simulator.drift = np.diag(simulator.drift.diagonal())
            model = OUBayes(dt=case.dt).fit(simulator.sample(round(200 / case.dt)))
            silent += len(model.edges()["source"]) == 0
        rows.append([name, silent / 3])
    title = "Percent of 300 draws without edges in which none is reported"
    print_table(title, ["Case", "d = 15"], rows)


def bands():
    rows = []
    for name, case in CASES.items():
        row = [name]
        for d in 10, 40:
            covered = []
            for seed in SEEDS[:10]:
                simulator = case.simulator(d, seed)
                X = simulator.sample(round(max(400, 10 * d) / case.dt) + 2000)
                model = OULasso(dt=case.dt).fit(X[:-2000])
                covered.append(band_coverage(model, X, len(X) - 2000, n_origins=25))
            row.append("{:.1f}, {:.1f}".format(*100 * np.mean(covered, axis=0)))
        rows.append(row)
    title = "Percent within 95% forecast bands, at 1 and at 20 steps"
    print_table(title, ["Case", "d = 10", "d = 40"], rows)


def anytime():
    rows = []
    for name, case in CASES.items():
        ever = []
        for seed in range(5):
            simulator = case.simulator(10, seed)
            model, missed = OUBayes(dt=case.dt), np.zeros((2, 10, 10), dtype=bool)
            for piece in np.split(simulator.sample(50 * 500), 50):
                model.partial_fit(piece)
                for k, is_anytime in enumerate([True, False]):
                    lower, upper = model.conf_int(anytime=is_anytime)
                    missed[k] |= (simulator.drift < lower) | (upper < simulator.drift)
            ever.append(missed.mean(axis=(1, 2)))
        rows.append([name, *100 * np.mean(ever, axis=0)])
    title = "Percent of entries ever missed in 50 looks, 500 rows apart"
    print_table(title, ["Case", "Anytime", "Fixed"], rows)


if __name__ == "__main__":
    warnings.simplefilter("ignore", PathWarning)  # streams start short
    run(intervals, no_edges, bands, anytime)
