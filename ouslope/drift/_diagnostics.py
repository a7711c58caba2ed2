"""Signs that the rows are not a mean-reverting path."""

import numpy as np

from ouslope._typing import BoolArray
from ouslope.drift._model import Model
from ouslope.drift._schemes import MAX_DECAY

# Dickey and Fuller's 5% and 1% points of n (1 - ρ) for a random walk.
_FIVE_PERCENT, _ONE_PERCENT = 14.1, 20.7


def diagnose(model: Model) -> dict[str, str]:
    """Return a message for each kind of trouble that the fit shows."""
    regression = model.likelihood.regression
    loss, step = 1 - regression.memory, regression.step
    troubles = {}

    if faults := dict(model.summary.faults()):
        column, spike = next(iter(faults.items()))
        is_faulty = np.isin(np.flatnonzero(model.frame.active), list(faults))
        troubles["spikes"] = (
            "Short-lived outliers distort the drift of "
            f"{_name(model, is_faulty)}: {model.likelihood.options.names[column]!r} "
            f"leaps from {spike.before:g} to {spike.peak:g} and back. If they "
            "are faulty readings or stand for missing ones, replace them by NaN."
        )

    # A rotation has no autocorrelation either, but then its own rate is small.
    is_lost = 1 - loss < max(np.exp(-MAX_DECAY), 2.5 / np.sqrt(regression.count))
    is_lost &= np.maximum(model.drift.diagonal() * step, loss - 1) > 0.6
    if is_lost.any():
        troubles["memory"] = (
            f"The rows show no memory at this dt in {_name(model, is_lost)}, so the "
            "drift there is only known to be large. Pass levels rather than returns, "
            "in time order, or sample more often."
        )

    reversion = regression.duration * loss / step
    is_adrift = reversion < _ONE_PERCENT
    if 2 * np.count_nonzero(is_adrift) <= len(is_adrift):
        is_adrift = reversion < _FIVE_PERCENT
    is_adrift &= ~is_lost
    if is_adrift.any():
        troubles["reversion"] = (
            f"No mean reversion is seen in {_name(model, is_adrift)}: a random walk "
            "would look the same, so the mean, the half-lives and the edges are "
            "unreliable. Pass a longer path, or remove trends first."
        )

    if not model.is_stable:
        troubles["stability"] = (
            "The fitted drift is unstable: it shows no mean reversion in some "
            "direction. It still predicts, but has no stationary law."
        )
    return troubles


def _name(model: Model, mask: BoolArray) -> str:
    names = model.likelihood.options.names
    columns = np.flatnonzero(model.frame.active)[mask]
    listed = ", ".join(repr(names[column]) for column in columns[:5])
    rest = f" and {len(columns) - 5} more" if len(columns) > 5 else ""
    return f"column{'s' * (len(columns) > 1)} {listed}{rest}"
