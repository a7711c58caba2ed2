"""
A spread, and a portfolio in skfolio
====================================

Two jobs of a trading desk: find the spread of two prices that reverts, with the time
that it takes, and hand a cleaned covariance to a portfolio optimiser.
"""

# %%
# Which portfolio reverts
# -----------------------
# Two simulated prices share a random walk, and ``a - 0.8 b`` has a half-life of 15
# days. The fit has two modes: one that may never decay, and the spread.

import warnings

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from skfolio.datasets import load_sp500_dataset
from skfolio.model_selection import WalkForward, cross_val_predict
from skfolio.moments import BaseCovariance, EmpiricalCovariance, LedoitWolf
from skfolio.optimization import MeanRisk
from skfolio.preprocessing import prices_to_returns
from skfolio.prior import EmpiricalPrior

from ouslope import OUMLE, OUSimulator, PathWarning, RIECovariance

n_days = 1000
b = 100 + np.random.default_rng(0).normal(size=n_days).cumsum()
gap = OUSimulator([[np.log(2) / 15]], noise_covariance=0.25, random_state=1)
prices = pd.DataFrame({"a": 0.8 * b + gap.sample(n_days)[:, 0], "b": b})

# The fit would warn that neither price reverts, which we know.
with warnings.catch_warnings(action="ignore", category=PathWarning):
    model = OUMLE().fit(prices)
modes = pd.DataFrame(model.modes_, columns=prices.columns)
print(modes.assign(**model.half_life()._asdict()).round(2))

# %%
# The expected time to revert
# ---------------------------
# A half-life is the time in which the *expected* gap halves. A trade closes when the
# spread first *touches* its mean, which noise can bring about much sooner or later.
# Scenarios give the law of that time, here from the day of the widest gap.

spread = prices @ model.modes_[-1]
single = OUMLE().fit(spread)
mean = single.mean_[0]
day = (spread - mean).abs().idxmax()
futures = single.scenarios(spread.loc[:day], 500, n_paths=4000, random_state=0)[..., 0]
has_crossed = (futures - mean) * (spread[day] - mean) <= 0
waits = 1 + has_crossed.argmax(axis=1)[has_crossed.any(axis=1)]

_, (left, right) = plt.subplots(1, 2, figsize=(9.5, 3.4), layout="constrained")
left.plot(spread, color="0.2", linewidth=0.8)
left.plot(day + np.arange(1, 121), futures[:20, :120].T, "C0", linewidth=0.4, alpha=0.4)
left.axhline(mean, color="C1")
left.set(xlabel="Day", title="The spread, its mean, and 20 futures", xmargin=0)
right.hist(waits, bins=np.arange(0, 250, 5), density=True)
right.axvline(waits.mean(), color="C1", label=f"Expected: {waits.mean():.0f} days")
right.set(xlabel="Days", title="Time until the spread meets its mean", yticks=[])
right.legend()
plt.show()

# %%
# A cleaned covariance inside skfolio
# -----------------------------------
# skfolio takes any subclass of its ``BaseCovariance``. We hold the portfolio of least
# variance among the 20 shares that come with it, and refit it every quarter.


class Cleaned(BaseCovariance):
    def fit(self, X, y=None):
        self.covariance_ = RIECovariance().fit(X).covariance_
        return self


returns = prices_to_returns(load_sp500_dataset().loc["2015":])
covariances = {
    "Sample": EmpiricalCovariance(),
    "Ledoit-Wolf": LedoitWolf(),
    "RIECovariance": Cleaned(),
}
risks = pd.Series(0.0, index=list(covariances))
for name, covariance in covariances.items():
    prior = EmpiricalPrior(covariance_estimator=covariance)
    optimiser = MeanRisk(prior_estimator=prior, min_weights=None, max_weights=None)
    quarters = WalkForward(test_size=63, train_size=63)
    held = cross_val_predict(optimiser, returns, cv=quarters)
    risks[name] = 100 * held.annualized_standard_deviation

_, ax = plt.subplots(figsize=(6.4, 2.2), layout="constrained")
ax.bar_label(ax.barh(risks.index, risks), fmt="%.1f", padding=3)
ax.set(xlabel="Annual volatility out of sample, fitted on 63 days, %", xmargin=0.1)
ax.invert_yaxis()
plt.show()
