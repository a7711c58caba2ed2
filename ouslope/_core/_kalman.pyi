import numpy as np
from numpy.typing import NDArray

from ouslope._typing import FloatArray, IndexArray

def follow_gains(
    holes: NDArray[np.uint8],
    keys: IndexArray,
    maps: FloatArray,
    laws: FloatArray,
    noise: FloatArray,
    covariance: FloatArray,
    store: FloatArray,
    slots: IndexArray,
    volumes: FloatArray,
) -> int: ...
def follow_means(
    readings: FloatArray,
    keys: IndexArray,
    maps: FloatArray,
    store: FloatArray,
    slots: IndexArray,
    pushes: FloatArray,
    states: FloatArray,
    surprises: FloatArray,
    weighted: FloatArray,
) -> None: ...
def smooth_means(
    keys: IndexArray,
    maps: FloatArray,
    store: FloatArray,
    slots: IndexArray,
    states: FloatArray,
    weighted: FloatArray,
    duals: FloatArray,
) -> None: ...
def sum_doubts(
    keys: IndexArray,
    maps: FloatArray,
    store: FloatArray,
    slots: IndexArray,
    squares: FloatArray,
    crosses: FloatArray,
    grams: FloatArray,
    whites: FloatArray,
    spreads: FloatArray,
) -> None: ...
