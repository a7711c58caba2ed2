"""
A real panel: the US business cycle
===================================

Fifty years of quarterly figures, from a data frame to edges and a forecast. The data
come with statsmodels, from the Federal Reserve Bank of St. Louis and the Bureau of
Labor Statistics.
"""

# %%
# Series that revert
# ------------------
# Spending and prices grow, so we take each series' departure from its Hodrick-Prescott
# trend, in per cent.

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from statsmodels.datasets import macrodata
from statsmodels.tsa.filters.hp_filter import hpfilter

from ouslope import OULasso
from ouslope.plot import ForecastDisplay, NetworkDisplay

data = macrodata.load_pandas().data
levels = pd.DataFrame(
    {
        "Consumption": 100 * np.log(data["realcons"]),
        "Investment": 100 * np.log(data["realinv"]),
        "Unemployment": data["unemp"],
        "Prices": 100 * np.log(data["cpi"]),
        "Interest rate": data["tbilrate"],
    }
).set_axis(pd.period_range("1959Q1", periods=len(data), freq="Q"))
cycles = levels.apply(lambda series: hpfilter(series, lamb=1600)[0])

# %%
# Who leads whom
# --------------
# A quarter is ``dt=0.25``, so rates are per year. The edges, and the widths of their
# arrows, are the same in any units.

model = OULasso(dt=0.25).fit(cycles)
NetworkDisplay.from_estimator(model, fdr=0.05)
plt.show()
print(pd.DataFrame(model.edges(fdr=0.05)).round(3))

# %%
# Read these as leads and lags, not as causes. Series that we left out can make edges,
# and so can the trend filter, which looks both ways in time.
#
# The way back to trend
# ---------------------
# The data end in 2009, deep in a recession. The index dates the forecast.

ForecastDisplay.from_estimator(model, cycles, n_steps=12, features=cycles.columns[:4])
plt.show()
