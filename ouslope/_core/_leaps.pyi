from typing import Any

import numpy as np
from numpy.typing import NDArray

from ouslope._typing import FloatArray

def sum_moves(rows: NDArray[Any], steps: FloatArray) -> FloatArray: ...
def count_returns(
    rows: NDArray[Any], steps: FloatArray, limits: FloatArray
) -> FloatArray: ...
def mark_spikes(
    rows: NDArray[Any],
    gaps: FloatArray,
    rule: FloatArray,
    marked: NDArray[np.uint8],
    is_causal: bool,
) -> FloatArray: ...
