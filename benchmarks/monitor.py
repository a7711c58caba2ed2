"""False alarms, delays and speed of DriftMonitor, beside repeated z-tests.

Run as ``python -m benchmarks.monitor [false_alarms] [delays] [speed]``.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy import stats

from benchmarks._harness import best_times, print_table, run
from ouslope import DriftMonitor, OUSimulator
from ouslope.datasets import make_sparse_drift
from ouslope.simulation import CompoundPoisson

N_RUNS = 200
RATE = 0.05
LAPLACE = CompoundPoisson(0.5, stats.laplace(scale=2))


@dataclass
class Case:
    """A reference, and ten times as much to watch."""

    n_features: int = 10
    n_reference: int = 2000
    dt: float = 0.1
    jumps: object = None
    correlation: float = 0.0
    volatility: object = 1.0  # after the reference
    shift: float = 0.0  # of the mean of one series, after the reference
    edge: float = 0.0  # the size of a new one
    n_before: int = 0  # rows between the reference and the change
    observe: object = None

    def draw(self, seed):
        """Return the path and the change, as ``edge_`` should name it."""
        rng, d = np.random.default_rng(seed), self.n_features
        drift = make_sparse_drift(d, random_state=rng)
        noise = self.correlation + (1 - self.correlation) * np.eye(d)
        simulator = partial(OUSimulator, dt=self.dt, jumps=self.jumps, random_state=rng)
        n_first = self.n_reference + self.n_before
        first = simulator(drift, noise_covariance=noise).sample(n_first)
        changed, source, target = drift, None, None
        while self.edge and (
            source is None or np.linalg.eigvals(changed).real.min() < 0
        ):
            changed, (target, source) = (
                drift.copy(),
                rng.choice(np.argwhere(drift == 0)),
            )
            changed[target, source] = self.edge * rng.choice([-1, 1])
        mean = np.zeros(d)
        if self.shift:
            target = rng.integers(d)
            mean[target] = self.shift
        noise = noise * np.outer(self.volatility, self.volatility)
        rest = simulator(
            changed, noise_covariance=noise, mean=mean, initial=first[-1]
        ).sample(11 * self.n_reference - n_first + 1)
        X = np.vstack([first, rest[1:]])
        return self.observe(X, rng) if self.observe else X, (source, target)


def z_statistics(X, n_reference):
    """Every 50 rows, compare least squares since the reference with that on it."""
    Z, moves = np.column_stack([np.ones(len(X)), X])[:-1], np.diff(X, axis=0)
    both = np.hstack([Z, moves])
    reference, blocks = both[: n_reference - 1], both[n_reference - 1 :]
    blocks = blocks.reshape(-1, 50, both.shape[1])
    sums = np.concatenate([[reference.T @ reference], (blocks.mT @ blocks).cumsum(0)])
    p = Z.shape[1]
    gram, cross = sums[:, :p, :p], sums[:, :p, p:]
    inverse = np.linalg.inv(gram + 1e-9 * np.eye(p))  # counts may stay at zero
    coef = inverse @ cross
    squares = sums[:, p:, p:].diagonal(0, 1, 2) - (coef * cross).sum(axis=1)
    noise = np.maximum(squares, 0) / (sums[:, :1, 0] - p)
    variance = inverse.diagonal(0, 1, 2)[:, :, None] * noise[:, None]
    return abs(coef[1:] - coef[0])[:, 1:] / np.sqrt(variance[1:] + variance[0])[:, 1:]


def watch(case, seed):
    """Return each method's delay, and whether it named the new edge."""
    X, edge = case.draw(seed)
    monitor = DriftMonitor(false_alarm_rate=RATE, dt=case.dt).fit(X[: case.n_reference])
    for piece in np.array_split(X[case.n_reference :], 20):
        if monitor.partial_fit(piece).alarm_:
            break
    alarms = [(monitor.alarm_time_ or np.inf, monitor.edge_ == edge)]
    z = z_statistics(X, case.n_reference)
    for n_tests in z[0].size, z.size:  # Bonferroni over entries; and over looks too
        crossed = z.max(axis=(1, 2)) > stats.norm.isf(RATE / 2 / n_tests)
        look = crossed.argmax()
        time = 50 * (look + 1) * case.dt if crossed.any() else np.inf
        alarms.append((time, divmod(z[look].argmax(), case.n_features) == edge))
    return [(time - case.n_before * case.dt, named) for time, named in alarms]


