"""Every public call through every kind of input, on one thread."""

import subprocess
import sys
import warnings
from copy import copy
from dataclasses import replace
from functools import partial

import dask.array as da
import numpy as np
import pandas as pd
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import ouslope
from benchmarks._cases import CASES, Case, bare_products
from benchmarks._harness import best_times, print_table, run
from ouslope import OULasso, PathWarning

DT = 0.05
COLUMNS = {
    "d = 5, n = 1,000": (CASES["plain"], 5, 1_000),
    "d = 25, n = 20,000": (CASES["jumps"], 25, 20_000),
    "d = 110, n = 6,000": (CASES["plain"], 110, 6_000),
    "d = 60, n = 3,000, stiff": (Case(DT, 0, correlation=0.95), 60, 3_000),
}


def containers(simulator, X):
    """Return each kind of input, with its keywords for ``fit``."""
    rng = np.random.default_rng(0)
    times = rng.exponential(DT, len(X)).cumsum()
    days = pd.bdate_range("1900", periods=len(X))
    return {
        "array": (X, {}),
        "dated frame": (pd.DataFrame(X, index=days), {}),
        "1% of rows missing": (np.where(rng.random((len(X), 1)) < 0.01, np.nan, X), {}),
        "Dask, 4 chunks": (da.from_array(X, chunks=(len(X) // 4, -1)), {}),
        "list of 10-row paths": (np.split(X, len(X) // 10), {}),
        "transitions": (ouslope.transitions(X), {}),
        "uneven times": (simulator.sample(len(X), times=times), {"times": times}),
    }


def predict(model, X, **options):
    expected = model.predict(X, horizon=DT, **options)
    return expected.compute() if isinstance(expected, da.Array) else expected


def inputs_of(simulator, X):
    calls = {}
    for name, (data, options) in containers(simulator, X).items():
        model = OULasso(dt=DT).fit(data, **options)
        calls[f"fit, {name}"] = partial(OULasso(dt=DT).fit, data, **options)
        calls[f"score, {name}"] = partial(model.score, data, **options)
        calls[f"predict, {name}"] = partial(predict, model, data)
    return dict(sorted(calls.items(), key=lambda item: item[0].split(",")[0]))


def estimators_of(simulator, X):
    drift = [
        "OUMLE",
        "OUBayes",
        "OULasso",
        "OUSlope",
        "OUDantzig",
        "OULassoCV",
        "OUSlopeCV",
    ]
    others = {
        "adaptive OULasso": OULasso(dt=DT, adaptive=True),
        "Pipeline with a scaler": make_pipeline(StandardScaler(), OULasso(dt=DT)),
        "GridSearchCV, 5 by 5": GridSearchCV(
            OULasso(dt=DT), {"alpha": np.geomspace(0.02, 0.3, 5)}
        ),
        "ThresholdedCovariance": ouslope.ThresholdedCovariance(),
        "RIECovariance": ouslope.RIECovariance(),
    }
    fits = {name: getattr(ouslope, name)(dt=DT) for name in drift} | others
    return {name: partial(estimator.fit, X) for name, estimator in fits.items()} | {
        "RIECrossCovariance": partial(
            ouslope.RIECrossCovariance().fit, X[:, 2:], X[:, :2]
        ),
        "DriftFeatures, 4 paths": partial(
            ouslope.DriftFeatures(OULasso(dt=DT)).fit_transform, np.split(X, 4)
        ),
        "rolling, 5 windows": lambda: list(
            ouslope.rolling(OULasso(dt=DT), X, len(X) // 2, step=len(X) // 8)
        ),
        "syrk and gemm": partial(bare_products, X),
    }


def methods_of(simulator, X):
    model = OULasso(dt=DT).fit(X)
    stream = OULasso(dt=DT).fit(X)
    monitor = ouslope.DriftMonitor(dt=DT).fit(X)

    def first(method, *args, **options):
        """Call it as on a fresh fit, which has yet to work out its inference."""
        model._fit = replace(model._fit)
        method(*args, **options)

    return {
        "edges": partial(first, model.edges),
        "conf_int": partial(first, model.conf_int),
        "summary": partial(first, model.summary),
        "half_life": partial(first, model.half_life),
        "test_edges": partial(first, model.test_edges, [0, 1], [2, 3]),
        "noise_links": partial(first, model.noise_links),
        "scenarios, 20 steps": partial(model.scenarios, X, 20),
        "forecast, 20 steps": partial(model.forecast, X, 20),
        "impulse_response, 20 horizons": partial(
            model.impulse_response, np.arange(20) * DT
        ),
        "the same, with bands": partial(
            first, model.impulse_response, np.arange(20) * DT, level=0.95
        ),
        "connectedness": partial(model.connectedness, 1.0),
        "spillover": partial(model.spillover, 1.0),
        "regularization_path": partial(model.regularization_path, X),
        "partial_fit, 100 rows": partial(stream.partial_fit, X[-100:]),
        "OUSimulator.sample": partial(simulator.sample, len(X)),
        "DriftMonitor.fit": partial(ouslope.DriftMonitor(dt=DT).fit, X),
        "DriftMonitor.partial_fit, n rows": partial(monitor.partial_fit, X),
    }


def adjustments_of(simulator, X):
    rng, (n, d), sd = np.random.default_rng(0), X.shape, X.std(axis=0)
    walks = sd * rng.standard_normal((n, d)).cumsum(axis=0) / np.sqrt(n)
    parts = X.reshape(10, -1, d)
    fine = copy(simulator).set_params(dt=DT / 5).sample(5 * n)
    tables = {
        "path_means": parts + sd * rng.standard_normal((10, 1, d)),
        "seasons": X + sd * np.sin(np.arange(n)[:, None] * np.pi / 12),
        "moving_mean": X + 3 * walks,
        "drivers": X + 3 * walks[:, :1] * rng.standard_normal(d),
        "measurement_noise": X + 0.3 * sd * rng.standard_normal((n, d)),
        "averages": fine.reshape(n, 5, d).mean(axis=1),
        "holes": np.where(rng.random((n, d)) < 0.05, np.nan, X),
        "faults": np.where(rng.random((n, d)) < 0.001, -999, X),
    }
    calls = {}
    for name, table in tables.items():
        periods = [24 * DT] if name == "seasons" else None
        model = OULasso(dt=DT, adjust=[name], periods=periods).fit(table)
        calls[f"fit, {name}"] = partial(copy(model).fit, table)
        calls[f"predict, {name}"] = partial(predict, model, table)
    return dict(sorted(calls.items(), key=lambda item: item[0].split(",")[0]))


def table(title, calls_of):
    columns = []
    for case, d, n in COLUMNS.values():
        simulator = case.simulator(d, 2)
        columns.append(
            best_times(calls_of(simulator, simulator.sample(n)), seconds=0.1)
        )
    rows = [[name, *(1e3 * times[name] for times in columns)] for name in columns[0]]
    print_table(f"{title}, in ms", ["", *COLUMNS], rows)


def inputs():
    table("OULasso by input", inputs_of)


def adjustments():
    table("OULasso by adjustment", adjustments_of)


def estimators():
    table("Default fits", estimators_of)


def methods():
    table("Other calls", methods_of)


def imports():
    calls = {
        name: partial(
            subprocess.run, [sys.executable, "-c", f"import {name}"], check=True
        )
        for name in ("ouslope", "sklearn.linear_model")
    }
    print_table("Imports", ["", "Seconds"], best_times(calls, seconds=3).items())


if __name__ == "__main__":
    warnings.simplefilter("ignore", PathWarning)
    run(inputs, adjustments, estimators, methods, imports)
