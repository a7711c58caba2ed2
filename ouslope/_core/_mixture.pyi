import numpy as np
from numpy.typing import NDArray

from ouslope._typing import FloatArray

class Mixture:
    counts: FloatArray
    evidence: FloatArray
    def __init__(
        self,
        sizes: FloatArray,
        width: float,
        weights: FloatArray,
        classes: FloatArray,
        shares: FloatArray,
    ) -> None: ...
    def weigh(
        self,
        centre: FloatArray,
        variance: FloatArray,
        tested: NDArray[np.uint8],
        lean: FloatArray,
        level: FloatArray,
        stiffness: FloatArray,
    ) -> FloatArray: ...
