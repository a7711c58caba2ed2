"""The law of the holes in consecutive rows, given all their other cells."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import uniform_filter1d

from ouslope._core._holes import delay_jumps, eliminate, substitute, sum_covariances
from ouslope._linalg import repair
from ouslope._moments import Moments
from ouslope._process import Process
from ouslope._readings._links import sort_links
from ouslope._typing import FloatArray, IndexArray

_LEAST_SHARE = 1e-7  # of a variance, so that collinear series leave half the digits
_WINDOW = 21  # rows, which give a volatility to a sixth and follow most of its changes
_JUMPY = 0.05  # of a series' Brownian noise; Gaussian paths seem to have under 0.5%
_JUMP = 3.0  # deviations, from which a series that jumps has more likely done so


def seen_spread(process: Process) -> FloatArray:
    """Return the covariance of a path's start: it may be where any fitted row was."""
    if (doubt := process.doubt) is None:
        return np.eye(len(process.drift))
    centre = np.zeros(len(doubt.gram)) if doubt.centre is None else doubt.centre
    return doubt.gram + np.outer(centre, centre)


def first_precision(process: Process) -> FloatArray:
    return _invert(seen_spread(process))


def _invert(covariance: FloatArray) -> FloatArray:
    inverse = np.linalg.inv(repair(covariance, covariance.diagonal(), _LEAST_SHARE))
    return np.asarray((inverse + inverse.T) / 2)


def _laws(
    process: Process, links: FloatArray, with_jumps: bool
) -> tuple[IndexArray, FloatArray]:
    """Return the ``keys`` and the ``laws`` of the kernels; law 0 starts a path."""
    keys, lengths = sort_links(links, process.step)
    laws = np.zeros((len(lengths) + 1, 4, *process.drift.shape))
    laws[0, 0] = first_precision(process)
    # Over a long step an unstable drift overflows; the row then says nothing more.
    for law, length in zip(laws[1:], lengths, strict=True):
        with np.errstate(all="ignore"):
            transition = process.transition(length)
            covariance = process.covariance(length, with_jumps=with_jumps)
        if not np.isfinite(covariance).all():
            law[:] = laws[0]
            continue
        precision = _invert(covariance)
        link = precision @ transition
        law[:] = precision, link, link.T, transition.T @ link
    return keys, laws


