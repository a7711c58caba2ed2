from scipy import sparse

from ouslope._typing import FloatArray, IndexArray

def follow_ends(
    totals: FloatArray,
    sizes: sparse.csc_array,
    responses: FloatArray,
    jumps: IndexArray,
    bounds: IndexArray,
    deviations: FloatArray,
    shifts: FloatArray,
    normal: FloatArray,
    ranks: IndexArray,
    ends: FloatArray,
) -> FloatArray: ...
