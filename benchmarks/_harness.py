"""Timing and printing, shared by the benchmarks."""

import sys
import time

import numpy as np
from threadpoolctl import threadpool_limits


def best_times(calls, *, seconds=1.0, n_threads=1):
    """Return the best time of each call in the dict ``calls``.

    The calls take turns, so that a noisy moment hits all alike, and each is repeated
    until it has used ``seconds``.
    """
    runs = {name: [] for name in calls}
    with threadpool_limits(n_threads):
        while due := [name for name in calls if sum(runs[name]) < seconds]:
            for name in due:
                start = time.perf_counter()
                calls[name]()
                runs[name].append(time.perf_counter() - start)
    return {name: min(times) for name, times in runs.items()}


def run(*tables, seed=None):
    """Print the tables named on the command line, or all of them.

    With a ``seed``, each table is passed a fresh generator.
    """
    for table in tables:
        if table.__name__ in sys.argv[1:] or len(sys.argv) == 1:
            table() if seed is None else table(np.random.default_rng(seed))


def print_table(title, header, rows):
    """Print a reStructuredText table, floats to three significant digits."""
    lines = [
        [f"{cell:.3g}" if isinstance(cell, float) else str(cell) for cell in row]
        for row in [header, *rows]
    ]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    rule = ["=" * width for width in widths]
    print(f"\n{title}\n")
    for line in [rule, lines[0], rule, *lines[1:], rule]:
        print("  ".join(map(str.ljust, line, widths)).rstrip(), flush=True)
