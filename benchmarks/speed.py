"""Each piece of work beside its fastest peers, on one thread."""

import warnings
from functools import partial

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.linear_model import lasso_path

from benchmarks import _peers
from benchmarks._cases import CASES, bare_products, lasso_cv_per_row, regression
from benchmarks._harness import best_times, print_table, run
from ouslope import OULasso, OULassoCV, OUSlope, prox_sorted_l1
from ouslope._input import read_paths
from ouslope._moments import Source, summarize

SIZES = [(20, 4_000), (100, 10_000), (300, 20_000)]
DT = CASES["plain"].dt


def draws(names=("plain", "correlated")):
    """Yield the first cells of a row of a table, the noise and a path."""
    for name in names:
        for d, n in SIZES:
            yield [name, d], CASES[name].noise(d), CASES[name].draw(d, 1, n * DT)[1]


def to_the_letter(cls, alpha, noise):
    return cls(
        alpha,
        dt=DT,
        discretization="euler",
        noise_covariance=noise,
        jump_threshold=None,
        fit_intercept=False,
        standardize=False,
        penalize_diagonal=True,
    )


def compare(X, ours, peers):
    """Return our time in ms and over the limit, then each peer's time over ours."""
    calls = {"ours": ours, "limit": partial(bare_products, X)}
    times = best_times(calls | {k: p for k, p in enumerate(peers) if p}, seconds=0.5)
    ratios = [times[k] / times["ours"] if p else "" for k, p in enumerate(peers)]
    return [1e3 * times["ours"], times["ours"] / times["limit"], *ratios]


def report(title, peers, rows):
    header = ["Noise", "d", "ms", "Over the limit", *peers]
    print_table(f"{title}; each peer's time over ours", header, rows)


def moments():
    def ours(X):
        summarize(Source(read_paths(BaseEstimator(), X, reset=True)))

    def centred(X):
        states, increments = X[:-1] - X[:-1].mean(axis=0), np.diff(X, axis=0)
        increments -= increments.mean(axis=0)
        return states.T @ states, increments.T @ states, increments.T @ increments

    rows = []
    for d, n in [(5, 4_000_000), *SIZES]:
        X = CASES["plain"].draw(d, 1, n * DT)[1]
        rows.append(["plain", d, *compare(X, partial(ours, X), [partial(centred, X)])])
    report("Moments, with the check of the input", ["NumPy"], rows)


def prox():
    rng, size = np.random.default_rng(1), 10**6
    weights = np.sqrt(2 * np.log(2 * size / np.arange(1, size + 1)))
    rows = []
    for share in 0.01, 1:
        v = rng.standard_normal(size) + 10 * (rng.random(size) < share)
        calls = {
            f: partial(f, v, weights) for f in (prox_sorted_l1, _peers.sorted_prox)
        }
        ours, peer = best_times(calls).values()
        rows.append(
            [100 * np.mean(calls[prox_sorted_l1]() != 0), 1e3 * ours, peer / ours]
        )
    header = ["Percent surviving", "ms", "argsort and isotonic regression, over ours"]
    print_table("The prox of a million entries", header, rows)


def _solvers(cls, peers, applies):
    rows = []
    for cells, noise, X in draws():
        d, level = X.shape[1], (2 / (len(X) * DT)) ** 0.5
        weights = np.sqrt(np.log(2 * d * d / np.arange(1, d * d + 1)))
        if cls is OULasso:
            level, weights = level * np.sqrt(np.log(d)), np.ones(d * d)
        task, model = (
            _peers.Task(X, DT, noise, level, weights),
            to_the_letter(cls, level, noise),
        )
        minimum = task.objective(
            to_the_letter(cls, level, noise).set_params(tol=1e-12).fit(X).drift_
        )
        excess = task.objective(model.fit(X).drift_) - minimum
        assert excess <= _peers.ACCURACY * abs(minimum)
        calls = [
            applies(peer, task) and task.loosest(peer, minimum)
            for peer in peers.values()
        ]
        rows.append(cells + compare(X, partial(model.fit, X), calls))
    report(f"{cls.__name__}.fit with the papers' settings", peers, rows)


def slope():
    def applies(peer, task):
        if peer is _peers.sortedl1_rows:
            return task.is_white and task.d == 20
        return peer is _peers.fista or task.is_white or task.d == 20

    peers = {
        "sortedl1, rows": _peers.sortedl1_rows,
        "sortedl1, Cholesky": _peers.sortedl1_cholesky,
        "FISTA": _peers.fista,
    }
    _solvers(OUSlope, peers, applies)


def lasso():
    peers = {
        "scikit-learn": _peers.scikit_learn,
        "celer": _peers.celer_lasso,
        "skglm": _peers.skglm_lasso,
        "adelie": _peers.adelie_lasso,
    }
    _solvers(OULasso, peers, lambda peer, task: task.is_white or task.d == 20)


def path():
    def by_row(X, alphas):
        states, velocities = regression(X, DT)
        states, velocities = np.asfortranarray(states), np.asfortranarray(-velocities)
        gram, cross = states.T @ states, velocities.T @ states
        options = {"alphas": alphas, "precompute": gram, "check_input": False}
        return [
            lasso_path(states, y, Xy=Xy, tol=1e-6, **options)[1]
            for y, Xy in zip(velocities.T, cross, strict=True)
        ]

    rows = []
    for cells, noise, X in draws(["plain"]):
        ours = partial(to_the_letter(OULasso, 1, noise).regularization_path, X)
        rows.append(cells + compare(X, ours, [partial(by_row, X, ours()[0])]))
    report("A path of 30 with the papers' settings", ["lasso_path per row"], rows)


def tuned():
    rows = {OULassoCV: [], OULasso: []}
    for cells, _, X in draws():
        peer = partial(lasso_cv_per_row, *regression(X, DT), alphas=30, eps=0.01)
        calls = {cls: partial(cls(dt=DT).fit, X) for cls in rows}
        times = best_times(calls | {"limit": partial(bare_products, X), "peer": peer})
        for cls, table in rows.items():
            ours = times[cls]
            table.append(
                [*cells, 1e3 * ours, ours / times["limit"], times["peer"] / ours]
            )
    for cls, table in rows.items():
        report(f"The default {cls.__name__}", ["LassoCV per row"], table)


if __name__ == "__main__":
    warnings.filterwarnings("ignore", module="sklearn|celer|skglm|numba")
    run(moments, prox, slope, lasso, path, tuned)
