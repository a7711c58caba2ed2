"""Turn codes for "missing" into holes, in the rows of a fit and in later ones."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from ouslope._core._extremes import rank_extremes
from ouslope._input._codes import (
    N_EXTREMES,
    Codes,
    judge_extremes,
    list_codes,
    mark_codes,
    warn_of_codes,
)
from ouslope._input._paths import Paths
from ouslope._input._steps import between_complete, count_steps
from ouslope._state import stored
from ouslope._typing import FloatArray

_BITS = 17  # five digits of each extreme are kept, so that no row can be read off
_CENTS = 100  # a typed code has at most two decimals
_ROUNDING = 2e-7  # of float32


@stored("screen")
@dataclass(frozen=True)
class Screen:
    """What a fit saw at the ends of its columns, so that one new row can be judged.

    Both arrays have the columns of the rows, and NaN in their unused places.
    """

    codes: FloatArray
    extremes: FloatArray  # the other values: the highest, then the lowest

    @classmethod
    def of(cls, rows: NDArray[Any]) -> tuple[Self, Codes]:
        """Return the screen that ``rows`` teach, and their own codes."""
        values, counts = rank_extremes(rows, N_EXTREMES)
        found = judge_extremes(values, counts)
        extremes = np.concatenate([values[0].T, -values[1].T])
        extremes[np.isinf(extremes)] = np.nan
        if found:
            extremes[mark_codes(extremes, found)] = np.nan
        fractions, exponents = np.frexp(extremes)
        extremes = np.ldexp(np.trunc(fractions * 2**_BITS), exponents - _BITS)
        depth = max(map(len, found.values()), default=0)
        codes = np.full((depth, rows.shape[1]), np.nan)
        for column, listed in found.items():
            codes[: len(listed), column] = listed
        return cls(codes, extremes), found

    def find(self, rows: NDArray[Any]) -> Codes:
        """Return the codes of new rows, judged together with those of the fit."""
        if not (rank_extremes(rows, 1)[0][..., 0] > self._reach).any():
            return self._with_known({})
        beyond = rows[self._beyond(rows).any(axis=1)]
        return self._with_known(list_codes(np.vstack([self.extremes, beyond])))

    def find_each(self, rows: NDArray[Any]) -> Codes:
        """Judge each value alone, so that it does not matter how a stream is cut."""
        at, columns = np.nonzero(self._beyond(rows))
        values = rows[at, columns].astype(float)
        cents = values % 1 * _CENTS
        short = np.abs(cents - cents.round()) / _CENTS <= _ROUNDING * np.abs(values)
        found: Codes = {}
        for j, value in set(zip(columns[short].tolist(), values[short], strict=True)):
            column = np.append(self.extremes[:, j], value)[:, None]
            if value in list_codes(column).get(0, []):
                found.setdefault(j, []).append(value)
        return self._with_known(found)

    @property
    def _reach(self) -> FloatArray:
        """How far each column and its negative may go, too near to make a gap."""
        ends = self.extremes.reshape(2, N_EXTREMES, -1) * [[[1]], [[-1]]]
        top = np.fmax.reduce(ends, axis=1)
        return np.asarray(top + (top / 2 - np.fmin.reduce(ends, axis=1) / 2))

    def _beyond(self, rows: NDArray[Any]) -> NDArray[Any]:
        low, high = np.fmin.reduce(self.extremes), np.fmax.reduce(self.extremes)
        return np.asarray((rows < low) | (rows > high))

    def _with_known(self, found: Codes) -> Codes:
        for codes in self.codes:
            for j in np.flatnonzero(~np.isnan(codes)).tolist():
                found.setdefault(j, []).append(codes[j])
        return found


def blank_codes(
    paths: Paths,
    codes: Codes,
    names: Sequence[Any] | None,
    *,
    owner: str = "X",
    warn: bool = True,
    stacklevel: int = 4,
) -> tuple[Paths, int]:
    """Return ``paths`` with NaN for the ``codes``, and how many the input had."""
    if not codes or not (marked := mark_codes(paths.rows, codes)).any():
        return paths, 0
    given = slice(paths.n_carried, None)
    if warn:
        warn_of_codes(
            paths.rows[given], marked[given], names, owner=owner, stacklevel=stacklevel
        )
    complete = paths.complete & ~marked.any(axis=1)
    transitions = between_complete(paths.steps, complete)
    blanked = replace(
        paths,
        rows=np.where(marked, np.nan, paths.rows),
        complete=complete,
        transitions=transitions,
        n_transitions=count_steps(transitions),
    )
    return blanked, int(marked[given].sum())
