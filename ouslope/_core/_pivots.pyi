from ouslope._core._objective import Objective
from ouslope._typing import FloatArray

def pivot(objective: Objective, x: FloatArray, alpha: float, capacity: int) -> bool: ...
