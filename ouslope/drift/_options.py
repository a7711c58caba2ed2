"""The parameters that all drift estimators share, checked."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from numbers import Integral
from typing import Any, Self

import numpy as np
from joblib import effective_n_jobs

from ouslope._threads import available_threads, blas_threads
from ouslope._typing import BoolArray, FloatArray
from ouslope._validation import (
    check_flag,
    check_number,
    check_option,
    check_square,
    fitted_names,
)
from ouslope.drift._noise import is_positive_definite
from ouslope.drift._schemes import Euler, Exact

BLAS_SERIES = 400  # matrices larger than this gain by BLAS's own threads


@dataclass(frozen=True)
class Options:
    scheme: Euler | Exact
    known_noise: FloatArray | None
    diagonal_noise: bool
    jump_threshold: float | None
    fit_intercept: bool
    support: BoolArray
    n_threads: int
    names: Sequence[str | int]  # of the columns

    @classmethod
    def of(cls, estimator: Any) -> Self:
        """Check the parameters of an estimator that has read its input."""
        d = estimator.n_features_in_
        name = check_option(
            estimator.discretization, "discretization", ["exact", "euler"]
        )
        noise, threshold = estimator.noise_covariance, estimator.jump_threshold
        if isinstance(noise, str):
            check_option(
                noise, "noise_covariance, if not a matrix,", ["auto", "diagonal"]
            )
        if threshold is not None:
            threshold = check_number(
                threshold, "jump_threshold", above=0, alternatives="None for no filter"
            )
        return cls(
            Exact() if name == "exact" else Euler(),
            None if isinstance(noise, str) else _check_noise(noise, d),
            isinstance(noise, str) and noise == "diagonal",
            threshold,
            check_flag(estimator.fit_intercept, "fit_intercept"),
            _check_support(estimator.support, d),
            check_n_jobs(estimator.n_jobs),
            fitted_names(estimator),
        )

    def algebra(self) -> AbstractContextManager[object]:
        """Give BLAS the threads, if the matrices are large enough to gain by them."""
        return blas_threads(self.n_threads if len(self.support) > BLAS_SERIES else 1)


def _check_noise(value: Any, d: int) -> FloatArray:
    noise = check_square(value, "noise_covariance", d)
    scale = np.sqrt(np.abs(noise.diagonal()))
    symmetric = (np.abs(noise - noise.T) <= 1e-6 * np.outer(scale, scale)).all()
    if not (symmetric and is_positive_definite(noise)):
        raise ValueError(
            "noise_covariance must be symmetric and positive definite. "
            "Pass 'auto' to estimate it."
        )
    return (noise + noise.T) / 2


def _check_support(value: Any, d: int) -> BoolArray:
    if value is None:
        return np.ones((d, d), dtype=bool)
    support = np.asarray(value)
    if support.shape != (d, d) or not np.isin(support, [0, 1]).all():
        raise ValueError(
            f"support must be a boolean mask of shape ({d}, {d}), true where the drift "
            f"may be non-zero; got {support.dtype} values of shape {support.shape}."
        )
    return support.astype(bool)


def check_n_jobs(value: Any) -> int:
    if value is None:
        return available_threads()
    if not isinstance(value, Integral) or value == 0:
        raise ValueError(
            f"n_jobs must be a number of threads, -1 for all, or None; got {value!r}."
        )
    return int(value) if int(value) > 0 else int(effective_n_jobs(value))
