"""Learn who drives whom in a set of mean-reverting time series."""

from ouslope.exceptions import PathWarning

__all__ = ["PathWarning"]
