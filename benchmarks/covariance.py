"""Error of the covariance estimators beside their peers, on rows and on paths.

Run ``python -m benchmarks.covariance [table ...]``.
"""

import itertools
import warnings

import numpy as np
import pandas as pd
from nonlinshrink import shrink_cov
from scipy import linalg, signal, stats
from skfolio.datasets import load_sp500_dataset
from skfolio.moments import DenoiseCovariance
from sklearn.covariance import OAS, LedoitWolf
from threadpoolctl import threadpool_limits

from benchmarks import covariance_cases as cases
from benchmarks._harness import print_table, run
from benchmarks.covariance_cases import loss
from ouslope import RIECovariance, RIECrossCovariance, ThresholdedCovariance

N_DRAWS = {20: 10, 100: 3, 300: 1}


def fitted(estimator):
    return lambda X: estimator.fit(X).covariance_


def non_linear_shrinkage(X):
    try:
        return shrink_cov(X)
    except (ValueError, AssertionError):  # it refuses singular and very short samples
        return np.cov(X.T)


def denoised(X):
    with warnings.catch_warnings(action="ignore"):
        try:
            return DenoiseCovariance().fit(X).covariance_
        except ValueError:  # its search for the noise level sometimes ends in NaN
            return np.cov(X.T)


OURS = {
    "default": fitted(RIECovariance()),
    "unstandardised": fitted(RIECovariance(standardize=False)),
    "analytic": fitted(RIECovariance("analytic")),
}
PEERS = {
    "LedoitWolf": fitted(LedoitWolf(store_precision=False)),
    "OAS": fitted(OAS(store_precision=False)),
    "non-linear": non_linear_shrinkage,
    "skfolio": denoised,
}


def over_oracle(samples):
    """Return each estimator's total loss on ``samples`` over the oracle's."""
    losses = sum(
        np.array(
            [loss(fit(X), truth) for fit in (OURS | PEERS).values()]
            + [loss(cases.oracle(X, truth), truth)]
        )
        for X, truth in samples
    )
    return losses[:-1] / losses[-1]


def rows(rng):
    def cell(spectrum, d, ratio, tail=None):
        truths = (cases.SPECTRA[spectrum](d, rng) for _ in range(2 * N_DRAWS[d]))
        n = int(d / ratio)
        return over_oracle((cases.independent_rows(C, n, rng, tail), C) for C in truths)

    ratios = 0.1, 0.5, 1, 2
    table = []
    for d in N_DRAWS:
        means = [
            np.mean([cell(name, d, ratio) for ratio in ratios], axis=0)
            for name in cases.SPECTRA
        ]
        table.append([d, "all six", *np.mean(means, axis=0)])
        if d == 100:
            table += [[d, s, *m] for s, m in zip(cases.SPECTRA, means, strict=True)]
    heavy = [cell(name, 100, 0.5, tail=5) for name in cases.SPECTRA]
    table.append([100, "all six, t5", *np.mean(heavy, axis=0)])
    header = ["d", "spectrum", *OURS, *PEERS]
    print_table("Independent rows: loss over the oracle's", header, table)


