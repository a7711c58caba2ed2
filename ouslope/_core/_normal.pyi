import numpy as np

from ouslope._typing import FloatArray

def fill_normal(out: FloatArray, bit_generator: np.random.BitGenerator) -> None: ...
