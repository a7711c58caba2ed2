"""Time-uniform boundaries, concentration inequalities and error bounds."""

from ouslope._state import publish
from ouslope.bounds._boundaries import (
    gamma_exponential_boundary,
    line_boundary,
    normal_mixture_boundary,
    stitched_boundary,
)
from ouslope.bounds._concentration import (
    chernoff_bound,
    gaussian_maximum_bound,
    hoeffding_bound,
    mcdiarmid_bound,
    top_eigenvalue_bound,
)
from ouslope.bounds._families import (
    SubBernoulli,
    SubExponential,
    SubGamma,
    SubGaussian,
    SubPoisson,
)
from ouslope.bounds._restricted import restricted_eigenvalue
from ouslope.bounds._sparse import (
    lasso_bound,
    minimax_horizon,
    minimax_rate,
    regression_lasso_bound,
    slope_bound,
)

__all__ = [
    "SubBernoulli",
    "SubExponential",
    "SubGamma",
    "SubGaussian",
    "SubPoisson",
    "chernoff_bound",
    "gamma_exponential_boundary",
    "gaussian_maximum_bound",
    "hoeffding_bound",
    "lasso_bound",
    "line_boundary",
    "mcdiarmid_bound",
    "minimax_horizon",
    "minimax_rate",
    "normal_mixture_boundary",
    "regression_lasso_bound",
    "restricted_eigenvalue",
    "slope_bound",
    "stitched_boundary",
    "top_eigenvalue_bound",
]
publish(globals())
