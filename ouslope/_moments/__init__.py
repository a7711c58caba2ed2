"""From rows to mergeable sums: the only code whose cost grows with the rows."""

from ouslope._moments._chunks import WHOLE, Bins, Chunk, Group, Groups
from ouslope._moments._dask import DaskSource, is_dask_array
from ouslope._moments._moments import Bin, Moments, Table, TooLittleData
from ouslope._moments._residuals import Forecast
from ouslope._moments._source import Source
from ouslope._moments._summary import Reading, Summary, filter_jumps, sum_rows
