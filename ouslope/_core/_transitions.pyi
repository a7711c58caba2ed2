from typing import Any

from numpy.typing import NDArray

from ouslope._typing import BoolArray, FloatArray, IndexArray

def gather(
    rows: NDArray[Any], steps: FloatArray, index: IndexArray, origin: FloatArray
) -> tuple[FloatArray, FloatArray, FloatArray]: ...
def accumulate(
    rows: NDArray[Any],
    steps: FloatArray,
    index: IndexArray,
    origin: FloatArray,
    with_square: bool,
) -> tuple[FloatArray, FloatArray]: ...
def find_suspects(
    rows: NDArray[Any],
    steps: FloatArray,
    index: IndexArray,
    origin: FloatArray,
    offset: FloatArray,
    gains: FloatArray,
    pull: NDArray[Any],
    limits: NDArray[Any],
) -> BoolArray: ...
def extract_jumps(
    residuals: FloatArray,
    cutoffs: FloatArray,
    doubts: FloatArray,
    extents: FloatArray,
    states: FloatArray,
    increments: FloatArray,
    cross: FloatArray,
    square: FloatArray,
) -> IndexArray: ...
