"""The jump part of the noise."""

from dataclasses import dataclass

import numpy as np


@dataclass(eq=False)
class CompoundPoisson:
    """Jumps at the times of a Poisson process."""

    rate: float
    sizes: object

    def _draw(self, duration, d, rng):
        alone = hasattr(self.sizes, "ppf")
        m = rng.poisson(self.rate * duration * (d if alone else 1))
        if alone:
            sizes = np.zeros((m, d))
            sizes[np.arange(m), rng.integers(d, size=m)] = self.sizes.rvs(
                m, random_state=rng
            )
            mean = np.full(d, self.sizes.mean())
        elif hasattr(self.sizes, "rvs"):
            sizes, mean = (
                self.sizes.rvs(m, random_state=rng).reshape(m, d),
                self.sizes.mean,
            )
        else:
            sizes, mean = rng.choice(self.sizes, m), np.mean(self.sizes, axis=0)
        return rng.uniform(0, duration, m), sizes, self.rate * mean
