"""What is kept of a fit."""

from dataclasses import dataclass, field
from functools import cached_property

from ouslope._adjust import Adjustment, History
from ouslope._fit._debiasing import debias
from ouslope._fit._loss import Loss
from ouslope._fit._null import with_empirical_null
from ouslope._fit._pilot import make_loss
from ouslope._fit._regression import Regression
from ouslope._fit._settings import Settings
from ouslope._input import Timeline
from ouslope._moments import Source, Summary
from ouslope._process import Process
from ouslope._state import Lazy, stored
from ouslope._typing import FloatArray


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
    loss: Loss | None = field(default=None, metadata={"stored": False})  # saves time

    def replay(
        self, source: Source, timeline: Timeline
    ) -> tuple[Source, Timeline, "Fit"]:
        """Return the rows that a young stream holds and the new ones, with no past."""
        if self.timeline is None or not self.summary.n_transitions:
            return source, timeline, Fit(self.settings)
        source = Source(source.paths, source.n_threads, self.summary.recent)
        return source, self.timeline.then(timeline), Fit(self.settings)

    @cached_property
    def debiased(self) -> tuple[FloatArray, FloatArray]:
        """A drift whose entries are about normal, and their standard errors."""
        loss = self.loss
        if loss is None:
            regression = Regression.of(self.summary.filtered.by_bin(), self.settings)
            loss = make_loss(regression, self.pilot)
        share = self.adjustment.share if self.adjustment else None
        drift, errors = debias(self.summary, loss, share)
        if self.adjustment and "moving_mean" in self.adjustment.names:
            errors = with_empirical_null(drift, errors)
        return drift, errors
