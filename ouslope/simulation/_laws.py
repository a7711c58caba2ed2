"""The several interfaces of SciPy's laws, behind one."""

from typing import Any

import numpy as np
from scipy import stats

from ouslope._typing import FloatArray


def is_law(sizes: Any) -> bool:
    """Tell a law from a table of sizes, which may have a ``sample`` method too."""
    return any(
        hasattr(type(sizes), name) for name in ("rvs", "icdf", "covariance_factor")
    )


def draw(law: Any, size: int, rng: np.random.Generator) -> FloatArray:
    """Return ``size`` draws, one in each row."""
    if isinstance(law, stats.gaussian_kde):
        return np.atleast_1d(law.resample(size, rng).T.squeeze())
    if hasattr(law, "rvs"):
        return np.asarray(law.rvs(size=size, random_state=rng), np.float64)
    return np.asarray(law.sample(size, rng=rng), np.float64)


def moments(law: Any) -> tuple[FloatArray, FloatArray]:
    """Return ``E[J]`` and ``E[J J']``, which are numbers for a law of numbers."""
    try:
        mean, spread = (np.asarray(x, np.float64) for x in _mean_and_spread(law))
    except (AttributeError, TypeError, ValueError) as error:
        raise wrong_sizes(repr(law)) from error
    if mean.ndim > 1 or spread.shape != 2 * mean.shape:
        raise wrong_sizes(repr(law))
    if not np.isfinite(spread).all():
        raise ValueError(
            "sizes must have valid parameters and a finite variance, but its variance "
            f"is {spread}. Choose a lighter tail, such as stats.t(df=3), or pass an "
            "array of draws, with a column for each series."
        )
    return mean, np.asarray(spread + np.multiply.outer(mean, mean))


def _mean_and_spread(law: Any) -> tuple[Any, Any]:
    if isinstance(law, stats.gaussian_kde):
        mean = law.dataset @ law.weights
        spread = np.cov(law.dataset, aweights=law.weights, ddof=0) + law.covariance
        return mean.squeeze(), spread.squeeze()
    if hasattr(law, "df"):  # a multivariate t, which does not state them
        return law.loc, law.shape * (1 + 2 / (law.df - 2) if law.df > 2 else np.nan)
    name = next((name for name in ("cov", "variance") if hasattr(law, name)), "var")
    mean, spread = (x() if callable(x) else x for x in (law.mean, getattr(law, name)))
    return mean, spread


def wrong_sizes(got: str) -> ValueError:
    """Return the refusal of sizes that are neither a law nor a table."""
    return ValueError(
        "sizes must be one frozen univariate SciPy law, such as stats.laplace(0, 2), "
        "one of vectors, such as a stats.multivariate_normal, or a finite array with a "
        f"row for each jump and a column for each series; got {got}."
    )
