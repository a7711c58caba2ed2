"""What is kept of a fit."""

from dataclasses import dataclass, field, replace
from functools import cached_property, partial

import numpy as np

from ouslope._adjust import Adjustment, History
from ouslope._fit._debiased import debias, trusts_prior
from ouslope._fit._inference import is_tested
from ouslope._fit._loss import Loss
from ouslope._fit._pilot import make_loss
from ouslope._fit._posterior import Posterior, find_posterior
from ouslope._fit._regression import Regression
from ouslope._fit._settings import Settings
from ouslope._fit._sparse import sparse_fit
from ouslope._fit._wald import Wald, find_wald
from ouslope._input import Timeline
from ouslope._linalg import or_infinite
from ouslope._moments import Chunk, Source, Summary
from ouslope._posterior import edge_probabilities
from ouslope._process import Process
from ouslope._readings import NAMES, Reader, Readings, may_fill
from ouslope._state import Lazy, stored
from ouslope._typing import FloatArray

_MENDED_ROWS = 256  # a hole at either end lacks a neighbour, which then costs under 1%


@stored("backlog")
@dataclass(frozen=True)
class Backlog:
    """A stream's last rows as they came, to be mended again once more have followed."""

    before: "Fit"
    rows: Chunk
    timeline: Timeline


@stored("fit")
@dataclass(frozen=True)
class Fit:
    """The fitted process, and the sums on which inference and a stream go on."""

    settings: Settings
    summary: Summary = field(default_factory=Summary)
    pilot: FloatArray | None = None  # the drift that the jump filter went by
    process: Lazy[Process] | None = None  # None while a stream is too short
    timeline: Timeline | None = None  # of the summary's recent rows
    history: History | None = None
    adjustment: Adjustment | None = None
    readings: Readings = field(default_factory=Readings)
    backlog: Backlog | None = None
    # These two save time, where the fit itself has worked them out.
    loss: Loss | None = field(default=None, metadata={"stored": False})
    found: Posterior | None = field(default=None, metadata={"stored": False})

    @property
    def plain(self) -> Process | None:
        """A process that goes by the last row alone, to fill holes by."""
        process = self.readings.plain or self.process
        return process.get() if process else None

    @property
    def adjustments(self) -> tuple[str, ...]:
        names = self.adjustment.names if self.adjustment else ()
        made = *self.readings.names, *(self.settings.adjust or ())
        return *names, *(name for name in NAMES if name in made)

    def reader(self) -> Reader | None:
        """Return what mends the rows to predict from, unless they count as they are."""
        adjust, process = self.settings.adjust, self.readings.plain or self.process
        if process is None or not may_fill(adjust):
            return None
        assert self.process is not None
        finds_faults = adjust is None or "faults" in adjust
        return Reader(self.readings, process.get, self.process.get().step, finds_faults)

    def holding(
        self, source: Source, timeline: Timeline, before: "Fit", *, is_young: bool
    ) -> "Fit":
        """Keep the rows of ``source`` if they are too few to be mended for good."""
        rows = source.opened().whole
        if not len(rows.starts()) or (len(rows.steps) >= _MENDED_ROWS and not is_young):
            return self
        count = len(rows.rows)
        return replace(
            self, backlog=Backlog(before, rows.last(count), timeline.last(count))
        )

    def with_holes(self, columns: list[int]) -> "Fit | None":
        """Blank these columns in the rows that a stream holds, unless it has more."""
        held, rows = self.backlog, self.summary.recent
        if held is None and rows and self.timeline and self.summary.holds_all_rows:
            held = Backlog(Fit(self.settings), rows, self.timeline)
        if held is None or held.before.summary.n_pairs:
            return None
        values = held.rows.rows.copy()
        values[:, columns] = np.nan
        return replace(
            self, backlog=replace(held, rows=replace(held.rows, rows=values))
        )

    def replay(
        self, source: Source, timeline: Timeline
    ) -> tuple[Source, Timeline, "Fit"]:
        """Return the rows that a stream holds and the new ones, and the fit before."""
        if held := self.backlog:
            source = Source(source.paths, source.n_threads, held.rows)
            return source, held.timeline.then(timeline), held.before
        if self.timeline is None or not self.summary.n_transitions:
            return source, timeline, Fit(self.settings)
        source = Source(source.paths, source.n_threads, self.summary.recent)
        return source, self.timeline.then(timeline), Fit(self.settings)

    @cached_property
    def regression(self) -> Regression:
        if self.loss is not None:
            return self.loss.regression
        return Regression.of(self.summary.filtered.by_bin(), self.settings)

    @cached_property
    def _loss(self) -> Loss:
        return self.loss or make_loss(self.regression, self.pilot)

    @cached_property
    def _sparse(self) -> Lazy[FloatArray]:
        if self.found is not None:
            return self.found.sparse
        deviations = self.readings.deviations(self.summary.duration)
        return Lazy(partial(sparse_fit, self._loss, deviations))

    @cached_property
    def posterior(self) -> Posterior:
        """That without the redundant columns, whose edges no rows can tell."""
        find = partial(
            find_posterior,
            summary=self.summary,
            shortfall=self.readings.shortfall,
            is_adjusted=bool(self.adjustment),
        )
        if spare := self.regression.redundant:
            by_bin = self.summary.filtered.by_bin()
            return find(make_loss(Regression.of(by_bin, self.settings, without=spare)))
        return self.found or find(self._loss, sparse=self._sparse)

    @cached_property
    def wald(self) -> Wald:
        """The unpenalised estimate and its normal law."""
        return find_wald(
            self._loss,
            self._sparse.get(),
            self.summary,
            self.history,
            self.adjustment,
            self.readings.shortfall,
        )

    @cached_property
    def debiased(self) -> tuple[FloatArray, FloatArray]:
        """A drift whose entries are about normal, and their standard errors."""
        return self.debias(is_plain=False)

    def debias(self, *, is_plain: bool) -> tuple[FloatArray, FloatArray]:
        """Return ``debiased``, or the plain form of it, which needs no prior."""
        shortfall, duration = self.readings.shortfall, self.summary.duration
        return debias(
            self.posterior, self.adjustment, shortfall, duration, is_plain=is_plain
        )

    @cached_property
    def edge_probabilities(self) -> FloatArray:
        """The probability of each edge, by the estimate that ``edges`` tests."""
        drift, errors = self.debiased
        scores, tested = drift / or_infinite(errors), is_tested(errors)
        if not trusts_prior(self.posterior, self.adjustment):
            # Correlated noise shifts a whole column of it, which would seem a hub.
            scores, tested = scores.reshape(-1, 1), tested.reshape(-1, 1)
        return edge_probabilities(scores, tested).reshape(drift.shape)
