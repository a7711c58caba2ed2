"""Run Euler chains again until their steps suit the states that they visit."""

import math
from dataclasses import replace

import numpy as np

from ouslope._linalg import or_infinite
from ouslope._typing import FloatArray
from ouslope.simulation._euler import Equation, OvershootError
from ouslope.simulation._measure import WeightedChains
from ouslope.simulation._mixing import has_arrived
from ouslope.simulation._pace import Pace
from ouslope.simulation._schedule import Schedule

_MAX_RUNS = 6  # most equations need one, and few more than three
_FIRST_NUDGE = 0.01  # small beside the scatter of the starts
_N_PROBES = 8  # states of each chain at which the slope is taken
_SHORTER = 8  # the factor on the steps after an overshoot
_FINE_STEP = 0.01  # a coarseness up to which steps may be lengthened


def run_tuned(
    equation: Equation, starts: FloatArray, schedule: Schedule, rng: np.random.Generator
) -> tuple[WeightedChains, FloatArray]:
    """Return the law, and roughly the relative bias of the variance of each series."""
    marks, ceiling = schedule.marks(starts.size), math.inf
    rates = equation.rates(starts[None], np.full(starts.shape[1], _FIRST_NUDGE))
    # The drift may be flat at the starts only, so they never lengthen the steps.
    best = Pace.for_rates(rates, Pace().scale)
    for n_left in reversed(range(_MAX_RUNS)):
        pace = best
        schedule = replace(schedule, pace=pace)
        try:
            states, squared_step = equation.run(starts, schedule, marks, rng)
        except OvershootError:
            if not n_left:
                raise
            ceiling = pace.scale / _SHORTER
            best = replace(pace, scale=ceiling)
            continue
        probes = states[:, :: math.ceil(states.shape[1] / _N_PROBES)].swapaxes(0, 1)
        # Under a linear pull a, this is a * step / 2, the bias of Euler's steps.
        spread = 4 * states.var(axis=(0, 1))
        coarseness = squared_step / or_infinite(spread)
        longer = max(_FINE_STEP / (coarseness.max() or _FINE_STEP), 1)
        rates = equation.rates(probes, np.sqrt(squared_step))
        best = Pace.for_rates(rates, min(longer * pace.scale, ceiling))
        if pace.serves_for(best) and has_arrived(states):
            break
        starts = states[:, -1]
    law = WeightedChains(states, schedule.durations(marks))
    return law, coarseness**2 if pace.is_corrected else coarseness
