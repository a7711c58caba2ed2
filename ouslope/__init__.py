"""Learn who drives whom in a set of mean-reverting time series."""

from ouslope import bounds, datasets, plot, simulation
from ouslope._input import transitions
from ouslope._solvers import prox_sorted_l1
from ouslope._state import _format_0, publish
from ouslope.compose import DriftFeatures, forecast_scorer, rolling
from ouslope.covariance import RIECovariance, RIECrossCovariance, ThresholdedCovariance
from ouslope.drift import (
    OUMLE,
    OUBayes,
    OUDantzig,
    OULasso,
    OULassoCV,
    OUSlope,
    OUSlopeCV,
)
from ouslope.exceptions import PathWarning
from ouslope.monitor import DriftMonitor
from ouslope.simulation import OUSimulator

__all__ = [
    "OUMLE",
    "DriftFeatures",
    "DriftMonitor",
    "OUBayes",
    "OUDantzig",
    "OULasso",
    "OULassoCV",
    "OUSimulator",
    "OUSlope",
    "OUSlopeCV",
    "PathWarning",
    "RIECovariance",
    "RIECrossCovariance",
    "ThresholdedCovariance",
    "bounds",
    "datasets",
    "forecast_scorer",
    "plot",
    "prox_sorted_l1",
    "rolling",
    "simulation",
    "transitions",
]
publish(globals())
_format_0.install()
