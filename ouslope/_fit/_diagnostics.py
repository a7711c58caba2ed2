"""Signs that the rows are not a mean-reverting path."""

import numpy as np

from ouslope._adjust import Review
from ouslope._fit._regression import Regression
from ouslope._moments._jumps import FoundJumps
from ouslope._process import MAX_DECAY
from ouslope._process._law import is_stable
from ouslope._typing import BoolArray, FloatArray

_CHANCE = 2.5  # standard errors of an autocorrelation, which one in 160 exceeds
_N_LISTED = 5  # columns in a message, which then fits a few lines
_FAST = 0.6  # decay in a step; a pure rotation's own rate stays far below
# Dickey and Fuller's 5% and 1% points of n (1 - ρ) for a random walk.
_FIVE_PERCENT, _ONE_PERCENT = 14.1, 20.7


def diagnose(
    jumps: FoundJumps,
    regression: Regression,
    drift: FloatArray,
    review: Review,
    unadjusted: Regression,
) -> dict[str, str]:
    """Return a message for each kind of trouble that the fit shows."""
    loss, step = 1 - regression.memory, regression.step
    troubles = {}

    if faults := jumps.faults:
        column, spike = faults[0], jumps.spikes[faults[0]]
        is_faulty = np.isin(np.flatnonzero(regression.units.varying), faults)
        troubles["spikes"] = (
            "Short-lived outliers distort the drift of "
            f"{_name(regression, is_faulty)}: {regression.settings.names[column]!r} "
            f"leaps from {spike.before:g} to {spike.peak:g} and back. If they "
            "are faulty readings or stand for missing ones, replace them by NaN."
        )

    if not jumps.is_settled:
        troubles["jumps"] = (
            "The jump filter did not settle: a few moves dwarf all the others, so the "
            "intervals and the edges are unreliable. If those are faulty readings, "
            "replace them by NaN; if the series grow by factors, pass their logarithms."
        )

    if review.is_unmet:
        troubles["adjust"] = (
            "Earlier rows help to predict the next, as under a moving mean, hidden "
            "drivers or measurement noise, but the paths are too short to tell which, "
            "so edges may be false. Pass whole paths rather than transitions(X)."
        )
    has_memory = review.adjustment is not None and review.adjustment.has_memory

    # A rotation has no autocorrelation either, but then its own rate is small.
    chance = max(np.exp(-MAX_DECAY), _CHANCE / np.sqrt(regression.count))
    is_lost = 1 - loss < chance
    is_lost &= np.maximum(drift.diagonal() * step, loss - 1) > _FAST
    if has_memory and unadjusted.size == regression.size:
        is_lost &= unadjusted.memory < chance  # or it is in the moving mean
    if is_lost.any():
        troubles["memory"] = (
            f"The rows show no memory at this dt in {_name(regression, is_lost)}, so "
            "the drift there is only known to be large. Pass levels rather than "
            "returns, in time order, or sample more often."
        )

    if has_memory and unadjusted.size == regression.size:
        loss = np.maximum(loss, 1 - unadjusted.memory)  # or it is in the moving mean
    reversion = regression.duration * loss / step
    is_adrift = reversion < _ONE_PERCENT
    if 2 * np.count_nonzero(is_adrift) <= len(is_adrift):
        is_adrift = reversion < _FIVE_PERCENT
    is_adrift &= ~is_lost
    if is_adrift.any():
        troubles["reversion"] = (
            f"No mean reversion is seen in {_name(regression, is_adrift)}: a random "
            "walk would look the same, so the mean, the half-lives and the edges are "
            "unreliable. Pass a longer path, or remove trends first."
        )

    if not has_memory and not is_stable(drift, regression.main.gram):
        troubles["stability"] = (
            "The fitted drift is unstable: it shows no mean reversion in some "
            "direction. It still predicts, but has no stationary law."
        )
    return troubles


def _name(regression: Regression, mask: BoolArray) -> str:
    names = regression.settings.names
    columns = np.flatnonzero(regression.units.varying)[mask]
    listed = ", ".join(repr(names[column]) for column in columns[:_N_LISTED])
    rest = f" and {len(columns) - _N_LISTED} more" if len(columns) > _N_LISTED else ""
    return f"column{'s' * (len(columns) > 1)} {listed}{rest}"
