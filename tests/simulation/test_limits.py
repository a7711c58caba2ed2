import numpy as np
import pytest
from scipy import stats

from ouslope.datasets import make_interbank, make_sparse_drift
from ouslope.simulation import CompoundPoisson, OUSimulator, invariant_measure


def jumps(rate):
    return CompoundPoisson(rate, stats.norm())


REQUESTS = {
    "n_times": lambda n: OUSimulator().sample(n),
    "n_paths": lambda n: OUSimulator().sample(10, n_paths=n),
    "rate": lambda n: OUSimulator(jumps=jumps(n)).sample(10),
    "simulate less": lambda n: OUSimulator(jumps=jumps(1e6)).sample(10_000),
    "per unit": lambda n: OUSimulator(np.eye(100), jumps=jumps(1e3)).sample(
        10_000, times=np.arange(10_000)
    ),
    "noise_covariance": lambda n: invariant_measure(OUSimulator(jumps=jumps(n))),
    "n_steps": lambda n: invariant_measure(np.negative, 1.0, n_steps=n),
    "n_chains": lambda n: invariant_measure(OUSimulator(), n_chains=n),
    "n_steps or n_chains": lambda n: invariant_measure(
        np.negative, 1.0, n_steps=10**6, n_chains=10**6
    ),
    "diffusion": lambda n: invariant_measure(np.negative, jumps=jumps(n)),
    "n_features": make_sparse_drift,
    "n_banks": make_interbank,
}


@pytest.mark.parametrize("remedy", REQUESTS)
@pytest.mark.parametrize("size", [10**10, 10**30])
def test_an_absurd_request_is_refused_at_once(remedy, size):
    with pytest.raises(ValueError, match=f"too many .*{remedy}"):
        REQUESTS[remedy](size)
