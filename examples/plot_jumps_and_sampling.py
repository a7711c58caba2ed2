"""
What jumps and coarse sampling do to a naive fit
================================================

The naive fit regresses the increments on the state. Jumps make it noisy, and coarse
sampling makes it wrong. The defaults deal with both; here we turn each off in turn.
"""

import matplotlib.pyplot as plt
import numpy as np
from scipy import stats

from ouslope import OULasso, OUSimulator
from ouslope.plot import DriftDisplay
from ouslope.simulation import CompoundPoisson

# A chain: each series follows the one before it.
drift = np.eye(6) - np.eye(6, k=-1)


def compare(fits):
    _, axes = plt.subplots(1, 3, figsize=(11, 3.8), layout="compressed")
    DriftDisplay(drift).plot(axes[0], vmax=1, colorbar=False)
    axes[0].set_title("Truth")
    for ax, (name, model) in zip(axes[1:], fits.items(), strict=True):
        DriftDisplay.from_estimator(model, ax=ax, vmax=1, colorbar=False)
        ax.set_title(f"{name}: error {np.linalg.norm(model.drift_ - drift):.2f}")
    plt.show()


# %%
# Coarse sampling
# ---------------
# Within one long step, a shock travels several links down the chain. The Euler scheme
# takes these for direct edges, and shrinks the true ones. More rows would not help.

X = OUSimulator(drift, dt=1.0, random_state=0).sample(20_000)
compare(
    {
        "Euler": OULasso(dt=1.0, discretization="euler").fit(X),
        "Exact": OULasso(dt=1.0).fit(X),
    }
)

# %%
# Jumps
# -----
# A jump is a large error in one row, which blurs least squares. Once that entry is set
# aside, the jump helps: it pushes a series far out, and shows clearly who follows.

jumps = CompoundPoisson(rate=0.3, sizes=stats.norm(scale=8))
X = OUSimulator(drift, jumps=jumps, dt=0.02, random_state=0).sample(5000)
compare(
    {
        "No filter": OULasso(dt=0.02, jump_threshold=None).fit(X),
        "Jump filter": OULasso(dt=0.02).fit(X),
    }
)
