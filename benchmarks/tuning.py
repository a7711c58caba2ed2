"""How near each way of choosing ``alpha`` comes to the best one on its grid."""

import numpy as np
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.pipeline import make_pipeline

from benchmarks._cases import CASES, error
from benchmarks._harness import print_table, run
from ouslope import OULasso, OULassoCV, OUSlope, OUSlopeCV, transitions

GRID = 0.15 / 1.3 ** np.arange(12)


def regret(estimator, X, drift, alphas, picks):
    """Return the error at each of ``picks`` over the least error on the path."""
    alphas, drifts = estimator.regularization_path(X, alphas=alphas)
    errors = error(drifts, drift)
    return [errors[alphas == pick][0] / errors.min() for pick in picks]


def searches():
    rows = []
    for name in "plain", "jumps":
        case, regrets = CASES[name], []
        for seed in range(10):
            simulator, slope = case.simulator(20, seed), OUSlope(dt=case.dt)
            rng = np.random.default_rng(seed)
            Z = rng.standard_normal((round(case.duration / case.dt), 20))
            X = simulator.fit_transform(Z)
            pipeline = make_pipeline(simulator, slope)
            shuffled = KFold(shuffle=True, random_state=seed)
            fits = [
                GridSearchCV(pipeline, {"ouslope__alpha": GRID}, n_jobs=2).fit(Z),
                GridSearchCV(slope, {"alpha": GRID}).fit(X),
                GridSearchCV(slope, {"alpha": GRID}).fit(transitions(X)),
                GridSearchCV(slope, {"alpha": GRID}, cv=shuffled).fit(transitions(X)),
            ]
            picks = GRID[[fit.best_index_ for fit in fits]]
            regrets.append(regret(slope, X, simulator.drift, GRID, picks))
        rows.append([name, *np.mean(regrets, axis=0)])
    header = ["Case", "Pipeline", "Array", "Transitions in blocks", "Shuffled"]
    print_table("GridSearchCV over OUSlope: error over the grid's best", header, rows)


def cv_classes():
    rows = []
    for name, case in CASES.items():
        for d in 10, 40, 120:
            duration = max(case.duration, 400, 10 * d)
            regrets = np.zeros((40, 2))
            for seed in range(len(regrets)):
                drift, X = case.draw(d, seed, duration)
                for k, pair in enumerate([(OULassoCV, OULasso), (OUSlopeCV, OUSlope)]):
                    cv, plain = (cls(dt=case.dt) for cls in pair)
                    cv.fit(X)
                    (regrets[seed, k],) = regret(
                        plain, X, drift, cv.alphas_, [cv.alpha_]
                    )
            rows.append([name, d, *regrets.mean(axis=0)])
    header = ["Case", "d", "OULassoCV", "OUSlopeCV"]
    print_table("Error over the best on the path", header, rows)


if __name__ == "__main__":
    run(searches, cv_classes)
