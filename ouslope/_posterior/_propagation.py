"""Expectation propagation.

A normal *site* stands in for the prior of each entry. What the data and the other sites
say of an entry is its *cavity*, which is about normal around the truth. Each round
moves the sites to where they give the mean and variance that the true prior would.
"""

from dataclasses import dataclass

import numpy as np

from ouslope._linalg import or_infinite
from ouslope._posterior._kronecker import Factor, solve, solve_evenly
from ouslope._posterior._prior import EdgePrior, RatePrior
from ouslope._solvers import Problem
from ouslope._typing import BoolArray, FloatArray

# The deviation of the first sites. From wider ones, noise along the main factor of the
# series can lock in a false hub; from narrower ones, true hubs lose edges.
_FIRST = 6.0
_FIXED = 1e6  # the precision of a site outside the support; the data's is about one
# Limits on an entry's posterior variance over its cavity's, to keep its site proper.
_LEAST_SLOPE, _MOST_SLOPE, _MOST_OWN_SLOPE = 1e-4, 0.995, 1 - 1e-6
_DAMPING, _LEAST_DAMPING, _RECOVERY = 0.7, 0.05, 1.15
_TURNED = -0.3  # a residual's part along the last one, from which it oscillates
_MOST_GAIN = 1.5  # standard errors of a rate, beyond which a first-order term fails


@dataclass(frozen=True)
class Likelihood:
    """A quadratic ``problem``, and how the data depart from it entry by entry.

    Its scores hold at ``anchor``. From there on each entry has only a ``share`` of the
    curvature, and the variance of its score is ``spread`` times what is left.
    """

    problem: Problem
    anchor: FloatArray
    share: FloatArray
    spread: FloatArray
    # A rate that is higher by one scales down the effect of the entries in its row and
    # its column by this much, and so saves some of the cost of their doubt.
    muting: float = 0.0


@dataclass(frozen=True)
class Beliefs:
    """The posterior of each entry, in the units of the problem."""

    mean: FloatArray
    centre: FloatArray  # of its cavity
    variance: FloatArray  # likewise
    slopes: FloatArray  # its variance over the cavity's: a degree of freedom, in part


