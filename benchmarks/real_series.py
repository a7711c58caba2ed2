"""Placebos, planted networks and forecasts on real panels.

Six panels come from packages. ``python -m benchmarks.real_series --folder FOLDER`` adds
three from the folder that ``real_data`` describes.
"""

import argparse
import sys
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import stats

from benchmarks._cases import band_coverage, edge_signs, false_and_found
from benchmarks._forecasters import (
    FORECASTERS,
    HORIZONS,
    fit_var,
    in_season,
)
from benchmarks._harness import print_table, run
from benchmarks._panels import (
    FURTHER,
    packaged_panels,
    panels_in,
    placebo,
    planted,
    planted_with_factor,
)
from ouslope import OULasso, PathWarning

SEEDS, FDR = range(10), 0.1
TRAINING_SHARE = 0.7
PANELS = {}


def var_signs(frame):
    """Benjamini-Hochberg on the t-tests of the first lag of a VAR, sized by BIC."""
    fit, off = fit_var(frame.to_numpy(), "bic"), ~np.eye(frame.shape[1], dtype=bool)
    p_values = fit.pvalues[1 : len(off) + 1].T
    signs = np.zeros(off.shape)
    is_edge = stats.false_discovery_control(p_values[off]) <= FDR
    signs[off] = -np.sign(fit.coefs[0][off]) * is_edge
    return signs


FINDERS = {
    "Default": lambda X: edge_signs(OULasso().fit(X), FDR),
    "adjust=None": lambda X: edge_signs(OULasso(adjust=None).fit(X), FDR),
    "VAR": var_signs,
}


def by_panel(measure, mean=np.mean):
    """Yield each panel's name and figures, and after each group of panels its mean."""
    design = [name for name in PANELS if name not in FURTHER]
    for label, names in ("Design panels", design), ("Further panels", FURTHER):
        figures = [measure(PANELS[name]) for name in names]
        yield from zip(names, figures, strict=True)
        yield f"**{label}**", mean(figures, axis=0)


def judged(make, mark):
    def measure(panel):
        draws = (make(panel.frame, np.random.default_rng(seed)) for seed in SEEDS)
        marks = [[mark(f(X), edges) for f in FINDERS.values()] for X, edges in draws]
        return np.mean(marks, axis=0)

    return by_panel(measure)


def placebos():
    counts = judged(placebo, lambda signs, _: np.count_nonzero(signs))
    rows = [[name, *(f"{count:.1f}" for count in row)] for name, row in counts]
    print_table("Edges reported where there are none", ["Panel", *FINDERS], rows)


def networks():
    for make, title in (planted, "Planted"), (planted_with_factor, "With a factor"):
        rows = [
            [name, *(f"{false:.0f}, {found:.0f}" for false, found in 100 * row)]
            for name, row in judged(make, false_and_found)
        ]
        print_table(f"{title}: percent false, and found", ["Panel", *FINDERS], rows)


def halves():
    def kept(model, frame):
        middle = len(frame) // 2
        first, second = frame.iloc[:middle], frame.iloc[middle:]
        n_kept = n_edges = 0
        for one, other in (first, second), (second, first):
            signs = edge_signs(model.fit(one), FDR)
            # At fdr=1 every pair is listed, with an estimate that is not shrunk.
            n_kept += (signs * edge_signs(model.fit(other), 1) > 0).sum()
            n_edges += np.count_nonzero(signs)
        return f"{n_kept} of {n_edges}"

    rows = [
        [name, kept(OULasso(), frame), kept(OULasso(adjust=None), frame)]
        for name, (frame, _) in PANELS.items()
    ]
    title = "Edges of either half that keep their sign in the other"
    print_table(title, ["Panel", "Default", "adjust=None"], rows)


def forecast_errors(frame, season):
    """Return each contender's squared error on the test rows, by horizon."""
    cut = int(TRAINING_SHARE * len(frame))
    train = frame.iloc[:cut]
    frame = (frame - train.mean()) / train.diff().std()
    X = frame.to_numpy()

    def ours(**options):
        model = OULasso(**options).fit(frame.iloc[:cut])
        return [model.predict(frame, horizon=h) for h in HORIZONS]

    def errors(forecasts):
        pairs = zip(HORIZONS, forecasts, strict=True)
        return np.array(
            [np.mean((X[h:] - made[:-h])[cut - 1 :] ** 2) for h, made in pairs]
        )

    forecasts = {"Default": ours(), "adjust=None": ours(adjust=None)}
    for name, forecaster in FORECASTERS.items():
        forecasts[name] = in_season(forecaster, X, cut, season)
    table = {name: errors(made) for name, made in forecasts.items()}
    return pd.DataFrame(table, HORIZONS)


def race():
    def measure(panel):
        errors = forecast_errors(*panel)
        return stats.gmean(errors.div(errors[list(FORECASTERS)].min(axis=1), axis=0))

    shares = by_panel(measure, stats.gmean)
    rows = [[name, *map("{:.3f}".format, row)] for name, row in shares]
    title = "Forecast error over the best peer's, at 1, 5 and 20 steps"
    print_table(title, ["Panel", "Default", "adjust=None", *FORECASTERS], rows)


def bands():
    def measure(panel):
        cut = int(TRAINING_SHARE * len(panel.frame))
        fits = (OULasso(adjust=a).fit(panel.frame.iloc[:cut]) for a in ("auto", None))
        return np.array([band_coverage(model, panel.frame, cut) for model in fits])

    rows = [
        [name, *("{:.1f}, {:.1f}".format(*100 * pair) for pair in row)]
        for name, row in by_panel(measure)
    ]
    title = "Percent within 95% forecast bands, at 1 and at 20 steps"
    print_table(title, ["Panel", "Default", "adjust=None"], rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--folder", type=Path)
    options, sys.argv[1:] = parser.parse_known_args()  # the rest name tables
    if options.folder:
        PANELS.update(panels_in(options.folder))
    PANELS.update(packaged_panels())
    warnings.simplefilter("ignore", PathWarning)
    warnings.filterwarnings("ignore", module="sklearn")
    run(placebos, networks, halves, race, bands)
