"""Standard units: the series that vary, each measured by its own spread."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ouslope._state import stored
from ouslope._typing import BoolArray, FloatArray


@stored("units")
@dataclass(frozen=True)
class Units:
    """``location`` covers every column, and ``scale`` those that are ``varying``."""

    location: FloatArray
    varying: BoolArray
    scale: FloatArray

    def apply(self, rows: NDArray[Any]) -> FloatArray:
        standard: FloatArray = rows - self.location
        if not self.varying.all():
            standard = standard[:, self.varying]
        standard *= 1 / self.scale
        return standard

    def restore(self, standard: FloatArray) -> FloatArray:
        """Undo ``apply``; constant series get their ``location``."""
        if self.varying.all():
            return standard * self.scale + self.location
        rows = np.tile(self.location, (len(standard), 1))
        rows[:, self.varying] += standard * self.scale
        return rows

    def select(self, matrix: NDArray[Any]) -> NDArray[Any]:
        """Drop the rows and the columns of the constant series."""
        kept = self.varying
        return matrix if kept.all() else matrix[np.ix_(kept, kept)]

    def embed(self, matrix: FloatArray, columns: "Units | None" = None) -> FloatArray:
        """Insert zeros for the constant series, which may differ for ``columns``."""
        kept = self.varying, (columns or self).varying
        if matrix.shape == (len(kept[0]), len(kept[1])):
            return matrix
        full = np.zeros((len(kept[0]), len(kept[1])))
        full[np.ix_(*kept)] = matrix
        return full

    def standard_drift(self, drift: FloatArray) -> FloatArray:
        return np.asarray(self.select(drift) * np.outer(1 / self.scale, self.scale))

    def natural_drift(self, drift: FloatArray) -> FloatArray:
        return self.embed(drift * np.outer(self.scale, 1 / self.scale))

    def standard_covariance(self, covariance: FloatArray) -> FloatArray:
        inverse = 1 / self.scale
        return np.asarray(self.select(covariance) * np.outer(inverse, inverse))

    def natural_covariance(self, covariance: FloatArray) -> FloatArray:
        return self.embed(covariance * np.outer(self.scale, self.scale))
