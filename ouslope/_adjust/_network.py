"""Separate the network from each series' own memory and from hidden drivers.

    y = D s + own running means + drivers + noise

The sources ``s`` are ``x``, or ``x`` less a running mean. The three parts are fitted in
turn, ``D`` by a rough adaptive Lasso. All but ``D s`` is then the *nuisance*, which the
estimators subtract before they fit ``D`` in their own way.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple, Self

import numpy as np
from scipy import linalg

from ouslope._adjust._design import RIDGE, Design, noise_whitener
from ouslope._adjust._drivers import Drivers, common_factors, fast_blocks
from ouslope._solvers import Penalty, Problem, Solution, Solver, _tuning
from ouslope._typing import BoolArray, FloatArray

_FIRST_LEVEL = 1.5  # deviations of a score; about where the risk of the Lasso is least
_TOL, _MAX_ITER = 1e-3, 30  # of a fit that the next round repeats
_N_ROUNDS = 3  # for the parts to settle; a fourth changed nothing on real panels
_PROVEN = 2.2  # times chance; on trial, false drivers stay near 1 and true ones near 3
_SERIES_PER_TRIED = 6  # with fewer, part of the network itself passes for a driver
_MOST_TRIED = 3  # drivers beyond the first count, which seldom missed more
_FASTEST_SOURCE = 3  # the block of 25 steps; faster means would take edges with them
_CHANCE = 1.1  # of a squared singular value; spurious regression adds about a tenth
_LEAST_SHARE = 0.05  # of the information on an entry, so that none is infinitely unsure


@dataclass(frozen=True)
class Separation:
    source: int  # the block of the sources
    nuisance: FloatArray  # slopes on w
    shared: FloatArray  # an orthonormal basis of the drivers and the common factors
    share: FloatArray  # of the information on each source that those leave
    drivers: Drivers | None = None

    @classmethod
    def trivial(cls, design: Design) -> Self:
        share = np.ones(design.size)
        return cls(0, np.zeros_like(design.cross), design.gram[:, :0], share)


class _Parts(NamedTuple):
    own: FloatArray
    links: FloatArray
    whole: FloatArray  # their sum, with the effect of what is ``shared``
    shared: FloatArray
    hidden: Drivers
    find: Callable[[float, tuple[int, int]], Drivers]  # in the residuals


def choose_source(design: Design) -> int:
    """Return the block a step faster than the first that reverts faster than it moves.

    That mean is a level to which the series return. If there is none, it is ``x``.
    """
    first = min(_FASTEST_SOURCE, len(design.spans))
    variances = design.own_gram.diagonal(0, 1, 2).clip(RIDGE)
    pulls = -(design.own_part(design.cross) / variances).mean(axis=0)
    for k in range(max(first, 1), design.n_blocks):
        if pulls[k] * design.spans[k - 1] > 1:
            return max(k - 1, first)
    return 0


def problem_of(
    design: Design, source: int, scores: FloatArray, precision: FloatArray
) -> Problem:
    """Return the loss of ``D``, where the other parts leave these ``scores``."""
    block = design.block(source)
    gram = design.gram[block, block]
    gram = gram + np.diag(RIDGE * (1 + gram.diagonal()))
    return Problem(precision, gram, scores[:, block].copy(), design.count)


def sparse_pull(problem: Problem, support: BoolArray, start: FloatArray) -> FloatArray:
    """Return a rough adaptive Lasso."""
    penalty = Penalty(np.where(support, 1 - np.eye(len(support)), np.inf))
    alpha = _FIRST_LEVEL * problem.duration**-0.5
    fit = Solver(problem, penalty).solve(alpha, Solution(start), _TOL, _MAX_ITER)
    if not penalty.penalised.any():
        return fit.drift
    penalty = _tuning.adapt(penalty, problem, fit.drift)
    alpha = _tuning.adaptive_alpha(problem, penalty)
    return Solver(problem, penalty).solve(alpha, fit, _TOL, _MAX_ITER).drift


def separate(
    design: Design,
    support: BoolArray,
    inflation: float,
    source: int | None,
    n_factors: int | None,
) -> Separation:
    """Return the nuisance of a moving mean, of drivers, or of both.

    A moving mean has a ``source``. Drivers have a least number of factors, and the
    ``inflation`` of White's variance tells them from chance.
    """
    d, n = design.size, design.count
    has_own, has_drivers = source is not None, n_factors is not None
    source = source or 0
    block, fast = design.block(source), [k for k in fast_blocks(design) if k != source]
    basis = design.basis_of_blocks(source, *fast)
    dof = max(n - basis.shape[1], 1)
    hidden = Drivers.none(
        noise_whitener(design.given(basis).square * n / dof, n), design
    )
    factors, chance = hidden.values, _CHANCE * inflation
    if n_factors is not None:
        factors = common_factors(design, source, n_factors)
        hidden = _first_drivers(design, basis, hidden, chance, has_own=has_own)

    def settle(hidden: Drivers, links: FloatArray) -> _Parts:
        """Fit the three parts in turn, with this number of drivers."""
        own, links = np.zeros_like(links), links.copy()
        for remaining in reversed(range(_N_ROUNDS)):
            shared = design.basis(np.hstack([factors, hidden.values]))
            rest, precision = design.given(shared), hidden.precision
            if has_own:
                own = _own_slopes(rest, rest.scores(links), precision)
            problem = problem_of(rest, source, rest.scores(own), precision)
            links[:, block] = sparse_pull(problem, support, links[:, block].copy())
            left = design.scores(own + links)
            whole = own + links + left @ shared @ shared.T
            used = design.n_blocks * has_own + shared.shape[1]
            dof = max(n - used - np.count_nonzero(links) / d, 1)
            root = noise_whitener(design.noise(whole) * n / dof, n)
            left -= left @ factors @ (design.gram @ factors).T
            find = partial(Drivers.find, root, np.sqrt(n) * left, basis)
            if remaining:
                hidden = find(chance, (len(hidden), len(hidden)))
        return _Parts(own, links, whole, shared, hidden, find)

    # Edges stand in for a driver that is left out, so one more is tried, and kept if it
    # stands out once they have given way. Real series with a moving mean pass that test
    # by chance, so there it must stand out beforehand too.
    parts = settle(hidden, np.zeros_like(design.cross))
    for _ in range(_MOST_TRIED * has_drivers):
        count = len(parts.hidden) + 1
        is_trial = not has_own and _SERIES_PER_TRIED * count < d
        if len(hidden := parts.find(chance, (count * is_trial, count))) < count:
            break
        tried = settle(hidden, parts.links)
        if len(tried.find(chance * (_PROVEN if is_trial else 1), (0, count))) < count:
            break
        parts = tried
    own, links, whole, shared, hidden, _ = parts

    # Along the loadings, all that the fast blocks predict is given over to the drivers.
    along = hidden.projection
    whole += along @ design.scores(whole) @ basis @ basis.T
    rates = _own_rates(design, source, own + links)
    np.fill_diagonal(links[:, block], rates * support.diagonal())

    inverse = basis[block, :d] @ basis[block, :d].T
    taken = np.sum((inverse @ design.gram[block] @ shared) ** 2, axis=1)
    share = 1 - taken / inverse.diagonal()
    return Separation(
        source, whole - links, shared, share.clip(_LEAST_SHARE, 1), hidden
    )


def _first_drivers(
    design: Design, basis: FloatArray, hidden: Drivers, chance: float, *, has_own: bool
) -> Drivers:
    """Count them without assuming sparsity, by what the past adds to a dense ``D``."""
    rest, past = design.given(basis[:, : design.size]), basis[:, design.size :]
    scores = rest.cross
    for _ in range((_N_ROUNDS if has_own else 1) if past.size else 0):
        if has_own:
            part = rest.given(hidden.values)
            scores = rest.scores(_own_slopes(part, part.cross, hidden.precision))
        count = len(hidden)
        hidden = Drivers.find(hidden.root, np.sqrt(design.count) * scores, past, chance)
        if len(hidden) == count == 0:
            break
    return hidden


def _own_slopes(
    design: Design, scores: FloatArray, precision: FloatArray
) -> FloatArray:
    """Return generalised least squares for each series' own regressors."""
    k = design.n_blocks
    weights = np.tile(precision, (k, k))
    hessian = weights * design.gram
    ridge = 100 * RIDGE * (weights.diagonal() + hessian.diagonal())
    hessian[np.diag_indices_from(hessian)] += ridge
    right = design.own_part(precision @ scores).T.ravel()
    _, slopes, failed = linalg.lapack.dposv(hessian.T, right)
    if failed:  # partialling has left less than rounding
        slopes = np.linalg.lstsq(hessian, right, RIDGE)[0]
    return design.spread(slopes.reshape(k, -1).T)


def _own_rates(design: Design, source: int, slopes: FloatArray) -> FloatArray:
    """Return each series' slope on itself: how fast it closes in on its moving mean.

    That is more than it moves by, since the mean follows the series part of the way.
    """
    blocks = [0, *range(source or design.n_blocks, design.n_blocks)]
    gram = design.own_gram[:, blocks]
    effects = gram @ design.own_part(slopes)[..., None]
    slower = gram[:, :, blocks] + RIDGE * np.eye(len(blocks))
    on_blocks = np.linalg.solve(slower, effects)[..., 0]
    pull = -on_blocks.sum(axis=1)
    spans = design.spans[np.array(blocks[1:], dtype=int) - 1]
    following = np.maximum(-on_blocks[:, 1:] @ (1 / spans), 0)
    # The fast root of rate = pull + following * (1 - rate) / rate.
    half = (pull - following) / 2
    rate = half + np.sqrt(half**2 + following)
    return np.asarray(-np.where(pull > 0, np.maximum(rate, pull), pull))
