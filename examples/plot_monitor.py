"""
Catching a change
=================

A loan is cut while we watch ten banks. The monitor raises an alarm and names the edge.
Before that, it sits through a storm that triples the noise but changes no edge.
"""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from ouslope import DriftMonitor, OUSimulator
from ouslope.datasets import make_interbank
from ouslope.plot import EvidenceDisplay

banks = make_interbank(n_banks=10, random_state=0)
names, dt, n_rows = banks.feature_names, 0.1, 3000
borrower = 5
lender = banks.drift[borrower].argmin()
cut = banks.drift.copy()
cut[borrower, lender] = 0
print(f"The loan that is cut: {names[lender]} → {names[borrower]}")

rng, path = np.random.default_rng(0), np.zeros((1, len(names)))
for drift, noise in [(banks.drift, 1), (banks.drift, 1), (banks.drift, 9), (cut, 1)]:
    simulator = OUSimulator(
        drift, noise_covariance=noise, dt=dt, initial=path[-1], random_state=rng
    )
    path = np.vstack([path, simulator.sample(n_rows + 1)[1:]])
reserves = pd.DataFrame(path[1:], columns=names)

# %%
# The first stretch is the reference. The rest arrives in pieces, and we may look after
# each: the false alarm rate holds for the whole watch.

monitor = DriftMonitor(false_alarm_rate=0.01, dt=dt).fit(reserves[:n_rows])
for start in range(n_rows, len(reserves), 500):
    monitor.partial_fit(reserves[start : start + 500])

ax = EvidenceDisplay.from_estimator(monitor).ax_
ax.axvspan(n_rows * dt, 2 * n_rows * dt, color="0.92", label="Storm")
ax.axvline(2 * n_rows * dt, color="black", linestyle=":", label="The loan is cut")
ax.legend(loc="upper left")
plt.show()
