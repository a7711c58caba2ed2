"""What blurred rows say of their states: expected moments, scores, and one draw."""

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from ouslope._core._normal import fill_normal
from ouslope._moments import Bins, Chunk, Moments, Table
from ouslope._moments._views import Joint
from ouslope._process import Process
from ouslope._readings._completed import generator_for
from ouslope._readings._links import without_outages
from ouslope._readings._sensor import Known, Sensor
from ouslope._readings._smoother import Block, Doubts, Filtered, Laws, blocks, rows_of
from ouslope._readings._spells import find_spells
from ouslope._typing import BoolArray, FloatArray, IndexArray

_MOST_SEARCHES = 4  # for jumps; the later ones find those next to a larger one
_SURE = 1.0  # deviations beyond the largest of as many Gaussian ones


@dataclass(frozen=True)
class Evidence:
    """Sums over transitions, known moves and jumps aside. They merge.

    The scores are in standard units, and have no mean under the true model.
    """

    expected: Table[Moments] = field(default_factory=Table)
    noise: FloatArray | float = 0.0  # the covariance of a step, less the model's
    white: FloatArray | float = 0.0  # twice the score of the white noise
    readings: FloatArray | float = 0.0  # their number, by series
    cost: float = 0.0  # minus the log-likelihood, with a price on each jump
    n_jumps: int = 0
    n_unusual: int = 0  # steps in a calm or a volatile spell

    def __add__(self, other: Self) -> Self:
        return type(self)(*(Joint(vars(self).values()) + Joint(vars(other).values())))

    @property
    def count(self) -> int:
        return sum(part.count for part in self.expected.values())

    @property
    def duration(self) -> float:
        return sum(part.duration for part in self.expected.values())


@dataclass(frozen=True)
class Examiner:
    """Reads chunks that may have holes, as the readings of ``process``."""

    process: Process
    sensor: Sensor
    known: Known
    bins: Bins
    threshold: float | None  # of jumps
    has_spells: bool  # whether to look for them

    def __call__(self, chunk: Chunk) -> Evidence:
        return _Examination(self, chunk).run(None)[0]

    def draw(self, chunk: Chunk, n_before: int) -> tuple[Chunk, Joint]:
        """Return one draw of the states, the evidence, and the draw's own moments."""
        examination = _Examination(self, chunk)
        evidence, states = examination.run(generator_for(chunk, n_before))
        rows = examination.levels + self.process.units.restore(states)
        constant = ~self.process.units.varying
        rows[:, constant] = np.where(np.isnan(chunk.rows), rows, chunk.rows)[
            :, constant
        ]
        is_cut = np.isnan(np.pad(examination.steps, 1, constant_values=np.nan))
        is_lone = is_cut[1:] & is_cut[:-1]
        rows[is_lone] = chunk.rows[is_lone]
        drawn = replace(chunk, rows=rows, steps=examination.steps)
        return drawn, Joint((evidence, examination.measure(states)))


