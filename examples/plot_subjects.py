"""
A group study: patients and controls
====================================

Each subject gives a short recording of the same regions, as in an fMRI study. We find
the network that the subjects share, and the edges in which two groups differ. The
recordings are simulated, so the answer is known.
"""

# %%
# Forty subjects
# --------------
# Each of three systems is a chain of four regions, and the first region of each system
# drives that of the next. Patients have lost most of the edge from ``V1`` to ``A1``.
# Subjects differ in strengths and baselines. Each has 300 scans, 2 seconds apart.

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from scipy import stats
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from ouslope import OUMLE, DriftFeatures, OULasso, OUSimulator
from ouslope.plot import NetworkDisplay

systems = np.repeat(["Visual", "Attention", "Motor"], 4)
regions = [f"{system[0]}{k % 4 + 1}" for k, system in enumerate(systems)]
edges = np.kron(np.eye(3), np.eye(4, k=-1))
edges[4, 0] = edges[8, 4] = 1
is_patient = np.arange(40) >= 20

rng, subjects = np.random.default_rng(0), []
for has_lesion in is_patient:
    drift = 0.25 * np.eye(12) - edges * rng.normal(0.15, 0.03, edges.shape)
    drift[4, 0] *= 0.3 if has_lesion else 1
    brain = OUSimulator(drift, mean=rng.normal(100, 5, 12), dt=2, random_state=rng)
    subjects.append(pd.DataFrame(brain.sample(300), columns=regions))

# %%
# The shared network
# ------------------
# A list of paths is fitted as one. The fit finds that each has its own mean.

shared = OULasso(dt=2).fit(subjects)
print(shared.adjustments_)
NetworkDisplay.from_estimator(shared, fdr=0.01, groups=systems)
plt.show()

# %%
# Where the groups differ
# -----------------------
# ``DriftFeatures`` gives each subject a row of drifts. The subjects are then the units
# of any test, so that the variation between them counts.

features = DriftFeatures(OUMLE(dt=2)).set_output(transform="pandas")
drifts = features.fit_transform(subjects)
p_values = stats.ttest_ind(drifts[is_patient], drifts[~is_patient]).pvalue
q_values = pd.Series(stats.false_discovery_control(p_values), drifts.columns)
print(q_values.nsmallest(3).round(4))

edge = q_values.idxmin()
_, ax = plt.subplots(figsize=(4.2, 3.6), layout="constrained")
ax.scatter(is_patient + rng.uniform(-0.1, 0.1, 40), drifts[edge], alpha=0.7)
ax.axhline(0, color="0.5", linewidth=0.8)
ax.set_xticks([0, 1], ["Controls", "Patients"])
ax.set(xlim=(-0.5, 1.5), ylabel=f"Drift {edge}, per second")
plt.show()

# %%
# Telling them apart
# ------------------
# A row depends on no other subject, so only the steps after it need cross-validation.

classifier = make_pipeline(SelectKBest(k=3), StandardScaler(), LogisticRegression())
print(f"Accuracy: {cross_val_score(classifier, drifts, is_patient).mean():.0%}")
