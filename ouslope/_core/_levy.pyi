from ouslope._typing import FloatArray, IndexArray

def add_moments(
    moments: FloatArray,
    bounds: IndexArray,
    points: FloatArray,
    sizes: FloatArray,
    series: IndexArray,
) -> None: ...
def add_states(
    states: FloatArray,
    bounds: IndexArray,
    points: FloatArray,
    sizes: FloatArray,
    series: IndexArray,
    terms: FloatArray,
) -> None: ...
def add_effects(
    totals: FloatArray, effects: FloatArray, paths: IndexArray, kinds: IndexArray
) -> None: ...
def outside(
    totals: FloatArray,
    deviations: FloatArray,
    normal: FloatArray,
    bounds: FloatArray,
    tails: FloatArray,
) -> IndexArray: ...
