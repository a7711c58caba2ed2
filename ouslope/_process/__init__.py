"""What follows from the parameters of a process. It knows no fit."""

from ouslope._process._doubt import Doubt
from ouslope._process._errors import error_band, mean_path
from ouslope._process._memory import Memory
from ouslope._process._process import Process
from ouslope._process._scenarios import draw_errors
from ouslope._process._schemes import MAX_DECAY, SCHEMES, Scheme
from ouslope._process._spillover import variance_shares
from ouslope._process._surroundings import Surroundings
