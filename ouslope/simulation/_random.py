"""Sources of random numbers."""

import copy
import hashlib
from numbers import Integral
from typing import Any

import numpy as np

from ouslope._core._normal import fill_normal
from ouslope._typing import FloatArray, Seed

_SOURCES = (np.random.Generator, np.random.RandomState, np.random.SeedSequence)


def check_seed(random_state: Any) -> None:
    """Refuse what cannot seed a generator."""
    is_count = isinstance(random_state, Integral) and int(random_state) >= 0
    if not (random_state is None or is_count or isinstance(random_state, _SOURCES)):
        raise ValueError(
            "random_state must be None, an integer >= 0, or a NumPy Generator or "
            f"RandomState; got {random_state!r}."
        )


def make_generator(random_state: Seed) -> np.random.Generator:
    """Return a generator, never the global one of NumPy."""
    check_seed(random_state)
    if isinstance(random_state, np.random.RandomState):
        return np.random.default_rng(random_state.randint(2**31 - 1, size=4))
    return np.random.default_rng(random_state)


def hashed_generator(values: FloatArray, random_state: Seed) -> np.random.Generator:
    """Return a generator fixed by its arguments, which are left as they were."""
    entropy = [int.from_bytes(hashlib.sha256(values.data).digest())]
    if random_state is not None:
        entropy.append(int(make_generator(copy.deepcopy(random_state)).integers(2**63)))
    return np.random.default_rng(entropy)


def standard_normal(shape: tuple[int, ...], rng: np.random.Generator) -> FloatArray:
    """Return independent standard normal numbers."""
    normals = np.empty(shape)
    fill_normal(normals.reshape(-1), rng.bit_generator)
    return normals
