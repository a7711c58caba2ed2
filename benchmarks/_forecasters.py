"""The classical forecasters that people use on panels of series.

Each takes centred rows ``X`` and fits on ``X[:cut]``. It returns an array indexed
``[horizon, row, series]``: the forecasts made at each row for each of ``HORIZONS``.
"""

import numpy as np
import pandas as pd
from scipy import linalg, optimize, signal
from sklearn.decomposition import PCA
from sklearn.linear_model import LassoCV, LinearRegression, RidgeCV
from sklearn.model_selection import ParameterGrid
from sklearn.multioutput import MultiOutputRegressor
from statsmodels.tsa.api import VAR
from statsmodels.tsa.ar_model import ar_select_order
from statsmodels.tsa.deterministic import Fourier

HORIZONS = [1, 5, 20]
MOST_LAGS = 26  # a little over a day of hours, or a month of business days
HAR_WINDOWS = [1, 5, 22]  # Corsi's day, week and month


def history(X, n_lags):
    """Return each row beside those before it; the first stands in for any earlier."""
    frame = pd.DataFrame(X)
    return np.hstack([frame.shift(lag).fillna(frame.iloc[0]) for lag in range(n_lags)])


def iterated(X, weights):
    """Run a VAR forward. ``weights`` are the intercepts, then a block for each lag."""
    d = X.shape[1]
    past, ahead = history(X, (len(weights) - 1) // d), []
    for _ in range(max(HORIZONS)):
        ahead.append(weights[0] + past @ weights[1:])
        past = np.hstack([ahead[-1], past[:, :-d]])
    return np.array([ahead[h - 1] for h in HORIZONS])


def fit_var(X, criterion):
    n, d = X.shape
    most = np.clip(n // (4 * d), 1, MOST_LAGS)  # four rows to a coefficient
    order = VAR(X).select_order(most).selected_orders[criterion]
    return VAR(X).fit(max(order, 1))


def var(X, cut):
    return iterated(X, fit_var(X[:cut], "aic").params)


def ar(X, cut):
    """An autoregression for each series, its order by AIC."""

    def forecast(x):
        chosen = ar_select_order(x[:cut], min(MOST_LAGS, cut // 10), ic="aic")
        weights = np.append(chosen.model.fit().params, 0)  # a lag even at order 0
        return iterated(x[:, None], weights[:, None])

    return np.concatenate([forecast(x) for x in X.T], axis=2)


def arma(X, cut):
    """An ARMA(1, 1) for each series, by least squares given its first row."""

    def surprises(weights, x):
        return signal.lfilter([1, -weights[0]], [1, weights[1]], x, zi=-x[:1])[0]

    def forecast(x):
        fits = [
            optimize.least_squares(surprises, start, bounds=(-1, 1), args=[x[:cut]])
            for start in ([0.5, 0], [0.97, -0.7])  # a short memory and a long one
        ]
        memory, echo = weights = min(fits, key=lambda fit: fit.cost).x
        following = memory * x + echo * surprises(weights, x)
        return np.outer(memory ** (np.array(HORIZONS) - 1), following)

    return np.stack([forecast(x) for x in X.T], axis=2)


def har_terms(X):
    frame = pd.DataFrame(X)
    return np.hstack([frame.rolling(w, min_periods=1).mean() for w in HAR_WINDOWS])


def direct(regressor, X, cut, baseline):
    """Regress what ``baseline`` misses at each horizon on the HAR terms of ``X``."""
    terms = har_terms(X)
    terms /= terms[:cut].std(axis=0)

    def correction(h, base):
        missed = X[h:cut] - base[: cut - h]
        return regressor(terms[: cut - h], missed).predict(terms).reshape(X.shape)

    return np.array(
        [b + correction(h, b) for h, b in zip(HORIZONS, baseline, strict=True)]
    )


def no_change(X):
    return np.array([X] * len(HORIZONS))


def har(X, cut):
    """Corsi's regression for each series on its own recent means."""
    columns = np.hsplit(X, X.shape[1])
    fit = LinearRegression().fit
    return np.concatenate([direct(fit, x, cut, no_change(x)) for x in columns], axis=2)


def lasso_har(X, cut):
    """A lasso on the HAR terms of all series, shrunk towards no change."""
    lasso = LassoCV(alphas=15, eps=3e-3, cv=3, tol=1e-3, max_iter=300)
    return direct(MultiOutputRegressor(lasso).fit, X, cut, no_change(X))


def ridge_har(X, cut):
    """A ridge on the HAR terms of all series, shrunk towards each series' own HAR."""
    alphas = cut * np.logspace(-4, 2, 10)
    ridge = RidgeCV(alphas, cv=5, scoring="neg_mean_squared_error")
    return direct(ridge.fit, X, cut, har(X, cut))


def bayesian_var(X, cut):
    """A VAR with the conjugate Minnesota prior of the highest marginal likelihood."""
    d = X.shape[1]
    n_lags = np.clip(cut // 30, 4, MOST_LAGS if d < 20 else 10)
    past = np.insert(history(X[: cut - 1], n_lags), 0, 1, axis=1)[n_lags - 1 :]
    latest, future, gram = past[:, 1 : d + 1], X[n_lags:cut], past.T @ past
    memory = (latest * future).sum(axis=0) / (latest**2).sum(axis=0)
    noise = (future - memory * latest).var(axis=0)

    def posterior(own, tightness, decay):
        spread = np.kron(np.arange(1, n_lags + 1) ** decay, noise) / tightness**2
        precision = np.insert(spread, 0, 1e-4)  # the intercept is all but free
        surprise = future - own * latest
        products, root = past.T @ surprise, linalg.cholesky(gram + np.diag(precision))
        weights = linalg.cho_solve((root, False), products)
        scatter = np.diag(noise) + surprise.T @ surprise - products.T @ weights
        evidence = d * np.log(precision / root.diagonal() ** 2).sum()
        evidence -= (len(future) + d + 2) * np.linalg.slogdet(scatter).logabsdet
        weights[1 : d + 1] += own * np.eye(d)
        return evidence, weights

    priors = ParameterGrid(
        {"own": [0, memory, 1], "tightness": np.geomspace(0.01, 2, 12), "decay": [1, 2]}
    )
    _, weights = max((posterior(**prior) for prior in priors), key=lambda p: p[0])
    return iterated(X, weights)


def factor_model(X, cut):
    """A VAR of two to five principal components, and an AR of each remainder."""
    scale = X[:cut].std(axis=0)
    pca = PCA().fit(X[:cut] / scale)
    needed = 1 + (pca.explained_variance_ratio_.cumsum() < 0.8).sum()
    loadings = pca.components_[: np.clip(needed, 2, 5)]
    factors = X / scale @ loadings.T
    own = X / scale - factors @ loadings
    return scale * (var(factors, cut) @ loadings + ar(own, cut))


def in_season(forecaster, X, cut, season):
    """Run ``forecaster`` on what three harmonics of a known ``season`` leave."""
    if season is None:
        return forecaster(X, cut)
    waves = Fourier(season, 3).in_sample(np.arange(len(X) + max(HORIZONS)))
    cycle = LinearRegression().fit(waves[:cut], X[:cut]).predict(waves)
    later = np.array([cycle[h : h + len(X)] for h in HORIZONS])
    return later + forecaster(X - cycle[: len(X)], cut)


FORECASTERS = {
    "VAR": var,
    "AR": ar,
    "ARMA": arma,
    "HAR": har,
    "Lasso-HAR": lasso_har,
    "Ridge-HAR": ridge_har,
    "Bayesian VAR": bayesian_var,
    "Factor model": factor_model,
}
