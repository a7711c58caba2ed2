"""The sparse fit that other steps go by."""

from ouslope._fit._criterion import Criterion
from ouslope._fit._loss import Loss
from ouslope._typing import FloatArray

_TOL = 1e-5  # far below the noise, and later steps mend what is left


def sparse_fit(loss: Loss, deviations: FloatArray | None) -> FloatArray:
    """Return the adaptive Lasso, which is the same whichever estimator asks."""
    criterion = Criterion(loss, loss.regression.lasso, _TOL).eased(deviations).adapted()
    return criterion.minimize(*criterion.choose("auto")).drift
