from ouslope._typing import FloatArray

def follow_volatility(
    sizes: FloatArray, current: FloatArray, gain: float
) -> FloatArray: ...
def size_correlations(
    sizes: FloatArray,
    scales: FloatArray,
    states: FloatArray,
    centre: FloatArray,
    deviations: FloatArray,
) -> tuple[FloatArray, FloatArray]: ...
