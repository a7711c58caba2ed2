from dataclasses import astuple

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from ouslope._core._transitions import gather
from ouslope._moments import Moments


@st.composite
def readings(draw):
    """Rows, steps, the transitions to read, and whether the steps are even."""
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    n = draw(st.sampled_from([2, 3, 17, 384, 385, 1001]))
    d = draw(st.sampled_from([1, 2, 3, 5, 8, 13, 33]))
    rows = rng.standard_normal((n + 1, d)).cumsum(axis=0) + 100
    rows = rows.astype(draw(st.sampled_from([np.float32, np.float64])))
    rows = draw(
        st.sampled_from([rows, np.asfortranarray(rows), rows[::-1], rows[:, ::-2]])
    )
    even = draw(st.booleans())
    steps = np.broadcast_to(0.3, n) if even else rng.exponential(size=n)
    kept = rng.random(n) < draw(st.sampled_from([0.5, 0.98, 1]))
    kept[[0, -1]] = True
    return rows, steps, np.flatnonzero(kept), even


def assert_same(moments, expected):
    for value, truth in zip(astuple(moments), expected, strict=True):
        assert_allclose(value, truth, atol=1e-9 * (1 + np.abs(truth).max()))


@given(readings())
def test_moments_are_the_weighted_sums(reading):
    rows, steps, index, _ = reading
    x, w = rows[index].astype(float), steps[index]
    v = (rows[index + 1] - x) / w[:, None]
    means = [np.average(values, axis=0, weights=w) for values in (w, x, v)]
    x, v = x - means[1], v - means[2]
    sums = [x.T * w @ x, v.T * w @ x, v.T * w @ v]
    expected = [len(w), w.sum(), means[0], np.log(w).sum(), *means[1:], *sums, 1]
    assert_same(Moments.measure(*reading), expected)


def test_whole_weights_count_as_repeats_when_moments_merge():
    rng = np.random.default_rng(0)
    rows, steps = rng.standard_normal((41, 3)), rng.uniform(0.5, 2, 40)
    weights, origin, parts = rng.integers(1, 5, 40), np.ones(3), []
    for index in np.split(np.arange(40), [15]):
        roots, states, increments = gather(rows, steps, index, origin)
        parts += Moments.weigh(roots, states, origin, 1.0 * weights[index], increments)
    merged = parts[0] + parts[1]
    repeated = Moments.measure(rows, steps, np.arange(40).repeat(weights), False)
    assert_allclose([merged.duration, merged.mass], [steps.sum(), repeated.duration])
    for name in "state", "velocity", "gram", "cross", "square":
        assert_allclose(getattr(merged, name), getattr(repeated, name))


@given(readings(), st.integers(0, 2**32), st.booleans())
def test_split_moments_merge_into_the_whole(reading, seed, interleaved):
    rows, steps, index, even = reading
    rng = np.random.default_rng(seed)
    order = rng.permutation(index) if interleaved else index
    first, second = (
        Moments.measure(rows, steps, np.sort(part), even)
        for part in np.split(order, [rng.integers(1, len(index))])
    )
    assert_same(first + second, astuple(Moments.measure(*reading)))
