"""Find the values, such as -999, that stand for "missing".

Distance alone proves nothing, since heavy tails are data too. A code lies beyond a gap
at an end of its column, and also looks typed or recurs as no value near it does.
"""

import re
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ouslope._core._extremes import find_breaks, rank_extremes
from ouslope._typing import BoolArray, FloatArray, IndexArray
from ouslope.exceptions import PathWarning

_MAX_CODES = 3  # at each end of a column: files tell apart a few kinds of "missing"
_NEIGHBOURS = 10  # the distinct values after a gap, whose span is its yardstick
N_EXTREMES = _MAX_CODES + _NEIGHBOURS
_GAP = 2.0  # in such spans; a Gaussian column has one at about 5 deviations
_WIDE_GAP = 20.0  # where the yardstick is a few levels, as for counts and dummies
_BEYOND_CEILING = 0.1  # of the column's range; a ceiling such as 100% lies closer
_FILL_GAP = 1e12  # no tail reaches this far, but fill values such as 1e20 do
_LEAST_ROUND = 99  # smaller round numbers are common in rounded data
_REPEATS = 2  # times those of any neighbour, which ``ffill`` repeats just as often
# The digits of 999, 9999.9, 9998, 8888 and -999.25; of the limits of integers; and of
# netCDF's fill value and the limits of floats.
_TYPED = re.compile(
    r"9{3,}8?|8{4,}|7{4,}|99925|3276[78]|65535|214748364[78]|996921|3402823|1797693"
)
_WHOLE_DIGITS = 10  # those of the limits of 32-bit integers
_FLOAT_DIGITS = 7  # those that float32 keeps
_ROUND = re.compile(r"\d|99")

Codes = dict[int, list[float]]  # for each column that has any


def list_codes(rows: NDArray[Any]) -> Codes:
    """Return the codes of each column, from one pass that copies nothing."""
    return judge_extremes(*rank_extremes(rows, N_EXTREMES))


def judge_extremes(values: FloatArray, counts: IndexArray) -> Codes:
    """Return the codes among the ``N_EXTREMES`` that ``rank_extremes`` gave."""
    codes: Codes = {}
    for side, column, place in find_breaks(values, _NEIGHBOURS, _GAP):
        sign, ranked = 1 - 2 * side, values[side, column]
        far_end = -values[1 - side, column, _MAX_CODES]
        for k in _judge(ranked, counts[side, column], place, sign, far_end):
            if sign * ranked[k] not in codes.setdefault(column, []):
                codes[column].append(float(sign * ranked[k]))
    return codes


def mark_codes(rows: NDArray[Any], codes: Codes) -> BoolArray:
    """Mark the cells of ``rows`` that hold one of their column's ``codes``."""
    if not codes:
        return np.ndarray(rows.shape, bool, bytes(1), strides=(0, 0))
    marked = np.zeros(rows.shape, dtype=bool)
    for column, values in codes.items():
        marked[:, column] = np.isin(rows[:, column], values)
    return marked


def warn_of_codes(
    rows: NDArray[Any],
    marked: BoolArray,
    names: Sequence[Any] | None = None,
    *,
    owner: str = "X",
    stacklevel: int = 4,
) -> None:
    """Quote the largest of the ``marked`` cells, if any; ``names`` label columns."""
    at, columns = np.nonzero(marked)
    if not len(at):
        return
    values = rows[at, columns]
    worst = np.argmax(np.abs(values))
    column = int(columns[worst])
    count = np.count_nonzero((columns == column) & (values == values[worst]))
    name = column if names is None else names[column]
    others = f", as do {len(at) - count} other such cell(s)" * bool(len(at) > count)
    warnings.warn(
        f"Column {name!r} of {owner} holds {values[worst]:.7g} in {count} row(s), far "
        f"from its other values. That looks like a code for 'missing', and counts as a "
        f"hole{others}. Replace codes by NaN to be rid of this warning.",
        PathWarning,
        stacklevel=stacklevel + 1,
    )


def _judge(
    ranked: FloatArray, counts: IndexArray, place: int, sign: int, far_end: float
) -> list[int]:
    """Return which of the values up to ``place``, where the gap is, are codes."""
    after = slice(place + 1, place + 1 + _NEIGHBOURS)
    near = ranked[after][counts[after] > 0].tolist()
    span, is_varied = near[0] - near[-1], len(near) == _NEIGHBOURS

    def is_code(value: float, count: int) -> bool:
        gap = value - near[0]
        is_wide = gap > _WIDE_GAP * span
        if _TYPED.fullmatch(_digits(value)):
            return abs(value) >= _LEAST_ROUND and (is_wide or (is_varied and value > 0))
        if value <= 0:  # towards zero lie dry days, closed shops and floors
            return False
        if _is_round(value):
            if value > _FILL_GAP * max(abs(near[0]), span, 1):
                return True
            # A large count is round by chance, and lots are round by design.
            is_odd = sign < 0 or count > 1 or any(x % 1 for x in near)
            is_odd &= gap > _BEYOND_CEILING * (near[0] - far_end)
            if is_odd and is_varied and 2 * sum(map(_is_round, near)) < len(near):
                return True
            if sign < 0 and is_wide and near[0] <= 0:  # the only negative value
                return True
        recurs = count > _REPEATS * counts[after].max()
        return bool(is_varied and recurs and gap > near[0] - far_end)

    return [k for k in range(place + 1) if is_code(float(ranked[k]), int(counts[k]))]


def _is_round(value: float) -> bool:
    return abs(value) >= _LEAST_ROUND and bool(_ROUND.fullmatch(_digits(value)))


def _digits(value: float) -> str:
    """Return the significant digits, as they were before any cast to float32."""
    is_whole = value % 1 == 0 and abs(value) < 10**_WHOLE_DIGITS
    text = f"{abs(value):.{(_WHOLE_DIGITS if is_whole else _FLOAT_DIGITS) - 1}e}"
    return text.partition("e")[0].replace(".", "").rstrip("0")