class _Examination:
    def __init__(self, examiner: Examiner, chunk: Chunk) -> None:
        self.examiner, self.units = examiner, examiner.process.units
        self.levels, moves = examiner.known(chunk)
        self.readings = np.ascontiguousarray(self.units.apply(chunk.rows - self.levels))
        self.holes = np.isnan(self.readings)
        self.steps = without_outages(chunk.steps, np.isnan(chunk.rows))
        model, spells = (examiner.process, examiner.sensor), None
        if examiner.has_spells:
            spells = find_spells(*model, np.diff(self.readings, axis=0), self.steps)
        self.laws, self.cost, self.n_jumps = Laws.of(*model, self.steps, spells), 0.0, 0
        self.pushes = self.laws.pushes(self.readings, moves, self.units)

    def run(self, rng: np.random.Generator | None) -> tuple[Evidence, FloatArray]:
        """Return the evidence, and one draw of the states if there is a ``rng``."""
        laws, d = self.laws, self.laws.size
        values = np.where(self.holes, 0, self.readings)
        doubts, sums = Doubts.blank(laws), _Sums(laws)
        start, drawn = np.zeros(d), np.zeros((len(values) + 1, d))
        if rng is not None:
            # The mean given perturbed readings and steps is a draw from their law.
            shocks, errors = np.empty_like(self.pushes), np.empty_like(values)
            for normals in shocks, errors:
                fill_normal(normals.reshape(-1), rng.bit_generator)
            shocks, errors = laws.shocks(shocks), errors * np.sqrt(laws.white) + values
        for block in blocks(laws, self.readings):
            at, spreads = block.rows, block.doubt(doubts)
            filtered, *smoothed = self._smooth(block, start, values[at], spreads)
            sums.add(laws.keys[at], filtered.states[:-1], *smoothed)
            start = filtered.states[-1]
            if rng is not None:
                pushes = self.pushes[at] + shocks[at]
                states = block.smooth(block.filter(drawn[at.start], errors[at], pushes))
                drawn[at.start + 1 : at.stop + 1] = states[0][1:]
        return self._evidence(sums, doubts), drawn[1:]

    def _smooth(
        self, block: Block, start: FloatArray, values: FloatArray, spreads: FloatArray
    ) -> tuple[Filtered, FloatArray, FloatArray, FloatArray]:
        """Smooth a block, and add to its pushes each jump that this shows."""
        pushes, threshold = self.pushes[block.rows], self.examiner.threshold
        spreads[self.laws.keys[block.rows] == 0] = spreads[spreads <= 0] = np.inf
        is_jump = np.zeros(values.shape, bool)
        level = (np.sqrt(2 * np.log(self.readings.size)) + _SURE) ** 2
        for remaining in reversed(range(_MOST_SEARCHES)):
            filtered = block.filter(start, values, pushes)
            misfit = float(np.vdot(filtered.surprises, filtered.weighted))
            states, whites, duals = block.smooth(filtered)
            if threshold is None or not remaining:
                break
            own = duals[:, -self.laws.size :]
            sizes = own * own
            sizes /= spreads
            if sizes.max() < max(level, threshold**2):
                break
            is_jump |= _peaks(sizes, self.holes[block.rows]) & (sizes > threshold**2)
            pushes += self.laws.spread(is_jump * own / spreads)
        self.n_jumps += (n_jumps := int(np.count_nonzero(is_jump)))
        misfit += n_jumps * (threshold or 0) ** 2
        self.cost += float(block.volumes.sum()) + misfit / 2
        return filtered, states[:-1], whites, duals

    def _evidence(self, sums: "_Sums", doubts: Doubts) -> Evidence:
        laws, d, total = self.laws, self.laws.size, Evidence()
        typical = self.examiner.process.covariance(laws.lengths[0]).diagonal()
        for key in range(1, len(laws.lengths)):
            count, into = sums.counts[key], laws.covariances[key, -d:]
            before, states, duals = (total[key] / count for total in sums.firsts)
            gram = (
                sums.grams[key] + doubts.grams[key] - count * np.outer(before, before)
            )
            cross = sums.crosses[key] - doubts.crosses[key]
            cross = into @ (cross - count * np.outer(duals, states))
            excess = into @ (sums.squares[key] - doubts.squares[key]) @ into.T
            mean, law = into @ duals, into[:, -d:]
            square = excess + count * (law - np.outer(mean, mean))
            ratios = np.sqrt(typical / law.diagonal())
            is_usual = laws.sizes[key] == 1  # the size of a spell is too rough to go by
            total += Evidence(
                self._table(key, count, states, mean, gram, cross, square),
                is_usual * excess * np.outer(ratios, ratios),
                is_usual * (sums.whites[key] - doubts.whites[key]),
            )
        is_read = ~self.holes[laws.keys > 0]
        n_unusual = int(np.count_nonzero(laws.sizes[laws.keys] != 1))
        readings = is_read.sum(axis=0).astype(float)
        return replace(
            total,
            readings=readings,
            cost=self.cost,
            n_jumps=self.n_jumps,
            n_unusual=n_unusual,
        )

    def measure(self, states: FloatArray) -> Table[Moments]:
        """Return the moments of drawn ``states``, as ``Evidence`` has them."""
        laws, total = self.laws, Table[Moments]()
        for key in range(1, len(laws.lengths)):
            at, slopes = rows_of(laws.keys[1:], key), laws.maps[key, -laws.size :]
            noise = states[1:][at] - self.pushes[1:][at, -laws.size :]
            noise -= states[at] @ slopes.T
            own = Moments.of(np.ones(len(noise)), states[at], noise)
            sums = own.state, own.velocity, own.gram, own.cross, own.square
            total += self._table(key, len(noise), *sums)
        return total

    def _table(
        self,
        key: int,
        count: int,
        state: FloatArray,
        mean: FloatArray,
        gram: FloatArray,
        cross: FloatArray,
        square: FloatArray,
    ) -> Table[Moments]:
        """Return the moments of a law's steps, from those of states and noise."""
        units, d, step = self.units, self.laws.size, float(self.laws.lengths[key])
        slopes = self.laws.maps[key, -d:] - np.eye(d)
        half = (cross + slopes @ gram / 2) @ slopes.T
        sums = step * gram, cross + slopes @ gram, (square + half + half.T) / step
        state, move = units.restore(np.array([state, mean + slopes @ state]))
        weight = 1 / float(self.laws.sizes[key])
        gram, cross, square = (weight * units.natural_covariance(x) for x in sums)
        steps = count, count * step, step, count * np.log(step)
        velocity = (move - units.location) / step
        moments = Moments(*steps, state, velocity, gram, cross, square, weight)
        return Table({(0, int(self.examiner.bins.of(np.array([step]))[0])): moments})


def _peaks(sizes: FloatArray, holes: BoolArray) -> BoolArray:
    """Mark the readings whose step stands out, since a jump shows in those around too.

    One within a run of holes is left to its last step.
    """
    is_peak, earlier = ~holes, sizes
    if holes.any():
        latest = np.maximum.accumulate(is_peak * np.arange(len(sizes))[:, None])
        earlier = np.take_along_axis(sizes * is_peak, latest, axis=0)
    is_peak[1:] &= sizes[1:] > earlier[:-1]
    is_peak[:-1] &= sizes[:-1] >= sizes[1:]
    return is_peak


class _Sums:
    """Products of what the smoother returns, by law."""

    def __init__(self, laws: Laws) -> None:
        self.squares, self.crosses, self.grams, self.whites = Doubts.blank(laws)
        k, w, d = laws.maps.shape
        self.counts = np.bincount(laws.keys, minlength=k).tolist()
        self.firsts = np.zeros((k, d)), np.zeros((k, d)), np.zeros((k, w))

    def add(self, keys: IndexArray, *arrays: FloatArray) -> None:
        for key in np.unique(keys[keys > 0]):
            rows = rows_of(keys, key)
            before, states, whites, duals = (array[rows] for array in arrays)
            self.squares[key] += duals.T @ duals
            self.crosses[key] += duals.T @ states
            self.grams[key] += before.T @ before
            self.whites[key] += np.einsum("tj,tj->j", whites, whites)
            for total, part in zip(self.firsts, (before, states, duals), strict=True):
                total[key] += np.ones(len(part)) @ part
