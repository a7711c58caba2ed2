from typing import Any

from numpy.typing import NDArray

from ouslope._typing import FloatArray, IndexArray

def rank_extremes(rows: NDArray[Any], size: int) -> tuple[FloatArray, IndexArray]: ...
def find_breaks(
    values: FloatArray, n_next: int, ratio: float
) -> list[tuple[int, int, int]]: ...
