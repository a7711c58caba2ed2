"""Intervals and edges, which are the same whichever estimator read the rows."""

from typing import Any

import numpy as np
from scipy.special import ndtri
from sklearn.utils.validation import check_is_fitted

from ouslope._fit._inference import edge_table
from ouslope._fit._intervals import intervals
from ouslope._typing import FloatArray
from ouslope._validation import check_flag, check_number
from ouslope.bounds import normal_mixture_boundary
from ouslope.drift._fitted import Fitted

_VAST = 1e3  # deviations a step; the interval of an entry that no rows can tell
_PLANNED_STEPS = 5000  # twenty years of trading days


class NetworkMixin(Fitted):
    def conf_int(
        self,
        level: float = 0.95,
        *,
        anytime: bool = False,
        planned_time: float | None = None,
    ) -> tuple[FloatArray, FloatArray]:
        """Return a confidence interval for each entry of the drift.

        The intervals are asymptotic, and centred on a debiased estimate rather than on
        ``drift_``, which may lie outside them. See :ref:`edges`.

        Parameters
        ----------
        level : float, default=0.95
            The confidence level of each interval.
        anytime : bool, default=False
            Whether to return a confidence sequence, which stays valid however often
            it is checked as rows arrive. It widens the least-squares intervals, and
            needs ``discretization="exact"``.
        planned_time : float, default=None
            The length of path, in model time, at which anytime intervals are tightest;
            by default 5,000 rows. Fix it before looking at the data.

        Returns
        -------
        lower : ndarray of shape (n_features, n_features)
            The lower ends. Outside ``support`` and for constant columns both are zero.
        upper : ndarray of shape (n_features, n_features)
            The upper ends. If a series may revert too fast for the step to resolve,
            the intervals in its row are unbounded on the side away from zero.
        """
        miss = 1 - check_number(level, "level", above=0, below=1)
        width: Any = -ndtri(miss / 2)
        with self._fitted() as process:
            if check_flag(anytime, "anytime"):
                if process.scheme.is_linear:
                    raise ValueError(
                        "Anytime intervals need discretization='exact': sooner or "
                        "later they become narrower than the bias of 'euler'."
                    )
                if planned_time is None:
                    planned_time = _PLANNED_STEPS * process.step
                planned = check_number(planned_time, "planned_time", above=0)
                share = self._fit.summary.duration / planned
                width = normal_mixture_boundary(share, miss, v_opt=1.0) / np.sqrt(share)
            elif planned_time is not None:
                raise ValueError(
                    "planned_time is for anytime intervals: pass anytime=True."
                )
            estimate = (
                self._fit.debias(is_plain=True) if anytime else self._fit.debiased
            )
            lower, upper = intervals(process, *estimate, width)
        if spare := self._fit.regression.redundant:
            vast = np.full_like(process.drift, _VAST / process.step)
            vast = process.units.natural_drift(vast)
            for cells in np.s_[spare], np.s_[:, spare]:
                lower[cells], upper[cells] = -vast[cells], vast[cells]
        return lower, upper

    def edges(self, fdr: float = 0.1, *, as_frame: bool = False) -> Any:
        """Return the edges that pass the Benjamini-Hochberg procedure.

        Parameters
        ----------
        fdr : float, default=0.1
            The expected share of false edges among those returned; see :ref:`edges`.
        as_frame : bool, default=False
            Whether to return a pandas frame.

        Returns
        -------
        dict of ndarray, or DataFrame
            The columns of a table, smallest p-value first: ``source`` and ``target``
            (column names, or numbers), ``drift`` (the debiased
            ``drift_[target, source]``), ``std_error`` and ``p_value``.
        """
        fdr = check_number(fdr, "fdr", above=0, at_most=1)
        as_frame = check_flag(as_frame, "as_frame")
        check_is_fitted(self)
        with self._algebra():  # the process, which takes time, is not needed
            table = edge_table(*self._fit.debiased, self._fit.settings.names, fdr)
        if not as_frame:
            return table
        import pandas as pd

        return pd.DataFrame(table)