class Chain:
    """The holes of ``rows``, in the standard units of ``process``."""

    def __init__(
        self,
        process: Process,
        rows: NDArray[Any],
        links: FloatArray,
        *,
        with_jumps: bool = True,
        keeps_lone_rows: bool = False,
    ) -> None:
        """If it ``keeps_lone_rows``, those with no link to another are not filled."""
        self.units, self.rows = process.units, rows
        self.values = np.ascontiguousarray(self.units.apply(rows))
        holes = np.isnan(self.values)
        self.values[holes] = 0
        self.holes, self.process, self.with_jumps = holes, process, with_jumps
        if keeps_lone_rows:
            is_cut = np.isnan(np.pad(links, 1, constant_values=np.nan))
            holes[is_cut[1:] & is_cut[:-1]] = False
        self.at, columns = np.divmod(np.flatnonzero(holes), holes.shape[1])
        self.columns = np.ascontiguousarray(columns)
        self.counts = np.bincount(self.at, minlength=len(rows))
        self.first = np.append(0, self.counts.cumsum())
        self.keys, self.laws = _laws(process, links, with_jumps)
        self.cells = np.zeros((2, len(self.at)))

    def filter(self) -> FloatArray:
        """Return the rows, each hole at its mean given no later row."""
        size = self.counts.max() ** 2  # only the last row's blocks are needed
        self._eliminate(np.zeros((2, len(self.rows)), np.intp), size, is_causal=True)
        return self._filled(self.cells[1])

    def smooth(
        self, rng: np.random.Generator, *, is_volatile: bool = False
    ) -> tuple[FloatArray, FloatArray]:
        """Return the rows with the holes at their means, and at one draw."""
        sizes = self.counts * np.array([self.counts, np.append(0, self.counts[:-1])])
        rng.standard_normal(out=self.cells[1])
        self._eliminate(sizes.cumsum(axis=1) - sizes, sizes[0].sum(), is_causal=False)
        if len(self.at):
            substitute(self.first, self.places, self.blocks, self.cells)
            if not self.with_jumps:
                self._delay_jumps()
            if is_volatile:
                self._scale_draws()
        return self._filled(self.cells[0]), self._filled(self.cells.sum(axis=0))

    def log_volume(self) -> float:
        """Return minus the log density of the holes at their means, in data units."""
        widths = np.log(np.sqrt(2 * np.pi) * self.units.scale)
        return self._volume + float(widths[self.columns].sum())

    def expect(self, means: Moments, steps: FloatArray, index: IndexArray) -> Moments:
        """Return the expected moments, from those of the ``means`` after ``smooth``."""
        layout = self.first, self.columns, self.places, self.blocks
        sums = sum_covariances(*layout, steps, index, self.values.shape[1])
        gram, cross, half = map(self.units.natural_covariance, sums)
        return replace(
            means,
            gram=means.gram + gram,
            cross=means.cross + cross,
            square=means.square + half + half.T,
        )

    def _delay_jumps(self) -> None:
        """Keep a jump in one step. Spread over several, it would pass for memory."""
        process, means = self.process, self.values
        is_jumpy = process.jump_noise.diagonal() > _JUMPY * process.noise.diagonal()
        if not is_jumpy.any():
            return
        means[self.at, self.columns] = self.cells[0]
        # Only the part of a move that the other series do not share is in doubt.
        precisions = np.einsum("kii->ki", self.laws[:, 0])
        residuals = self._weighed(means)[0] / precisions[self.keys]
        memories = np.einsum(
            "kii->ki", np.linalg.solve(self.laws[:, 0], self.laws[:, 1])
        ).copy()
        limits = np.where(is_jumpy, _JUMP**2 / precisions, np.inf)
        holes = self.holes.view(np.uint8)
        shifts = delay_jumps(holes, residuals, self.keys, memories, limits)
        self.cells[0] += shifts[self.at, self.columns]

    def _weighed(self, values: FloatArray) -> FloatArray:
        """Return ``W r`` of the step into each row, and ``F'W r`` of that out of it."""
        result = np.zeros((2, *values.shape))
        for key, (own, link, _, back) in enumerate(self.laws[1:], 1):
            at = np.flatnonzero(self.keys == key)
            starts, ends = values[at - 1], values[at]
            result[0, at] = ends @ own - starts @ link.T
            result[1, at - 1] = ends @ link - starts @ back
        return result

    def _scale_draws(self) -> None:
        """Make the draws stray as far as the readings nearby do from their neighbours.

        Draws of the usual size would be noise on the readings of a calm spell.
        """
        diagonals, (means, draws) = (
            np.einsum("kaii->kai", self.laws),
            (self.values.copy(), np.zeros_like(self.values)),
        )
        means[self.at, self.columns], draws[self.at, self.columns] = self.cells
        variances = diagonals[self.keys, 0] + diagonals[np.append(self.keys[1:], 0), 3]
        seen, unseen = (
            np.subtract(*self._weighed(x)) ** 2 / variances for x in (means, draws)
        )
        parts = np.array([np.minimum(seen, _JUMP**2), 1 - unseen]) * ~self.holes
        totals, counts = np.maximum(
            _WINDOW * uniform_filter1d(parts, _WINDOW, axis=1), 0
        )
        # A series with few readings nearby goes by the others.
        common = (totals.sum(axis=1) + 1) / (counts.sum(axis=1) + 1)
        at = self.at, self.columns
        self.cells[1] *= np.sqrt((totals[at] + common[self.at]) / (counts[at] + 1))

    def _eliminate(self, places: IndexArray, size: int, *, is_causal: bool) -> None:
        self.places, self.blocks, self._volume = places, np.empty((2, size)), 0.0
        if len(self.at):
            layout = self.first, self.columns, self.keys, self.laws, places
            self._volume = eliminate(
                self.values, *layout, self.blocks, self.cells, is_causal
            )

    def _filled(self, cells: FloatArray) -> FloatArray:
        units, rows = self.units, np.array(self.rows, np.float64, order="C")
        if not units.varying.all():
            np.copyto(rows, units.location, where=np.isnan(rows) & ~units.varying)
        columns = np.flatnonzero(units.varying)[self.columns]
        cells = units.location[columns] + cells * units.scale[self.columns]
        rows[self.at, columns] = cells
        return rows
