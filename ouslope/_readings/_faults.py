"""Faulty readings: codes for "missing", and spikes that come straight back."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import gammainc, ndtri

from ouslope._core._leaps import mark_spikes
from ouslope._input._codes import list_codes
from ouslope._moments import Chunk, Source
from ouslope._moments._moments import M
from ouslope._moments._reservoir import draw
from ouslope._moments._residuals import quantiles
from ouslope._moments._views import View
from ouslope._process import Process
from ouslope._readings._links import links_of
from ouslope._state import stored
from ouslope._typing import BoolArray, FloatArray, IndexArray

_ENOUGH = 30  # moves, for a scale that is seldom off by a half
_SAMPLED = 1024  # moves, which give a scale to 4%
_LEVEL = 0.002  # of each of two tests, so that 99% of jumpy paths keep every cell
# Of the leaps, that must return. Under heavy tails and volatile spells a tenth do.
RETURNING = 1 / 3
_LEAP = 3.0  # mean moves; a code is further than that even from a series without memory
_USUAL = 2.0  # ranges between the deciles, or five Gaussian deviations
FEW_ROWS = 41  # fewer have no bulk of their own for a code to stand out from
# Scales of the fitted rows. They lend new rows a bulk that none leaves by chance.
_BULK = np.linspace(-10, 10, FEW_ROWS)[:, None]


@stored("faults")
@dataclass(frozen=True)
class Faults:
    """What tells a faulty reading from a true one. It merges."""

    codes: FloatArray = field(default_factory=lambda: np.empty((0, 2)))  # column, value
    # By series: the moves seen; that times the centre, the memory and the scale of the
    # noise; the leaps; and those that returned.
    sums: FloatArray | float = 0.0

    @classmethod
    def codes_of(cls, rows: NDArray[Any], known: Process | None) -> Self:
        """Find the codes in rows that follow those of a ``known`` process."""
        if known is not None and len(rows) < FEW_ROWS:
            units, scale = known.units, np.zeros(rows.shape[1])
            scale[units.varying] = units.scale
            rows = np.vstack([units.location + _BULK * scale, rows])
        codes = list_codes(rows)
        pairs = [(j, x) for j, values in codes.items() for x in values]
        kept = [(j, x) for j, x in pairs if _is_leapt_to(rows[:, j], x, codes[j])]
        return cls(np.reshape(kept, (-1, 2)))

    @classmethod
    def of(
        cls, bounds: IndexArray, step: float, known: Process | None, chunk: Chunk
    ) -> Self:
        """Find the codes in a chunk, and count the leaps and returns of the rest."""
        codes = cls.codes_of(chunk.rows, known) + cls(false_starts(chunk))
        gaps = links_of(chunk, bounds, step) / step
        rows = codes.mask(chunk.rows, gaps)
        counts, rule = _measure(rows, gaps)
        marked = np.zeros(rows.shape, np.uint8)
        leaps = mark_spikes(rows, gaps, rule, marked, False)
        return replace(codes, sums=np.vstack([counts, counts * rule, leaps]))

    def __add__(self, other: Self) -> Self:
        codes = np.unique(np.vstack([self.codes, other.codes]), axis=0)
        return type(self)(codes, self.sums + other.sums)

    def __bool__(self) -> bool:
        return len(self.codes) > 0 or self.rule is not None

    @property
    def rule(self) -> FloatArray | None:
        """That of ``mark_spikes``, if more leaps return than true jumps would."""
        if isinstance(self.sums, float):
            return None
        counts, (leaps, returns) = np.maximum(self.sums[0], 1), self.sums[4:]
        chance = leaps**2 / counts  # that another jump follows at once

        def stand_out(leaps: Any, returns: Any, chance: Any, level: float) -> Any:
            p_value = gammainc(np.maximum(returns, 1), chance)
            return (returns > RETURNING * leaps) & (p_value < level)

        is_faulty = stand_out(leaps, returns, chance, _LEVEL / len(counts))
        if stand_out(leaps.sum(), returns.sum(), chance.sum(), _LEVEL):
            is_faulty |= returns > 0
        return self.sums[1:4] / counts * is_faulty if is_faulty.any() else None

    def mask(
        self, rows: NDArray[Any], gaps: FloatArray, *, is_causal: bool = False
    ) -> NDArray[Any]:
        """Return the rows with NaN for their faults; ``gaps`` are in typical steps."""
        if not self:
            return rows
        marked = np.zeros(rows.shape, dtype=bool)
        for column, value in self.codes.tolist():
            marked[:, int(column)] |= rows[:, int(column)] == value
        rows = np.where(marked, np.nan, rows)
        if (rule := self.rule) is not None:
            mark_spikes(rows, gaps, rule, marked.view(np.uint8), is_causal)
            rows[marked] = np.nan
        return rows


def false_starts(chunk: Chunk) -> FloatArray:
    """Return the column and the value of each first reading that is no start.

    It lies further from all the others than they span, and the whole next row is usual,
    whereas a far start would decay. No leap leads to such a reading, so it is no spike.
    """
    if chunk.offset or len(chunk.rows) < FEW_ROWS:
        return np.empty((0, 2))
    (first, second), rest = chunk.rows[:2].astype(float), chunk.rows[1:]
    low, high = np.fmin.reduce(rest).astype(float), np.fmax.reduce(rest).astype(float)
    is_false = np.abs(first - low / 2 - high / 2) > 3 * (high / 2 - low / 2)
    if is_false.any():
        lower, upper = quantiles(rest[:: len(rest) // _SAMPLED + 1], np.c_[[0.1, 0.9]])
        is_far = np.abs(second - lower / 2 - upper / 2) > _USUAL * (upper - lower)
        is_false &= (high > low) & ~is_far.any()
    return np.column_stack([np.flatnonzero(is_false), first[is_false]])


def _is_leapt_to(series: NDArray[Any], value: float, codes: list[float]) -> bool:
    """Return whether a series leaps to ``value``, rather than drifts to a ceiling."""
    is_true = ~(np.isnan(series) | np.isin(series, codes))
    true, near = series[is_true].astype(float), np.cumsum(is_true)[series == value]
    before = true[np.maximum(np.unique(near) - 1, 0)]
    return bool(
        np.median(np.abs(value - before)) > _LEAP * np.abs(np.diff(true)).mean()
    )


def _measure(rows: NDArray[Any], gaps: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Return each series' number of moves, and its robust centre, memory and scale."""
    index, d = np.flatnonzero(gaps > 0), rows.shape[1]
    if len(index) < _ENOUGH:
        return np.zeros(d), np.zeros((3, d))
    drawn = index[draw(index, _SAMPLED / len(index))]
    centre = quantiles(rows[drawn].astype(float), 0.5)
    starts, ends = rows[drawn] - centre, rows[drawn + 1] - centre
    is_far = np.abs(starts) > quantiles(np.abs(starts), 0.5)
    memory = np.nan_to_num(quantiles(ends / np.where(is_far, starts, np.nan), 0.5))
    memory = memory.clip(0, 1)
    # A series that is unchanged on most days is measured by the days it moves.
    sizes = np.where(ends == starts, np.nan, np.abs(ends - memory * starts))
    scale = quantiles(sizes, 0.5) / ndtri(0.75)
    n_moves = np.count_nonzero(sizes >= 0, axis=0)
    rule = np.where(n_moves >= _ENOUGH, [centre, memory, scale], 0)
    return (n_moves >= _ENOUGH) * n_moves * (len(index) / len(drawn)), rule


