"""Covariances, drifts and samples with a known truth, for the covariance benchmark."""

import numpy as np
from scipy import linalg, stats


def rotated(eigenvalues, rng):
    basis = stats.ortho_group.rvs(len(eigenvalues), random_state=rng)
    return (basis * eigenvalues) @ basis.T


def factors(d, rng):
    loadings = rng.normal([0.6, 0, 0, 0], [0.2, 0.3, 0.25, 0.2], (d, 4))
    return loadings @ loadings.T + np.diag(rng.uniform(0.4, 1, d))


def blocks(d, size, correlation):
    group = np.arange(d) // size
    return correlation * (group[:, None] == group) + (1 - correlation) * np.eye(d)


def band(d, correlations):
    return linalg.toeplitz(np.pad([1, *correlations], (0, d))[:d])


SPECTRA = {
    "1, 3, 10": lambda d, rng: rotated(np.resize([1, 3, 3, 10, 10], d), rng),
    "uniform": lambda d, rng: rotated(np.linspace(0.2, 5, d), rng),
    "power law": lambda d, rng: rotated(1 / np.arange(1, d + 1), rng),
    "Toeplitz": lambda d, rng: linalg.toeplitz(0.7 ** np.arange(d)),
    "factors": factors,
    "blocks": lambda d, rng: blocks(d, 10, 0.5),
}

SPARSE = {
    "band": lambda d: band(d, [0.6, 0.3]),
    "pairs": lambda d: blocks(d, 2, 0.9),
    "blocks 0.5": lambda d: blocks(d, 5, 0.5),
    "blocks 0.9": lambda d: blocks(d, 5, 0.9),
    "diagonal": np.eye,
}


def sparse_drift(d, rng):
    """Rates of 1 to 2, and three pulls of 0.2 to 0.5 on each series."""
    drift = np.zeros((d, d))
    for row in drift:
        pulls = rng.uniform(0.2, 0.5, 3) * rng.choice([-1, 1], 3)
        row[rng.choice(d, 3, replace=False)] = pulls
    np.fill_diagonal(drift, rng.uniform(1, 2, d))
    return drift


def slow_factors(noise, rng):
    """The directions of largest variance are also the slowest, by up to three times."""
    values, vectors = np.linalg.eigh(noise)
    logs = np.log(values / values[-1])
    return (vectors * 3 ** (logs / logs[0])) @ vectors.T


DRIFTS = {
    "one rate": lambda noise, rng: np.eye(len(noise)),
    "own rates": lambda noise, rng: np.diag(rng.uniform(1, 2, len(noise))),
    "network": lambda noise, rng: sparse_drift(len(noise), rng),
    "slow factors": slow_factors,
}


def independent_rows(covariance, n, rng, tail=None):
    """Draw normal rows or, given its degrees of freedom ``tail``, Student's."""
    rows = rng.standard_normal((n, len(covariance))) @ np.linalg.cholesky(covariance).T
    return (
        rows
        if tail is None
        else rows * np.sqrt((tail - 2) / rng.chisquare(tail, (n, 1)))
    )


def path(drift, noise, dt, n, rng, tail=None):
    """Return a stationary path and its covariance."""
    covariance = linalg.solve_continuous_lyapunov(drift, noise)
    transition = linalg.expm(-dt * drift)
    step = covariance - transition @ covariance @ transition.T
    rows = independent_rows(step, n, rng, tail)
    rows[0] = independent_rows(covariance, 1, rng)
    for k in range(1, n):
        rows[k] += transition @ rows[k - 1]
    return rows, covariance


def linked_sets(kind, p, q, rng):
    """Return the joint covariance of ``p`` series and ``q`` related ones."""
    if kind == "factors":
        return factors(p + q, rng)
    rank = min(p, q)
    links = {
        "few strong": np.where(np.arange(rank) < 5, 0.8, 0),
        "a fifth": np.where(np.arange(rank) < rank // 5, 0.6, 0),
        "uniform": np.linspace(0, 0.9, rank),
        "decaying": 0.9 / np.sqrt(np.arange(1, rank + 1)),
        "unrelated": np.zeros(rank),
    }[kind]
    left, right = (stats.ortho_group.rvs(m, random_state=rng)[:, :rank] for m in (p, q))
    cross = (left * links) @ right.T
    return np.block([[np.eye(p), cross], [cross.T, np.eye(q)]])


def loss(estimate, truth):
    return float(np.sum((estimate - truth) ** 2))


def oracle(X, truth):
    """The best estimate that keeps the sample's eigenvectors.

    Those of the null space are arbitrary, so they share one eigenvalue.
    """
    vectors = np.linalg.eigh(np.cov(X.T))[1]
    variances = np.sum(vectors * (truth @ vectors), axis=0)
    if (n_null := X.shape[1] - len(X) + 1) > 0:
        variances[:n_null] = variances[:n_null].mean()
    return (vectors * variances) @ vectors.T


def sample_cross_covariance(X, y):
    return (X - X.mean(axis=0)).T @ (y - y.mean(axis=0)) / (len(X) - 1)


def cross_oracle(X, y, truth):
    """The best estimate that keeps the sample's singular vectors."""
    left, _, right = np.linalg.svd(sample_cross_covariance(X, y), full_matrices=False)
    left, right = left[:, : len(X) - 1], right[: len(X) - 1]
    return (left * np.sum(left * (truth @ right.T), axis=0)) @ right
