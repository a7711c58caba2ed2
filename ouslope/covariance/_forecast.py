"""One-step forecasts, solved when first asked for."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from ouslope._typing import FloatArray
from ouslope.covariance._regression import (
    N_PROBES,
    Regression,
    blend_weights,
    blended_coefficients,
    redundancy,
)
from ouslope.covariance._sample import Sample, Units, effective_share
from ouslope.covariance._sums import Sums, column_dots, total


@dataclass(frozen=True)
class Stretch:
    """Sums over the transitions of some rows.

    ``own`` holds for each series the count and the sums of ``x``, ``Δx``, ``x²``,
    ``x Δx`` and ``Δx²``. ``joint`` regresses ``Δx`` on all the levels. ``changes``
    holds the first few ``Δx``.
    """

    own: FloatArray
    joint: Regression | None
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
                part = Regression.of_pairs([(x, dx)])
                joint = part if joint is None else joint + part
            else:
                own[1:5] += total(x), total(dx), column_dots(x, x), column_dots(x, dx)
        if joint is not None:
            gram, cross = joint.gram, joint.cross
            own[1:5] = cross.x, cross.y, gram.xy.diagonal(), cross.xy.diagonal()
        return cls(own, joint, changes)


class Forecaster:
    """Predicts the change of each series from its own level, then from the others'.

    The first stage blends persistence, the mean and each series' own AR(1). The second
    regresses what is left on all the levels, if there are more transitions than series.
    Both stay with the plain rule unless the later half of the rows, predicted from the
    earlier, clearly speaks against it. The reverse would leak: a random walk's early
    steps do point towards its later mean.

    Of a sample that is not in memory, only the sums are kept. ``row_sums`` then offers
    those of its rows, if they come for free.
    """

    def __init__(self, sample: Sample, units: Units) -> None:
        self.units = units
        self.row_sums: Sums | None = None
        if sample.in_memory:
            self._sample = sample
            return
        early, late = self._halves = _halves(sample)
        if early.joint and late.joint and sample.linked.all():
            last = Sums.of_rows(sample.chunks(sample.n_rows - 1))
            self.row_sums = early.joint.gram + late.joint.gram + last

    def __call__(self, rows: NDArray[Any]) -> FloatArray:
        if not self.units.varying.any():
            return rows.astype(float)
        levels = self.units.apply(rows)
        if self._coupling is None:
            change = levels * (self._pull * self.units.scale)
        else:
            change = levels @ self._coupling
        if self.units.varying.all():
            change += rows
            return change
        forecast = rows.astype(float)
        forecast[:, self.units.varying] += change
        return forecast

    @cached_property
    def _halves(self) -> tuple[Stretch, Stretch]:
        return _halves(self._sample)

    @cached_property
    def _redundancy(self) -> float:
        return redundancy(np.vstack([half.changes for half in self._halves]))

    @cached_property
    def _pull(self) -> FloatArray:
        """Each series' expected change per unit of its own level."""
        early, late = (half.own for half in self._halves)
        whole = early + late
        # Each series' error counts relative to its mean squared change.
        weights = whole[0] / np.where(whole[5] > 0, whole[5], np.inf)
        mean, rules = _own_rules(early)
        count, x, dx, xx, xdx, _ = late
        gram = (xx - 2 * mean * x + count * mean**2) * weights
        gains = rules @ ((xdx - mean * dx) * weights)
        excess = (rules * gram) @ rules.T - gains - gains[:, None]
        # In these weights persistence errs by 1 per entry, and on white noise the mean
        # by 1/2. A few rows look closer to their own mean than new ones will be.
        errors = whole[3] / np.maximum(whole[5], np.finfo(float).eps * whole[0])
        plain = int(errors.mean() * (1 + 5 / whole[0, 0]) < 1)
        blend = blend_weights(excess, plain, self._redundancy / (1 + plain))
        return blend @ _own_rules(whole)[1]

    @cached_property
    def _coupling(self) -> FloatArray | None:
        """What takes standard levels to changes, if the series help one another."""
        early, late = self._halves
        if early.joint is None or late.joint is None:
            return None
        count, _, _, xx, xdx, dxdx = early.own + late.own
        left = (dxdx - 2 * self._pull * xdx + self._pull**2 * xx) / count
        unit = np.sqrt(np.where(left > np.finfo(float).eps * dxdx / count, left, 1))

        def residuals(half: Regression) -> Regression:
            y = (half.cross.y - self._pull * half.gram.x) / unit
            xy = (half.cross.xy - self._pull * half.gram.xy) / unit
            return replace(half, cross=replace(half.cross, y=y, xy=xy))

        coefficients = blended_coefficients(
            [(residuals(early.joint), residuals(late.joint))],
            effective_share(self.units.pooled_memory**2),
            self._redundancy,
            intercept=False,
        )
        if not coefficients.any():
            return None
        return (coefficients * unit + np.diag(self._pull)) * self.units.scale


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
    moved = spread > np.finfo(float).eps * count * xx
    slope = np.divide(xdx - mean * dx, spread, out=np.zeros_like(x), where=moved)
    return mean, np.array([np.zeros_like(x), -np.ones_like(x), np.clip(slope, -2, 0)])
