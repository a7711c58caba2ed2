"""What is assumed of the process, whichever method fits it."""

from dataclasses import dataclass
from typing import Any

from ouslope._state import stored
from ouslope._typing import BoolArray, FloatArray


@stored("settings")
@dataclass(frozen=True)
class Settings:
    discretization: str
    known_noise: FloatArray | None
    diagonal_noise: bool
    jump_threshold: float | None
    fit_intercept: bool
    support: BoolArray
    names: list[Any]  # of the columns
    adjust: list[str] | None  # None leaves it to the checks
    periods: FloatArray
