"""What is kept of a fit."""

from dataclasses import dataclass, field
from functools import cached_property

from ouslope._fit._debiasing import debias
from ouslope._fit._loss import Loss
from ouslope._fit._pilot import make_loss
from ouslope._fit._regression import Regression
from ouslope._fit._settings import Settings
from ouslope._moments import Summary
from ouslope._process import Process
from ouslope._state import Lazy, stored
from ouslope._typing import FloatArray


@stored("fit")
@dataclass(frozen=True)
class Fit:
    """The fitted process, and the sums on which inference and a stream go on."""

    settings: Settings
    summary: Summary
    pilot: FloatArray | None  # the drift that the jump filter went by
    process: Lazy[Process] | None  # None while a stream is too short
    loss: Loss | None = field(default=None, metadata={"stored": False})  # saves time

    @cached_property
    def debiased(self) -> tuple[FloatArray, FloatArray]:
        """A drift whose entries are about normal, and their standard errors."""
        loss = self.loss
        if loss is None:
            regression = Regression.of(self.summary.filtered.by_bin(), self.settings)
            loss = make_loss(regression, self.pilot)
        return debias(self.summary, loss)
