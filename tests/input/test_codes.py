"""Codes for "missing" are found, and nothing else is."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from ouslope._core._extremes import rank_extremes
from ouslope._input._codes import list_codes, mark_codes, warn_of_codes
from ouslope.exceptions import PathWarning


def find_codes(rows):
    return mark_codes(rows, list_codes(rows))


SOUND = {
    "gaussian": lambda rng, size: rng.normal(size=size),
    "walk": lambda rng, size: rng.normal(size=size).cumsum(axis=0),
    "student": lambda rng, size: rng.standard_t(3, size),
    "rounded": lambda rng, size: (15 + 8 * rng.normal(size=size)).round(1),
    "counts": lambda rng, size: rng.poisson(3, size) * 1.0,
    "dummies": lambda rng, size: (rng.random(size) < 0.02) * 1.0,
    "rain": lambda rng, size: (
        rng.gamma(0.7, 6, size).round(1) * (rng.random(size) < 0.3)
    ),
}
WILD = {
    "cauchy": lambda rng, size: rng.standard_cauchy(size),
    "jumps": lambda rng, size: rng.normal(size=size) + 300 * (rng.random(size) < 0.01),
    "large counts": lambda rng, size: (10 * rng.pareto(1.5, size)).round(),
    "lots": lambda rng, size: 100 * rng.pareto(2, size).round(),
    "closed days": lambda rng, size: (
        rng.normal(1000, 20, size) * (rng.random(size) < 0.85)
    ),
    "scaled dummies": lambda rng, size: 100.0 * (rng.random(size) < 0.1),
    "filled": lambda rng, size: (
        pd.DataFrame(rng.standard_t(2, size))
        .mask(rng.random(size) < 0.3)
        .ffill()
        .values
    ),
}
PLACES = {"alone": 70, "last": -1, "block": slice(100, 300), "most": slice(40, None)}


@pytest.mark.parametrize("kind", SOUND)
@pytest.mark.parametrize("code", [-999, -9999, 9999.9, -200, 1e20, -32768])
@pytest.mark.parametrize("place", PLACES)
@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_codes_are_found(kind, code, place, dtype):
    rng = np.random.default_rng(0)
    rows = SOUND[kind](rng, (500, 3)).astype(dtype)
    rows[rng.random(rows.shape) < 0.1] = np.nan
    rows[PLACES[place], 1] = code
    assert_array_equal(find_codes(rows), rows == dtype(code))


@pytest.mark.parametrize("kind", SOUND | WILD)
@pytest.mark.parametrize("n_rows", [1, 5, 30, 1000])
def test_sound_data_keep_every_cell(kind, n_rows):
    rng = np.random.default_rng(0)
    draws = ((SOUND | WILD)[kind](rng, (n_rows, 10)) for _ in range(100))
    assert sum(find_codes(rows).any() for rows in draws) <= 2


def test_several_codes_and_converted_ones():
    rows = np.random.default_rng(0).normal(size=(300, 2))
    rows[:3, 0] = -999, -9999, 9999.9
    rows[5:9, 1] = (-999 - 32) / 1.8
    assert_array_equal(find_codes(rows), np.abs(rows) > 100)


def test_a_code_just_below_a_skewed_column():
    rows = np.random.default_rng(0).gamma(1.5, 170, (5000, 1)).round()
    rows[::7] = -200  # two deviations from the mean
    assert_array_equal(find_codes(rows), rows < 0)


def test_extremes_match_a_sort():
    rows = np.random.default_rng(0).poisson(20, (400, 3)) * 1.0
    values, counts = rank_extremes(np.asfortranarray(rows), 5)
    for side, sign in enumerate([1, -1]):
        for j, column in enumerate(sign * rows.T):
            levels, repeats = np.unique(column, return_counts=True)
            assert_array_equal(values[side, j], levels[:-6:-1])
            assert_array_equal(counts[side, j], repeats[:-6:-1])


def test_the_worst_is_quoted():
    rows = np.random.default_rng(0).normal(size=(100, 2))
    warn_of_codes(rows, find_codes(rows))
    rows[:2, 1], rows[5, 0] = -9999, -200
    with pytest.warns(PathWarning, match="'b' of X holds -9999 in 2 row.*1 other"):
        warn_of_codes(rows, find_codes(rows), ["a", "b"])


def test_a_ceiling_is_no_code():
    humidity = np.random.default_rng(0).uniform(15, 99, (5000, 1)).round(2)
    assert not find_codes(np.where(humidity > 97, 100, humidity)).any()
