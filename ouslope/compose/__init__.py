"""Estimators at work: on windows, on subjects and in searches."""

from ouslope.compose._features import DriftFeatures
from ouslope.compose._rolling import rolling
from ouslope.compose._scorer import forecast_scorer

__all__ = ["DriftFeatures", "forecast_scorer", "rolling"]
