"""The slopes by which an adjusted model forecasts, shrunk more than for tests."""

import numpy as np

from ouslope._adjust._design import RIDGE, Design, noise_whitener
from ouslope._adjust._drivers import common_factors
from ouslope._adjust._network import Separation
from ouslope._linalg import to_correlation
from ouslope._process._memory import transition_of
from ouslope._typing import FloatArray

_UNIT_ROOT_BIAS = 3  # over n; Kendall's bias of an autoregression near one, less a unit
# Strengths of the pull towards the pooled slopes, in units of one series' information.
_STRENGTHS = np.geomspace(0.03, 100, 12)
_ROWS_PER_SHARED_LAG = 10  # per series and step of its span; slower ones are spurious
_EDGE = 1.3  # times that of pure noise; real residuals are not independent
_TRUSTED = 3.0  # standard errors; among d² entries, chance gives many smaller ones
_SPURIOUS = 4  # random walks regressed on one another reach twice the usual z-scores
_GROWTH = 2  # of a response, beyond the length of the path; a unit root has none
_N_DOUBLINGS = 32  # of the horizon, before rounding makes a unit root grow
_MOST_REGRESSORS = 0.8  # as a share of the rows


def forecast_slopes(
    design: Design, separation: Separation, pull: FloatArray, *, has_own_memory: bool
) -> FloatArray:
    """Return the slopes of the moves on all of ``w``, given those on the sources."""
    n_shared = design.n_spans_with(_ROWS_PER_SHARED_LAG)
    blocks = list(range(1, min(n_shared, len(design.spans)) + 1))
    if has_own_memory:
        links = _trusted_links(design, separation, pull)
        own = _own_slopes(design, links)
    else:
        links = _driven_links(design, separation, pull)
        own = np.eye(*links.shape) * np.minimum(pull.diagonal(), 0)[:, None]
        links = links - own
    return _tamed(design, own, links + _shared_slopes(design, own + links, blocks))


def trusted_share(squares: FloatArray) -> FloatArray:
    """Return how much to keep of estimates with these squared z-scores."""
    return 1 - (_TRUSTED**2 / np.maximum(squares, _TRUSTED**2)) ** 2


def _trusted_links(
    design: Design, separation: Separation, pull: FloatArray
) -> FloatArray:
    """Return the slopes of the edges in ``pull``, each shrunk by the doubt in it."""
    shared, block = separation.shared, design.block(separation.source)
    sources = design.gram.diagonal()[block]
    if design.wanders and not separation.source:
        if not shared.size:  # what the other series leave of each
            sources = 1 / design.inverse.diagonal().clip(RIDGE)
        sources = sources / _SPURIOUS
    information = np.outer(design.count / (design.square.diagonal() + RIDGE), sources)
    if separation.drivers:
        information *= (1 - separation.drivers.projection.diagonal()[:, None]).clip(
            0, 1
        )
    kept = trusted_share(pull**2 * information * separation.share)
    np.fill_diagonal(kept, 0)
    links = -(kept * pull) @ design.gram[block] @ shared @ shared.T
    links[:, block] += kept * pull
    return np.asarray(links)


def _driven_links(
    design: Design, separation: Separation, pull: FloatArray
) -> FloatArray:
    """Return ``pull``, and the effect of the drivers as its residuals show them.

    Running means of the residuals along the loadings are a Kalman filter of the drivers
    in few regressors. Many regressors would make the drivers seem to fade too soon.
    """
    drivers = separation.drivers
    assert drivers is not None
    state, *lags = np.split(np.eye(len(design.gram)), design.n_blocks)
    links, means = pull @ state, [state]
    for lag, kept in zip(lags, np.exp(-1 / design.spans), strict=True):
        means.append(lag * (1 / kept - 1) - pull @ (state - lag / kept))
    factors = separation.shared[:, : separation.shared.shape[1] - len(drivers)]
    links += design.scores(links) @ factors @ factors.T
    along = drivers.root.T @ drivers.loadings
    filters = [mean.T @ along for mean in means]
    basis = design.basis(np.hstack([*filters, common_factors(design, 0, len(drivers))]))
    effects = design.scores(links) @ basis
    aside = effects - drivers.projection @ effects
    noise = design.noise(links + effects @ basis.T).diagonal()[:, None] + RIDGE
    effects -= aside * (1 - trusted_share(design.count * aside**2 / noise))
    return np.asarray(links + effects @ basis.T)


