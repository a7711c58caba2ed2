"""Time the fits sent to standard input, with the ``ouslope`` in a given directory."""

import pickle
import sys
import warnings
from functools import partial
from importlib import import_module
from pathlib import Path

from benchmarks._harness import best_times


def work(estimator, X, with_edges):
    estimator.fit(X)
    if with_edges:
        estimator.edges()


if __name__ == "__main__":
    sys.path.insert(0, sys.argv[1])
    ouslope = import_module("ouslope")
    if Path(ouslope.__file__).parents[1] != Path(sys.argv[1]):
        sys.exit(f"There is no ouslope in {sys.argv[1]}.")
    warnings.simplefilter("ignore", ouslope.PathWarning)
    while sys.stdin.buffer.peek():
        name, X, dt, with_edges = pickle.load(sys.stdin.buffer)
        call = partial(work, getattr(ouslope, name)(dt=dt), X, with_edges)
        print(best_times({name: call}, seconds=0.1)[name], flush=True)
