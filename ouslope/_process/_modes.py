"""The portfolios of the series that decay at one rate each."""

from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import linalg

from ouslope._linalg import whitener
from ouslope._process._law import doublings
from ouslope._process._memory import Memory
from ouslope._process._process import Process
from ouslope._process._schemes import MAX_DECAY
from ouslope._typing import FloatArray

ComplexArray = NDArray[np.complex128]


def eigensystem(drift: FloatArray) -> tuple[ComplexArray, ComplexArray, ComplexArray]:
    """Return the eigenvalues, slowest first, and rows of left and right vectors."""
    system: Any = linalg.eig(drift, left=True, right=True)
    values, left, right = system
    order = np.argsort(values.real, kind="stable")  # which keeps pairs together
    return values[order], left.conj().T[order], right.T[order]


def portfolios(process: Process) -> FloatArray:
    """Return the weights of each mode in the units of the data, the largest being one.

    A constant column is a mode that never decays, and comes first.
    """
    units = process.units
    if process.memory is None:
        values, weights, _ = eigensystem(process.drift)
    else:  # the portfolios of the series in which no other slow mode shows
        values, shapes = process.memory.slowest
        weights = np.linalg.pinv(shapes)
    # A pair that turns spans a plane. Take two perpendicular portfolios from it.
    weights = weights * np.exp(-0.5j * np.angle(np.sum(weights**2, axis=1)))[:, None]
    modes = np.eye(len(units.varying))[np.argsort(units.varying, kind="stable")]
    modes[-len(values) :, units.varying] = (
        np.where(values.imag[:, None] < 0, weights.imag, weights.real) / units.scale
    )
    largest = np.take_along_axis(modes, np.abs(modes).argmax(axis=1)[:, None], axis=1)
    return np.asarray(modes / np.where(largest, largest, 1) + 0.0)


def fading_rates(memory: Memory) -> FloatArray:
    """Return the rates at which the most lasting portfolios lose their autocorrelation.

    Each is taken where that has halved. No portfolio outlasts the slowest mode, and so
    on in turn, so these bound the modes' rates from above, however faint the modes are.
    """
    d, power = len(memory.noise), memory.transition
    n_doublings = memory.count.bit_length()  # a random walk has no lasting variance
    laws = doublings(power, memory.entry @ memory.noise @ memory.entry.T)
    states = next(islice(laws, n_doublings, None))[:, :d]
    root = whitener(states[:d])
    decays, is_open = np.zeros(d), np.ones(d, dtype=bool)
    for lag in 2 ** np.arange(n_doublings):
        lagged = root @ power[:d] @ states @ root.T
        kept = np.linalg.svdvals(lagged).clip(np.exp(-MAX_DECAY), 1)
        decays[is_open] = -np.log(kept[is_open]) / lag
        is_open &= kept > 0.5
        power = power @ power
    return decays / memory.step
