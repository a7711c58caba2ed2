"""The tables that an analyst would publish."""

import numpy as np

from ouslope._process import variance_shares
from ouslope._typing import FloatArray
from ouslope._validation import check_number
from ouslope.drift._fitted import Fitted


class TablesMixin(Fitted):
    def spillover(self, horizon: float) -> FloatArray:
        """Return the share of each series' forecast variance that each shock explains.

        This is the table of Diebold and Yilmaz, "Better to give than to receive": the
        generalised variance decomposition of the process at the step of the fitted
        rows, scaled to sum to one for each target. It does not depend on the order of
        the columns.

        Parameters
        ----------
        horizon : float
            How far to look ahead, in model time.

        Returns
        -------
        ndarray of shape (n_features, n_features)
            The shares, indexed ``[target, source]``.
        """
        horizon = check_number(horizon, "horizon", above=0)
        with self._fitted() as process:
            shares = variance_shares(process, horizon)
        return process.units.embed(shares) + np.diag(~process.units.varying)
