"""Euler chains of an equation given by callables."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NoReturn, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ouslope._typing import FloatArray, IndexArray
from ouslope.simulation._jumps import Jumps
from ouslope.simulation._limits import check_n_jumps, check_size
from ouslope.simulation._schedule import Schedule

Field: TypeAlias = Callable[[FloatArray], ArrayLike]

_BLOCK_SIZE = 2**16  # numbers
_HUGE = 1e12  # times the starts: beyond, a NaN is put down to overflow
_MAX_GROWTH = 100  # over a run; a steady trend grows less than tenfold
_END_SHARE = 0.1  # of a run: its two ends are compared for that growth
_MAX_STEPS = 10**7  # each is a turn of a Python loop, so these take minutes
_MAX_WORK = 10**11  # numbers stepped, which take most of an hour


class OvershootError(ValueError):
    """A chain was thrown ever further from side to side."""


@dataclass(frozen=True)
class Equation:
    """``dX = drift(X) dt + diffusion(X) dW + dJ``, where ``J`` is not centred."""

    drift: Field
    diffusion: Field | None
    jumps: Jumps | None

    def rates(self, states: FloatArray, nudges: FloatArray) -> NDArray[np.complex128]:
        """Return the eigenvalues of the drift's mean slope at the states of the chains.

        ``states`` has shape ``(n, n_chains, d)``, and each series a nudge of its own.
        """
        d = len(nudges)
        slopes = np.empty((len(states), d, d))
        with np.errstate(all="ignore"):
            for slope, state in zip(slopes, states, strict=True):
                here = _evaluate(self.drift, "drift", state).astype(np.float64)
                for row, nudge in zip(slope, np.diag(nudges), strict=True):
                    change = _evaluate(self.drift, "drift", state + nudge) - here
                    change /= nudge.sum()
                    row[:] = np.where(np.isfinite(change), change, 0).mean(axis=0)
        return np.linalg.eigvals(slopes.mean(axis=0)).astype(np.complex128)

    def run(
        self,
        starts: FloatArray,
        schedule: Schedule,
        marks: IndexArray,
        rng: np.random.Generator,
    ) -> tuple[FloatArray, FloatArray]:
        """Return the states at all marks but the last, and the mean squared step."""
        (n_chains, d), kept = starts.shape, marks[:-1]
        states, squares = np.empty((n_chains, len(kept), d)), np.zeros(d)
        self._check_work(starts.size, schedule)
        length, current = max(_BLOCK_SIZE // starts.size, 1), starts
        for first in range(0, schedule.n_steps, length):
            last = min(first + length, schedule.n_steps)
            steps = schedule.durations(np.arange(first, last + 1))
            with np.errstate(all="ignore"):
                path = self._walk(current, steps, schedule.pace.is_corrected, rng)
                if not np.isfinite(path).all():
                    self._explain(path, starts)
                moves = np.diff(path[max(kept[0] - first, 0) :], axis=0)
                squares += np.einsum("kci,kci->i", moves, moves)
            here = slice(*kept.searchsorted([first, last]))
            states[:, here] = path[kept[here] - first].swapaxes(0, 1)
            current = path[-1]
        _check_growth(starts, states)
        return states, squares / (n_chains * (schedule.n_steps - kept[0]))

    def _check_work(self, state_size: int, schedule: Schedule) -> None:
        check_size(schedule.n_steps, _MAX_STEPS, "Euler steps", "Lower n_steps.")
        work = schedule.n_steps * state_size
        check_size(work, _MAX_WORK, "numbers stepped", "Lower n_steps or n_chains.")
        if self.jumps is not None:
            [time] = schedule.durations(np.array([0, schedule.n_steps]))
            check_n_jumps(state_size * time / self.jumps._time_for(1), "diffusion")

    def _walk(
        self,
        start: FloatArray,
        steps: FloatArray,
        is_corrected: bool,
        rng: np.random.Generator,
    ) -> FloatArray:
        """Return ``start`` and the state after each step, until one is not finite."""
        n_chains, d = start.shape
        path = np.zeros((len(steps) + 1, n_chains, d))
        path[0] = start
        if self.jumps is not None:
            sums = self.jumps._increments(steps.repeat(n_chains), d, rng)
            path[1:] = sums.reshape(-1, n_chains, d)
        for state, after, step in zip(path, path[1:], steps.tolist(), strict=False):
            pull = step * _evaluate(self.drift, "drift", state)
            after += state + pull
            if self.diffusion is not None:
                spread = _evaluate(self.diffusion, "diffusion", state)
                after += math.sqrt(step) * _kicks(spread, state.shape, rng)
            if is_corrected:
                change = step * _evaluate(self.drift, "drift", after) - pull
                # If that is not finite, the next step finds out why.
                np.add(after, change / 2, out=after, where=np.isfinite(change))
            if not np.isfinite(after).all():
                break
        return path

    def _explain(self, path: FloatArray, starts: FloatArray) -> NoReturn:
        """Blame the first state that is not finite on a callable or on divergence."""
        step, chain, _ = np.argwhere(~np.isfinite(path))[0]
        before = path[step - 1]
        if abs(before[chain]).max() < _HUGE * max(abs(starts).max(), 1):
            for name, field in ("drift", self.drift), ("diffusion", self.diffusion):
                if field and not np.isfinite(_evaluate(field, name, before)).all():
                    raise ValueError(
                        f"{name} returned NaN or infinity at the state "
                        f"{before[chain]}. Euler steps can leave the domain of the "
                        "equation: define it everywhere, as in "
                        "np.sqrt(np.maximum(x, 0)), or start inside with x0."
                    )
        earlier = path[max(step - 2, 0)]  # where the drift has not overflowed yet
        if _evaluate(self.drift, "drift", earlier)[chain] @ earlier[chain] < 0:
            raise OvershootError(
                f"A chain diverged: it reached {before[chain]}, as drift is too steep "
                "there even for short steps. Start nearer with x0, or cap the drift, "
                "as with np.clip."
            )
        raise _diverged(before[chain])


def _evaluate(field: Field, name: str, states: FloatArray) -> FloatArray:
    values = np.asarray(field(states.copy()))
    is_diffusion = name == "diffusion"
    fits = values.shape == states.shape or (
        is_diffusion and (values.ndim == 0 or values.shape[:-1] == states.shape)
    )
    if not fits or values.dtype.kind not in "fiub":
        others = ", or (n_chains, d, m), or one number" if is_diffusion else ""
        raise ValueError(
            f"{name} must return real numbers of shape (n_chains, d) = {states.shape}"
            f"{others}; got {values.dtype} of shape {values.shape}. It is given all "
            "chains at once, one in each row, and x0 sets d."
        )
    return values


def _kicks(
    spread: FloatArray, shape: tuple[int, ...], rng: np.random.Generator
) -> FloatArray:
    """Apply the diffusion to Brownian increments over a unit of time."""
    if spread.ndim < 3:
        return spread * rng.standard_normal(shape)
    return (spread @ rng.standard_normal((shape[0], spread.shape[2], 1)))[..., 0]


def _check_growth(starts: FloatArray, states: FloatArray) -> None:
    """Refuse chains that have left for good, though they have not overflowed yet."""
    n_end = max(int(states.shape[1] * _END_SHARE), 1)
    early = np.maximum(abs(states[:, :n_end]).max(axis=1), abs(starts)).max(axis=0)
    has_left = abs(states[:, -n_end:]).min(axis=1) / _MAX_GROWTH > early
    if (has_left := has_left & (early > 0)).any():
        raise _diverged(states[has_left.any(axis=1).argmax(), -1])


def _diverged(state: FloatArray) -> ValueError:
    return ValueError(
        f"A chain diverged: it reached {state}. Check that drift pulls the state back "
        "(it is added, so mean reversion is -x), and that x0 is within its reach."
    )
