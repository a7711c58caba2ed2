"""The steps of the migration from format 0 that concern the monitor."""

from typing import Any


def migrate(state: dict[str, Any]) -> dict[str, Any]:
    return state
