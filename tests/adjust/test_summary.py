import pickle
import re
from xml.etree import ElementTree

import dask.array as da
import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose
from scipy import signal
from sklearn.exceptions import NotFittedError

from ouslope import OUMLE, OULasso, OUSimulator, PathWarning, transitions


def words(model):
    return " ".join(str(model.summary()).split())


def series_table(model):
    """Return the numbers of the HTML, as ``[series, quantity, (value, low, high)]``."""
    table = ElementTree.fromstring(model.summary()._repr_html_()).find("table")
    cells = [[re.findall(r"[^][, ]+", c.text) for c in row[1:]] for row in table[1:]]
    return np.array(cells, float)


def test_a_summary_names_the_adjustments_and_finds_no_memory_left(case):
    model = case.fit()
    text = words(model)
    for name in *case.names, *case.inputs:
        assert f"{name}: " in text
    assert "They show no memory" in text
    assert words(pickle.loads(pickle.dumps(model))) == text


@pytest.mark.parametrize("cause", ["moving_mean", "path_means"])
def test_memory_is_found_where_nothing_was_adjusted(make, cause):
    text = words(OULasso(dt=0.2, adjust=None).fit(make(cause).X))
    assert "They still show memory" in text
    assert "Try adjust='auto'" in text


def test_the_autocorrelation_is_that_of_the_residuals():
    noise = np.random.default_rng(0).standard_normal((800, 1))
    X = signal.lfilter([1], [1, -1.2, 0.4], noise, axis=0)
    model = OUMLE(adjust=None).fit(X)
    errors = pd.Series((X[1:] - model.predict(X)[:-1])[:, 0])
    shown = re.search(r"autocorrelation of (\S+),", words(model))[1]
    assert float(shown) == pytest.approx(errors.autocorr(), abs=0.015)


def test_the_tables_hold_the_numbers_of_the_model(make):
    names = ["<b>", "$a$ & b", *"cdefghijkl"]
    model = OUMLE(dt=0.2).fit(pd.DataFrame(1e4 + make("clean").X / 100, columns=names))
    rates, lives, means, noises = series_table(model).transpose(1, 2, 0)
    expected = [each.diagonal() for each in (model.drift_, *model.conf_int())]
    assert_allclose(rates, expected, atol=0.005)
    assert_allclose(lives[[0, 2, 1]], np.log(2) / expected, atol=0.005)
    assert_allclose(means[0], model.mean_, atol=1e-4, rtol=0)
    assert_allclose(noises[0] ** 2, model.noise_covariance_.diagonal(), rtol=0.02)
    edges, text = model.edges(), words(model)
    assert f"{len(edges['source'])} edge(s) pass" in text
    assert f"{edges['source'][0]} {edges['target'][0]} {edges['drift'][0]:.3g}" in text


def test_the_intervals_of_means_and_noises_cover():
    truth = OUSimulator(np.diag([0.2, 0.5, 1, 1]), mean=3, random_state=0)
    models = [OUMLE(adjust=None).fit(X) for X in truth.sample(400, n_paths=40)]
    _, lower, upper = np.vstack([series_table(model) for model in models]).T[:, 2:]
    covered = (lower <= [[3], [1]]) & (upper >= [[3], [1]])
    assert_allclose(covered.mean(axis=1), 0.95, atol=0.04)


def test_a_random_walk_has_no_mean_and_no_half_life():
    walk = pd.Series(np.random.default_rng(0).standard_normal(300).cumsum())
    with pytest.warns(PathWarning, match="No mean reversion"):
        model = OULasso().fit(walk)
    [[_, life, mean, _]] = series_table(model)
    assert (life[2], mean[1], mean[2]) == (np.inf, -np.inf, np.inf)


def test_it_says_what_was_read_and_left_out(make):
    X = pd.DataFrame(make("clean").X[:500, :3], columns=list("abc"), copy=True)
    X.iloc[::7, 0], X.iloc[450, 1] = np.nan, -999
    X = X.assign(flat=1.0, none=np.nan, day=pd.date_range("2020", periods=500))
    with pytest.warns(PathWarning):
        model = OULasso().fit(pl.from_pandas(X))
    for phrase in [
        "499 transitions of 5 series",
        "is 1D of the index",
        "Left out as empty: none.",
        "Left out as constant: flat.",
        "holes: ",
        "1 faulty reading",
        "no memory in the last 500 rows",
    ]:
        assert phrase in words(model)
    assert len(series_table(model)) == 3


def test_streams_dask_and_pairs_are_checked_as_far_as_they_allow(make):
    X, stream = make("clean").X[:600, :3], OULasso()
    with pytest.raises(NotFittedError):
        stream.summary()
    stream.partial_fit(X[:-1]).partial_fit(X[-1:])
    assert "no memory in the last 600 rows" in words(stream)
    assert "no memory in the last 100 rows" in words(OULasso().fit(da.from_array(X)))
    assert "Not checked" in words(OULasso().fit(transitions(X)))
