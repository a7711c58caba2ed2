"""Each piece of work beside its fastest peers, on one thread."""

import warnings
from dataclasses import replace
from functools import partial

import numpy as np
from sklearn.linear_model import lasso_path

from benchmarks import _peers
from benchmarks._cases import CASES, bare_products, lasso_cv_per_row, regression
from benchmarks._harness import best_times, print_table, run
from benchmarks._peers import Task, loosest
from ouslope import OULasso, OULassoCV, OUSlope, prox_sorted_l1
from ouslope._input import read_paths
from ouslope._moments import WHOLE, Bins, Chunk, Source

SIZES = [(20, 4_000), (100, 10_000), (300, 20_000)]
DT = CASES["plain"].dt


def draws(names=("plain", "correlated")):
    """Yield the first cells of a row of a table, the noise and a path."""
    for name in names:
        for d, n in SIZES:
            yield [name, d], CASES[name].noise(d), CASES[name].draw(d, 1, n * DT)[1]


def to_the_letter(cls, task, tol=1e-6):
    return cls(
        task.alpha,
        dt=DT,
        discretization="euler",
        noise_covariance=task.noise,
        jump_threshold=None,
        fit_intercept=False,
        standardize=False,
        penalize_diagonal=True,
        tol=tol,
    )


def papers_task(cls, X, noise):
    """Return the papers' problem, with ``alpha`` at their rate."""
    size, alpha = noise.size, (2 / (len(X) * DT)) ** 0.5
    if cls is OULasso:
        return Task(X, DT, noise, alpha * np.log(len(noise)) ** 0.5, np.ones(size))
    weights = np.sqrt(np.log(2 * size / np.arange(1, size + 1)))
    return Task(X, DT, noise, alpha, weights)


def compare(X, ours, peers, scale=1):
    """Return our time in ms and over the limit, then each peer's time over ours."""
    calls = {"ours": ours, "limit": partial(bare_products, X)}
    times = best_times(calls | {k: p for k, p in enumerate(peers) if p}, seconds=0.5)
    ours = times["ours"]
    ratios = [scale * times[k] / ours if p else "n/a" for k, p in enumerate(peers)]
    return [1e3 * ours, ours / times["limit"], *ratios]


def report(title, peers, rows):
    header = ["Noise", "d", "ms", "Over the limit", *peers]
    print_table(f"{title}; each peer's time over ours", header, rows)


def moments():
    def centred(X):
        states, increments = X[:-1] - X[:-1].mean(axis=0), np.diff(X, axis=0)
        increments -= increments.mean(axis=0)
        return states.T @ states, increments.T @ states, increments.T @ increments

    rows = []
    for d, n in [(5, 4_000_000), *SIZES]:
        X = CASES["plain"].draw(d, 1, n * DT)[1]
        measure = partial(Chunk.measure, groups=WHOLE, bins=Bins(1.0))
        ours = partial(Source(read_paths(X)).reduce, measure, "moments")
        rows.append(["plain", d, *compare(X, ours, [partial(centred, X)])])
    report("Moments", ["NumPy"], rows)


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
    def ours(task, tol):
        return to_the_letter(cls, task, tol).fit(task.X).drift_

    rows = []
    for cells, noise, X in draws():
        task = papers_task(cls, X, noise)
        is_accurate = partial(task.is_solved_by, best=ours(task, 1e-12))
        own = loosest(partial(ours, task), is_accurate)
        calls = [
            applies(peer, task) and loosest(partial(peer, task), is_accurate)
            for peer in peers.values()
        ]
        rows.append(cells + compare(X, own, [*calls, partial(ours, task, 1e-6)]))
    report(f"{cls.__name__}.fit, the papers' settings", [*peers, "Default tol"], rows)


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
    def ours(task, tol):
        return to_the_letter(OULasso, task, tol).regularization_path(task.X)[1]

    def by_row(task, alphas, tol):
        n = len(task.X) - 1
        gram, target = (n * part for part in task.moments())
        velocities = np.asfortranarray(-regression(task.X, DT)[1])
        options = {"alphas": alphas, "precompute": gram, "check_input": False}
        rows = [
            lasso_path(task.X[:-1], y, Xy=Xy, tol=tol, **options)[1]
            for y, Xy in zip(velocities.T, target, strict=True)
        ]
        return np.transpose(rows, (2, 0, 1))

    def is_accurate(tasks, best, drifts):  # the first drift is zero
        return all(map(Task.is_solved_by, tasks[1:], drifts[1:], best[1:]))

    rows = []
    for cells, noise, X in draws(["plain"]):
        task = papers_task(OULasso, X, noise)
        alphas, best = to_the_letter(OULasso, task, 1e-12).regularization_path(X)
        judge = partial(is_accurate, [replace(task, alpha=a) for a in alphas], best)
        own = loosest(partial(ours, task), judge)
        peer = loosest(partial(by_row, task, alphas), judge)
        rows.append(cells + compare(X, own, [peer, partial(ours, task, 1e-6)]))
    report("A path of 30", ["lasso_path per row", "Default tol"], rows)


def tuned():
    for cls in OULassoCV, OULasso:
        rows = []
        for cells, _, X in draws():
            model, (states, velocities) = cls(dt=DT), regression(X, DT)
            grid = {}
            if cls is OULassoCV:
                alphas = model.fit(X).alphas_
                grid = {"alphas": len(alphas), "eps": alphas[-1] / alphas[0]}
            peer = partial(lasso_cv_per_row, states, velocities[:, :5], **grid)
            rows.append(cells + compare(X, partial(model.fit, X), [peer], cells[1] / 5))
        report(f"The default {cls.__name__}", ["LassoCV per row"], rows)


if __name__ == "__main__":
    warnings.filterwarnings("ignore", module="sklearn|celer|skglm|numba")
    run(moments, prox, slope, lasso, path, tuned)
