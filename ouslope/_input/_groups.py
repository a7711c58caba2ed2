"""Read which group each series belongs to."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np

from ouslope._typing import IndexArray


def read_groups(groups: Any, names: Sequence[Any]) -> tuple[IndexArray, list[Any]]:
    """Return the number of each series' group, and the groups as they first appear.

    ``groups`` is in the order of the ``names``, or maps them to their groups.
    """
    names = list(names)
    if nw.dependencies.is_pandas_series(groups):
        labels, plain = groups.index.tolist(), list(range(len(groups)))
        is_ordered = labels == plain and set(names) != set(plain)
        groups = groups.tolist() if is_ordered else groups.to_dict()
    if isinstance(groups, Mapping):
        if unknown := [label for label in groups if label not in names]:
            raise ValueError(
                f"groups has the unknown label {unknown[0]!r}. It must map each "
                f"series, such as {names[0]!r}, to its group."
            )
        groups = [groups.get(name) for name in names]
    is_listed = isinstance(groups, Iterable) and not isinstance(groups, str | set)
    given = list(groups) if is_listed and getattr(groups, "ndim", 1) == 1 else None
    if given is None or len(given) != len(names):
        got = type(groups).__name__ if given is None else len(given)
        raise ValueError(
            f"groups must list a group for each of the {len(names)} series; got {got}."
        )
    numbers: dict[Any, int] = {}
    for name, group in zip(names, given, strict=True):
        # NaN is unequal to itself, and pandas' NA cannot tell.
        if group is None or str(group == group) != "True":
            raise ValueError(f"groups gives no group for the series {name!r}.")
        numbers.setdefault(group, len(numbers))
    return np.array([numbers[group] for group in given]), list(numbers)
