"""
Cleaning a covariance for a portfolio
=====================================

The portfolio of least variance bets on the smallest eigenvalues of the covariance,
which are the ones that noise understates most. With the sample covariance it promises a
low risk and delivers a high one. Cleaning the eigenvalues mends both.
"""

# %%
# A year of daily returns
# -----------------------
# 150 assets move with the market and with one of five sectors, so a few eigenvalues
# rise above the noise. Cleaning keeps these, and flattens the rest.

import matplotlib.pyplot as plt
import numpy as np
from sklearn.covariance import EmpiricalCovariance, LedoitWolf

from ouslope import RIECovariance
from ouslope.plot import SpectrumDisplay

rng = np.random.default_rng(0)
n_assets, n_days = 150, 250
market = rng.uniform(0.3, 0.7, n_assets)
sectors = 0.4 * np.eye(5)[np.arange(n_assets) % 5]
correlation = np.outer(market, market) + sectors @ sectors.T
np.fill_diagonal(correlation, 1)
volatility = rng.uniform(0.01, 0.03, n_assets)
truth = correlation * np.outer(volatility, volatility)
returns = rng.multivariate_normal(np.zeros(n_assets), truth, n_days, method="cholesky")

cleaned = RIECovariance().fit(returns)
SpectrumDisplay.from_estimator(cleaned)
plt.show()

# %%
# Promised and true risk
# ----------------------

covariances = {
    "Sample": EmpiricalCovariance().fit(returns).covariance_,
    "Ledoit-Wolf": LedoitWolf().fit(returns).covariance_,
    "RIECovariance": cleaned.covariance_,
    "Truth": truth,
}
variances = []
for covariance in covariances.values():
    weights = np.linalg.solve(covariance, np.ones(n_assets))
    weights /= weights.sum()
    variances.append([weights @ covariance @ weights, weights @ truth @ weights])
promised, true = 100 * np.sqrt(n_days * np.transpose(variances))

_, ax = plt.subplots(figsize=(6.4, 3.8), layout="constrained")
places = np.arange(len(covariances))
ax.bar_label(ax.bar(places - 0.2, promised, 0.4, label="Promised"), fmt="%.1f")
ax.bar_label(ax.bar(places + 0.2, true, 0.4, label="True"), fmt="%.1f")
ax.set_xticks(places, covariances)
ax.set(ylabel="Annual volatility, %", ymargin=0.1)
ax.legend()
plt.show()
