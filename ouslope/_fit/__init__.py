"""From sums of rows to a process. Nothing here knows an estimator."""

from ouslope._fit._method import Choice, Method
from ouslope._fit._regression import Regression
from ouslope._fit._result import Fit
from ouslope._fit._settings import Settings
from ouslope._fit._steps import fit_drift
