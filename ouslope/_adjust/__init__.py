"""What else moves the series: path means, seasons, inputs, moving means and drivers.

All are regressors in one set of sums, the ``History``. Checks on it decide which to
allow for. What those explain is taken out of the rows, which are then fitted as usual.
"""

from ouslope._adjust._adjustment import NAMES, Adjustment, carry_over
from ouslope._adjust._blur import stands_out
from ouslope._adjust._decide import Findings
from ouslope._adjust._history import History
from ouslope._adjust._known import Explained
from ouslope._adjust._path_means import demeaning_loss
from ouslope._adjust._request import Request
from ouslope._adjust._review import Review, review, sketch
from ouslope._adjust._surround import surround
