"""Rows that are not the state: holes, faulty readings, noise and averages.

A fault becomes a hole. What is not seen, be it a hole or the state behind a blurred
reading, is drawn from its law given the readings. The drawn rows are fitted as usual,
their moments replaced by the expected ones, and a ``Shortfall`` gives their worth.
"""

from ouslope._readings._census import Census
from ouslope._readings._completed import Drawn, Filler
from ouslope._readings._evidence import Evidence, Examiner
from ouslope._readings._faults import Faults, Masked
from ouslope._readings._information import Shortfall, lost_time
from ouslope._readings._new_rows import Reader, filter_lazily, filter_paths, score_rows
from ouslope._readings._record import NAMES, Readings, may_fill
from ouslope._readings._scoring import Scoring
from ouslope._readings._sensor import Known, Sensor, nothing_known
from ouslope._readings._survey import Survey
from ouslope._readings._tracking import Track
from ouslope._readings._variogram import Variogram
