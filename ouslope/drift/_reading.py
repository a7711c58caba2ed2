"""From rows to the likelihood of their moments, through the jump filter."""

from ouslope._moments import (
    WHOLE,
    Forecast,
    Groups,
    Moments,
    Source,
    Summary,
    summarize,
)
from ouslope._threads import blas_threads
from ouslope.drift._likelihood import Likelihood
from ouslope.drift._options import Options
from ouslope.drift._regression import TooLittleData


class Reading:
    """The summary of some rows, and of the ``past`` that they continue."""

    def __init__(
        self,
        source: Source,
        options: Options,
        groups: Groups = WHOLE,
        past: Summary | None = None,
    ) -> None:
        self.options = options
        self._unfiltered: Likelihood | None = None
        with blas_threads(1):  # the chunks have the threads
            self.summary = summarize(
                source,
                jump_threshold=options.jump_threshold,
                pilot=self._forecast,
                groups=groups,
                past=past,
            )

    def _forecast(self, by_bin: dict[int, Moments]) -> Forecast | None:
        try:
            self._unfiltered = Likelihood(by_bin, self.options)
        except TooLittleData:
            return None
        with self.options.algebra():
            return self._unfiltered.forecast(self._unfiltered.pilot, by_bin)

    def likelihood(self) -> Likelihood:
        """Return the likelihood of the filtered moments, on the filter's pilot."""
        raw = self._unfiltered
        if raw and not self.summary.jumps.n_entries:
            return raw
        pilot = raw.frame.natural_drift(raw.pilot) if raw else None
        return Likelihood(self.summary.filtered.by_bin(), self.options, pilot)
