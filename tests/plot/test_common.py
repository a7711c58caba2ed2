import sys
from functools import partial

import matplotlib.pyplot as plt
import numpy as np
import pytest
from matplotlib.figure import Figure
from sklearn.exceptions import NotFittedError
from sklearn.preprocessing import StandardScaler

from ouslope import OULasso, plot

EYE = np.eye(2)
DISPLAYS = [
    plot.DriftDisplay(EYE),
    plot.NetworkDisplay(EYE + 1),
    plot.RegularizationPathDisplay([2, 1], [EYE, EYE + 1]),
    plot.ForecastDisplay([[0], [1]], [[2]], {0.9: ([[1]], [[3]])}),
    plot.SpectrumDisplay([2, 1], [1.6, 1.4], ratio=0.1),
    plot.EvidenceDisplay([1, 2], [1, 40], log_threshold=3, alarm_time=2),
    plot.ImpulseResponseDisplay([0, 1], [[[1]], [[0.5]]]),
]
each_display = pytest.mark.parametrize(
    "display", DISPLAYS, ids=lambda display: type(display).__name__
)


@each_display
def test_drawing_without_matplotlib_names_the_extra(display, monkeypatch):
    for name in [name for name in sys.modules if name.startswith("matplotlib")]:
        monkeypatch.setitem(sys.modules, name, None)
    with pytest.raises(ImportError, match="plot extra"):
        display.plot()


@each_display
def test_given_axes_are_used_and_no_figure_is_opened(display):
    ax = Figure().add_subplot()
    assert display.plot(ax) is display
    assert display.figure_ is ax.figure
    assert ax.has_data()
    assert not plt.get_fignums()


@each_display
def test_the_wrong_number_of_axes_is_refused(display):
    with pytest.raises(ValueError, match="one for each panel"):
        display.plot(Figure().subplots(2))


@pytest.mark.parametrize(
    "draw",
    [
        plot.DriftDisplay.from_estimator,
        plot.NetworkDisplay.from_estimator,
        partial(plot.RegularizationPathDisplay.from_estimator, X=EYE),
        partial(plot.ForecastDisplay.from_estimator, X=EYE, n_steps=1),
        partial(plot.ImpulseResponseDisplay.from_estimator, horizons=[0, 1]),
        plot.SpectrumDisplay.from_estimator,
        plot.EvidenceDisplay.from_estimator,
    ],
)
def test_unfitted_and_foreign_estimators_are_refused(draw):
    with pytest.raises(NotFittedError):
        draw(OULasso())
    with pytest.raises(ValueError, match="got StandardScaler"):
        draw(StandardScaler().fit(EYE))


@pytest.mark.parametrize(
    ("display", "options", "message"),
    [
        (plot.DriftDisplay(np.ones((2, 3))), {}, "square"),
        (plot.DriftDisplay(EYE, feature_names=["a"]), {}, "each of the 2 series"),
        (DISPLAYS[0], {"vmax": 0}, "vmax"),
        (DISPLAYS[1], {"positions": [1, 2]}, "positions"),
        (DISPLAYS[1], {"max_edges": 0}, "max_edges"),
        (plot.NetworkDisplay(EYE, groups=["a"]), {}, "each of the 2 series; got 1"),
        (plot.NetworkDisplay(EYE, groups={"tin": 1}), {}, "unknown label 'tin'"),
        (plot.ImpulseResponseDisplay([0, 1], [EYE]), {}, "each of the 2 horizons"),
        (plot.ImpulseResponseDisplay(20, [EYE]), {}, "two times or more"),
        (DISPLAYS[-1], {"sources": "tin"}, "sources must .* got 'tin'"),
        (plot.RegularizationPathDisplay([1], EYE), {}, "drifts"),
        (plot.RegularizationPathDisplay([1], [EYE], cv_scores=EYE), {}, "cv_scores"),
        (plot.ForecastDisplay(EYE, EYE, {}, times=[1]), {}, "times"),
        (DISPLAYS[3], {"features": "tin"}, "got 'tin'"),
        (DISPLAYS[3], {"features": []}, "empty"),
        (plot.SpectrumDisplay([], [], ratio=1), {}, "series that varies"),
        (plot.EvidenceDisplay([1], [], log_threshold=3), {}, "equally long"),
    ],
)
def test_bad_arguments_are_refused_before_a_figure_opens(display, options, message):
    with pytest.raises(ValueError, match=message):
        display.plot(**options)
    assert not plt.get_fignums()
