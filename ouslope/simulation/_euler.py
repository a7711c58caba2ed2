"""Euler chains of an equation given by callables."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NoReturn, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from ouslope._typing import FloatArray, IndexArray
from ouslope.simulation._jumps import Jumps
from ouslope.simulation._schedule import Schedule

Field: TypeAlias = Callable[[FloatArray], ArrayLike]

_BLOCK_SIZE = 2**16  # numbers
_HUGE = 1e12  # times the starts: beyond, a NaN is put down to overflow
_MAX_GROWTH = 100  # over a run; a steady trend grows less than tenfold

RESCALING = (
    "change the unit of time: multiplying drift by c, diffusion by sqrt(c) and the "
    "rate of jumps by c leaves the law as it is"
)


@dataclass(frozen=True)
class Equation:
    """``dX = drift(X) dt + diffusion(X) dW + dJ``, where ``J`` is not centred."""

    drift: Field
    diffusion: Field | None
    jumps: Jumps | None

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
        length, current = max(_BLOCK_SIZE // starts.size, 1), starts
        for first in range(0, schedule.n_steps, length):
            last = min(first + length, schedule.n_steps)
            steps = schedule.durations(np.arange(first, last + 1))
            with np.errstate(all="ignore"):
                path = self._walk(current, steps, rng)
                if not np.isfinite(path).all():
                    self._explain(path, starts)
                moves = np.diff(path[max(kept[0] - first, 0) :], axis=0)
                squares += np.einsum("kci,kci->i", moves, moves)
            here = slice(*kept.searchsorted([first, last]))
            states[:, here] = path[kept[here] - first].swapaxes(0, 1)
            current = path[-1]
        _check_growth(starts, states)
        return states, squares / (n_chains * (schedule.n_steps - kept[0]))

    def _walk(
        self, start: FloatArray, steps: FloatArray, rng: np.random.Generator
    ) -> FloatArray:
        """Return ``start`` and the state after each step, until one is not finite."""
        n_chains, d = start.shape
        path = np.zeros((len(steps) + 1, n_chains, d))
        path[0] = start
        if self.jumps is not None:
            sums = self.jumps._increments(steps.repeat(n_chains), d, rng)
            path[1:] = sums.reshape(-1, n_chains, d)
        for state, after, step in zip(path, path[1:], steps.tolist(), strict=False):
            after += state + step * _evaluate(self.drift, "drift", state)
            if self.diffusion is not None:
                spread = _evaluate(self.diffusion, "diffusion", state)
                after += math.sqrt(step) * _kicks(spread, state.shape, rng)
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
    tenth = max(states.shape[1] // 10, 1)
    early = np.maximum(abs(states[:, :tenth]).max(axis=1), abs(starts)).max(axis=0)
    has_left = abs(states[:, -tenth:]).min(axis=1) / _MAX_GROWTH > early
    if (has_left := has_left & (early > 0)).any():
        raise _diverged(states[has_left.any(axis=1).argmax(), -1])


def _diverged(state: FloatArray) -> ValueError:
    return ValueError(
        f"A chain diverged: it reached {state}. Check that drift pulls the state back "
        "(it is added, so mean reversion is -x). If it does, the steps are too long "
        f"for it: with c < 1, {RESCALING}."
    )
