"""Covariance estimators that are right on paths and on independent rows."""

from ouslope.covariance._cross import RIECrossCovariance
from ouslope.covariance._rie import RIECovariance
from ouslope.covariance._thresholded import ThresholdedCovariance

__all__ = ["RIECovariance", "RIECrossCovariance", "ThresholdedCovariance"]
