"""One-step forecasts, from sums taken at fit and solved when first asked for."""

from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ouslope._typing import FloatArray
from ouslope.covariance._regression import (
    Regression,
    blend_weights,
    blended_coefficients,
)
from ouslope.covariance._sample import Sample, Units, effective_share
from ouslope.covariance._sums import Sums, column_dots, total


class Forecaster:
    """Predicts the change of each series from its own level, then from the others'.

    The first stage blends persistence, the mean and each series' own AR(1). The second
    regresses what is left on all the levels, if there are more transitions than series.
    Both stay with the plain rule unless held-out rows clearly speak against it.
    """

    def __init__(self, sample: Sample, units: Units) -> None:
        self.units = units
        n_transitions = int(np.count_nonzero(sample.linked))
        coupled = n_transitions > sample.n_features > 1
        middle = _middle(sample, n_transitions)
        # For each half and series: the count, then the sums of x, Δx, x², x Δx, Δx².
        self.own = np.zeros((2, 6, sample.n_features))
        self.halves: list[Regression] = []
        for own, span in zip(
            self.own, [(0, middle), (middle, sample.n_rows)], strict=True
        ):
            half = None
            for x, after in sample.transitions(*span):
                dx = after - x
                own[0] += len(x)
                own[1:3] += total(x), total(dx)
                own[3:] += column_dots(x, x), column_dots(x, dx), column_dots(dx, dx)
                if coupled:
                    part = Regression.of_pairs([(x, dx)])
                    half = part if half is None else half + part
            if half is not None:
                self.halves.append(half)
        self.redundancy = 1.0

    def sums_of_rows(self, sample: Sample) -> Sums | None:
        """Return the sums of all rows, if only one is missing from those kept here."""
        if not (self.halves and sample.linked.all()):
            return None
        last = Sums.of_rows(sample.chunks(sample.n_rows - 1))
        return self.halves[0].gram + self.halves[1].gram + last

    def allow_for(self, covariance: FloatArray) -> None:
        """Note how many series move alike: their errors are not separate evidence."""
        if len(covariance):
            squares = np.vdot(covariance, covariance)
            self.redundancy = float(squares / np.sum(np.diag(covariance) ** 2))

    def __call__(self, rows: NDArray[Any]) -> FloatArray:
        levels = self.units.apply(rows)
        change = levels * self._pull
        if self.halves:
            change += levels @ self._coupling
        forecast = rows.astype(float)
        forecast[:, self.units.varying] += change * self.units.scale
        return forecast

    @cached_property
    def _weights(self) -> FloatArray:
        """Each series' weight in an error: one over its mean squared change."""
        count, *_, squares = self.own.sum(axis=0)
        return np.asarray(count / np.where(squares > 0, squares, np.inf))

    @cached_property
    def _pull(self) -> FloatArray:
        """Each series' expected change per unit of its own level."""
        excess = np.zeros((3, 3))
        for train, test in self.own, self.own[::-1]:
            mean, rules = _own_rules(train)
            count, x, dx, xx, xdx, _ = test
            gram = (xx - 2 * mean * x + count * mean**2) * self._weights
            gains = rules @ ((xdx - mean * dx) * self._weights)
            excess += (rules * gram) @ rules.T - gains - gains[:, None]
        plain = int(excess[1, 1] < 0)
        # In these weights persistence errs by 1 per entry, and the mean by about 1/2.
        noise = self.redundancy / (1 + plain)
        weights = blend_weights(excess, plain, noise)
        return weights @ _own_rules(self.own.sum(axis=0))[1]

    @cached_property
    def _coupling(self) -> FloatArray:
        """The regression on all the levels of what ``_pull`` leaves."""
        count, _, _, xx, xdx, dxdx = self.own.sum(axis=0)
        left = (dxdx - 2 * self._pull * xdx + self._pull**2 * xx) / count
        unit = np.sqrt(np.where(left > np.finfo(float).eps * dxdx / count, left, 1))

        def residuals(half: Regression) -> Regression:
            y = (half.cross.y - self._pull * half.gram.x) / unit
            xy = (half.cross.xy - self._pull * half.gram.xy) / unit
            return replace(half, cross=Sums(half.cross.count, half.cross.x, y, xy))

        first, second = map(residuals, self.halves)
        share = effective_share(self.units.pooled_memory**2)
        return unit * blended_coefficients(
            (first, second), share, self.redundancy, intercept=False
        )


def _middle(sample: Sample, n_transitions: int) -> int:
    """Return the row that has half of the transitions before it."""
    if n_transitions == len(sample.linked):
        return n_transitions // 2
    return int(np.flatnonzero(sample.linked)[n_transitions // 2])


def _own_rules(sums: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Return the means, and the pulls of persistence, the mean and each AR(1)."""
    count, x, _, xx, xdx, _ = sums
    mean = x / count
    spread = xx - mean * x
    moved = spread > np.finfo(float).eps * count * xx
    slope = np.divide(xdx - mean * sums[2], spread, out=np.zeros_like(x), where=moved)
    return mean, np.array([np.zeros_like(x), -np.ones_like(x), np.clip(slope, -2, 0)])
