"""Time of the covariance estimators, beside their peers and through each kind of input.

Run ``python -m benchmarks.covariance_speed``.
"""

from functools import partial

import numpy as np
import pandas as pd
from sklearn.covariance import OAS, LedoitWolf

from benchmarks import covariance_cases as cases
from benchmarks._harness import best_times, print_table, run
from benchmarks.covariance import denoised, non_linear_shrinkage
from ouslope import RIECovariance, RIECrossCovariance, ThresholdedCovariance

SECONDS = 0.15


def fits(rng):
    sizes = (20, 250), (300, 150), (300, 600), (20, 100_000)
    columns = []
    for d, n in sizes:
        truth = cases.SPECTRA["Toeplitz"](d, rng)
        X = cases.independent_rows(truth, n, rng)
        path = cases.path(np.eye(d), truth, 0.1, n, rng)[0]
        calls = {
            "one eigendecomposition": partial(np.linalg.eigh, np.cov(X.T)),
            "RIECovariance": partial(RIECovariance().fit, X),
            "RIECovariance, on a path": partial(RIECovariance().fit, path),
            "RIECovariance, analytic": partial(RIECovariance("analytic").fit, X),
            "ThresholdedCovariance": partial(ThresholdedCovariance().fit, X),
            "RIECrossCovariance": partial(RIECrossCovariance().fit, *np.hsplit(X, 2)),
            "LedoitWolf": partial(LedoitWolf().fit, X),
            "OAS": partial(OAS().fit, X),
            "non-linear shrinkage": partial(non_linear_shrinkage, X),
            "skfolio": partial(denoised, X),
        }
        columns.append([1e3 * t for t in best_times(calls, seconds=SECONDS).values()])
    header = ["", *(f"{n} x {d}" for d, n in sizes)]
    print_table("fit, ms", header, zip(calls, *columns, strict=True))


def inputs(rng):
    methods = "fit", "predict", "score", "mahalanobis"
    table = []
    for d, n in (20, 250), (20, 100_000):
        X = cases.path(np.eye(d), np.eye(d), 0.1, n, rng)[0]
        dates = pd.date_range("2000", periods=n, freq="min")
        for name, data in {
            "array": X,
            "dated frame": pd.DataFrame(X, dates).add_prefix("x"),
            "3-D, paths of 10": X.reshape(-1, 10, d),
            "list, paths of 10": list(X.reshape(-1, 10, d)),
        }.items():
            calls = {"fit": partial(RIECovariance().fit, data)}
            model = RIECovariance().fit(data)
            calls |= {call: partial(getattr(model, call), data) for call in methods[1:]}
            times = best_times(calls, seconds=SECONDS).values()
            table.append([f"{n} x {d}", name, *(1e3 * t for t in times)])
    print_table("RIECovariance on a path, ms", ["size", "input", *methods], table)


if __name__ == "__main__":
    run(fits, inputs, seed=0)
