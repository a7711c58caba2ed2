"""The scorer, on tables with holidays and codes."""

import numpy as np
import pandas as pd
import pytest

from ouslope import OULasso, OUSimulator, forecast_scorer


@pytest.fixture(scope="module")
def daily():
    rows = OUSimulator([[0.1, 0], [-0.1, 0.1]], random_state=0).sample(1000)
    return pd.DataFrame(rows, pd.bdate_range("2020", periods=1000))


@pytest.mark.parametrize("is_dated", [True, False])
def test_a_long_horizon_reaches_across_holidays(daily, is_dated):
    X = daily if is_dated else daily.reset_index(drop=True)
    is_open = np.arange(len(X)) % 15 != 7  # so no stretch is as long as the horizon
    model, days = OULasso().fit(X), np.flatnonzero(is_open)
    starts = days[days + 20 <= days[-1]]
    ends = days[np.searchsorted(days, starts + 20)]
    rows = X.to_numpy()
    expected = [
        model.predict(rows[[start]], horizon=end - start)[0]
        for start, end in zip(starts, ends, strict=True)
    ]
    errors, moves = rows[ends] - expected, rows[ends] - rows[starts]
    assert forecast_scorer(20)(model, X[is_open]) == pytest.approx(
        1 - np.sum(errors**2) / np.sum(moves**2), abs=0.002
    )


def test_paths_that_adjoin_in_time_stay_apart(daily):
    model, scorer = OULasso().fit(daily), forecast_scorer(5)
    halves = [daily[:500], daily[500:] + 3]
    assert scorer(model, halves) == pytest.approx(
        scorer(model, [half.to_numpy() for half in halves])
    )


def test_a_code_is_scored_as_a_hole(daily):
    model, scorer, X = OULasso().fit(daily), forecast_scorer(5), daily.copy()
    X.iloc[[100, 500, 501], 0] = -999
    assert scorer(model, X) == pytest.approx(scorer(model, X.replace(-999, np.nan)))
