import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from ouslope import OUMLE, OULasso

NAMES, GROUPS = list("abcdef"), ["y", "x", "y", "z", "x", "y"]


@pytest.fixture(scope="module")
def model(X):
    return OUMLE(adjust=None, jump_threshold=None).fit(pd.DataFrame(X, columns=NAMES))


def test_the_measures_are_those_of_a_least_squares_var(model, X):
    past = np.column_stack([X[:-1], np.ones(len(X) - 1)])
    slopes = np.linalg.lstsq(past, X[1:])[0]
    noise = np.cov((X[1:] - past @ slopes).T)
    powers = [np.linalg.matrix_power(slopes[:-1].T, k) for k in range(10)]
    table = ((powers @ noise) ** 2).sum(axis=0) / noise.diagonal()
    table /= table.sum(axis=1, keepdims=True)

    result = model.connectedness(10)
    assert result.table.equals(model.spillover(10, as_frame=True))
    assert list(result.table.index) == list(result.net.index) == NAMES
    assert_allclose(result.table, table, atol=1e-9)
    assert_allclose(result.to_others, table.sum(axis=0) - table.diagonal(), atol=1e-9)
    assert_allclose(result.from_others, 1 - table.diagonal(), atol=1e-9)
    assert_allclose(result.net, table.sum(axis=0) - 1, atol=1e-9)
    assert result.total == pytest.approx(1 - table.trace() / 6, abs=1e-9)


def test_groups_sum_the_sources_and_average_the_targets(model):
    by_name = pd.Series(GROUPS, NAMES)
    table = model.spillover(10, as_frame=True)
    table = table.T.groupby(by_name, sort=False).sum().T
    table = table.groupby(by_name, sort=False).mean()
    for groups in (
        GROUPS,
        by_name[::-1],
        dict(by_name),
        pd.Series(GROUPS, dtype="category"),
    ):
        result = model.connectedness(10, groups=groups)
        assert list(result.table) == ["y", "x", "z"]
        assert_allclose(result.table, table)
        assert result.total == pytest.approx(1 - np.trace(table) / 3)
    assert_array_equal(
        model.connectedness(10, groups=NAMES).table, model.connectedness(10).table
    )


def test_constant_columns_dilute_nothing(X):
    plain, padded = (OULasso().fit(rows) for rows in (X, np.pad(X, [(0, 0), (0, 2)])))
    assert padded.connectedness(5).total == pytest.approx(plain.connectedness(5).total)
    expected = plain.connectedness(5, groups=GROUPS)
    result = padded.connectedness(5, groups=[*GROUPS, "x", "flat"])
    assert_allclose(result.net, [*expected.net, 0], atol=1e-9)
    assert result.total == pytest.approx(expected.total)
    assert OULasso().fit(X[:, :1]).connectedness(5).total == 0


@pytest.mark.parametrize(
    ("groups", "message"),
    [
        (GROUPS[:5], "each of the 6 series; got 5"),
        ("abcdef", "got str"),
        (3, "got int"),
        ({"x": ["a", "b"]}, "unknown label 'x'"),
        (dict.fromkeys("abcde", "x"), "no group for the series 'f'"),
        ([*GROUPS[:5], np.nan], "no group for the series 'f'"),
        ([*GROUPS[:5], pd.NA], "no group for the series 'f'"),
    ],
)
def test_groups_that_do_not_fit_are_refused(model, groups, message):
    with pytest.raises(ValueError, match=message):
        model.connectedness(10, groups=groups)
