"""How often the bounds are exceeded, and how fast a path's covariance concentrates."""

import numpy as np
from scipy import linalg, stats

from benchmarks._harness import print_table, run
from ouslope import OUSimulator, bounds
from ouslope.datasets import make_sparse_drift
from ouslope.simulation import CompoundPoisson

ALPHA = 0.05


def crossings(rng, n_runs=10_000, n_steps=5000):
    """Walks whose steps have unit variance and meet their condition exactly."""
    v = np.arange(1, n_steps + 1)
    walks = {
        "Gaussian": (rng.standard_normal, bounds.SubGaussian()),
        "Exponential": (lambda n: rng.exponential(1, n) - 1, bounds.SubExponential(1)),
        "Poisson": (lambda n: rng.poisson(1, n) - 1, bounds.SubPoisson(1)),
        "Bernoulli": (
            lambda n: 2.5 * (rng.random(n) < 0.2) - 0.5,
            bounds.SubBernoulli(0.5, 2),
        ),
    }
    rows = []
    for name, (draw, psi) in walks.items():
        exponential = psi.convert(bounds.SubExponential)[0].c
        gamma = psi.convert(bounds.SubGamma)[0].c
        upper = [
            bounds.line_boundary(v, ALPHA, lam=0.25, psi=psi),
            bounds.gamma_exponential_boundary(v, ALPHA, v_opt=100, c=exponential),
            bounds.stitched_boundary(v, ALPHA, v_min=1, c=gamma),
        ]
        both = bounds.normal_mixture_boundary(v, ALPHA, v_opt=100)
        counts = np.zeros(4)
        for _ in range(n_runs // 500):
            walk = draw((500, n_steps)).cumsum(axis=1)
            crossed = [*(walk >= u for u in upper), abs(walk) >= both]
            counts += np.any(crossed, axis=2).sum(axis=1)
        shares = [f"{count / n_runs:.3f}" for count in counts]
        rows.append([name, *shares[:3], shares[3] if name == "Gaussian" else "n/a"])
    header = ["Steps", "Line", "Gamma-exponential", "Stitched", "Normal mixture"]
    print_table(f"Share of {n_runs} walks that ever cross, at {ALPHA}", header, rows)


def top_eigenvalues(rng, n_runs=1000, n=500, d=20):
    """The bound needs independent rows; both kinds have the identity as covariance."""
    bound = bounds.top_eigenvalue_bound(n, d, ALPHA)
    samples = {"Independent": rng.standard_normal((n_runs, n, d))}
    for dt in 0.5, 0.1:
        simulator = OUSimulator(np.eye(d), noise_covariance=2, dt=dt, random_state=rng)
        samples[f"OU path, step {dt}"] = simulator.sample(n, n_paths=n_runs)
    rows = [
        [name, f"{np.mean(np.linalg.eigvalsh(X.mT @ X / n)[:, -1] > bound):.3f}"]
        for name, X in samples.items()
    ]
    print_table(f"Top eigenvalue of {n} x {d}, at {ALPHA}", ["Rows", "Exceeded"], rows)


def concentration(rng, n_runs=1000, d=5, dt=0.1, horizons=(25, 100, 400, 1600, 6400)):
    """Condition (H), along the least stationary variance κ, and the event Q_T."""
    drift = make_sparse_drift(d, n_nonzero_per_row=2, random_state=rng)
    covariance = linalg.solve_continuous_lyapunov(drift, np.eye(d))
    values, vectors = np.linalg.eigh(covariance)
    kappa, u = values[0], vectors[:, 0]
    # Each noise has unit variance, of which jumps make half.
    noises = {
        "Gaussian": (1.0, None),
        "Laplace jumps": (0.5, CompoundPoisson(0.25, stats.laplace())),
        "Student jumps": (0.5, CompoundPoisson(0.3, stats.t(5))),
    }
    ends = np.rint(np.array(horizons) / dt).astype(int)
    rows = []
    for name, (brownian, jumps) in noises.items():
        simulator = OUSimulator(
            drift, noise_covariance=brownian, jumps=jumps, dt=dt, random_state=rng
        )
        paths = (simulator.sample(ends[-1]) for _ in range(n_runs))
        errors = np.array([[X[:n].T @ X[:n] / n for n in ends] for X in paths])
        errors -= covariance
        events = {
            "One direction": abs(errors @ u @ u) > kappa / 6,
            "Any direction": np.linalg.norm(errors, 2, axis=(2, 3)) > kappa / 2,
        }
        for event, happened in events.items():
            rows.append([event, name, *(f"{p:.3f}" for p in happened.mean(axis=0))])
    header = ["Error", "Noise", *(f"T={horizon}" for horizon in horizons)]
    rows.sort(key=lambda row: row[0], reverse=True)
    print_table(f"Share of {n_runs} paths with a large deviation", header, rows)


if __name__ == "__main__":
    run(crossings, top_eigenvalues, concentration, seed=0)
