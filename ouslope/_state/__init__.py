"""The stored form of public objects: a version, parameters and plain arrays.

A private record is stored as a dictionary, under a name that outlives any move or
renaming of its class. A change to its fields needs a new ``FORMAT`` and a migration.
"""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import fields
from typing import Any, Generic, TypeVar

FORMAT = 1
# From the class and the attributes of an object in an earlier format, to today's.
MIGRATIONS: dict[int, Callable[[type, dict[str, Any]], dict[str, Any]]] = {}

T = TypeVar("T")
_RECORDS: dict[str, type] = {}
_NAMES: dict[type, str] = {}


def stored(name: str) -> Callable[[type[T]], type[T]]:
    """Let a private dataclass or subclass of ``dict`` be stored under ``name``."""

    def register(cls: type[T]) -> type[T]:
        _RECORDS[name], _NAMES[cls] = cls, name
        return cls

    return register


class Lazy(Generic[T]):
    """A result that is worked out when it is first read, or stored."""

    def __init__(self, compute: Callable[[], T]) -> None:
        self._compute = compute

    def get(self) -> T:
        value = self._compute()
        self._compute = lambda: value  # which also frees what it was computed from
        return value


def pack(value: Any) -> Any:
    """Return ``value`` with dictionaries in the place of its private records."""
    if isinstance(value, Lazy):
        return {"record": "lazy", "value": pack(value.get())}
    if (name := _NAMES.get(type(value))) is None:
        return value
    if isinstance(value, dict):
        return {"record": name, "items": [[k, pack(x)] for k, x in value.items()]}
    kept = [field.name for field in fields(value) if field.metadata.get("stored", True)]
    return {"record": name, "fields": {k: pack(getattr(value, k)) for k in kept}}


def unpack(value: Any) -> Any:
    """Undo ``pack``."""
    match value:
        case {"record": "lazy", "value": result}:
            result = unpack(result)
            return Lazy(lambda: result)
        case {"record": name, "items": items}:
            return _RECORDS[name]((k, unpack(x)) for k, x in items)
        case {"record": name, "fields": parts}:
            return _RECORDS[name](**{k: unpack(x) for k, x in parts.items()})
    return value


def versioned(cls: type[T]) -> type[T]:
    """Make pickle, joblib and skops use the stored form for a class and its heirs."""

    def get_state(self: T) -> dict[str, Any]:
        attributes = {name: pack(value) for name, value in vars(self).items()}
        return {"ouslope_format": FORMAT, "attributes": attributes}

    def set_state(self: T, state: dict[str, Any]) -> None:
        version = state.get("ouslope_format", 0)
        if version > FORMAT:
            raise ValueError(
                f"This {type(self).__name__} was stored in format {version}, and this "
                f"release of ouslope reads formats up to {FORMAT}. Upgrade ouslope."
            )
        if version < FORMAT:
            vars(self).update(MIGRATIONS[version](type(self), state))
        else:
            vars(self).update({k: unpack(x) for k, x in state["attributes"].items()})

    setattr(cls, "__getstate__", get_state)  # noqa: B010
    setattr(cls, "__setstate__", set_state)  # noqa: B010
    return cls


def publish(package: dict[str, Any]) -> None:
    """Make the classes that a package exports pickle under its name."""
    for name in package["__all__"]:
        if isinstance(package[name], type):
            package[name].__module__ = package["__name__"]
            with suppress(AttributeError):  # inspect would look there for that line
                del package[name].__firstlineno__
