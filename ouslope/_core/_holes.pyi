import numpy as np
from numpy.typing import NDArray

from ouslope._typing import FloatArray, IndexArray

def eliminate(
    rows: FloatArray,
    first: IndexArray,
    columns: IndexArray,
    keys: IndexArray,
    laws: FloatArray,
    places: IndexArray,
    blocks: FloatArray,
    cells: FloatArray,
    is_causal: bool,
) -> float: ...
def substitute(
    first: IndexArray, places: IndexArray, blocks: FloatArray, cells: FloatArray
) -> None: ...
def sum_covariances(
    first: IndexArray,
    columns: IndexArray,
    places: IndexArray,
    blocks: FloatArray,
    steps: FloatArray,
    index: IndexArray,
    d: int,
) -> FloatArray: ...
def measure_spans(holes: NDArray[np.uint8], steps: FloatArray) -> FloatArray: ...
def delay_jumps(
    holes: NDArray[np.uint8],
    residuals: FloatArray,
    keys: IndexArray,
    memories: FloatArray,
    limits: FloatArray,
) -> FloatArray: ...
