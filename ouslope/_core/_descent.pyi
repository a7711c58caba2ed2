from ouslope._core._objective import Objective
from ouslope._typing import FloatArray

def descend(
    objective: Objective, x: FloatArray, alpha: float, reduction: float
) -> bool: ...