@dataclass(frozen=True)
class Tally:
    """The faults that were masked, and the one furthest from its series' median."""

    count: int = 0
    worst: tuple[float, int, float] = (0.0, 0, 0.0)  # in deviations; column; value

    def __add__(self, other: Self) -> Self:
        return type(self)(self.count + other.count, max(self.worst, other.worst))

    def describe(self, names: list[Any]) -> str:
        _, column, value = self.worst
        return (
            f"{self.count} reading(s) look like faulty outliers or codes for "
            f"'missing', and count as holes. The worst is {value:.7g} in column "
            f"{names[column]!r}. Replace them by NaN to be rid of this warning, or "
            "leave 'faults' out of adjust if they are true."
        )


class Masked(View):
    """Rows with NaN in the place of their faults."""

    def __init__(self, source: Source, bounds: IndexArray, faults: Faults) -> None:
        super().__init__(source)
        self._mask = partial(_mask, faults, bounds, source.first_step)

    def reduce(self, read: Callable[[Chunk], M], name: str) -> M:
        return self._source.reduce(partial(_read_masked, self._mask, read), name)

    def tally(self, is_continued: bool) -> Tally:
        """Count the faults; the first row is not new if a stream ``is_continued``."""
        return self._source.reduce(partial(_tally, self._mask, is_continued), "faults")


def _mask(faults: Faults, bounds: IndexArray, step: float, chunk: Chunk) -> Chunk:
    gaps = links_of(chunk, bounds, step) / step
    return replace(chunk, rows=faults.mask(chunk.rows, gaps))


def _read_masked(
    mask: Callable[[Chunk], Chunk], read: Callable[[Chunk], M], chunk: Chunk
) -> M:
    return read(mask(chunk))


def _tally(mask: Callable[[Chunk], Chunk], is_continued: bool, chunk: Chunk) -> Tally:
    rows = mask(chunk).rows
    marked: BoolArray = np.isnan(rows) & ~np.isnan(chunk.rows)
    marked[0] &= not (chunk.offset or is_continued)
    at, columns = np.nonzero(marked)
    if not len(at):
        return Tally()
    lower, middle, upper = quantiles(rows, np.array([[0.25], [0.5], [0.75]]))[
        :, columns
    ]
    values = chunk.rows[at, columns]
    sizes = np.abs(values - middle) / np.where(upper > lower, upper - lower, 1)
    k = np.argmax(sizes := np.nan_to_num(sizes, nan=np.inf))
    return Tally(len(at), (float(sizes[k]), int(columns[k]), float(values[k])))
