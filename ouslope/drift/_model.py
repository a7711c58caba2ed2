"""The process that a fit describes. What costs d³ is computed when it is asked for."""

from functools import cached_property

import numpy as np
from scipy import linalg

from ouslope import _process
from ouslope._moments import Moments, Summary
from ouslope._typing import FloatArray
from ouslope.drift import _noise
from ouslope.drift._likelihood import Likelihood
from ouslope.drift._regression import Regression


class Model:
    """A drift, with the mean and the noise that go with it.

    Matrices are in the standard units of ``frame`` unless their name says "natural".
    """

    def __init__(
        self, summary: Summary, likelihood: Likelihood, drift: FloatArray
    ) -> None:
        self.summary, self.likelihood, self.drift = summary, likelihood, drift
        self.frame, self.scheme = likelihood.frame, likelihood.scheme
        self.step = likelihood.regression.step
        self.debiased: tuple[FloatArray, FloatArray] | None = None  # kept once made

    @property
    def is_even(self) -> bool:
        """Whether all the steps of the fit had one length."""
        pooled = self.likelihood.regression.pooled
        return bool(abs(pooled.step * pooled.count / pooled.duration - 1) < 1e-9)

    @cached_property
    def rates(self) -> FloatArray:
        return _process.decay_rates(self.drift)

    @cached_property
    def is_stable(self) -> bool:
        # A positive definite C with A C + C A' positive definite proves it, and the
        # states' own covariance nearly always is one. Eigenvalues cost far more.
        gram = self.likelihood.regression.main.gram
        margin = 1e-9 * np.abs(self.drift).max() * np.eye(len(gram))
        if _noise.is_positive_definite(self.drift + self.drift.T - margin):
            return True
        half = self.drift @ gram
        if _noise.is_positive_definite(half + half.T - margin * gram.max()):
            return True
        return bool(self.rates[0] > 1e-13 * np.abs(self.rates).max())

    @cached_property
    def _unfiltered(self) -> Regression:
        if not self.summary.jumps.n_entries:
            return self.likelihood.regression
        options = self.likelihood.options
        return Likelihood(self.summary.raw.by_bin(), options).regression

    @cached_property
    def _bounded(self) -> FloatArray:
        """The drift, unless it would overflow over the longest steps."""
        if self.is_stable:
            return self.drift
        return self.likelihood.tame(self.drift)

    @cached_property
    def natural_mean(self) -> FloatArray:
        """The point at which the fitted velocity, jumps included, is zero."""
        raw, active, scale = self._unfiltered, self.frame.active, self.frame.scale
        if not raw.has_intercept:
            return np.zeros(len(active))
        mean = raw.pooled.state.copy()
        pull, velocity = np.zeros_like(self.drift), np.zeros(len(scale))
        for part in raw.moments:
            own = part.duration * self.scheme.pull(self._bounded, part.step)
            pull += own
            velocity += own @ ((part.state - mean)[active] / scale)
            velocity += part.duration * part.velocity[active] / scale
        # Along a direction without pull, the mean is left at the sample's.
        shift = linalg.lstsq(pull, velocity, cond=1e-12, lapack_driver="gelsy")[0]
        mean[active] += scale * shift
        return mean

    @cached_property
    def _residual(self) -> FloatArray:
        return self.likelihood.residual_covariance(self.drift, self._bounded)

    @cached_property
    def _total_residual(self) -> FloatArray:
        return self.likelihood.residual_covariance(
            self.drift, self._bounded, self._unfiltered
        )

    @cached_property
    def _implied_noise(self) -> FloatArray:
        return self.likelihood.noise_of(self._bounded, self._residual)

    @cached_property
    def noise(self) -> FloatArray:
        """The covariance Q of the Brownian part."""
        known = self.likelihood.options.known_noise
        if known is not None:
            return self.frame.standard_covariance(known)
        # At coarse steps, sampling error can leave no valid noise with these residuals.
        noise = _noise.repair(self._implied_noise, self._residual.diagonal(), 1e-10)
        return self.likelihood.shrink(noise)

    @cached_property
    def jump_noise(self) -> FloatArray:
        """The covariance that the jumps add, per unit of time."""
        if not self.summary.jumps.n_entries:
            return np.zeros_like(self.drift)
        total = self._total_residual
        noise = self.likelihood.noise_of(self._bounded, total - self._residual)
        noise = _noise.repair(noise, total.diagonal(), 0)
        whole = self.noise + noise
        return _noise.shrink(noise, _noise.shrinkage(whole, self._unfiltered.count))

    @cached_property
    def total_noise(self) -> FloatArray:
        return self.noise + self.jump_noise

    @cached_property
    def stationary_covariance(self) -> FloatArray:
        return _process.stationary_covariance(self.drift, self.total_noise)

    def transition(self, horizon: float) -> FloatArray:
        return self.scheme.transition(self.drift, horizon, self.step)

    def natural_transition(self, horizon: float) -> FloatArray:
        """Return the transition matrix; constant series stay as they are."""
        transition = self.frame.natural_drift(self.transition(horizon))
        return transition + np.diag(~self.frame.active)

    def covariance(self, step: float, *, with_jumps: bool = True) -> FloatArray:
        """Return the covariance of the state after one step."""
        if (
            self.likelihood.options.known_noise is None
            and np.isclose(step / self.step, 1)
            and not _noise.is_positive_definite(self._implied_noise)
        ):  # the nearest valid noise may be far larger than the residuals
            residual = self._total_residual if with_jumps else self._residual
            return step * self.likelihood.shrink(residual)
        noise = self.total_noise if with_jumps else self.noise
        return self.scheme.law(self.drift, noise, step, self.step)

    def log_likelihood(self, moments: Moments) -> float:
        """Return the Gaussian log-likelihood of transitions of about one length."""
        mean, step = self.natural_mean, moments.step
        part = self.frame.bin(moments, (mean, np.zeros_like(mean)))
        residuals = part.residual_sum(self.scheme.pull(self.drift, step))
        covariance = self.covariance(step)
        density = _noise.log_density(covariance, step / moments.count * residuals)
        # Each transition's covariance is taken as proportional to its own length.
        stretch = np.sqrt(np.exp(moments.log_steps / moments.count) / step)
        return float(
            moments.count * (density - np.log(stretch * self.frame.scale).sum())
        )

    @cached_property
    def jumps(self) -> tuple[float, FloatArray]:
        """A rate and sizes to resample, which together have the jumps' variances."""
        jumps = self.summary.jumps
        rate = jumps.n_transitions / self.likelihood.regression.duration
        sizes = jumps.sample.values[:, self.frame.active] / self.frame.scale
        # A jump has partly decayed by the end of its step, where it was measured.
        seen = rate * np.mean(sizes**2, axis=0)
        gain = np.sqrt(self.jump_noise.diagonal() / np.where(seen > 0, seen, np.inf))
        return rate, sizes * gain
