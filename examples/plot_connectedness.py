"""
Who spreads volatility: a connectedness study
=============================================

Diebold and Yilmaz's table and their rolling index, for the daily log volatility of
eighteen simulated banks in three regions. For a year and a half, America's drive the
rest.
"""

# %%
# The banks
# ---------
# Banks of one region share much of their news. In the crisis each American bank also
# pulls on two abroad.

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from ouslope import OULasso, OUSimulator, rolling

regions = np.repeat(["America", "Europe", "Asia"], 6)
banks = [f"{region[:2].upper()}{k % 6 + 1}" for k, region in enumerate(regions)]
noise = 0.1 + 0.3 * (regions[:, None] == regions) + 0.6 * np.eye(18)
calm = 0.3 * np.eye(18)
crisis = calm.copy()
crisis[6:, :6] = -0.3 * np.tile(np.eye(6), (2, 1))

simulator = OUSimulator(calm, noise_covariance=noise, random_state=0)
rows = simulator.sample(600)
for seed, (drift, n_days) in enumerate([(crisis, 400), (calm, 600)], start=1):
    simulator.set_params(drift=drift, initial=rows[-1], random_state=seed)
    rows = np.vstack([rows, simulator.sample(n_days + 1)[1:]])
X = pd.DataFrame(rows, pd.bdate_range("2005-06-01", periods=len(rows)), banks)
start, end = X.index[[600, 999]]

# %%
# The table
# ---------
# Each row splits the variance of a region's ten-day forecasts, in per cent, by where
# the shocks came from.

model = OULasso().fit(X[start:end])
by_region = model.connectedness(10, groups=regions)
table = by_region.table.assign(From=by_region.from_others)
table.loc["To"], table.loc["Net"] = by_region.to_others, by_region.net
print((100 * table).to_string(float_format="{:.0f}".format, na_rep=""))

# %%
# Givers and receivers
# --------------------

net = 100 * model.connectedness(10).net
colors = np.repeat(["C3", "C0", "C2"], 6)
_, ax = plt.subplots(figsize=(8, 3.2), layout="constrained")
net.plot.bar(ax=ax, color=colors, rot=0, ylabel="Given less received (%)")
ax.axhline(0, color="0.2", linewidth=0.8)
ax.set_title("Net connectedness in the crisis")
plt.show()

# %%
# The index over time
# -------------------
# Each point is a fit to the 200 days up to it, so the index lags the crisis.

totals = {
    day: {
        "Between banks": fit.connectedness(10).total,
        "Between regions": fit.connectedness(10, groups=regions).total,
    }
    for day, fit in rolling(OULasso(), X, window=200, step=20)
}
_, ax = plt.subplots(figsize=(8, 3.5), layout="constrained")
ax.axvspan(start, end, color="0.9", label="Crisis")
for name, total in pd.DataFrame(totals).iterrows():
    ax.plot(100 * total, label=name)
ax.set(ylabel="Total connectedness (%)", ylim=(0, 80))
ax.legend(frameon=False)
plt.show()
