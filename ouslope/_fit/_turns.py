"""Modes that turn so far in a step that no series alone shows their memory.

A fit that starts without such a turn takes it for a fast decay, and never finds it.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import linalg

from ouslope._linalg import has_small_powers, is_definite, safe_cholesky
from ouslope._moments import Bin
from ouslope._typing import BoolArray, FloatArray

_FAST_TURN = 1.0  # radians a step; slower ones are found from any start
# Chance scatters the eigenvalues over a disc of radius √(d / n). A turn must clear so
# many times that, and so many standard errors more.
_RADII, _DEVIATIONS = 1.2, 3


def with_fast_turns(drift: FloatArray, rows: Bin) -> FloatArray:
    """Give ``drift`` the modes of the least-squares fit that clearly turn fast."""
    chance = (_RADII * np.sqrt(len(drift)) + _DEVIATIONS) / np.sqrt(rows.count)
    lagged = rows.gram - rows.step * rows.target
    # No mode turns fast if every combination of the series keeps enough of its past.
    kept = lagged + lagged.T - 2 * np.cos(_FAST_TURN) * rows.gram
    if chance > 1 or is_definite(kept) or (root := safe_cholesky(rows.gram)) is None:
        return drift
    transition = linalg.cho_solve((root, True), lagged.T).T
    # Nor if z (z - 1) is smaller for every mode than for any z that turns fast.
    corner = chance * np.exp(1j * _FAST_TURN)
    bent = (transition @ transition - transition) / abs(corner * (corner - 1))
    if (
        has_small_powers(bent)
        or not _turns_fast(np.linalg.eigvals(transition), chance).any()
    ):
        return drift
    values, vectors = np.linalg.eig(transition)
    is_fast = _turns_fast(values, chance)
    right, left = vectors[:, is_fast], np.linalg.pinv(vectors)[is_fast]
    rest = np.eye(len(drift)) - (right @ left).real
    turning = (right * -np.log(values[is_fast]) @ left).real / rows.step
    return np.asarray(rest @ drift @ rest + turning)


def _turns_fast(values: NDArray[Any], chance: float) -> BoolArray:
    is_fast = (np.abs(np.angle(values)) > _FAST_TURN) & (values.imag != 0)
    return np.asarray(is_fast & (np.abs(values) > chance))
