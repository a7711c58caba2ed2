from collections.abc import Callable

from ouslope._core._norms import Norm
from ouslope._typing import FloatArray

class Objective:
    def __init__(
        self,
        d: int,
        precision: FloatArray,
        gram: FloatArray,
        linear: FloatArray,
        factors: FloatArray,
        norm: Norm,
        flatness: float,
    ) -> None: ...
    def evaluate(
        self,
        x: FloatArray,
        alpha: float,
        measure: Callable[[FloatArray], float] | None = None,
    ) -> tuple[float, float, float]: ...
