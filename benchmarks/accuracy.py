"""The error of the drift, beside one LassoCV per row."""

import warnings

import numpy as np
from scipy import stats

from benchmarks._cases import CASES, Case, error, lasso_cv_per_row, regression
from benchmarks._harness import print_table, run
from ouslope import (
    OUMLE,
    OUBayes,
    OUDantzig,
    OULasso,
    OULassoCV,
    OUSlope,
    OUSlopeCV,
    PathWarning,
)
from ouslope.simulation import CompoundPoisson

D, SEEDS = 40, range(10)
PLAIN = CASES["plain"]


def mean_error(estimator, draws):
    return float(np.mean([error(estimator.fit(X).drift_, drift) for drift, X in draws]))


def beside_lasso_cv():
    estimators = {
        "OUMLE": OUMLE(),
        "OUBayes": OUBayes(),
        "OULasso": OULasso(),
        "adaptive": OULasso(adaptive=True),
        "OUSlope": OUSlope(),
        "OUDantzig": OUDantzig(),
        "OULassoCV": OULassoCV(),
        "OUSlopeCV": OUSlopeCV(),
    }
    rows = []
    for name, case in CASES.items():
        draws = [case.draw(D, seed) for seed in SEEDS]
        peer = np.mean(
            [error(lasso_cv_per_row(*regression(X, case.dt))[0], A) for A, X in draws]
        )
        ours = [
            mean_error(e.set_params(dt=case.dt), draws) for e in estimators.values()
        ]
        rows.append([name, peer, *(ours / peer)])
    header = ["Case", "LassoCV's error", *estimators]
    print_table("Error as a share of LassoCV's", header, rows)


def rate():
    durations, rows = [200, 800, 3200], []
    for estimator in OULasso(dt=PLAIN.dt), OUSlope(dt=PLAIN.dt):
        errors = [
            T * mean_error(estimator, (PLAIN.draw(D, seed, T) for seed in SEEDS))
            for T in durations
        ]
        rows.append([type(estimator).__name__, *errors])
    print_table("T times the error", ["", *(f"T = {T}" for T in durations)], rows)


def jump_filter():
    draws = [PLAIN.draw(D, seed) for seed in range(40)]
    errors = [
        mean_error(OULasso(dt=PLAIN.dt, jump_threshold=threshold), draws)
        for threshold in (4.0, None)
    ]
    upward = Case(0.05, 400, jumps=CompoundPoisson(0.5, stats.expon(scale=2)))
    means = [OULasso(dt=0.05).fit(upward.draw(D, seed)[1]).mean_ for seed in range(40)]
    biases = np.mean(means, axis=1)
    rows = [
        ["Error on Gaussian paths, filter on over off", errors[0] / errors[1]],
        ["Bias of mean_ under upward jumps that add about 0.7", biases.mean()],
        ["Its standard error", stats.sem(biases)],
    ]
    print_table("The jump filter", ["", "40 draws"], rows)


def uneven():
    rows = []
    for dt, duration in [(0.05, 400), (0.05, 1600), (0.5, 2000), (0.5, 8000)]:
        errors, n_times = np.zeros(3), round(duration / dt)
        for seed in SEEDS:
            rng = np.random.default_rng(seed)
            simulator = Case(dt, duration).simulator(D, seed)
            X = simulator.sample(n_times)
            holed = np.where(rng.random((n_times, 1)) < 0.1, np.nan, X)
            times = rng.exponential(dt, n_times).cumsum()
            fits = [
                OULasso(dt=dt).fit(X),
                OULasso(dt=dt).fit(holed),
                OULasso().fit(simulator.sample(n_times, times=times), times=times),
            ]
            errors += [error(fit.drift_, simulator.drift) for fit in fits]
        rows.append([dt, duration, errors[0] / len(SEEDS), *errors[1:] / errors[0]])
    header = ["Step", "T", "Even error", "A tenth missing", "Exponential waits"]
    print_table("Error over that of the even, complete path", header, rows)


def stream():
    rows = []
    for name in "plain", "jumps":
        case, errors = CASES[name], np.zeros(3)
        for seed in SEEDS:
            drift, X = case.draw(D, seed)
            for k, n_pieces in enumerate([1, 5, 50]):
                model = OULasso(dt=case.dt)
                for piece in np.array_split(X, n_pieces):
                    model.partial_fit(piece)
                errors[k] += error(model.drift_, drift)
        rows.append([name, *errors[1:] / errors[0]])
    print_table("Error of partial_fit over fit's", ["Case", "5 pieces", "50"], rows)


if __name__ == "__main__":
    warnings.simplefilter("ignore", PathWarning)  # of the missing rows
    run(beside_lasso_cv, rate, jump_filter, uneven, stream)
