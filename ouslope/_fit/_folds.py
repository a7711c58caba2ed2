"""The folds of a cross-validation, as groups of transitions whose moments merge."""

from dataclasses import dataclass
from itertools import pairwise
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.model_selection import check_cv

from ouslope._input import Paths
from ouslope._moments import Group, Groups
from ouslope._typing import IndexArray
from ouslope._validation import check_count

_TRAIN, _TEST = 1, 2
_N_ROLES = 4  # neither, either or both
_MIN_TRANSITIONS = 4  # so that half of them can still be fitted
_GROUPS_PER_SPLIT = 4  # beyond this, two overlapping sets for each are cheaper


@dataclass(frozen=True)
class Folds:
    groups: Groups
    splits: list[tuple[list[int], list[int]]]  # the groups to train and to test on


def make_folds(cv: Any, paths: Paths) -> Folds:
    """Cut the transitions into ``cv`` blocks, or as a splitter says."""
    if isinstance(cv, Integral):
        return _blocks(check_count(cv, "cv", at_least=2), paths)
    bounds = paths.bounds
    n_units = len(bounds) - 1 if len(bounds) > 2 else bounds[-1]
    roles = []
    for train, test in check_cv(cv).split(np.empty((n_units, 0))):
        role = np.zeros(n_units, dtype=np.uint8)
        role[train] |= _TRAIN
        role[test] |= _TEST
        # A transition goes where its path, or else its first row, goes.
        roles.append((role.repeat(np.diff(bounds)) if len(bounds) > 2 else role)[:-1])
    if not roles:
        raise ValueError("cv gave no splits. A generator can be used only once.")
    return _from_roles(roles)


def _blocks(count: int, paths: Paths) -> Folds:
    n_pairs = len(paths.steps)
    starts: range | IndexArray = range(n_pairs)
    if paths.n_transitions < n_pairs:
        starts = np.flatnonzero(~np.isnan(paths.transitions))
    if len(starts) < max(count, _MIN_TRANSITIONS):
        raise ValueError(
            f"{len(starts)} transitions are too few for cv={count}. Pass more rows, or "
            "use OULasso or OUSlope, which need no folds."
        )
    edges = [int(starts[-(-k * len(starts) // count)]) for k in range(count)]
    groups = dict(enumerate(range(*ends) for ends in pairwise([*edges, n_pairs])))
    return Folds(groups, [([j for j in groups if j != k], [k]) for k in groups])


def _from_roles(roles: list[np.ndarray]) -> Folds:
    """Group the transitions that have the same role in every split."""
    labels = np.zeros(len(roles[0]), dtype=np.intp)
    for role in roles:
        _, first, labels = np.unique(
            _N_ROLES * labels + role, return_index=True, return_inverse=True
        )
        if len(first) > _GROUPS_PER_SPLIT * len(roles):
            return _overlapping(roles)
    groups = {k: np.flatnonzero(labels == k) for k in range(len(first))}
    splits = [
        (
            np.flatnonzero(role[first] & _TRAIN).tolist(),
            np.flatnonzero(role[first] & _TEST).tolist(),
        )
        for role in roles
    ]
    return Folds(groups, splits)


def _overlapping(roles: list[np.ndarray]) -> Folds:
    """Keep each set apart: many random splits leave few transitions alike."""
    groups: dict[int, Group | None] = {0: None}
    splits = []
    for k, role in enumerate(roles):
        train, test = -2 * k - 1, -2 * k - 2
        groups[train] = np.flatnonzero(role & _TRAIN)
        groups[test] = np.flatnonzero(role & _TEST)
        splits.append(([train], [test]))
    return Folds(groups, splits)
