"""Intervals for the entries of the drift, and edges with a false discovery rate."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import special, stats

from ouslope._typing import FloatArray
from ouslope._validation import check_flag, check_number
from ouslope.bounds import normal_mixture_boundary
from ouslope.drift._attributes import FittedMixin
from ouslope.drift._debiasing import debias

_PLANNED_STEPS = 5000


class InferenceMixin(FittedMixin):
    """Inference on the drift. It is the same whichever estimator read the rows."""

    def _debiased(self) -> tuple[FloatArray, FloatArray]:
        model = self._fitted_model()
        if model.debiased is None:
            with model.likelihood.options.algebra():
                model.debiased = debias(model.summary, model.likelihood)
        return model.debiased

    def conf_int(
        self,
        level: float = 0.95,
        *,
        anytime: bool = False,
        planned_time: float | None = None,
    ) -> tuple[FloatArray, FloatArray]:
        """Return a confidence interval for each entry of the drift.

        The intervals are centred on a debiased estimate, not on ``drift_``. They are
        asymptotic; see :ref:`edges` for what they promise.

        Parameters
        ----------
        level : float, default=0.95
            The probability that an interval holds its entry.
        anytime : bool, default=False
            Whether an interval must hold at all times at once, however often it is
            looked at as rows arrive. This needs the exact discretisation.
        planned_time : float, default=None
            The length of path, in model time, at which anytime intervals are tightest;
            by default 5,000 steps. Fix it before looking at the data.

        Returns
        -------
        lower : ndarray of shape (n_features, n_features)
            The lower ends. Outside ``support`` and for constant columns both are zero.
        upper : ndarray of shape (n_features, n_features)
            The upper ends.
        """
        model = self._fitted_model()
        miss = 1 - check_number(level, "level", above=0, below=1)
        if check_flag(anytime, "anytime"):
            if model.scheme.is_linear:
                raise ValueError(
                    "Anytime intervals need discretization='exact': sooner or later "
                    "they become narrower than the bias of 'euler'."
                )
            planned = planned_time
            if planned is None:
                planned = _PLANNED_STEPS * (
                    self.dt if not self._is_timed else model.step
                )
            planned = check_number(planned, "planned_time", above=0)
            share = model.likelihood.regression.duration / planned
            width = normal_mixture_boundary(share, miss, v_opt=1.0) / np.sqrt(share)
        elif planned_time is not None:
            raise ValueError(
                "planned_time is for anytime intervals: pass anytime=True."
            )
        else:
            width = -special.ndtri(miss / 2)
        drift, std_error = self._debiased()
        return drift - width * std_error, drift + width * std_error

    def edges(self, fdr: float = 0.1) -> dict[str, NDArray[Any]]:
        """Return the edges that pass the Benjamini-Hochberg procedure.

        Parameters
        ----------
        fdr : float, default=0.1
            The expected share of false edges among those returned; see :ref:`edges`.

        Returns
        -------
        dict of ndarray
            The columns of a table, for ``pandas.DataFrame``, smallest p-value first:
            ``source`` and ``target`` (column names, or numbers), ``drift`` (the
            debiased ``drift_[target, source]``), ``std_error`` and ``p_value``.
        """
        names = np.asarray(self._fitted_model().likelihood.options.names)
        fdr = check_number(fdr, "fdr", above=0, at_most=1)
        drift, std_error = self._debiased()
        target, source = np.nonzero((std_error > 0) & ~np.eye(len(drift), dtype=bool))
        z = np.abs(drift[target, source]) / std_error[target, source]
        order = np.argsort(-z, kind="stable")  # p-values underflow
        p_value = 2 * special.ndtr(-z[order])
        passed = stats.false_discovery_control(p_value) <= fdr
        target, source = target[order[passed]], source[order[passed]]
        return {
            "source": names[source],
            "target": names[target],
            "drift": drift[target, source],
            "std_error": std_error[target, source],
            "p_value": p_value[passed],
        }
