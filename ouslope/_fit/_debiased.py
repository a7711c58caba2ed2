"""From the posterior to an estimate whose entries are about normal around the truth."""

import numpy as np

from ouslope._adjust import Adjustment
from ouslope._fit._intervals import slowness
from ouslope._fit._least_squares import Step
from ouslope._fit._null import relaxations, spurious_inflation, with_empirical_null
from ouslope._fit._posterior import Posterior
from ouslope._linalg import own_shares
from ouslope._readings import Shortfall
from ouslope._typing import FloatArray

# With so few series a prior cannot be learnt: at noise correlations of 0.9 the cavities
# of six covered 89% of the non-zeros, and those of eight 94%.
_FEW_SERIES = 6
_SMALL_SAMPLE = 15  # rows; a cavity's variance is too low by about so many over all
# Of the variance that the other series leave of each, so that it lends collinear series
# no certainty. It steadies the linearisation, where a step forgets nearly everything.
_RIDGE = 0.05


def trusts_prior(posterior: Posterior, adjustment: Adjustment | None) -> bool:
    """Return whether tests may lean on the prior of the other entries.

    Drivers leave a weak, dense network behind, which would then pass for edges.
    """
    has_drivers = adjustment is not None and adjustment.n_drivers > 0
    return not (has_drivers or _stands_alone(posterior))


def _stands_alone(posterior: Posterior) -> bool:
    return posterior.regression.size <= _FEW_SERIES or not posterior.is_sound


def debias(
    posterior: Posterior,
    adjustment: Adjustment | None,
    shortfall: Shortfall | None,
    duration: float,
    *,
    is_plain: bool,
) -> tuple[FloatArray, FloatArray]:
    """Return the estimate and its standard errors, in the units of the data.

    These are the cavities where the prior can be trusted. The plain form is least
    squares, which needs no prior.
    """
    regression, beliefs = posterior.regression, posterior.beliefs

    def natural(centre: FloatArray, variance: FloatArray) -> FloatArray:
        pair = np.array([centre, np.sqrt(variance)]) * regression.support
        return np.array([regression.units.natural_drift(each) for each in pair])

    plain = natural(*_least_squares(posterior, adjustment, is_plain=is_plain))
    small = 1 + _SMALL_SAMPLE / max(regression.dof, 1)
    cavity = natural(beliefs.centre, beliefs.variance * small)
    if shortfall:
        plain[:] = shortfall.restore(
            plain[0], plain[1], duration, is_adjusted=bool(adjustment)
        )
        if adjustment and shortfall.is_blind:  # as restore has it
            lent = shortfall.lent / duration / shortfall.share(duration)
            cavity[1] = (cavity[1] > 0) * np.hypot(cavity[1], lent)

    # Whether a slow series reverts, or follows others, is more in doubt than the prior
    # has it. So its rate takes the error of least squares.
    slow = regression.units.embed(np.diag(slowness(relaxations(regression))))
    cavity[1] += slow * (plain[1] - cavity[1])
    if is_plain or not trusts_prior(posterior, adjustment):
        drift, errors = plain
        if not _stands_alone(posterior):  # each series adds 1 / T to a rate's bias
            np.fill_diagonal(drift, cavity[0].diagonal())
    else:
        # Between twins the prior may settle on either, which the cavities hide.
        has_twin = regression.units.embed(posterior.local.has_twin.astype(float)) > 0
        drift, errors = np.where(has_twin, plain, cavity)

    if adjustment and "moving_mean" in adjustment.names:
        errors = with_empirical_null(drift, errors)
    return drift, errors


def _least_squares(
    posterior: Posterior, adjustment: Adjustment | None, *, is_plain: bool
) -> tuple[FloatArray, FloatArray]:
    """Return a Newton step from a sparse estimate, and its variances."""
    regression, local = posterior.regression, posterior.local
    start, inflation = posterior.beliefs.mean, posterior.inflation
    if adjustment and adjustment.n_drivers:
        # The drivers were fitted with a Lasso, and took what is spurious with them.
        start = posterior.sparse.get()
        inflation = inflation / spurious_inflation(regression)
    has_ridge = adjustment and adjustment.has_memory and not is_plain
    ridge = _RIDGE * own_shares(regression.gram) if has_ridge else 0
    step = Step.of(local.problem, start, ridge)
    law = step.law(local.noise, local.weights, regression.units, adjustment)
    return law.centre, law.variance * inflation
