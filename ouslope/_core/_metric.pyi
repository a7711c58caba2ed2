from ouslope._typing import FloatArray

class Metric: ...

class FactorMetric(Metric):
    def __init__(
        self, loadings: FloatArray, own: FloatArray, common: FloatArray
    ) -> None: ...

def strong_factors(gram: FloatArray) -> FloatArray: ...
