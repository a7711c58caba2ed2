"""The fitted attributes that are worked out only when they are read."""

from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from ouslope._typing import FloatArray
from ouslope.drift._model import Model


class FittedMixin:
    """What a drift estimator knows once it is fitted."""

    dt: float
    drift_: FloatArray
    _model: Model
    _is_timed: bool  # whether the fit was given ``times``

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_model")

    def _fitted_model(self) -> Model:
        estimator: Any = self
        check_is_fitted(estimator)
        return self._model

    def _stable_model(self, what: str, error: type[Exception]) -> Model:
        model = self._fitted_model()
        if not model.is_stable:
            raise error(
                f"{what} needs a stationary process, but the fitted drift is unstable: "
                f"an eigenvalue has the real part {model.rates[0]:.3g}. Fit a longer "
                "path, or remove trends first."
            )
        return model

    @property
    def mean_(self) -> FloatArray:
        """The level to which each series reverts, jumps included."""
        return self._fitted_model().natural_mean

    @property
    def intercept_(self) -> FloatArray:
        """The constant term ``drift_ @ mean_``."""
        mean = self.mean_
        return self.drift_ @ mean

    @property
    def noise_covariance_(self) -> FloatArray:
        """The covariance of the Brownian noise, per unit of time."""
        model = self._fitted_model()
        return model.frame.natural_covariance(model.noise)

    @property
    def jump_covariance_(self) -> FloatArray:
        """The covariance that the jumps add, per unit of time."""
        model = self._fitted_model()
        return model.frame.natural_covariance(model.jump_noise)

    @property
    def stationary_covariance_(self) -> FloatArray:
        """The long-run covariance of the series, jumps included."""
        model = self._stable_model("stationary_covariance_", AttributeError)
        return model.frame.natural_covariance(model.stationary_covariance)

    @property
    def half_lives_(self) -> FloatArray:
        """The half-life of each mode, longest first; infinite if it does not decay."""
        rates = self._fitted_model().rates
        half_lives = np.log(2) / rates[rates > 0]
        return np.asarray(
            np.r_[np.full(len(self.drift_) - len(half_lives), np.inf), half_lives]
        )

    @property
    def is_stable_(self) -> bool:
        """Whether every mode decays, constant columns aside."""
        return self._fitted_model().is_stable
