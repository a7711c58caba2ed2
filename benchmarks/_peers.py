"""The papers' problem, and other people's solvers of it at their best.

Each solver starts from the rows, and takes a tolerance in its own units.
"""

import warnings
from dataclasses import dataclass
from functools import cached_property, partial

import adelie
import celer
import numpy as np
import skglm
import sortedl1
from scipy import linalg, optimize, sparse
from sklearn.linear_model import Lasso

from benchmarks._cases import regression

ACCURACY = 1e-6  # of the objective, relative to its minimum


@dataclass
class Task:
    """Minimise ``1/2 tr(A' Ω A C) - <Ω B, A> + alpha * Σ weights[k] |A|_(k)``."""

    X: np.ndarray
    dt: float
    noise: np.ndarray
    alpha: float
    weights: np.ndarray

    @property
    def d(self):
        return self.X.shape[1]

    @property
    def is_white(self):
        return np.array_equal(self.noise, np.eye(self.d))

    def moments(self):
        """Return C and B, without a copy of the rows."""
        states, n = self.X[:-1], len(self.X) - 1
        gram = states.T @ states / n
        return gram, (gram - self.X[1:].T @ states / n) / self.dt

    _moments = cached_property(moments)  # for the judge alone

    def objective(self, drift):
        gram, target = self._moments
        loss = np.vdot(drift, np.linalg.solve(self.noise, drift @ gram / 2 - target))
        return loss + self.alpha * np.sort(np.abs(drift).ravel())[::-1] @ self.weights

    def rows(self):
        """Return a square design and responses with the loss of each row, if white."""
        gram, target = self.moments()
        root = linalg.cholesky(gram)
        responses = linalg.solve_triangular(root, target.T, trans="T")
        return np.sqrt(self.d) * root, np.sqrt(self.d) * responses

    def stacked(self):
        """Return one square design and response with the loss of the whole drift."""
        design, responses = (np.sqrt(self.d) * part for part in self.rows())
        if self.is_white:
            return sparse.block_diag([design] * self.d, "csc"), responses.T.ravel()
        whiten = linalg.cholesky(np.linalg.inv(self.noise))
        return np.kron(whiten, design), (whiten @ responses.T).ravel()

    def is_solved_by(self, drift, best):
        minimum = self.objective(best)
        excess = self.objective(drift.reshape(best.shape)) - minimum
        return excess <= ACCURACY * abs(minimum)


def loosest(solver, is_accurate):
    """Return ``solver`` at the loosest tolerance that is accurate enough."""
    for tol in 10.0 ** -np.arange(1, 13):
        with warnings.catch_warnings(action="ignore"):
            if is_accurate(solver(tol)):
                return partial(solver, tol)
    raise RuntimeError(f"{solver} is never accurate enough.")


def scikit_learn(task, tol):
    model = Lasso(task.alpha, fit_intercept=False, precompute=True, tol=tol)
    if not task.is_white:
        return model.fit(*task.stacked()).coef_
    states, velocities = regression(task.X, task.dt)
    return model.fit(states, -velocities).coef_


def _by_row(model, task):
    if not task.is_white:
        return model.fit(*task.stacked()).coef_
    design, responses = task.rows()
    return np.array([model.fit(design, y).coef_.copy() for y in responses.T])


def celer_lasso(task, tol):
    return _by_row(celer.Lasso(task.alpha, fit_intercept=False, tol=tol), task)


def skglm_lasso(task, tol):
    return _by_row(skglm.Lasso(task.alpha, fit_intercept=False, tol=tol), task)


def adelie_lasso(task, tol):
    gram, target = task.moments()
    if not task.is_white:
        precision = np.linalg.inv(task.noise)
        gram, target = np.kron(precision, gram), (precision @ target).reshape(1, -1)
    matrix = adelie.matrix.dense(np.asfortranarray(gram), method="cov")
    options = {"tol": tol, "early_exit": False, "progress_bar": False}
    fits = [
        adelie.gaussian_cov(matrix, row, lmda_path=[task.alpha], **options)
        for row in target
    ]
    return np.array([fit.betas[-1].toarray()[0] for fit in fits])


def _sortedl1(task, tol, design, response, alpha):
    options = {"fit_intercept": False, "centering": "none", "scaling": "none"}
    model = sortedl1.Slope(lam=task.weights, alpha=alpha, tol=tol, **options)
    return model.fit(design, response).coef_


def sortedl1_cholesky(task, tol):
    return _sortedl1(task, tol, *task.stacked(), task.alpha)


def sortedl1_rows(task, tol):
    states, velocities = regression(task.X, task.dt)
    design = sparse.block_diag([states] * task.d, "csc")
    return _sortedl1(task, tol, design, -velocities.T.ravel(), task.alpha / task.d)


def sorted_prox(v, weights):
    order = np.argsort(-np.abs(v))
    fit = optimize.isotonic_regression(np.abs(v)[order] - weights, increasing=False)
    x = np.empty_like(v)
    x[order] = np.maximum(fit.x, 0)
    return np.copysign(x, v)


def fista(task, tol):
    """FISTA with gradient restarts."""
    gram, target = task.moments()
    precision = None if task.is_white else np.linalg.inv(task.noise)
    step = 1 / np.linalg.eigvalsh(gram)[-1]
    if precision is not None:
        step /= np.linalg.eigvalsh(precision)[-1]
    x = y = np.zeros_like(gram)
    momentum = 1.0
    while True:
        gradient = y @ gram - target
        if precision is not None:
            gradient = precision @ gradient
        new = sorted_prox(
            (y - step * gradient).ravel(), step * task.alpha * task.weights
        )
        new = new.reshape(gram.shape)
        if np.linalg.norm(new - y) <= tol * np.linalg.norm(new):
            return new
        last = 1.0 if np.vdot(y - new, new - x) > 0 else momentum
        momentum = (1 + np.sqrt(1 + 4 * last**2)) / 2
        x, y = new, new + (last - 1) / momentum * (new - x)
