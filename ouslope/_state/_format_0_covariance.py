"""Gives the covariance estimators of format 0 the parameters that describe them."""

from typing import Any

from ouslope._state import MIGRATIONS
from ouslope.covariance import RIECrossCovariance, ThresholdedCovariance


def install() -> None:
    """Run ``migrate`` after the rest of the migration."""
    rest = MIGRATIONS[0]
    MIGRATIONS[0] = lambda cls, state: migrate(cls, rest(cls, state))


def migrate(cls: type, state: dict[str, Any]) -> dict[str, Any]:
    if issubclass(cls, RIECrossCovariance):
        return state | {"standardize": False}
    if issubclass(cls, ThresholdedCovariance):
        fitted = {"n_factors_": 0} if "covariance_" in state else {}
        return state | {"n_factors": 0} | fitted
    return state
