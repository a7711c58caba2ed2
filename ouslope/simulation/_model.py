"""The checked parameters of a simulator."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from ouslope._input._stack import MAX_FEATURES
from ouslope._process._law import decay_rates
from ouslope._typing import FloatArray
from ouslope._validation import check_number, check_numbers, check_square
from ouslope.simulation._flow import Flow
from ouslope.simulation._gaussian import check_covariance
from ouslope.simulation._jumps import Jumps, check_jumps


@dataclass(frozen=True)
class Model:
    """``dX = -A (X - mean) dt + dZ``, where ``Z`` is centred."""

    flow: Flow
    mean: FloatArray
    jumps: Jumps | None
    initial: FloatArray | None  # None for a stationary start

    def require_stable(self, remedy: str) -> None:
        """Refuse a drift that has no stationary law."""
        if self.flow.memory == math.inf:
            raise ValueError(
                "The drift is not stable, so there is no stationary law: an eigenvalue "
                f"has real part {decay_rates(self.flow.drift)[0]:.3g}, and all must be "
                f"positive beyond rounding (the sign is that of -drift @ X). {remedy}"
            )


def read_model(simulator: Any, n_features: int | None = None) -> Model:
    """Check the parameters; without ``n_features``, the first array decides it."""
    step = check_number(simulator.dt, "dt", above=0)
    is_stationary = isinstance(simulator.initial, str)
    if is_stationary and simulator.initial != "stationary":
        raise ValueError(
            "initial must be 'stationary', or the first row of the path; got "
            f"{simulator.initial!r}."
        )
    names = ["drift", "noise_covariance", "mean"] + ["initial"] * (not is_stationary)
    arrays = {name: check_numbers(getattr(simulator, name), name) for name in names}
    if n_features is None:
        jumps = check_jumps(simulator.jumps)
        fitted = getattr(simulator, "n_features_in_", 1)
        lengths = (len(array) for array in arrays.values() if array.ndim)
        n_features = next(lengths, (jumps and jumps._n_features) or fitted)
    if not 0 < n_features <= MAX_FEATURES:
        raise ValueError(
            f"There are {n_features:,} series; 1 to {MAX_FEATURES:,} can be simulated. "
            "Rows are times and columns are series: transpose X if need be."
        )

    drift = check_square(arrays["drift"], "drift", n_features)
    noise = check_square(arrays["noise_covariance"], "noise_covariance", n_features)
    mean = _check_row(arrays["mean"], "mean", n_features)
    initial = None
    if not is_stationary:
        initial = _check_row(arrays["initial"], "initial", n_features)
        # Such a mean pulls nothing, and would only add rounding to a constant series.
        mean = np.where(drift.any(axis=0), mean, initial)
    return Model(
        flow=Flow(drift, check_covariance(noise, "noise_covariance"), step),
        mean=mean,
        jumps=check_jumps(simulator.jumps, n_features),
        initial=initial,
    )


def _check_row(row: FloatArray, name: str, n_features: int) -> FloatArray:
    if row.shape not in ((), (n_features,)):
        raise ValueError(
            f"{name} must be a number or have shape ({n_features},), an entry for each "
            f"series; got {row.shape}."
        )
    return np.full(n_features, row)
