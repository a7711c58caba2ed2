"""Synthetic networks whose truth is known."""

import numpy as np
from scipy import stats
from sklearn.utils import Bunch

from ouslope._input._stack import MAX_FEATURES
from ouslope._process._law import decay_rates
from ouslope._typing import FloatArray, Seed
from ouslope._validation import check_count
from ouslope.simulation import CompoundPoisson, OUSimulator
from ouslope.simulation._limits import check_size
from ouslope.simulation._random import make_generator

__all__ = ["make_interbank", "make_sparse_drift"]

_SLOWEST_RATE = 0.2


def make_sparse_drift(
    n_features: int, *, n_nonzero_per_row: int = 3, random_state: Seed = None
) -> FloatArray:
    """Draw a sparse, stable drift matrix.

    The diagonal is uniform on (1, 2). The other non-zero entries have random signs and
    sizes uniform on (0.3, 0.8). Draws are repeated until every eigenvalue has a real
    part above 0.2.

    Parameters
    ----------
    n_features : int
        Number of series.
    n_nonzero_per_row : int, default=3
        Number of other series that pull each one, at most ``n_features - 1``. Above 3,
        the entries are multiplied by ``sqrt(3 / n_nonzero_per_row)``, without which a
        large network would never be stable.
    random_state : int, Generator, RandomState or None, default=None
        Seed of the draw.

    Returns
    -------
    drift : ndarray of shape (n_features, n_features)
        Entry ``[i, j]`` is the pull of series ``j`` on series ``i``.

    See Also
    --------
    make_interbank : A lending network together with a path.

    Examples
    --------
    >>> from ouslope.datasets import make_sparse_drift
    >>> drift = make_sparse_drift(6, n_nonzero_per_row=2, random_state=0)
    >>> (drift != 0).sum(axis=1)
    array([3, 3, 3, 3, 3, 3])
    """
    d = check_count(n_features, "n_features")
    check_size(d, MAX_FEATURES, "series", "Lower n_features.")
    k = min(check_count(n_nonzero_per_row, "n_nonzero_per_row", at_least=0), d - 1)
    strength = np.sqrt(3 / max(k, 3))
    rng = make_generator(random_state)
    while True:
        drift = np.diag(rng.uniform(1, 2, d))
        for target, row in enumerate(drift):
            sources = (target + 1 + rng.choice(d - 1, k, replace=False)) % d
            row[sources] = strength * rng.choice([-1, 1], k) * rng.uniform(0.3, 0.8, k)
        if decay_rates(drift)[0] > _SLOWEST_RATE:
            return drift


def make_interbank(
    n_banks: int = 30,
    n_times: int = 10_000,
    *,
    dt: float = 0.05,
    random_state: Seed = None,
) -> Bunch:
    """Simulate the reserves of banks in a core-periphery lending network.

    With ``x`` the reserves less their targets, bank ``i`` follows ::

        dx[i] = (sum(w[i, j] * (x[j] - x[i]) for j) - k[i] * x[i]) dt + dZ[i]

    It draws on a lender ``j`` that is better off than itself and is drained by one that
    is worse off, so each edge is a negative entry ``-w[i, j]`` of the drift. This is
    the model of Carmona, Fouque and Sun on a sparse network, with a pull ``k`` of each
    bank towards its target. The noise has a common market factor and sudden losses.

    A fifth of the banks form the core. Each of them borrows from up to three other core
    banks and one peripheral bank. A peripheral bank borrows from one or two core banks,
    and never from another peripheral one.

    Parameters
    ----------
    n_banks : int, default=30
        Number of banks, at least 2.
    n_times : int, default=10_000
        Number of rows.
    dt : float, default=0.05
        Model time between rows.
    random_state : int, Generator, RandomState or None, default=None
        Seed of the network and of the path.

    Returns
    -------
    interbank : :class:`~sklearn.utils.Bunch`
        With these attributes:

        data : ndarray of shape (n_times, n_banks)
            The reserves.
        drift : ndarray of shape (n_banks, n_banks)
            The true drift, ``[borrower, lender]``.
        feature_names : list of str
            ``"core_0"``, ``"core_1"``, ..., then ``"bank_6"``, ... for the periphery.
        dt : float
            Model time between rows.

    See Also
    --------
    make_sparse_drift : A random drift without structure.

    Examples
    --------
    >>> from ouslope.datasets import make_interbank
    >>> banks = make_interbank(n_banks=10, n_times=500, random_state=0)
    >>> banks.data.shape, banks.feature_names[:3]
    ((500, 10), ['core_0', 'core_1', 'bank_2'])
    """
    n_banks = check_count(n_banks, "n_banks", at_least=2)
    check_size(n_banks, MAX_FEATURES, "series", "Lower n_banks.")
    rng = make_generator(random_state)
    banks = np.arange(n_banks)
    is_core = banks < max(round(n_banks / 5), 1)
    core, periphery = banks[is_core], banks[~is_core]

    lending = np.zeros((n_banks, n_banks))
    for bank in banks:
        if is_core[bank]:
            peers = rng.permutation(core[core != bank])[:3]
            lenders = np.append(peers, rng.choice(periphery))
        else:
            lenders = rng.permutation(core)[: rng.integers(1, 3)]
        lending[bank, lenders] = rng.uniform(0.5, 1.0, len(lenders))
    # A dominant diagonal makes the drift stable.
    drift = np.diag(rng.uniform(0.3, 0.7, n_banks) + lending.sum(axis=1)) - lending

    simulator = OUSimulator(
        drift,
        noise_covariance=0.8 * np.eye(n_banks) + 0.2,
        mean=np.where(is_core, 50, 20) * rng.uniform(0.8, 1.2, n_banks),
        jumps=CompoundPoisson(0.1, stats.uniform(-4, 2.5)),  # losses of 1.5 to 4
        dt=dt,
        random_state=rng,
    )
    names = [f"{'core' if is_core[bank] else 'bank'}_{bank}" for bank in banks]
    return Bunch(
        data=simulator.sample(n_times), drift=drift, feature_names=names, dt=dt
    )
