"""Recover a lending network from the reserves of thirty banks: ``make demo``."""

import time

import numpy as np
from sklearn.linear_model import LassoCV

from ouslope import OULasso
from ouslope.datasets import make_interbank

banks = make_interbank(random_state=0)
X, names = banks.data, np.array(banks.feature_names)
off_diagonal = ~np.eye(len(names), dtype=bool)
is_loan = (banks.drift != 0) & off_diagonal
print(f"{len(names)} banks, {len(X):,} rows of reserves, {is_loan.sum()} true loans.")

start = time.perf_counter()
model = OULasso(dt=banks.dt).fit(X)
edges = model.edges(fdr=0.1)
seconds = time.perf_counter() - start
found = np.zeros_like(is_loan)
found[edges["target"], edges["source"]] = True

print(f"The fit set aside {model.n_jumps_:,} sudden losses. The network:\n")
for name, lenders, truth in zip(names, found, is_loan, strict=True):
    labels = [names[j] + ("" if truth[j] else " (false)") for j in lenders.nonzero()[0]]
    labels += [f"{missed} (missed)" for missed in names[truth & ~lenders]]
    print(f"  {name:8} borrows from {', '.join(labels)}")

start = time.perf_counter()
velocities = np.diff(X, axis=0) / banks.dt
usual = np.array([LassoCV().fit(X[:-1], -column).coef_ for column in velocities.T])
usual_seconds = time.perf_counter() - start

print(f"\n{'':16}loans found  false edges  squared error  seconds")
for label, drift, selected, elapsed in [
    ("OULasso", model.drift_, found, seconds),
    ("LassoCV per row", usual, (usual != 0) & off_diagonal, usual_seconds),
]:
    print(
        f"{label:16}{(selected & is_loan).sum():11}{(selected & ~is_loan).sum():13}"
        f"{((drift - banks.drift) ** 2).sum():15.2f}{elapsed:9.2f}"
    )
