"""The portfolios of the series that decay at one rate each."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import linalg

from ouslope._process._process import Process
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
