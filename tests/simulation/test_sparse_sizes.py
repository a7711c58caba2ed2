"""Tables of sizes that are mostly zeros take a route of their own."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from ouslope.datasets import make_sparse_drift
from ouslope.simulation import CompoundPoisson, OUSimulator


@pytest.mark.parametrize("dt", [0.1, 30.0])
def test_zeros_give_the_path_of_sizes_too_small_to_matter(dt):
    rng = np.random.default_rng(0)
    sizes = rng.standard_t(4, (50, 12)) * (rng.random((50, 12)) < 0.1)
    simulator = OUSimulator(
        make_sparse_drift(12, random_state=0), dt=dt, random_state=0
    )
    sparse, dense = (
        simulator.set_params(jumps=CompoundPoisson(3, table)).sample(150, n_paths=2)
        for table in (sizes, sizes + 1e-30)
    )
    assert_allclose(sparse, dense, atol=1e-11)
