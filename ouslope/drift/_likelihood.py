"""The loss of a drift on some moments, and its minimisation."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property

import numpy as np

from ouslope import _process
from ouslope._core._anderson import Anderson
from ouslope._moments import Forecast, Moments
from ouslope._solvers import Penalty, Problem, Solution, Solver
from ouslope._typing import BoolArray, FloatArray
from ouslope.drift import _noise, _tuning
from ouslope.drift._options import Options
from ouslope.drift._regression import Bin, Regression
from ouslope.drift._schemes import MAX_DECAY

# (problem, start, tol, max_iter) -> solution
Solve = Callable[[Problem, Solution, float, int], Solution]

_MAX_ROUNDS = 30
_PILOT_TOL = 3e-3


def penalised(penalty: Penalty, alpha: float) -> Solve:
    """Return the solver of a linearised loss plus ``alpha`` times ``penalty``."""
    return lambda problem, *args: Solver(problem, penalty).solve(alpha, *args)


class Likelihood:
    """The Gaussian loss in the frame of ``regression``.

    A pilot fit, the Lasso at its theoretical level, fixes the noise that weighs the
    residuals, so that all penalties and all ``alpha`` minimise the same loss. ``pilot``
    gives one that is already known, in the units of the data.
    """

    def __init__(
        self,
        by_bin: dict[int, Moments],
        options: Options,
        pilot: FloatArray | None = None,
    ) -> None:
        self.options, self.scheme = options, options.scheme
        self.regression = Regression.of(
            by_bin, intercept=options.fit_intercept, pool=self.scheme.is_linear
        )
        self.frame = self.regression.frame
        self.support: BoolArray = self.frame.select(options.support)
        if pilot is not None:
            self.pilot = self.frame.standard_drift(pilot)

    @cached_property
    def lasso(self) -> Penalty:
        """The standardised l1 norm off the diagonal."""
        return Penalty(np.where(self.support, 1 - np.eye(len(self.support)), np.inf))

    @cached_property
    def separate(self) -> FloatArray:
        """The drift of the series taken one at a time."""
        memory, step = self.regression.memory, self.regression.step
        if self.scheme.is_linear:
            rates = (1 - memory) / step
        else:
            rates = -np.log(memory.clip(*np.exp([-MAX_DECAY, 1]))) / step
        return np.diag(rates * self.support.diagonal())

    @cached_property
    def pilot(self) -> FloatArray:
        start = self.separate
        if not self.lasso.penalised.any():
            return start
        precision = 1 / self._midpoint_noise(start).diagonal()

        def solve(problem: Problem, start: Solution, tol: float, n: int) -> Solution:
            alpha = _tuning.theory_alpha(problem, self.lasso)
            return penalised(self.lasso, alpha)(problem, start, tol, n)

        fit = self.minimize(solve, Solution(start), _PILOT_TOL, precision=precision)
        return fit.drift

    @cached_property
    def _tame_pilot(self) -> FloatArray:
        return self.scheme.tame(self.regression, self.pilot)

    def tame(self, drift: FloatArray) -> FloatArray:
        """Return ``drift`` itself, or the nearest one at which to linearise safely."""
        if drift is vars(self).get("pilot"):
            return self._tame_pilot
        return self.scheme.tame(self.regression, drift)

    @property
    def start(self) -> FloatArray:
        """Where to start, without fitting a pilot that nothing else needs."""
        if self.scheme.is_linear and self.options.known_noise is not None:
            return self.separate
        return self.pilot

    def forecast(self, drift: FloatArray, by_bin: dict[int, Moments]) -> Forecast:
        """Return the predictions of ``drift``, as the jump filter takes them."""
        drift = self.frame.natural_drift(self.tame(drift))
        steps = {key: moments.step for key, moments in by_bin.items()}
        pooled = self.regression.pooled
        variance = np.where(self.frame.active, pooled.gram.diagonal(), np.inf)
        return Forecast(
            pooled.state,
            np.sqrt(variance),
            np.sqrt(np.maximum(pooled.square.diagonal(), 0) / pooled.count),
            {key: self.scheme.pull(drift, step) for key, step in steps.items()},
            {key: self.scheme.spread(drift, step) for key, step in steps.items()},
        )

    def _pool(
        self, drift: FloatArray, regression: Regression, of: Callable[[Bin], FloatArray]
    ) -> FloatArray:
        """Sum a covariance ``of`` each bin, scaled as if its step were typical."""
        typical = self.scheme.spread(drift, regression.step)
        total = np.zeros_like(drift)
        for part in regression.bins:
            ratio = typical / self.scheme.spread(drift, part.step)
            total += of(part) * np.outer(ratio, ratio)
        return total

    def residual_sum(self, drift: FloatArray, regression: Regression) -> FloatArray:
        """Return ``Σ Δ r r'``, each residual scaled as if its step were typical."""
        return self._pool(
            drift,
            regression,
            lambda part: part.residual_sum(self.scheme.pull(drift, part.step)),
        )

    def noise_of(self, drift: FloatArray, residual: FloatArray) -> FloatArray:
        """Return the noise for which ``residual`` is the expected ``V``."""
        regression = self.regression
        if len(regression.bins) == 1:
            return self.scheme.noise_of(drift, residual, regression.step)

        def expected(noise: FloatArray) -> FloatArray:
            # A long step also gathers the noise of the series that pull on this one.
            def of(part: Bin) -> FloatArray:
                step = part.duration / part.count
                covariance = _process.step_covariance(drift, noise, step, tol=1e-3)
                return part.count / step * covariance

            return self._pool(drift, regression, of) / regression.count

        return _process.invert_law(expected, residual, drift * regression.step, 1e-3)

    def residual_covariance(
        self, drift: FloatArray, at: FloatArray, regression: Regression | None = None
    ) -> FloatArray:
        """Return ``V``: the covariance left after a typical step, over its length.

        The residuals are those of ``at``, which is ``drift`` or its tame, but dense,
        stand-in.
        """
        regression = regression or self.regression
        total = self.residual_sum(at, regression)
        # A series that is predicted perfectly must not get an infinite weight.
        moves = sum(part.duration * part.square.diagonal() for part in regression.bins)
        floor = 1e-10 * (moves + 1 / regression.duration)
        np.fill_diagonal(total, np.maximum(total.diagonal(), 0) + floor)
        used = np.count_nonzero(drift, axis=1)
        dof = np.maximum(regression.dof - used, 1)
        return np.asarray(total / np.sqrt(np.outer(dof, dof)))

    def _midpoint_noise(self, drift: FloatArray) -> FloatArray:
        at = self.tame(drift)
        residual = self.residual_covariance(drift, at)
        if len(self.regression.bins) > 1:
            return _noise.repair(self.noise_of(at, residual), residual.diagonal(), 1e-3)
        return self.scheme.midpoint_noise(at, residual, self.regression.step)

    def noise_at(self, drift: FloatArray) -> FloatArray:
        """Return the covariance of the scores: the known noise, or the residuals'."""
        known = self.options.known_noise
        if known is not None:
            step = self.regression.step if len(self.regression.bins) == 1 else 0
            gain = np.sqrt(self.scheme.midpoint_gain(drift, step))
            return np.asarray(
                self.frame.standard_covariance(known) * np.outer(gain, gain)
            )
        noise = self.shrink(self._midpoint_noise(drift))
        return _noise.repair(noise, noise.diagonal(), 1e-8)

    def shrink(self, noise: FloatArray) -> FloatArray:
        """Shrink the correlations as far as the rows or the options ask."""
        if self.options.diagonal_noise:
            return _noise.shrink(noise, 1.0)
        return _noise.shrink(noise, _noise.shrinkage(noise, self.regression.count))

    @cached_property
    def precision(self) -> FloatArray:
        """The weights Ω of the residuals."""
        noise = self.noise_at(self.start)
        full = _noise.invert(noise)
        is_short = self.regression.count < 50 * self.regression.size
        if full.ndim == 1 or self.options.known_noise is not None or not is_short:
            return full
        # On a short panel the estimated correlations can cost more than they gain.
        diagonal = 1 / noise.diagonal()
        margin = 2 * self.regression.size
        if self.lasso.penalised.any() and (
            self._forecast_risk(diagonal) + margin < self._forecast_risk(full)
        ):
            return diagonal
        return full

    def _forecast_risk(self, precision: FloatArray) -> float:
        """Estimate how well the Lasso with these weights predicts each series."""
        count = self.regression.count
        problem = self.problem(self.pilot, precision)
        _, fit = _tuning.least_risk(problem, self.lasso, Solution(self.pilot), count)
        used = np.count_nonzero(fit.drift, axis=1)
        residual = self.residual_covariance(fit.drift, self.tame(fit.drift))
        variances = residual.diagonal() * np.maximum(self.regression.dof - used, 1)
        if precision.ndim == 2:  # pooling the series makes each entry cheaper
            used = used / (precision.diagonal() * _noise.variances(precision))
        return float(count * np.log(variances).sum() + 2 * used.sum())

    def problem(
        self, drift: FloatArray, precision: FloatArray | None = None
    ) -> Problem:
        """Return the loss, linearised at ``drift``."""
        precision = self.precision if precision is None else precision
        return self.scheme.linearize(self.regression, self.tame(drift), precision)

    def minimize(
        self,
        solve: Solve,
        start: Solution,
        tol: float,
        max_iter: int = 5 * _tuning.MAX_ITER,
        precision: FloatArray | None = None,
    ) -> Solution:
        """Find the drift that solves the problem linearised at itself."""
        if self.scheme.is_linear:
            return solve(self.problem(start.drift, precision), start, tol, max_iter)

        point, solution = start.drift.copy(), start
        mixer, damping = Anderson(point.size, 5), 1.0
        best, best_move = point, np.zeros_like(point)
        least, last, n_iter = np.inf, np.inf, 0
        for _ in range(_MAX_ROUNDS):
            problem = self.problem(point, precision)
            # An early round need be no more exact than the next one is different.
            enough = max(tol, min(1e-4, 0.003 * last))
            solution = solve(problem, solution, enough, max_iter - n_iter)
            n_iter += solution.n_iter
            move = solution.drift - point
            size = _relative(problem.scales * move, problem.scales * solution.drift)
            if n_iter >= max_iter or (size <= 10 * tol and solution.gap <= tol):
                return replace(solution, gap=max(solution.gap, size**2), n_iter=n_iter)
            if size < least:
                best, best_move, least = point.copy(), move, size
            if size > 1.5 * last and size > 1e3 * enough:  # go back, and less far
                mixer.restart()
                point, move, size, damping = best.copy(), best_move, least, damping / 2
            last = size
            mixer.advance(point.reshape(-1), damping * move.ravel())

        solution = solve(
            self.problem(best, precision), solution, tol, max_iter - n_iter
        )
        # Where the rows cannot pin the drift down, no fixed point is to be expected.
        unsettled = least**2 if self.tame(best) is best else 0
        return replace(
            solution, gap=max(solution.gap, unsettled), n_iter=n_iter + solution.n_iter
        )


def _relative(part: FloatArray, whole: FloatArray) -> float:
    size = float(np.linalg.norm(part))
    return size and size / max(float(np.linalg.norm(whole)), size)
