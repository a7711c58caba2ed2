"""Large inputs: a thousand series, two threads, and a memory map of 4 GB."""

import tempfile
import time
import tracemalloc
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks._cases import CASES, bare_products
from benchmarks._harness import best_times, print_table, run
from ouslope import OULasso

CASE = CASES["plain"]


def allocated(call):
    """Return the peak of the memory that ``call`` allocates, in MB."""
    tracemalloc.start()
    call()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def wide():
    X = CASE.simulator(1000, 1).sample(100_000)
    fits = {n: partial(OULasso(dt=CASE.dt, n_jobs=n).fit, X) for n in (1, 2)}
    times = best_times(fits | {"limit": partial(bare_products, X)})
    rows = [
        [n, times[n], times[n] / times["limit"], times[1] / times[n], allocated(fit)]
        for n, fit in fits.items()
    ]
    header = ["Threads", "Seconds", "Over the limit", "Speed-up", "MB beyond the input"]
    print_table("The default OULasso at d = 1,000, n = 100,000", header, rows)


def mapped():
    rows = []
    for dtype, d in [(np.float64, 50), (np.float32, 50), (np.float32, 5)]:
        n_times = 4 * 10**9 // (d * np.dtype(dtype).itemsize)
        simulator = CASE.simulator(d, 1)
        with tempfile.TemporaryDirectory() as folder:
            with (path := Path(folder) / "path").open("wb") as file:
                for seed in range(40):
                    piece = simulator.set_params(random_state=seed).sample(
                        n_times // 40 + 1
                    )
                    simulator.initial = piece[-1]
                    piece[1:].astype(dtype).tofile(file)
            X = np.memmap(path, dtype, "r", shape=(n_times, d))
            start = time.perf_counter()
            peak = allocated(partial(OULasso(dt=CASE.dt).fit, X))
            rows.append([dtype.__name__, d, peak, time.perf_counter() - start])
    print_table(
        "A read-only map of 4 GB", ["Type", "d", "MB allocated", "Seconds"], rows
    )


if __name__ == "__main__":
    run(wide, mapped)
