"""The steps of the migration from format 0 that concern the monitor."""

from dataclasses import replace
from typing import Any

import numpy as np

from ouslope.monitor._views import Views


def migrate(state: dict[str, Any]) -> dict[str, Any]:
    """Go on watching the series alone, with nothing staked yet on the constant."""
    if "_evidence" not in state:
        return state
    wealth = np.insert(state["_evidence"].log_wealth, 0, -np.inf, axis=2)
    evidence = replace(state["_evidence"], log_wealth=wealth)
    return state | {"_evidence": evidence, "_views": Views.plain(wealth.shape[1])}
