"""Turn every accepted input into rows and the model time between them."""

from ouslope._input._clock import Clock
from ouslope._input._paths import Paths, Tail
from ouslope._input._reader import read_paths
from ouslope._input._screen import Screen, blank_codes
from ouslope._input._stack import Stack, stack_paths
from ouslope._input._stamps import Stamps
from ouslope._input._timeline import Timeline
from ouslope._input._transitions import transitions
