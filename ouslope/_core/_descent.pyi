from ouslope._core._metric import Metric
from ouslope._core._objective import Objective
from ouslope._typing import FloatArray

def descend(
    objective: Objective, metric: Metric, x: FloatArray, alpha: float, reduction: float
) -> bool: ...
