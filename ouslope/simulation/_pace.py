"""Steps that suit the rates of a drift, whatever its unit of time."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

# The usual step of a default run, over its scale.
_USUAL_STEP = 0.05
# Plain Euler steps serve rates in this range: they mix, and bias a variance by 3%.
_SLOWEST, _STIFFEST = 0.1, 5.0
_MAX_TURN = 0.1  # of the fastest rate in a usual step; the first is 4.5 times as long
_MAX_GROWTH = 0.005  # that Heun's steps give an oscillation, over its damping
_LEAST_DAMPING = 1e-6  # over the frequency, so that an undamped one still has steps
_SLACK = 2.0  # a scale this near the best is not worth another run


@dataclass(frozen=True)
class Pace:
    """The scale of the steps, and whether Heun's rule corrects the drift over each."""

    scale: float = 0.25
    is_corrected: bool = False

    @classmethod
    def for_rates(cls, rates: NDArray[np.complex128], longest: float) -> Self:
        """Suit the eigenvalues of a drift, at a scale of at most ``longest``.

        An Euler step ``h`` swells a variance by ``h |λ|² / (2 Re λ)``, which is much
        for an oscillation; one of Heun's by ``h³ |λ|⁴ / (8 Re λ)``.
        """
        plain, rates = cls(), rates[rates != 0]
        if not len(rates):
            return cls(min(plain.scale, longest))
        sizes = abs(rates)
        damping = np.maximum(abs(rates.real), _LEAST_DAMPING * sizes)
        if damping.min() >= _SLOWEST and (sizes**2 <= _STIFFEST * damping).all():
            return cls(min(plain.scale, longest))
        turns = np.minimum(_MAX_TURN, np.cbrt(8 * _MAX_GROWTH * damping / sizes))
        accurate = (turns / sizes).min() / _USUAL_STEP
        return cls(min(plain.scale / damping.min(), accurate, longest), True)

    def serves_for(self, best: Self) -> bool:
        """Tell whether a run at this pace is about as good as one at the ``best``."""
        is_near = 1 / _SLACK <= self.scale / best.scale <= _SLACK
        return is_near and self.is_corrected >= best.is_corrected
