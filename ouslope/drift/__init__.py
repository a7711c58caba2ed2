"""Estimators of the drift matrix."""

from ouslope.drift._cv import OULassoCV, OUSlopeCV
from ouslope.drift._estimators import OUMLE, OUBayes, OUDantzig, OULasso, OUSlope

__all__ = [
    "OUMLE",
    "OUBayes",
    "OUDantzig",
    "OULasso",
    "OULassoCV",
    "OUSlope",
    "OUSlopeCV",
]
