"""The steps of the migration from format 0 that concern the process."""

from dataclasses import replace
from typing import Any

from ouslope._state import Lazy


def migrate(state: dict[str, Any]) -> dict[str, Any]:
    """Keep the answers of a model that took its parameters for exact."""
    fit = state.get("_fit")
    if fit is None or fit.process is None:
        return state
    process = Lazy(lambda: replace(fit.process.get(), doubt=None))
    return state | {"_fit": replace(fit, process=process)}
