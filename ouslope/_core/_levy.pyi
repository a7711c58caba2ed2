from scipy import sparse

from ouslope._typing import FloatArray, IndexArray

def add_moments(
    moments: FloatArray, bounds: IndexArray, points: FloatArray, sizes: FloatArray
) -> None: ...
def add_states(
    states: FloatArray,
    bounds: IndexArray,
    points: FloatArray,
    sizes: sparse.csr_array,
    terms: FloatArray,
) -> None: ...
