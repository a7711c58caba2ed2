"""Cycles of known periods: which the rows can resolve, and which they show."""

import numpy as np
from scipy import special

from ouslope._input import Timeline
from ouslope._input._timeline import DAYS, MODEL_TIME
from ouslope._linalg import to_correlation
from ouslope._moments._regressors import Waves
from ouslope._typing import FloatArray, IndexArray

_CALENDAR = 1.0, 7.0, 365.25  # days
_N_ORDERS = 6  # waves for each period, which give every month a mean of its own
N_KNOWN_ORDERS = 3  # kept unchecked when asked for; enough for a smooth cycle
_ROWS_PER_WAVE = 10  # so that the waves of a short panel leave it most of its rows
_NYQUIST = 1.999  # steps in the shortest cycle that rows can show, less rounding
_LEVEL = 1e-3  # of the test of all waves together
_LEAST_GAIN = 2  # mean chi-square; a weaker wave adds more noise than it explains
_SAMPLED_ROWS = 1024  # from which the usual gap is taken


def check_periods(periods: FloatArray, step: float, span: float) -> None:
    """Refuse a period that rows ``step`` apart, over a ``span``, cannot resolve."""
    for period in periods:
        if not _NYQUIST * step <= period <= span:
            raise ValueError(
                f"The rows cannot resolve the period {period:g}: it must be between "
                f"two steps ({2 * step:g}) and the path's length ({span:g}). periods "
                "are in model time, so a cycle of k rows has the period k * dt."
            )


def candidate_waves(
    timeline: Timeline, periods: FloatArray, step: float, n_rows: float
) -> Waves:
    """Return the waves of ``periods`` and of the calendar that the steps can show."""
    cycles, steps = [(period, MODEL_TIME) for period in periods], [step, np.inf]
    if timeline.days is not None and len(timeline) > 1:
        cycles += [(period, DAYS) for period in _CALENDAR]
        steps[DAYS] = np.median(np.abs(np.diff(timeline.days[-_SAMPLED_ROWS:])))
    found: list[tuple[float, int, int]] = []
    for order in range(1, _N_ORDERS + 1):
        for period, clock in cycles:
            # A month of 31 days still is half the shortest cycle of a year.
            slack = 0.98 if clock == DAYS else 1
            if period / order >= slack * _NYQUIST * steps[clock]:
                found.append((period / order, clock, order))
    n_most = int(min(max(n_rows / _ROWS_PER_WAVE, len(periods)), len(found)))
    lengths, clocks, orders = np.reshape(found[:n_most], (-1, 3)).T
    return Waves(lengths, clocks.astype(np.intp), orders.astype(np.intp))


def resolved(waves: Waves, spans: FloatArray) -> IndexArray:
    """Return the waves of the cycles that fit more than once into the ``spans``."""
    cycles = waves.periods * waves.orders
    return np.flatnonzero(cycles * (1 - 1e-9) <= spans[waves.clocks])


def shown(
    gram: FloatArray, cross: FloatArray, square: FloatArray, count: int, n_waves: int
) -> IndexArray:
    """Return the waves that help to predict the moves, given each series' own past.

    The regressors are blocks of a column for each series, then two for each wave.
    """
    d, n_own = len(square), len(gram) - 2 * n_waves
    own = np.arange(n_own).reshape(-1, d).T
    own_gram = gram[own[:, :, None], own[:, None]]
    own_gram = own_gram + 1e-9 * own_gram * np.eye(own.shape[1])
    shared, scores = gram[own, n_own:], np.take_along_axis(cross, own, axis=1)
    solved = np.linalg.pinv(own_gram, hermitian=True) @ np.dstack([shared, scores])
    noise = square.diagonal() - np.vecdot(scores, solved[..., -1])
    left = cross[:, n_own:] - np.einsum("ik,ikq->iq", scores, solved[..., :-1])
    inner = gram[n_own:, n_own:] - shared.mT @ solved[..., :-1]

    pairs = np.arange(2 * n_waves).reshape(-1, 2)
    values, vectors = np.linalg.eigh(inner[:, pairs[:, :, None], pairs[:, None]])
    is_seen = values > 1e-6  # at two steps a cycle, the sine or the cosine is zero
    parts = np.einsum("iwk,iwkj->iwj", left[:, pairs], vectors) ** 2
    gains = (parts / np.where(is_seen, values, np.inf)).sum(axis=2)
    noise = np.maximum(noise, 1e-9 * square.diagonal())
    chi2 = count * gains / np.maximum(noise[:, None] - gains, 1e-3 * noise[:, None])
    dof = is_seen.sum(axis=2).clip(1)
    alike = np.sum(to_correlation(square)[1] ** 2) / d  # series that say the same
    together = special.chdtrc(dof.sum(axis=0) / alike, chi2.sum(axis=0) / alike)
    together[chi2.sum(axis=0) < _LEAST_GAIN * dof.sum(axis=0)] = 1
    alone = d * special.chdtrc(dof, chi2).min(axis=0)
    return np.flatnonzero(2 * n_waves * np.minimum(together, alone) < _LEVEL)
