"""
Who lends to whom
=================

The reserves of a bank rise and fall with those of its lenders. From the reserves alone,
with their common market moves and sudden losses, we recover the loans.
"""

# %%
# The fit
# -------
# Four of these twenty banks form a core, from which the others borrow.

import matplotlib.pyplot as plt
import pandas as pd

from ouslope import OULasso
from ouslope.datasets import make_interbank
from ouslope.plot import DriftDisplay, NetworkDisplay

banks = make_interbank(n_banks=20, random_state=0)
names = banks.feature_names
reserves = pd.DataFrame(banks.data, columns=names)
model = OULasso(dt=banks.dt).fit(reserves)

_, axes = plt.subplots(1, 2, figsize=(10, 4.8), layout="compressed")
DriftDisplay(banks.drift, feature_names=names).plot(axes[0], vmax=1, colorbar=False)
DriftDisplay.from_estimator(model, ax=axes[1], vmax=1)
axes[0].set_title("True drift")
axes[1].set_title("Fitted drift")
plt.show()

# %%
# The edges to trust
# ------------------
# The penalty is tuned for a small error, so it lets many faint false entries in. To
# claim that a loan exists, ask for the edges at a false discovery rate.

edges = pd.DataFrame(model.edges(fdr=0.1))
truth = pd.DataFrame(banks.drift, index=names, columns=names)
n_true = sum(truth.loc[edge.target, edge.source] != 0 for edge in edges.itertuples())
print(f"Non-zero off the diagonal: {(model.drift_ != 0).sum() - len(names)}")
print(f"Edges: {len(edges)}, of which true: {n_true}")
print(f"Loans: {(banks.drift < 0).sum()}")

# %%
# An arrow runs from a lender to its borrower, so the core has the largest nodes.

# sphinx_gallery_thumbnail_number = 2
NetworkDisplay.from_estimator(model, fdr=0.1)
plt.show()
