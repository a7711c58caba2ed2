"""
A grid search over a pipeline
=============================

The simulator is a transformer from innovations to a path, and the estimators score
held-out rows. So scikit-learn can search a whole simulation study, and we can check
that the held-out score picks an ``alpha`` with a small true error.
"""

import matplotlib.pyplot as plt
import numpy as np
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

from ouslope import OUSimulator, OUSlope
from ouslope.datasets import make_sparse_drift

dt, drift = 0.1, make_sparse_drift(20, random_state=0)
innovations = np.random.default_rng(0).standard_normal((4000, 20))
pipeline = make_pipeline(OUSimulator(drift, dt=dt), OUSlope(dt=dt))


def true_error(pipeline, X, y=None):
    return np.sum((pipeline[-1].drift_ - drift) ** 2)


def held_out(pipeline, X, y=None):
    return pipeline.score(X)


alphas = np.geomspace(0.005, 0.3, 12)
search = GridSearchCV(
    pipeline,
    {"ouslope__alpha": alphas},
    scoring={"held_out": held_out, "error": true_error},
    refit="held_out",
).fit(innovations)

# %%
# The score peaks about where the error is least. For ``alpha`` alone,
# :class:`~ouslope.OUSlopeCV` does this search without reading the rows again for each
# fit. A grid search can also try any other parameter, or other steps.

_, axes = plt.subplots(2, sharex=True, layout="constrained")
axes[0].semilogx(alphas, search.cv_results_["mean_test_held_out"], "o-")
axes[0].set(ylabel="Held-out log-likelihood")
axes[1].semilogx(alphas, search.cv_results_["mean_test_error"], "o-", color="C1")
axes[1].set(xlabel="alpha", ylabel="Squared error of the drift")
for ax in axes:
    ax.axvline(search.best_params_["ouslope__alpha"], c="k", ls="--", label="Chosen")
axes[1].legend()
plt.show()