def paths(rng):
    def cell(spectrum, drift, d, dt, n):
        noises = (spectrum(d, rng) for _ in range(max(N_DRAWS[d] // 2, 1)))
        ratios = over_oracle(cases.path(drift(Q, rng), Q, dt, n, rng) for Q in noises)
        return [*ratios, ratios[0] / ratios[len(OURS) :].min()]

    table = []
    for d, (dt, n) in itertools.product(
        N_DRAWS, [(0.01, 3000), (0.1, 1000), (0.5, 400)]
    ):
        pairs = itertools.product(cases.SPECTRA.values(), cases.DRIFTS.values())
        means = np.mean([cell(*pair, d, dt, n) for pair in pairs], axis=0)
        table.append([d, dt, n, *means])
    header = ["d", "dt", "n", *OURS, *PEERS, "default / best peer"]
    print_table("Paths: loss over the oracle's", header, table)


def portfolio(rng, holding=21):
    returns = load_sp500_dataset().pct_change().dropna()
    estimators = {"RIECovariance": OURS["default"], **PEERS}

    def risk(fit, X, window):
        gains = []
        for day in range(window, len(X) - holding, holding):
            past = X[day - window : day]
            traded = past.any(axis=0)  # a price that never moved is not riskless
            weights = np.linalg.solve(fit(past[:, traded]), np.ones(traded.sum()))
            gains.append(X[day : day + holding, traded] @ weights / weights.sum())
        return 100 * np.std(gains) * np.sqrt(252)

    table = []
    for window, start in itertools.product([60, 250], ["1990", "2010"]):
        X = returns.loc[start:].to_numpy()
        risks = [f"{risk(fit, X, window):.2f}" for fit in estimators.values()]
        table.append([window, start, *risks])
    header = ["window", "from", *estimators]
    print_table("Minimum-variance portfolio: yearly volatility, %", header, table)


def market_risk(rng):
    X = load_sp500_dataset().loc["2000":].pct_change().dropna().to_numpy()
    estimators = {"RIECovariance": OURS["default"], **PEERS}
    table = []
    for window in 60, 250, 1000:
        windows = [X[day - window : day] for day in range(window, len(X), 60)]
        shares = [
            np.mean([fit(past).mean() / np.cov(past.T).mean() for past in windows])
            for fit in estimators.values()
        ]
        table.append([window, *shares])
    header = ["window", *estimators]
    print_table("Equal weights: variance over the sample's", header, table)


def thresholding(rng):
    def on_path(dt, n, tail=None):
        return lambda C: cases.path(np.eye(len(C)), 2 * C, dt, n, rng, tail)[0]

    samplers = {
        "200 rows": lambda C: cases.independent_rows(C, 200, rng),
        "300 rows, t5": lambda C: cases.independent_rows(C, 300, rng, tail=5),
        "path, dt 0.01": on_path(0.01, 3000),
        "path, dt 0.1, t5": on_path(0.1, 1000, tail=5),
    }

    def counts(X, truth):
        n, d = X.shape
        ours = ThresholdedCovariance().fit(X)
        plain = ThresholdedCovariance(
            np.sqrt(2 * np.log(d) / n), positive_definite=False
        )
        estimates = ours.covariance_, plain.fit(X).covariance_
        strong = np.triu(np.abs(truth) > 2 * ours.threshold_, 1)
        return [
            *(np.mean(estimate[truth == 0] != 0) for estimate in estimates),
            np.count_nonzero(ours.covariance_[strong]),
            strong.sum(),
            *(loss(estimate, truth) for estimate in estimates),
        ]

    table = []
    for d, (name, sampler) in itertools.product(N_DRAWS, samplers.items()):
        truths = [make(d) for make in cases.SPARSE.values()] * 2 * N_DRAWS[d]
        false, plain_false, kept, strong, error, plain_error = np.mean(
            [counts(sampler(truth), truth) for truth in truths], axis=0
        )
        shares = 100 * false, 100 * plain_false, 100 * kept / strong
        table.append([d, name, *shares, error / plain_error])
    header = [
        "d",
        "sample",
        "false, %",
        "plain rule's",
        "kept, %",
        "loss / plain rule's",
    ]
    print_table("ThresholdedCovariance", header, table)


def markets(rng):
    def one_factor(d):
        loadings = rng.uniform(0.3, 0.8, d)
        return np.outer(loadings, loadings) + np.diag(1 - loadings**2)

    truths = {"one factor": one_factor, "four factors": lambda d: cases.factors(d, rng)}
    table = []
    for (name, make), d, n in itertools.product(
        truths.items(), [8, 20, 100], [60, 250]
    ):
        results = []
        for _ in range(40):
            truth = make(d)
            X = cases.independent_rows(truth, n, rng)
            fits = [ThresholdedCovariance(n_factors=k).fit(X) for k in ("auto", 0)]
            estimates = *(fit.covariance_ for fit in fits), np.cov(X.T)
            results.append([fits[0].n_factors_, *(loss(C, truth) for C in estimates)])
        n_factors, *losses, sample = np.mean(results, axis=0)
        table.append([name, d, n, n_factors, *(losses / sample)])
    header = ["truth", "d", "n", "factors taken", "default", "n_factors=0"]
    print_table("ThresholdedCovariance: loss over the sample's", header, table)


def cross(rng):
    def cell(kind, d, dt, n):
        losses = np.zeros(4)
        for _ in range(N_DRAWS[d]):
            joint = cases.linked_sets(kind, d, 2 * d // 3, rng)
            if dt:
                both = cases.path(np.eye(len(joint)), 2 * joint, dt, n, rng)[0]
            else:
                both = cases.independent_rows(joint, n, rng)
            X, y, truth = both[:, :d], both[:, d:], joint[:d, d:]
            estimates = [
                RIECrossCovariance().fit(X, y).cross_covariance_,
                RIECrossCovariance("analytic").fit(X, y).cross_covariance_,
                cases.sample_cross_covariance(X, y),
                cases.cross_oracle(X, y, truth),
            ]
            losses += [loss(estimate, truth) for estimate in estimates]
        return losses[0] / losses[2] if kind == "unrelated" else losses[:3] / losses[3]

    table = []
    for d in N_DRAWS:
        for name, settings in {
            "rows": [(0, 10 * d), (0, 2 * d), (0, d // 2)],
            "paths": [(0.01, 3000), (0.1, 1000)],
        }.items():
            links, factors, unrelated = (
                np.mean([cell(kind, d, *s) for kind in kinds for s in settings], axis=0)
                for kinds in (
                    ["few strong", "a fifth", "uniform", "decaying"],
                    ["factors"],
                    ["unrelated"],
                )
            )
            table.append([d, name, *links, factors[0], unrelated])
    header = ["d", "sample", "cv", "analytic", "uncleaned", "cv, factors", "unrelated"]
    print_table("RIECrossCovariance: loss over the oracle's", header, table)


def forecasts(rng):
    def errors(transition, noise, n):
        """Of ours, persistence, the mean and the true model, on the next n rows."""
        shocks = cases.independent_rows(noise, 2 * n + 300, rng)
        if np.ndim(transition):
            states = itertools.accumulate(
                shocks, lambda x, shock: transition @ x + shock
            )
            X = np.array(list(states))
        else:
            X = signal.lfilter([1], [1, -transition], shocks, axis=0)
        past, future = X[300 : 300 + n], X[300 + n :]
        best = np.dot(future, np.transpose(transition))
        ours = RIECovariance("analytic").fit(past).predict(future)
        rules = ours, future, past.mean(axis=0), best
        return [loss(rule, best) / n + np.trace(noise) for rule in rules]

    def mean_errors(transition, d, n):
        draws = range(max(400 // d, 2))
        return np.mean([errors(transition, cases.factors(d, rng), n) for _ in draws], 0)

    memories = 0, 0.2, 0.5, 0.9, 0.99, 1
    table = []
    for d, n in (
        (2, 20),
        (5, 50),
        (20, 200),
        (100, 1000),
        (300, 3000),
        (20, 25),
        (100, 25),
    ):
        means = (mean_errors(memory, d, n) for memory in memories)
        table.append([d, n, *(mean[0] / mean[1:3].min() for mean in means)])
    header = ["d", "n", *(f"φ = {memory}" for memory in memories)]
    print_table(
        "predict: error over the better of persistence and the mean", header, table
    )

    table = []
    for d in 5, 20, 100:
        drift = cases.sparse_drift(d, rng)
        rotation = 0.9 * stats.ortho_group.rvs(d, random_state=rng)
        transitions = linalg.expm(-0.05 * drift), linalg.expm(-0.5 * drift), rotation
        means = (mean_errors(transition, d, 50 * d) for transition in transitions)
        table.append([d, 50 * d, *(mean[0] / mean[3] for mean in means)])
    header = ["d", "n", "network, dt 0.05", "network, dt 0.5", "rotation"]
    print_table("predict: error over the true model's", header, table)


def holes(rng):
    d, n_draws = 20, 20

    def sample(name):
        if name == "band, thresholded":
            truth = cases.SPARSE["band"](d)
            return cases.independent_rows(truth, 500, rng), truth
        truth = cases.factors(5 * d if name == "wide" else d, rng)
        if name == "path":
            return cases.path(cases.sparse_drift(d, rng), truth, 0.1, 2000, rng)
        return cases.independent_rows(truth, 80 if name == "wide" else 500, rng), truth

    def errors(name, share):
        X, truth = sample(name)
        model = ThresholdedCovariance() if "band" in name else RIECovariance()
        if share == "late":
            starts = rng.uniform(0.2, 0.8, X.shape[1]) * (np.arange(X.shape[1]) % 2)
            missing = np.arange(len(X))[:, None] < starts * len(X)
        else:
            missing = rng.random(X.shape) < share
        holed = np.where(missing, np.nan, X)
        pairwise = pd.DataFrame(holed).cov().fillna(0).to_numpy()
        fits = [loss(fitted(model)(rows), truth) for rows in (X, holed)]
        try:
            listwise = loss(fitted(model)(X[~missing.any(axis=1)]), truth)
        except ValueError:  # under three rows are left
            listwise = np.nan
        is_indefinite = np.linalg.eigvalsh(pairwise)[0] <= 0
        return *fits, listwise, loss(pairwise, truth), is_indefinite

    table = []
    for name in "rows", "path", "wide", "band, thresholded":
        for share in 0.05, 0.2, 0.5, "late":
            means = np.mean([errors(name, share) for _ in range(n_draws)], axis=0)
            ratios = ["none" if np.isnan(x) else x for x in means[1:4] / means[0]]
            table.append([name, share, *ratios, round(100 * means[4])])
    header = ["sample", "holes", "fit", "listwise", "pairwise", "indefinite, %"]
    print_table("Holes: loss over that of the fit to every cell", header, table)


if __name__ == "__main__":
    with threadpool_limits(1):
        run(
            rows,
            paths,
            portfolio,
            market_risk,
            thresholding,
            markets,
            cross,
            forecasts,
            holes,
            seed=0,
        )
