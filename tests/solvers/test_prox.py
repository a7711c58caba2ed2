import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.optimize import isotonic_regression

from ouslope import prox_sorted_l1


@pytest.mark.parametrize(
    ("v", "weights", "expected"),
    [
        ([8, 6, 4, 2], [4, 3, 2, 1], [4, 3, 2, 1]),
        ([1.8, 0.4, -0.9, 2.2], [1, 1, 1, 1], [0.8, 0, 0, 1.2]),
        ([3, -3.5], [2, 0], [2.25, -2.25]),
        ([[1, -2], [3, 0]], [0, 0, 0, 0], [[1, -2], [3, 0]]),
        ([-5], [1], [-4]),
        ([], [], []),
    ],
)
def test_known_values(v, weights, expected):
    assert_allclose(prox_sorted_l1(v, weights), expected)


@pytest.mark.parametrize(
    ("v", "weights", "message"),
    [
        ([1, 2], [1, 2], "non-increasing"),
        ([1, 2], [1, -1], "non-negative"),
        ([1, 2], [1], "shape"),
        ([1, np.nan], [1, 1], "finite"),
    ],
)
def test_bad_arguments_are_refused(v, weights, message):
    with pytest.raises(ValueError, match=message):
        prox_sorted_l1(v, weights)


@st.composite
def problems(draw):
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    size = draw(st.sampled_from([1, 2, 3, 16, 17, 33, 500, 5001]))
    v = rng.standard_t(draw(st.sampled_from([1, 30])), size)
    weights = np.sort(rng.exponential(draw(st.sampled_from([0.01, 1, 5])), size))[::-1]
    if draw(st.booleans()):  # ties
        v, weights = v.round(1), weights.round(1)
    unit = 10.0 ** draw(st.integers(-100, 100))
    return unit * v, unit * weights


@given(problems())
def test_the_result_meets_the_optimality_conditions(problem):
    v, weights = problem
    x = prox_sorted_l1(v, weights)
    slack = 1e-10 * np.abs(v).sum()
    assert (np.sort(np.abs(v - x))[::-1].cumsum() <= weights.cumsum() + slack).all()
    norm = np.sort(np.abs(x))[::-1] @ weights
    assert_allclose((v - x) @ x, norm, atol=slack * np.abs(v).max())


@given(problems())
def test_the_result_is_an_isotonic_regression(problem):
    v, weights = problem
    before = v.copy()
    order = np.argsort(-np.abs(v))
    fit = isotonic_regression(np.abs(v[order]) - weights, increasing=False).x.clip(0)
    assert_allclose(
        prox_sorted_l1(v, weights)[order],
        np.sign(v[order]) * fit,
        atol=1e-12 * np.abs(v).max(),
    )
    assert (v == before).all()
