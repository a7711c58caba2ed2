r"""
Slope, Lasso and MLE against the minimax rate
=============================================

With :math:`s` non-zero entries among :math:`d^2` and a path of length :math:`T`, no
estimator's squared error beats a constant times :math:`s \log(e d^2 / s) / T` on every
drift. Maximum likelihood pays for all :math:`d^2` entries instead. We let the network
grow, with three edges a series, and watch the two part.
"""

import matplotlib.pyplot as plt
import numpy as np

from ouslope import OUMLE, OULasso, OUSimulator, OUSlope
from ouslope.bounds import minimax_rate
from ouslope.datasets import make_sparse_drift

dt, horizon, n_repeats = 0.05, 400, 3
sizes = np.array([10, 20, 40, 80])
models = [OUMLE(dt=dt), OULasso(dt=dt), OUSlope(dt=dt)]

errors = np.empty((len(models), len(sizes), n_repeats))
for i, n_features in enumerate(sizes):
    for seed in range(n_repeats):
        drift = make_sparse_drift(n_features, random_state=seed)
        X = OUSimulator(drift, dt=dt, random_state=seed).sample(round(horizon / dt))
        for k, model in enumerate(models):
            errors[k, i, seed] = np.sum((model.fit(X).drift_ - drift) ** 2)

# %%
# The theorem leaves the constant open, so compare slopes. The penalised estimators run
# nearly parallel to the rate, while the error of maximum likelihood grows fourfold each
# time the network doubles.

_, ax = plt.subplots(layout="constrained")
for model, error, marker in zip(models, errors, "s^o", strict=True):
    ax.loglog(sizes, error.mean(axis=1), marker=marker, label=type(model).__name__)
rate = minimax_rate(sizes, 4 * sizes, horizon)
ax.loglog(sizes, rate**2, "k--", label="Minimax rate")
ax.set_xticks(sizes, sizes)
ax.set_xticks([], minor=True)
ax.set(xlabel="Number of series", ylabel="Squared error of the drift")
ax.legend()
plt.show()
