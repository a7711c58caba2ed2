"""One-step forecasts, solved when first asked for."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np

from ouslope._linalg import EPS, or_infinite
from ouslope._state import Lazy
from ouslope._typing import FloatArray
from ouslope._units import Units
from ouslope.covariance._regression import (
    N_PROBES,
    LinearRule,
    PairSums,
    blend_weights,
    blended_coefficients,
    redundancy,
)
from ouslope.covariance._sample import Sample, effective_share
from ouslope.covariance._sums import Sums, column_dots, total

_FEW_ROWS = 5  # what a short random walk's own mean gains, in rows, by hindsight


@dataclass(frozen=True)
class Stretch:
    """Sums over the transitions of some rows.

    ``own`` holds for each series the count and the sums of ``x``, ``Δx``, ``x²``,
    ``x Δx`` and ``Δx²``. ``joint`` regresses ``Δx`` on all the levels. ``changes``
    holds the first few ``Δx``.
    """

    own: FloatArray
    joint: PairSums | None
    changes: FloatArray

    @classmethod
    def of(cls, sample: Sample, start: int, stop: int, *, coupled: bool) -> Self:
        own, joint = np.zeros((6, sample.n_features)), None
        changes = np.empty((0, sample.n_features))
        for x, after in sample.transitions(start, stop):
            dx = after - x
            if len(changes) < N_PROBES:
                changes = np.vstack([changes, dx[: N_PROBES - len(changes)]])
            own[0] += len(x)
            own[5] += column_dots(dx, dx)
            if coupled:
                part = PairSums.of_pairs([(x, dx)])
                joint = part if joint is None else joint + part
            else:
                own[1:5] += total(x), total(dx), column_dots(x, x), column_dots(x, dx)
        if joint is not None:
            gram, cross = joint.gram, joint.cross
            own[1:5] = cross.x, cross.y, gram.xy.diagonal(), cross.xy.diagonal()
        return cls(own, joint, changes)


def learn_changes(sample: Sample, units: Units) -> tuple[Lazy[LinearRule], Sums | None]:
    """Return the rule for the next change, and the sums of the rows if they are free.

    Of a sample that is not in memory, only sums wait for the rule to be asked for.
    """
    if sample.in_memory:
        return Lazy(
            lambda: solve_changes(*_halves(sample), units, sample.pooled_memory)
        ), None
    early, late = _halves(sample)
    rule = Lazy(partial(solve_changes, early, late, units, sample.pooled_memory))
    if not (early.joint and late.joint and sample.linked.all()):
        return rule, None
    last = sample.sums(sample.n_rows - 1)
    return rule, early.joint.gram + late.joint.gram + last


def solve_changes(
    early: Stretch, late: Stretch, units: Units, memory: float
) -> LinearRule:
    """Predict the change of each series from its own level, then from the others'.

    The first stage blends persistence, the mean and each series' own AR(1). The second
    regresses what is left on all the levels, if there are more transitions than series.
    Both stay with the plain rule unless the later half of the rows, predicted from the
    earlier, clearly speaks against it. The reverse would leak: a random walk's early
    steps do point towards its later mean.
    """
    slopes = np.zeros(0)
    if units.varying.any():
        n_alike = redundancy(np.vstack([early.changes, late.changes]))
        slopes = _own_pull(early.own, late.own, n_alike)
        if early.joint and late.joint:
            halves, own = (early.joint, late.joint), early.own + late.own
            coupling = _coupling(halves, own, slopes, memory, n_alike)
            slopes = coupling + np.diag(slopes) if coupling.any() else slopes
    return LinearRule(units, slopes * units.scale, 0 * units.location, units.varying)


def _own_pull(early: FloatArray, late: FloatArray, n_alike: float) -> FloatArray:
    """Return each series' expected change per unit of its own level."""
    whole = early + late
    # Each series' error counts relative to its mean squared change.
    weights = whole[0] / or_infinite(whole[5])
    mean, rules = _own_rules(early)
    count, x, dx, xx, xdx, _ = late
    gram = (xx - 2 * mean * x + count * mean**2) * weights
    gains = rules @ ((xdx - mean * dx) * weights)
    excess = (rules * gram) @ rules.T - gains - gains[:, None]
    # In these weights persistence errs by 1 per entry, and on white noise the mean by
    # 1/2. A few rows look closer to their own mean than new ones will be.
    errors = whole[3] / np.maximum(whole[5], EPS * whole[0])
    plain = int(errors.mean() * (1 + _FEW_ROWS / whole[0, 0]) < 1)
    return blend_weights(excess, plain, n_alike / (1 + plain)) @ _own_rules(whole)[1]


def _coupling(
    halves: tuple[PairSums, PairSums],
    own: FloatArray,
    pull: FloatArray,
    memory: float,
    n_alike: float,
) -> FloatArray:
    """Return what all the levels add to ``pull``."""
    count, _, _, xx, xdx, dxdx = own
    left = (dxdx - 2 * pull * xdx + pull**2 * xx) / count
    unit = np.sqrt(np.where(left > EPS * dxdx / count, left, 1))

    def residuals(half: PairSums) -> PairSums:
        y = (half.cross.y - pull * half.gram.x) / unit
        xy = (half.cross.xy - pull * half.gram.xy) / unit
        return replace(half, cross=replace(half.cross, y=y, xy=xy))

    split, share = (
        (residuals(halves[0]), residuals(halves[1])),
        effective_share(memory**2),
    )
    return blended_coefficients([split], share, n_alike, intercept=False) * unit


def _halves(sample: Sample) -> tuple[Stretch, Stretch]:
    """Sum the earlier and the later half of the transitions."""
    n_transitions = int(np.count_nonzero(sample.linked))
    middle = n_transitions // 2
    if n_transitions < len(sample.linked):
        middle = int(np.flatnonzero(sample.linked)[middle])
    coupled = n_transitions > sample.n_features > 1
    return (
        Stretch.of(sample, 0, middle, coupled=coupled),
        Stretch.of(sample, middle, sample.n_rows, coupled=coupled),
    )


def _own_rules(sums: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Return the means, and the pulls of persistence, the mean and each AR(1)."""
    count, x, dx, xx, xdx, _ = sums
    mean = x / count
    spread = xx - mean * x
    moved = spread > EPS * count * xx
    slope = np.divide(xdx - mean * dx, spread, out=np.zeros_like(x), where=moved)
    return mean, np.array([np.zeros_like(x), -np.ones_like(x), np.clip(slope, -2, 0)])
