"""The displays, on what real tables have: mixed units, codes and many groups."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import pdist

from ouslope import OULasso
from ouslope.plot import ForecastDisplay, ImpulseResponseDisplay, NetworkDisplay


@pytest.mark.parametrize("n_groups", [12, 13, 30])
def test_every_group_has_a_colour_of_its_own(n_groups):
    display = NetworkDisplay(np.eye(n_groups), groups=range(n_groups)).plot()
    assert pdist(display.nodes_.get_facecolors()).min() > 0.15


def test_arrows_do_not_depend_on_the_units(prices):
    widths = []
    for units in [1, 1, 1], [1000, 1, 1000]:
        model = OULasso(dt=0.1).fit((prices * units).assign(flat=1.0))
        arrows = NetworkDisplay.from_estimator(model, fdr=0.001).arrows_
        widths.append([arrows[ends].get_linewidth() for ends in [(0, 1), (1, 2)]])
    assert_allclose(*widths, rtol=1e-3)


@pytest.mark.parametrize("scales", [[1], [1, 0]])
def test_bad_scales_are_refused(scales):
    with pytest.raises(ValueError, match="scales must hold a positive number"):
        NetworkDisplay(np.eye(2), scales=scales).plot()


def test_a_code_is_a_gap_in_the_history(fitted, prices):
    X = prices.copy()
    X.iloc[[-9, -1], 0] = -999
    display = ForecastDisplay.from_estimator(fitted, X, 5, n_history=20)
    assert_array_equal(display.history, X.replace(-999, np.nan)[-20:])
    assert display.axes_[0].get_ylim()[0] > -10


@pytest.mark.parametrize(
    ("chosen", "columns"), [([1, 10], [0, 2]), (2, [1]), ([0, 1], [0, 1])]
)
def test_integers_are_labels_before_positions(chosen, columns):
    maturities = [1, 2, 10]
    display = ImpulseResponseDisplay(
        [0, 1], np.ones((2, 3, 3)), feature_names=maturities
    ).plot(sources=chosen, targets=10)
    assert list(display.lines_) == [(column, 2) for column in columns]
