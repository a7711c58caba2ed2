import numpy as np
from numpy.testing import assert_allclose, assert_array_equal

from ouslope.plot import ImpulseResponseDisplay


def test_a_panel_holds_the_response_and_the_band_of_its_pair(fitted):
    display = ImpulseResponseDisplay.from_estimator(
        fitted, [2, 0, 1], sources="oil", targets=["coal", 1], level=0.8
    )
    response, lower, upper = fitted.impulse_response([0, 1, 2], level=0.8)
    assert [ax.get_title() for ax in display.axes_[:, 0]] == ["oil → coal", "oil → gas"]
    assert_array_equal(display.lines_[0, 2].get_data(), [[0, 1, 2], response[:, 2, 0]])
    corners = display.axes_[0, 0].collections[0].get_paths()[0].vertices
    ends = np.unique(corners[corners[:, 0] == 1, 1])
    assert_allclose(ends, [lower[1, 2, 0], upper[1, 2, 0]])


def test_no_level_draws_no_band(fitted):
    display = ImpulseResponseDisplay.from_estimator(fitted, range(3), level=None)
    assert display.axes_.shape == (3, 3)
    assert not any(ax.collections for ax in display.axes_.flat)


def test_a_large_model_tells_that_it_shows_its_first_series():
    display = ImpulseResponseDisplay([0, 1], np.ones((2, 9, 9))).plot()
    assert display.figure_.get_suptitle() == "The first 4 of 9 series"
