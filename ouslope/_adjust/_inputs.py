"""From sums over all regressors to a ``Design``, by partialling out known inputs."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ouslope._adjust import _seasons
from ouslope._adjust._design import Design
from ouslope._linalg import to_correlation
from ouslope._moments import Moments, TooLittleData
from ouslope._moments._regressors import Plan
from ouslope._typing import FloatArray, IndexArray

_ROUNDING = 1e-12  # of its mean; an input that varies less is constant
_COLLINEAR = 1e-9  # eigenvalue of the inputs' correlations; waves are single precision


@dataclass(frozen=True)
class Columns:
    """Which of the regressors of a plan are in use."""

    series: IndexArray  # those that vary
    own: IndexArray  # their blocks, one after the other
    waves: IndexArray
    exog: IndexArray
    scale: FloatArray  # of the moves over a typical step

    @classmethod
    def plain(cls, sums: Moments) -> Self:
        """Return the series alone."""
        square = sums.square.diagonal() * sums.step**2 / sums.duration
        series = np.flatnonzero(
            (sums.gram.diagonal()[: len(square)] > 0) & (square > 0)
        )
        return cls(series, series, series[:0], series[:0], np.sqrt(square[series]))

    @classmethod
    def of(cls, sums: Moments, plan: Plan, n_spans: int, waves: IndexArray) -> Self:
        """Return them with their first running means, some waves, and ``exog``."""
        plain, d = cls.plain(sums), len(sums.square)
        first = d * (len(plan.spans) + 1)
        return replace(
            plain,
            own=(d * np.arange(n_spans + 1)[:, None] + plain.series).ravel(),
            waves=(first + 2 * waves[:, None] + np.arange(2)).ravel(),
            exog=np.arange(first + 2 * len(plan.waves), len(sums.gram)),
        )

    @property
    def inputs(self) -> IndexArray:
        return np.concatenate([self.waves, self.exog])

    def natural(self, slopes: FloatArray, sums: Moments) -> FloatArray:
        """Return a design's slopes on all regressors, in the units of the data."""
        n_blocks, whole = len(self.own) // len(self.series), np.zeros_like(sums.cross)
        units = np.outer(self.scale, np.tile(1 / self.scale, n_blocks))
        whole[np.ix_(self.series, self.own)] = slopes * units
        return whole


def regress(sums: Moments, inputs: IndexArray) -> tuple[FloatArray, FloatArray]:
    """Return the slopes of all regressors, and of the velocities, on the ``inputs``."""
    if not len(inputs):
        return sums.gram[:, inputs], sums.cross[:, inputs]
    scale, correlation = to_correlation(sums.gram[np.ix_(inputs, inputs)])
    rounding = _ROUNDING * np.abs(sums.state[inputs]) * np.sqrt(sums.duration)
    weights = np.divide(1, scale, out=np.zeros_like(scale), where=scale > rounding)
    inverse = np.linalg.pinv(correlation, _COLLINEAR, hermitian=True)
    inverse *= np.outer(weights, weights)
    return sums.gram[:, inputs] @ inverse, sums.cross[:, inputs] @ inverse


def standardize(
    sums: Moments, columns: Columns, inputs: IndexArray, extra: IndexArray | None = None
) -> tuple[FloatArray, FloatArray, FloatArray]:
    """Return the means of a ``Design`` given ``inputs``, and ``extra`` terms."""
    gram, cross, square = sums.gram, sums.cross, sums.square
    if len(inputs):
        on_states, on_moves = regress(sums, inputs)
        square = square - on_moves @ cross[:, inputs].T
        cross = cross - on_moves @ gram[inputs]
        gram = gram - on_states @ gram[inputs]
    kept, series = columns.own, columns.series
    moves = sums.step / columns.scale
    states = (1 / columns.scale).take(np.arange(len(kept)), mode="wrap")
    if extra is not None:
        kept, states = np.append(kept, extra), np.append(states, np.ones(len(extra)))

    def scaled(
        total: FloatArray, i: IndexArray, j: IndexArray, *units: FloatArray
    ) -> FloatArray:
        part = total.take(i, 0).take(j, 1)
        part *= units[0][:, None] / sums.duration
        part *= units[1]
        return part

    return (
        scaled(gram, kept, kept, states, states),
        scaled(cross, series, kept, moves, states),
        scaled(square, series, series, moves, moves),
    )


def design_of(sums: Moments, columns: Columns, spans: FloatArray) -> Design:
    """Return the regression on the series' own blocks, given the inputs in use."""
    return Design(sums.count, spans, *standardize(sums, columns, columns.inputs))


def check_exog_leaves(design: Design, sums: Moments, columns: Columns) -> None:
    """Refuse inputs that leave nothing of a series to fit."""
    if not len(columns.exog):
        return
    if sums.count <= len(columns.inputs) + 2:
        raise TooLittleData(
            f"X has {sums.count} transitions, too few for {len(columns.exog)} columns "
            "of exog. Pass more rows, or fewer inputs."
        )
    whole = sums.gram.diagonal()[columns.series] / (sums.duration * columns.scale**2)
    is_explained = design.gram.diagonal()[: design.size] < _COLLINEAR * whole
    if is_explained.any():
        raise TooLittleData(
            f"exog repeats the series at position {columns.series[is_explained][0]} "
            "of X, so their effects cannot be told apart. Drop it from one of them."
        )


def shown_waves(
    sums: Moments, plan: Plan, n_spans: int, waves: IndexArray
) -> IndexArray:
    """Return those of the plan's ``waves`` that the rows show.

    A strong wave passes for noise in the test of another, so the rest are tested again.
    """
    shown = waves[:0]
    while len(rest := np.setdiff1d(waves, shown)):
        columns = Columns.of(sums, plan, n_spans, rest)
        if not len(columns.series):
            break
        inputs = Columns.of(sums, plan, n_spans, shown).inputs
        means = standardize(sums, columns, inputs, columns.waves)
        if not len(more := rest[_seasons.shown(*means, sums.count, len(rest))]):
            break
        shown = np.union1d(shown, more)
    return shown
