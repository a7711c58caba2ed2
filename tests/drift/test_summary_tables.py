"""What the summary shows of seasons, spare columns and shrunk rates."""

import re

import numpy as np
import pandas as pd
import pytest

from ouslope import OULasso, OUSimulator


@pytest.fixture(scope="module")
def X():
    rows = OUSimulator(0.5 * np.eye(2), random_state=0).sample(1000)
    return pd.DataFrame(rows, pd.date_range("2020", periods=1000), ["a", "b"])


def test_the_periods_of_the_seasons_are_named(X):
    days = np.arange(len(X))
    cycles = 2 * (days % 7 == 0) + np.sin(2 * np.pi * days / 30)
    text = str(OULasso(periods=[30]).fit(X.add(cycles, axis=0)).summary())
    assert "cycles of 7 day(s) and of 30 in model time." in text


def test_a_total_is_named_and_gets_no_row(X):
    text = str(OULasso().fit(X.assign(flat=1.0, total=X.a + X.b)).summary())
    assert "a combination of earlier columns: total." in text
    assert re.findall(r"^(\w+) +\S+ \[", text, re.MULTILINE)[:3] == ["a", "b"]


def test_an_interval_holds_a_rate_that_was_shrunk(X):
    model = OULasso(0.3, penalize_diagonal=True).fit(X)
    lower, upper = (ends[0, 0] for ends in model.conf_int())
    assert model.drift_[0, 0] < lower
    cell = re.search(r"^a +(\S+) \[(\S+), (\S+)\]", str(model.summary()), re.MULTILINE)
    assert [float(x) for x in cell.groups()] == pytest.approx(
        [model.drift_[0, 0], model.drift_[0, 0], upper], abs=0.01
    )
