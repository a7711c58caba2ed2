"""The tables that an analyst would publish."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.utils import Bunch

from ouslope._input._groups import read_groups
from ouslope._process import variance_shares
from ouslope._report import Report
from ouslope._validation import check_flag, check_number, fitted_names
from ouslope.drift._fitted import Fitted
from ouslope.drift._summary import summarize


class TablesMixin(Fitted):
    def summary(self) -> Report:
        """Describe the fit in words and tables; see :ref:`summary`.

        Returns
        -------
        object
            It prints as text, and shows as HTML in a notebook: what was read and
            adjusted, each series' rate, half-life, mean and noise with their intervals,
            the strongest edges, and whether the residuals are autocorrelated.
        """
        with self._fitted() as process:
            return summarize(self, process)

    def spillover(self, horizon: float, *, as_frame: bool = False) -> Any:
        """Return the share of each series' forecast variance that each shock explains.

        This is the table of Diebold and Yilmaz, "Better to give than to receive": the
        generalised forecast error variance decomposition at the step of the fitted
        rows, scaled to sum to one for each target. It does not depend on the order of
        the columns. See :ref:`connectedness`.

        Parameters
        ----------
        horizon : float
            How far to look ahead, in model time; about ``horizon / dt`` steps.
        as_frame : bool, default=False
            Whether to return a pandas frame, labelled by the series.

        Returns
        -------
        ndarray or DataFrame of shape (n_features, n_features)
            The shares, indexed ``[target, source]``.
        """
        horizon = check_number(horizon, "horizon", above=0)
        as_frame = check_flag(as_frame, "as_frame")
        with self._fitted() as process:
            shares = variance_shares(process, horizon)
        shares = process.units.embed(shares) + np.diag(~process.units.varying)
        return _square_frame(shares, fitted_names(self)) if as_frame else shares

    def connectedness(self, horizon: float, *, groups: Any = None) -> Bunch:
        """Return Diebold and Yilmaz's measures of who gives and who receives shocks.

        Parameters
        ----------
        horizon : float
            How far to look ahead, in model time.
        groups : array-like of shape (n_features,), dict or Series, default=None
            The group of each series, in the order of the columns or by their labels.
            The measures are then between groups: an entry of the table is the share
            that one group explains of the average member of another.

        Returns
        -------
        Bunch
            ``table`` is the frame of ``spillover``. The pandas series ``to_others`` and
            ``from_others`` sum its columns and its rows, without the diagonal, and
            ``net`` is their difference. ``total``, in [0, 1], is the mean of
            ``from_others``. Constant columns count towards no mean.
        """
        import pandas as pd

        shares = self.spillover(horizon)
        with self._fitted() as process:
            names, varying = list(fitted_names(self)), process.units.varying
        if groups is not None:
            codes, names = read_groups(groups, names)
            members = (codes == np.arange(len(names))[:, None]) * 1.0
            counted = members * varying
            varying = counted.any(axis=1)
            counted[~varying] = members[~varying]
            shares = counted @ shares @ members.T / counted.sum(axis=1, keepdims=True)
        others = shares - np.diag(shares.diagonal())
        given, received = others.sum(axis=0), others.sum(axis=1)
        sums = {"to_others": given, "from_others": received, "net": given - received}
        return Bunch(
            table=_square_frame(shares, names),
            **{key: pd.Series(values, names, name=key) for key, values in sums.items()},
            total=float(received[varying].mean()),
        )


def _square_frame(values: Any, names: Sequence[Any]) -> Any:
    import pandas as pd

    labels = pd.Index(list(names), tupleize_cols=False)
    return pd.DataFrame(values, labels.rename("target"), labels.rename("source"))
