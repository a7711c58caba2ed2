"""Rows that are not the whole state: holes, and faulty readings.

A fault becomes a hole, and each hole is drawn from its law given the other cells. The
completed rows are fitted as usual, and their moments replaced by the expected ones.
"""

from ouslope._readings._census import Census
from ouslope._readings._completed import Completed
from ouslope._readings._faults import Faults, Masked
from ouslope._readings._information import Shortfall, lost_time
from ouslope._readings._new_rows import Reader, filter_lazily, filter_paths, score_rows
from ouslope._readings._record import NAMES, Readings, may_fill
from ouslope._readings._survey import Survey