def _tamed(design: Design, own: FloatArray, cross: FloatArray) -> FloatArray:
    """Return the slopes if they do not explode, or else the best shrunk ones."""
    if not _explodes(design, own + cross):
        return own + cross
    damping = np.eye(*own.shape) * _UNIT_ROOT_BIAS / design.count
    tries = [own + cross - damped * damping for damped in (0.1, 0.3, 1, 3, 10)]
    tries += [own + share * cross - damping for share in (0.5, 0.25)]
    tries += [own, *((1 - 2.0**-k) * own for k in range(1, 7))]
    tries.sort(key=lambda slopes: design.noise(slopes).trace())
    return next((each for each in tries if not _explodes(design, each)), 0 * own)


def _explodes(design: Design, slopes: FloatArray) -> bool:
    """Return whether responses grow on. Chained unit roots do, as eigenvalues hide."""
    power, count, limit = transition_of(slopes, design.spans), design.count, np.inf
    for doubling in range(_N_DOUBLINGS):
        size = np.abs(power).max()
        if not RIDGE < size < min(limit, 1 / RIDGE):
            return bool(size > RIDGE)
        if 2**doubling <= count:
            limit = np.inf if 2 ** (doubling + 1) <= count else _GROWTH * max(size, 1)
        power = power @ power
    return False


def _shared_slopes(design: Design, slopes: FloatArray, blocks: list[int]) -> FloatArray:
    """Return what a few combinations of these blocks add to ``slopes``."""
    d, n, p = design.size, design.count, design.size * len(blocks)
    if not 0 < p < _MOST_REGRESSORS * n:
        return np.zeros_like(slopes)
    basis = design.basis_of_blocks(*blocks)
    root = noise_whitener(design.noise(slopes), n)
    scores = np.sqrt(n) * root @ design.scores(slopes) @ basis
    squares, left = np.linalg.eigh(scores @ scores.T)
    kept = squares > (_EDGE * (d**0.5 + p**0.5)) ** 2
    squares, left = squares[kept], left[:, kept]
    # Gavish and Donoho's shrinkage of singular values.
    left_kept = left * np.sqrt((squares - d - p) ** 2 - 4 * d * p) / squares
    shared = np.linalg.solve(root, left_kept) @ (left.T @ scores) @ basis.T
    return np.asarray(shared / np.sqrt(n))


def _own_slopes(design: Design, links: FloatArray) -> FloatArray:
    """Shrink each series' slopes to those of all, and those to a random walk's."""
    d, n, k = design.size, design.count, design.n_blocks
    # The bands x - m_1, m_1 - m_2, ..., m_last are far less correlated than the lags.
    bands = np.roll(np.eye(k), 1, axis=1) - np.diag(np.arange(k) > 0)
    gram = bands @ design.own_gram @ bands.T + RIDGE * np.eye(k)
    scores = design.own_part(design.scores(links)) @ bands.T
    noise = design.noise(links + design.spread(_solve(gram, scores) @ bands))
    weights = n / (noise.diagonal() + RIDGE)
    scores += _UNIT_ROOT_BIAS / n * gram.sum(axis=2)
    information, scores = gram * weights[:, None, None], scores * weights[:, None]

    typical = information.mean(axis=0)
    pooled = _solve(typical, scores.mean(axis=0))
    # Correlated series say the same thing again.
    total = typical * d**2 / max(np.sum(to_correlation(noise)[1] ** 2), d)
    variances = np.linalg.inv(total).diagonal()
    prior = np.maximum(pooled**2 - 2 * variances, RIDGE * variances)
    pooled = _solve(total + np.diag(1 / prior), total @ pooled)

    scores -= information @ pooled
    posteriors = information + _STRENGTHS[:, None, None, None] * typical
    shifts = _solve(posteriors, scores)
    deviances = np.linalg.slogdet(posteriors)[1] - np.vecdot(shifts, scores)
    slopes = pooled + shifts[np.argmin(deviances.mean(axis=1) - k * np.log(_STRENGTHS))]
    slopes[:, -1] = np.minimum(slopes[:, -1], 0)  # the slowest mean does not run away
    return design.spread(slopes @ bands)


def _solve(matrices: FloatArray, vectors: FloatArray) -> FloatArray:
    return np.asarray(np.linalg.solve(matrices, vectors[..., None])[..., 0])
