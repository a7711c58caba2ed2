"""Forecasts of real panels and recovery of known networks.

The data are not part of the project: ``python -m benchmarks.real_data FOLDER``. The
folder holds the US Treasury's daily par yields, Haslett and Raftery's Irish wind
speeds, the bank volatilities of Demirer, Diebold, Liu and Yilmaz, NetSim's third
simulation and DREAM4's networks of size ten, as CSV files under the names below
and in ``_panels``.
"""

import sys
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

from benchmarks._cases import lasso_cv_per_row, regression
from benchmarks._harness import print_table
from benchmarks._panels import panels_in
from ouslope import OULasso, OUSlope, PathWarning, transitions


def panels(folder):
    frames = {name: [panel.frame] for name, panel in panels_in(folder).items()}
    (banks,) = frames["Banks"]
    return frames | {
        "Banks, first 250 rows": [banks[:250]],
        "Banks, ten windows": [banks[k : k + 250] for k in range(0, 2500, 250)],
    }


def networks(folder):
    """Return the paths and the true edges, ``[target, source]``, of each network."""

    def network(table, truth):
        paths = [p.drop(columns=["path", "time"]) for _, p in table.groupby("path")]
        names = paths[0].columns
        edges = np.zeros((len(names), len(names)), dtype=bool)
        edges[names.get_indexer(truth.target), names.get_indexer(truth.source)] = True
        return paths, edges

    def read(name):
        return [pd.read_csv(folder / f"{name}{end}.csv") for end in ("", "_truth")]

    table, truth = read("dream4_size10")
    return {
        "NetSim": [network(*read("netsim_sim3"))],
        "DREAM4": [
            network(part.drop(columns="network"), truth[truth.network == key])
            for key, part in table.groupby("network")
        ],
    }


def forecast_error(frame, fit):
    """Return the one-step error on the last 30%, over that of the random walk."""
    cut = int(0.7 * len(frame))
    train, test = frame[:cut], frame[cut:].to_numpy()
    scale = train.diff().std().to_numpy()
    misses = fit(train)(frame[cut:])[:-1] - test[1:]
    return np.mean((misses / scale) ** 2) / np.mean(
        (np.diff(test, axis=0) / scale) ** 2
    )


def lasso_cv_predictor(train):
    drift, intercept = lasso_cv_per_row(*regression(train.to_numpy(), 1))
    return lambda X: X.to_numpy() - X.to_numpy() @ drift.T + intercept


def forecasts(folder):
    fits = [lambda X: OULasso().fit(X).predict, lambda X: OUSlope().fit(X).predict]
    rows = []
    for name, frames in panels(folder).items():
        errors = [
            np.mean([forecast_error(frame, fit) for frame in frames])
            for fit in [lasso_cv_predictor, *fits]
        ]
        seconds = []
        for fit in fits:
            start = time.perf_counter()
            fit(frames[0])
            seconds.append(time.perf_counter() - start)
        rows.append([name, *(f"{value:.3f}" for value in errors), *seconds])
    header = ["Panel", "LassoCV", "OULasso", "OUSlope", "OULasso, s", "OUSlope, s"]
    print_table("One-step error over the random walk's", header, rows)


def judge(paths, edges, adjust):
    off = ~np.eye(len(edges), dtype=bool)
    before, after = transitions(paths).transpose(1, 0, 2)
    lasso = OULasso(adjust=adjust).fit(paths)

    def cells(table):
        columns = paths[0].columns
        return tuple(columns.get_indexer(table[k]) for k in ("target", "source"))

    every, z = lasso.edges(fdr=1), np.zeros(edges.shape)
    z[cells(every)] = every["drift"] / every["std_error"]
    rankings = [
        lasso_cv_per_row(before, after - before)[0],
        lasso.drift_,
        OUSlope(adjust=adjust).fit(paths).drift_,
        z,
    ]
    hits = edges[cells(lasso.edges(fdr=0.1))]
    areas = [roc_auc_score(edges[off], np.abs(ranking[off])) for ranking in rankings]
    return [*areas, (~hits).sum() / max(len(hits), 1), hits.sum() / edges.sum()]


def recovery(folder):
    rows = [
        [name, adjust, *np.mean([judge(*net, adjust) for net in group], axis=0)]
        for name, group in networks(folder).items()
        for adjust in ("auto", None)
    ]
    header = ["Set", "adjust", "LassoCV", "OULasso", "OUSlope", "p-value"]
    header += ["False", "Found"]
    print_table("Area under the ROC curve, and edges at fdr=0.1", header, rows)


if __name__ == "__main__":
    warnings.simplefilter("ignore", PathWarning)
    warnings.filterwarnings("ignore", module="sklearn")
    forecasts(Path(sys.argv[1]))
    recovery(Path(sys.argv[1]))
