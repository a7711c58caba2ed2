"""What is taken out of the rows, so that the rest follows the plain model."""

from dataclasses import dataclass, replace

import numpy as np

from ouslope._adjust._history import History
from ouslope._moments import WHOLE, Bins, Chunk, Moments, Summary, Table
from ouslope._moments._jumps import Sums
from ouslope._moments._regressors import Regressors
from ouslope._state import stored
from ouslope._typing import FloatArray

NAMES = "path_means", "seasons", "moving_mean", "drivers"


@stored("adjustment")
@dataclass(frozen=True)
class Adjustment:
    """Linear maps from the regressors ``w``, in the units of the data.

    The state becomes block ``source`` of ``w`` less what the inputs explain of it, and
    the velocity loses its nuisance.
    """

    names: list[str]
    n_drivers: int
    source: int
    centre: FloatArray  # of w
    level: FloatArray  # that the new states have on average
    on_inputs: FloatArray  # the slopes of the states on the last columns of w
    nuisance: dict[int, FloatArray]  # the slopes of the velocities on w, by bin
    share: FloatArray  # of the information on each entry that its source has left
    loadings: FloatArray | None = None  # along which the velocities tell nothing

    @property
    def has_memory(self) -> bool:
        """Whether running means of the past move the series."""
        return "moving_mean" in self.names or "drivers" in self.names

    def change(
        self, regressors: Regressors, bins: Bins, chunk: Chunk
    ) -> tuple[FloatArray, FloatArray]:
        """Return the new state and move of each step of a chunk."""
        d, n_inputs = self.on_inputs.shape
        states, moves = np.zeros((2, len(chunk.steps), d))
        for part, known in regressors.blocks(chunk):
            known -= self.centre
            at = slice(
                part.offset - chunk.offset, part.offset - chunk.offset + len(known)
            )
            states[at] = known[:, self.source * d :][:, :d] + self.level
            if n_inputs:
                states[at] -= known[:, -n_inputs:] @ self.on_inputs.T
            np.subtract(part.rows[1:], part.rows[:-1], out=moves[at], dtype=float)
            for (_, key), index in part.cells(WHOLE, bins):
                rows = index if len(index) < len(known) else slice(None)
                effects = known[rows] @ self.nuisance[key].T
                moves[at][rows] -= effects * part.steps[rows, None]
        return states, moves

    def reduce(self, sums: Moments, key: int) -> Moments:
        """Return the moments that ``change`` would give, from those of one bin."""
        d, n_inputs = self.on_inputs.shape
        picks = np.eye(d, len(self.centre), k=self.source * d)
        picks[:, len(self.centre) - n_inputs :] -= self.on_inputs
        nuisance, shift = self.nuisance[key], sums.state - self.centre
        half = (sums.cross - nuisance @ sums.gram / 2) @ nuisance.T
        return replace(
            sums,
            state=self.level + picks @ shift,
            velocity=sums.velocity - nuisance @ shift,
            gram=picks @ sums.gram @ picks.T,
            cross=(sums.cross - nuisance @ sums.gram) @ picks.T,
            square=sums.square - half - half.T,
        )


def carry_over(
    past: Summary,
    history: History | None,
    old: Adjustment | None,
    new: Adjustment | None,
) -> Summary:
    """Return the summary of a stream's past, as if adjusted the ``new`` way.

    What the jump filter did to the sums is kept if the states stay the same.
    """
    if history is None:
        return Summary(bins=past.bins, n_pairs=past.n_pairs)
    before, after = (
        Table(
            (cell, each.reduce(part, cell[1]) if each else history.plain(part))
            for cell, part in history.sums.items()
        )
        for each in (old, new)
    )
    is_alike = (old.source if old else 0) == (new.source if new else 0)
    if not is_alike or history.count != past.n_transitions:
        return Summary(
            after, Sums.unweighted(after, after), bins=past.bins, n_pairs=past.n_pairs
        )

    raw, *sums = (
        Table(
            (cell, part.shifted(before[cell], after[cell])) for cell, part in t.items()
        )
        for t in (past.raw, *vars(past.sums).values())
    )
    return replace(past, raw=raw, sums=Sums(*sums))
