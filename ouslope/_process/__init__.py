"""What follows from the parameters of a process. It knows no fit."""

from ouslope._process._errors import error_quantiles, variance_shares
from ouslope._process._process import Process
from ouslope._process._schemes import MAX_DECAY, SCHEMES, Scheme
