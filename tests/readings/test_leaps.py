import numpy as np
import pytest
from numpy.testing import assert_allclose

from ouslope._core._leaps import sum_moves


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("shape", [(1, 3), (2, 1), (101, 1), (101, 7), (30, 70)])
@pytest.mark.parametrize("is_even", [True, False])
def test_the_sizes_of_the_moves_are_numpys(order, shape, is_even):
    rng = np.random.default_rng(0)
    rows = np.asarray(rng.standard_normal(shape), order=order)
    steps = np.broadcast_to(0.5, len(rows) - 1)
    if not is_even:
        steps = rng.choice([0.5, 2, np.nan], len(steps))
    sizes = np.nan_to_num(np.abs(np.diff(rows, axis=0)) / np.sqrt(steps[:, None]))
    expected = sizes.sum(axis=0), (sizes**2).sum(axis=0), sizes.max(axis=0, initial=0)
    assert_allclose(sum_moves(rows, steps), expected)
