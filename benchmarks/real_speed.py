"""Times on the real panels, and PCMCI's edges beside ours.

``--folder FOLDER`` adds three panels and FRED-MD, as for ``real_series``.
"""

import argparse
import sys
import time
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import stats
from threadpoolctl import threadpool_limits
from tigramite.data_processing import DataFrame
from tigramite.independence_tests.parcorr import ParCorr
from tigramite.pcmci import PCMCI

from benchmarks._cases import edge_signs, false_and_found
from benchmarks._forecasters import HORIZONS, bayesian_var, in_season, ridge_har
from benchmarks._harness import best_times, print_table, run
from benchmarks._panels import FURTHER, packaged_panels, panels_in, placebo, planted
from ouslope import OULasso, PathWarning

FDR, SEEDS = 0.1, range(1)
TRAINING_SHARE = 0.7
PANELS = {}


def pcmci_edges(frame):
    """Runge and others' PCMCI at one lag, with Benjamini and Hochberg's correction."""
    search = PCMCI(DataFrame(frame.to_numpy(float)), ParCorr())
    p_values = search.run_pcmci(tau_min=1, tau_max=1)["p_matrix"][:, :, 1].T
    edges = ~np.eye(len(p_values), dtype=bool)
    edges[edges] = stats.false_discovery_control(p_values[edges]) <= FDR
    return edges


def our_edges(frame):
    return edge_signs(OULasso().fit(frame), FDR)


def print_times(title, peers, times):
    """Print our seconds on each panel and in all, and each peer's time over ours."""
    times = pd.DataFrame(times).T
    times.loc["**Sum**"] = times.sum()
    rows = [
        [name, row.ours, *(row[peers] / row.ours)] for name, row in times.iterrows()
    ]
    print_table(title, ["Panel", "Seconds", *peers], rows)


def edges():
    times = {
        name: best_times(
            {"ours": partial(our_edges, frame), "PCMCI": partial(pcmci_edges, frame)},
            seconds=0.5,
        )
        for name, (frame, _) in PANELS.items()
    }
    print_times("A fit and its edges", ["PCMCI"], times)


def forecasts():
    def ours(frame, cut):
        model = OULasso().fit(frame.iloc[:cut])
        return [model.predict(frame, horizon=h) for h in HORIZONS]

    times, peers = {}, {"Ridge-HAR": ridge_har, "BVAR": bayesian_var}
    for name, (frame, season) in PANELS.items():
        cut = int(TRAINING_SHARE * len(frame))
        frame = (frame - frame.mean()) / frame.diff().std()
        calls = {
            key: partial(in_season, peer, frame.to_numpy(), cut, season)
            for key, peer in peers.items()
        }
        times[name] = best_times(
            calls | {"ours": partial(ours, frame, cut)}, seconds=0.5
        )
    print_times("A fit, and forecasts at three horizons", list(peers), times)


def networks():
    """PCMCI takes minutes on the banks, so there is one draw."""
    rows = []
    for name, (frame, _) in PANELS.items():
        cells = [name]
        for find in our_edges, pcmci_edges:
            empty = [placebo(frame, np.random.default_rng(seed))[0] for seed in SEEDS]
            known = [planted(frame, np.random.default_rng(seed)) for seed in SEEDS]
            shares = np.mean([false_and_found(find(X), true) for X, true in known], 0)
            cells.append(f"{np.mean([np.count_nonzero(find(X)) for X in empty]):.1f}")
            cells.append("{:.0f}, {:.0f}".format(*100 * shares))
        rows.append(cells)
    header = ["Panel", "Placebo", "Planted", "PCMCI's placebo", "PCMCI's planted"]
    print_table("Edges where there are none; percent false, and found", header, rows)


def fred_md():
    if options.folder:
        path = options.folder / "fred_md.csv"
        frame = pd.read_csv(path, index_col=0, skiprows=[1], parse_dates=True)
        start = time.perf_counter()
        with threadpool_limits(1):
            model = OULasso().fit(frame.dropna(how="all"))
        row = [time.perf_counter() - start, model.dual_gap_, model.n_transitions_]
        print_table("FRED-MD in levels", ["Seconds", "Gap", "Transitions"], [row])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--folder", type=Path)
    options, sys.argv[1:] = parser.parse_known_args()  # the rest name tables
    panels = (panels_in(options.folder) if options.folder else {}) | packaged_panels()
    PANELS.update({name: x for name, x in panels.items() if name not in FURTHER})
    warnings.simplefilter("ignore", PathWarning)
    run(edges, forecasts, networks, fred_md)
