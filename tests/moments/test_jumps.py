import numpy as np
import pytest
from numpy.testing import assert_allclose

from ouslope._input import Clock, read_paths
from ouslope._moments import (
    WHOLE,
    Forecast,
    Source,
    Summary,
    _source,
    filter_jumps,
    sum_rows,
)

D = 3


def no_pull(by_bin):
    pulls = dict.fromkeys(by_bin, np.zeros((D, D)))
    exact = np.full(D, np.inf), np.full(D, 1.0)
    return Forecast(np.ones(D), *exact, pulls, dict.fromkeys(by_bin, np.ones(D)))


def read(X, times=None):
    source, past = Source(read_paths(X, Clock(0.5), times=times)), Summary()
    summary, piece = sum_rows(source, WHOLE, past, probe=True, is_stream=False)
    forecast = no_pull(summary.raw.by_bin())
    return filter_jumps(source, WHOLE, past, piece, 4.0, summary, forecast)


@pytest.fixture
def moves():
    """Bounded moves, and the jumps to add to them."""
    rng = np.random.default_rng(0)
    return rng.uniform(-1, 1, (5000, D)), 12.0 * (rng.random((5000, D)) < 0.02)


def path(moves):
    return np.vstack([np.zeros(D), moves.cumsum(axis=0)])


def test_a_jump_is_replaced_by_its_forecast_and_the_states_stay(moves):
    small, jumps = moves
    X = path(small + jumps)
    summary = read(X)
    assert summary.jumps.n_entries == np.count_nonzero(jumps)

    found = np.zeros_like(jumps)
    found[summary.jumps.sample.positions] = summary.jumps.sample.values
    assert_allclose(found, (small + jumps) * (jumps > 0), atol=0.1)
    (moments,) = summary.filtered.values()
    x, v = X[:-1] - X[:-1].mean(axis=0), (small + jumps - found) / 0.5
    assert_allclose(moments.velocity, v.mean(axis=0))
    v -= v.mean(axis=0)
    assert_allclose(moments.cross, 0.5 * v.T @ x)
    assert_allclose(moments.square, 0.5 * v.T @ v)


@pytest.mark.parametrize("uneven", [False, True])
@pytest.mark.parametrize(("crisis", "size"), [(1, 333), (8, 333), (8, 70)])
def test_the_size_of_the_chunks_changes_nothing(
    moves, monkeypatch, uneven, crisis, size
):
    small, jumps = moves
    small[2000:2600] *= crisis
    X = path(small + jumps)
    X[[300, 2100, 2331]] = np.nan
    times = (
        np.random.default_rng(1).uniform(0.5, 2, len(X)).cumsum() if uneven else None
    )
    whole = read(X, times)
    monkeypatch.setattr(_source, "_CHUNK_SIZE", size)
    cut = read(X, times)
    assert cut.is_weighted == (crisis > 1)
    assert cut.jumps.n_entries == whole.jumps.n_entries
    for cell, moments in whole.filtered.items():
        assert_allclose(cut.filtered[cell].cross, moments.cross, rtol=1e-7)