class Propagation:
    """The state between rounds.

    It is in units in which the curvature is ``L ⊗ R``, with a diagonal of about one.
    The prior is in those that the entries would have with all their information.
    """

    def __init__(self, likelihood: Likelihood, support: BoolArray) -> None:
        """The first sites are centred on the anchor, and all but flat."""
        problem, is_own = likelihood.problem, np.eye(len(support), dtype=bool)
        self.first, self.whole = problem, np.sqrt(problem.duration) * problem.scales
        self.support, self.tested = support, support & ~is_own
        self.own = np.nonzero(support & is_own)
        self.roots = np.sqrt(likelihood.share)
        self.sites = np.where(support, (_FIRST * self.roots) ** -2, _FIXED)
        self.mean = likelihood.anchor * self.whole * self.roots
        # The sites' precisions times their means, and the entries' degrees of freedom.
        self.pulls, self.slopes, self.residual = np.zeros((3, *support.shape))
        # A cavity's precision is the product of one within its row and its column.
        self.in_row, self.in_column = np.ones((2, *support.shape))
        self.priors = EdgePrior(self.tested), RatePrior()
        self.damping = _DAMPING
        self.take(likelihood)
        self.pulls = self.sites * self.mean * support
        target = self.scores + self.pulls
        self.mean = solve_evenly(self.left, self.right, _FIRST**-2, target) * support

    @property
    def drift(self) -> FloatArray:
        return np.asarray(self.mean / self.units * self.support)

    @property
    def borrowed(self) -> FloatArray:
        """The share of each cavity's precision that least squares would lack."""
        inverse = self.right.vectors**2 @ (1 / self.right.values)
        return np.asarray(np.maximum(1 - 1 / (self.in_row * inverse), 0))

    def take(self, likelihood: Likelihood) -> None:
        """Go on with a linearisation of the loss."""
        problem, first, own = likelihood.problem, self.first, self.own
        rows, columns = first.row_scales, first.column_scales
        left = problem.duration / first.duration * problem.precision
        self.left = Factor.of(left / np.outer(rows, rows))
        self.right = Factor.of(problem.gram / np.outer(columns, columns))

        roots = np.sqrt(likelihood.share)
        change, self.roots = roots / self.roots, roots
        self.mean, self.pulls = self.mean * change, self.pulls / change
        self.sites = self.sites / change**2
        self.units, self.spread = self.whole * roots, likelihood.spread
        self.measure()

        anchor = likelihood.anchor
        self.scores = problem.duration * problem.score(anchor) / self.units
        self.scores += self.left.matrix @ (anchor * self.units) @ self.right.matrix
        free = self.slopes * self.tested
        gain = likelihood.muting * (free.sum(axis=0) + free.sum(axis=1))[own[0]]
        most = _MOST_GAIN * np.sqrt(self.precision[own])
        self.scores[own] += np.minimum(gain / self.units[own], most)

    def measure(self) -> None:
        """Find the precision of the cavities, which changes slowly."""
        self.in_row = self.right.cavities(self.sites / self.in_column, self.in_row)
        sites = (self.sites / self.in_row).T
        self.in_column = self.left.cavities(sites, self.in_column.T).T
        self.precision = self.in_row * self.in_column

    def weigh(self) -> float:
        """Find the cavities and apply the prior. Return how far it is from the sites.

        That is a root mean square over the degrees of freedom, in standard errors.
        """
        sites, target = self.sites, self.scores + self.pulls
        self.mean = solve(self.left.matrix, self.right, sites, target, self.mean)
        self.cavity = self.mean + (sites * self.mean - self.pulls) / self.precision
        self.variance = self.spread / self.precision
        self.wanted, self.slopes = self._apply_prior()

        last, dof = self.residual, max(self.slopes.sum(), 1)
        self.residual = (self.wanted - self.mean) * self.support
        self.residual /= np.sqrt(self.variance * dof)
        if np.vdot(self.residual, last) < _TURNED * np.vdot(last, last):
            self.damping = max(self.damping / 2, _LEAST_DAMPING)
        else:
            self.damping = min(self.damping * _RECOVERY, _DAMPING)
        return float(np.linalg.norm(self.residual))

    def _apply_prior(self) -> tuple[FloatArray, FloatArray]:
        roots, own, scale = self.roots, self.own, self.whole[self.own]
        drift, centre = self.mean / roots, self.cavity / roots
        variance = self.variance / roots**2
        edges, rates = self.priors
        mean, left, _ = edges.weigh(centre, variance, drift, self.left.weakest())
        rate, doubt = rates.weigh(centre[own] / scale, variance[own] / scale**2)
        mean[own], left[own] = rate * scale, doubt * scale**2
        return mean * roots, left / variance

    def advance(self) -> None:
        """Move the sites part of the way to what ``weigh`` asked for."""
        precision, damping = self.precision, self.damping
        most = np.where(self.tested, _MOST_SLOPE, _MOST_OWN_SLOPE)
        slopes = precision / (precision + self.sites)
        slopes += damping * (self.slopes.clip(_LEAST_SLOPE, most) - slopes)
        self.sites = np.where(self.support, precision * (1 / slopes - 1), _FIXED)
        mean = self.mean + damping * (self.wanted - self.mean)
        pulls = mean * (precision + self.sites) - self.cavity * precision
        self.pulls = pulls * self.support

    def beliefs(self) -> Beliefs:
        """Return what the last ``weigh`` found."""
        # The prior alone fixes the level of a column that lies along the noise's main
        # factor. Its errors get back what the data would have left of the doubt.
        factor, edges = self.left.weakest(), self.wanted * self.tested
        sizes = np.sum(self.tested * (edges**2 + self.slopes * self.variance), axis=0)
        along = (self.left.vectors[:, 0] @ edges) ** 2 / or_infinite(sizes)
        level = np.outer(factor**2, along**2) / (self.left.values[0] * self.in_row)
        variance = (self.variance + level) / self.units**2
        return Beliefs(self.drift, self.cavity / self.units, variance, self.slopes)
