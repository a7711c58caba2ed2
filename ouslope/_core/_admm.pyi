from ouslope._core._objective import Objective
from ouslope._typing import FloatArray

class ADMM:
    def __init__(
        self,
        objective: Objective,
        x: FloatArray,
        alpha: float,
        left: FloatArray,
        right: FloatArray,
        spectrum: FloatArray,
        stiffness: float,
    ) -> None: ...
    def run(self, x: FloatArray, reduction: float) -> None: ...