def run_all(case):
    return np.array([watch(case, seed) for seed in range(N_RUNS)]).transpose(1, 2, 0)


def false_alarms():
    cases = {
        "Gaussian": Case(),
        "Laplace jumps": Case(jumps=LAPLACE),
        "Upward jumps": Case(jumps=CompoundPoisson(0.5, stats.expon(scale=2))),
        "Step 0.5": Case(dt=0.5),
        "Volatility halves": Case(volatility=0.5),
        "Volatility doubles": Case(volatility=2),
        "Volatility of 3 series falls tenfold": Case(volatility=[0.1] * 3 + [1] * 7),
        "Noise correlation 0.6": Case(correlation=0.6),
        "Readings with noise of 0.3": Case(observe=lambda X, rng: rng.normal(X, 0.3)),
        "Step 0.0025": Case(dt=0.0025),
        "Reference of 100 rows": Case(n_reference=100),
        "Noise correlation 0.99": Case(correlation=0.99),
        "The same, at step 0.0025": Case(correlation=0.99, dt=0.0025),
        "Counts of mean 0.05": Case(observe=lambda X, rng: rng.poisson(0.05, X.shape)),
    }
    header = ["Case", "DriftMonitor", "z-test", "z-test, corrected"]
    rows = [
        [name, *(f"{np.isfinite(delays).mean():.3f}" for delays, _ in run_all(case))]
        for name, case in cases.items()
    ]
    print_table(f"Share of {N_RUNS} runs with a false alarm", header, rows)


def delays():
    cases = {
        "Edge of 1": Case(edge=1),
        "Edge of 1, after a time of 200": Case(edge=1, n_before=2000),
        "Edge of 1, after a time of 1000": Case(edge=1, n_before=10_000),
        "Edge of 1, Laplace jumps": Case(edge=1, jumps=LAPLACE),
        "Edge of 2": Case(edge=2),
        "Edge of 0.5": Case(edge=0.5),
        "Edge of 1, noise correlation 0.99": Case(edge=1, correlation=0.99),
        "A mean moves by 1": Case(shift=1),
        "A mean moves by 5": Case(shift=5),
    }
    rows = []
    for name, case in cases.items():
        ours, _, corrected = run_all(case)
        rows.append([name])
        for delays, named in ours, corrected:
            found = np.isfinite(delays) & (delays > 0)
            median = np.median(delays[delays > 0])
            rows[-1] += [f"{found.mean():.2f}", f"{median:.0f}"]
            rows[-1] += [f"{named[found].mean():.2f}"]
    columns = ["Found", "Delay", "Named"]
    header = ["Case", *columns, *(f"z: {column.lower()}" for column in columns)]
    print_table(f"A change, in {N_RUNS} runs", header, rows)


def feed(reference, pieces):
    monitor = DriftMonitor().fit(reference)
    for piece in pieces:
        monitor.partial_fit(piece)


def speed():
    rows = []
    for d, n_rows, size in (
        (10, 100_000, 100_000),
        (10, 100_000, 100),
        (10, 5000, 1),
        (30, 20_000, 20_000),
        (100, 2000, 2000),
    ):
        drift = make_sparse_drift(d, random_state=0)
        X = OUSimulator(drift, dt=0.1, random_state=0).sample(2000 + n_rows)
        call = partial(feed, X[:2000], X[2000:].reshape(-1, size, d))
        seconds = best_times({"monitor": call}, seconds=2)["monitor"]
        rows.append([d, size, f"{float(f'{n_rows / seconds:.2g}'):,.0f}"])
    header = ["Series", "Rows in a piece", "Rows a second"]
    print_table("Speed on one thread, the fit included", header, rows)


def main():
    run(false_alarms, delays, speed)


if __name__ == "__main__":
    main()
