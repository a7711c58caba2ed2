from typing import Any

from numpy.typing import NDArray

from ouslope._typing import FloatArray, IndexArray

def follow_means(
    rows: NDArray[Any],
    gaps: FloatArray,
    spans: FloatArray,
    means: FloatArray,
    weights: FloatArray,
    out: FloatArray | None,
) -> None: ...
def sum_blocks(
    rows: NDArray[Any], steps: FloatArray, origin: FloatArray, edges: IndexArray
) -> FloatArray: ...
def sum_echoes(rows: NDArray[Any], steps: FloatArray) -> FloatArray: ...
