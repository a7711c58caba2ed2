"""The checkout beside release 0.1 and beside ``LassoCV``, on one thread.

    python -m benchmarks.releases [--release DIRECTORY] [table ...]

The first run builds the release from the git history, into ``build/``.
"""

import argparse
import pickle
import subprocess
import sys
import tempfile
import time
import warnings
from contextlib import ExitStack
from functools import cache, partial
from itertools import combinations
from pathlib import Path

import numpy as np

from benchmarks._cases import CASES, Case, lasso_cv_per_row, regression
from benchmarks._harness import best_times, print_table, run
from ouslope import OULassoCV

COMMIT = "22982bc"
ROOT = Path(__file__).resolve().parents[1]
SECONDS, LEAST_TURNS = 4, 2  # for each row of a table
N_ROWS = 3  # on which LassoCV is timed
WIDE, TIGHT = (400, Case(0.5, 1000, 0.5)), (70, Case(0.05, 175, 0.95))

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--release", type=Path, help="holds a built copy of the release")
children = ExitStack()


def install_release():
    """Return the directory of the release, which is built unless it is there."""
    target = ROOT / "build" / f"release-{COMMIT}"
    if not target.exists():
        with tempfile.TemporaryDirectory() as scratch:
            source = Path(scratch) / "ouslope.tar.gz"
            archive = ["git", "archive", "--prefix=ouslope/", "-o", source, COMMIT]
            subprocess.run(archive, cwd=ROOT, check=True)
            pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps"]
            subprocess.run([*pip, "--target", target, source], check=True)
    return target


@cache
def timers():
    """Start a process for the release and one for the checkout."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    command = [sys.executable, "-m", "benchmarks._timer"]
    return [
        children.enter_context(subprocess.Popen([*command, path], cwd=ROOT, **pipes))
        for path in [(options.release or install_release()).resolve(), ROOT]
    ]


def compare(name, X, dt, *, with_edges=False):
    """Return the best times of the release and of the checkout, which take turns."""

    def ask(timer):
        pickle.dump((name, X, dt, with_edges), timer.stdin)
        timer.stdin.flush()
        return float(timer.stdout.readline())

    both, turns, end = timers(), [], time.perf_counter() + SECONDS
    while len(turns) < LEAST_TURNS or time.perf_counter() < end:
        turns.append([ask(timer) for timer in both])
    return np.min(turns, axis=0).tolist()


def draw(d, case):
    return case.draw(d, 1)[1], case.dt


def cross_rates(digits=None):
    """Return the 15 log rates of six currencies, quoted to so many decimals."""
    rng = np.random.default_rng(1)
    values = rng.normal(0, 0.005, (2500, 6)).cumsum(axis=0)
    X = np.transpose([a - b for a, b in combinations(values.T, 2)])
    return X if digits is None else np.log(np.exp(X).round(digits))


def report(title, rows):
    rows = [[name, *times, times[0] / times[1]] for name, times in rows.items()]
    print_table(title, ["Work", "Release, s", "Now, s", "Times as fast"], rows)


def clean():
    rows = []
    for d, n in [(1, 4000), (5, 4000), (20, 4000), (100, 10_000), (300, 20_000)]:
        X, dt = draw(d, CASES["plain"]._replace(duration=n * CASES["plain"].dt))
        before, now = compare("OULasso", X, dt)
        rows.append([d, n, 1e3 * before, 1e3 * now, now / before])
    header = ["d", "n", "Release, ms", "Now, ms", "Times as long"]
    print_table("The default OULasso on a clean path", header, rows)


def correlated():
    rows = {
        "Correlation 0.5, d = 400, n = 2,000": compare("OULasso", *draw(*WIDE)),
        "Correlation 0.95, d = 70, n = 3,500": compare("OULasso", *draw(*TIGHT)),
    }
    report("The default OULasso with correlated noise", rows)


def edges():
    times = compare("OULasso", *draw(*WIDE), with_edges=True)
    report("The default OULasso and its edges", {"Correlation 0.5, d = 400": times})


def cross_validation():
    fit = partial(compare, "OULassoCV")
    rows = {
        "Correlation 0.95, d = 70": fit(*draw(*TIGHT)),
        "Cross rates, exact": fit(cross_rates(), 1.0),
        "Cross rates, to four decimals": fit(cross_rates(4), 1.0),
    }
    report("The default OULassoCV", rows)


def lasso_cv():
    rows = []
    for name in "plain", "correlated":
        for d, n in (100, 10_000), (300, 20_000):
            X, dt = draw(d, CASES[name]._replace(duration=n * CASES[name].dt))
            states, velocities = regression(X, dt)
            peer = partial(lasso_cv_per_row, states, velocities[:, :N_ROWS], alphas=30)
            calls = {"ours": partial(OULassoCV(dt=dt).fit, X), "peer": peer}
            ours, theirs = best_times(calls, seconds=2).values()
            theirs *= d / N_ROWS
            rows.append([name, d, n, theirs, ours, theirs / ours])
    header = ["Noise", "d", "n", "LassoCV, s", "OULassoCV, s", "Times as fast"]
    print_table("Beside LassoCV for each series, with 30 values", header, rows)


if __name__ == "__main__":
    options, sys.argv[1:] = parser.parse_known_args()
    warnings.filterwarnings("ignore", module="sklearn")
    with children:
        run(clean, correlated, edges, cross_validation, lasso_cv)
