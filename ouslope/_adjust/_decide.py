"""From the sums over the past to the adjustments that they call for."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from ouslope._adjust import _seasons
from ouslope._adjust._adjustment import NAMES, Adjustment
from ouslope._adjust._blur import suspect_blur
from ouslope._adjust._checks import DOUBTFUL_LEVEL, Checks
from ouslope._adjust._design import Design
from ouslope._adjust._factors import factor_pays, has_hidden_factor
from ouslope._adjust._history import History
from ouslope._adjust._inputs import (
    Columns,
    check_exog_leaves,
    design_of,
    regress,
    shown_waves,
)
from ouslope._adjust._network import Separation, choose_source, separate
from ouslope._adjust._path_means import Demeaning, paths_differ
from ouslope._adjust._request import spans_for
from ouslope._moments import Moments
from ouslope._typing import BoolArray, IndexArray

_LEVEL = 0.01  # of the test of a moving mean; with the others, 1% of clean paths fail
_EVEN_ODDS = 0.5  # its level on a panel known to be unclean, and too short for power
_CAUTION = 50  # on a p-value; a long stream has about so many independent looks
_CERTAIN = 1e-8  # beyond what a missed driver brings about
_ROWS_PER_INPUT = 10  # for a bin of steps to get slopes of its own on the inputs


@dataclass(frozen=True)
class Findings:
    """An adjustment, and the regression from which it came."""

    adjustment: Adjustment
    sums: Moments
    columns: Columns
    waves: IndexArray
    design: Design
    separation: Separation


def decide(
    history: History,
    named: list[str] | None,
    support: BoolArray,
    last: Adjustment | None,
    *,
    is_repeated: bool,
    may_blur: bool,
) -> tuple[Findings | None, str | None]:
    """Make the adjustments ``named``, or else those that the rows call for.

    A stream's look ``is_repeated``, and ``last`` is what the one before it found.
    If the rows ``may_blur`` and seem to, that is named in the place of any memory.
    """
    plan, names = history.plan, set(named or ())
    sums, between = plan.usual_sums(history.sums), history.between
    n_spans = max(len(spans_for(sums.count / history.n_paths)), int(bool(named)))
    spans = plan.spans[:n_spans]

    waves = _seasons.resolved(plan.waves, np.asarray(history.extent))
    is_known = (plan.waves.orders[waves] <= _seasons.N_KNOWN_ORDERS) & bool(named)
    waves = np.union1d(waves[is_known], shown_waves(sums, plan, len(spans), waves))
    names = names | {"seasons"} if len(waves) else names - {"seasons"}
    columns = Columns.of(sums, plan, len(spans), waves)
    if not len(columns.series):
        return None, None
    design, x = design_of(sums, columns, spans), slice(len(columns.series))

    check_exog_leaves(design, sums, columns)

    bias = np.zeros_like(design.cross)
    if between is not None and between.count > 1:
        if paths_differ(history.plain(sums), between, is_within=True):
            names.add("path_means")
        bias[:, x] = Demeaning.of(sums, between).bias(design)
        cross = design.cross.copy()
        cross[:, x] += bias[:, x] @ design.gram[x, x]
        design = replace(design, cross=cross)

    inflation = history.sizes.inflation(columns.series)
    support = support[columns.series][:, columns.series]
    # A stream loses its jump filter's work when its source changes, so it is slow to.
    was_moving = last is not None and "moving_mean" in last.names
    source = last.source if last and was_moving else choose_source(design)
    caution = 1 / _CAUTION if was_moving else _CAUTION if is_repeated else 1.0
    fit = partial(separate, design, support, float(inflation.total.mean()))
    checks = Checks.of(design, inflation) if named is None else None
    if blur := suspect_blur(checks) if checks and may_blur else None:
        separation = None
    elif named is None:
        separation, is_moving = _called_for(
            checks, support, fit, source, bool(names), caution
        )
        if separation is not None and separation.shared.size:
            names.add("drivers")
        if is_moving:
            names.add("moving_mean")
    elif "moving_mean" in names or "drivers" in names:
        separation = fit(
            source if "moving_mean" in names else None,
            0 if "drivers" in names else None,
        )
    else:
        separation = None
    if not (names or len(columns.exog)):
        return None, blur

    separation = separation or Separation.trivial(design)
    if not separation.source:  # the bias passes for a nuisance of the states
        separation = replace(separation, nuisance=separation.nuisance - bias)
    ordered = [name for name in NAMES if name in names]
    adjustment = _adjustment(history, sums, columns, separation, ordered)
    return Findings(adjustment, sums, columns, waves, design, separation), blur


def _called_for(
    checks: Checks | None,
    support: BoolArray,
    fit: Callable[[int | None, int | None], Separation],
    source: int,
    has_others: bool,
    caution: float,
) -> tuple[Separation | None, bool]:
    """Return what the checks call for, and whether that includes a moving mean."""
    if checks is None:
        return None, False
    design, inflation, drivers = checks.design, checks.inflation, checks.drivers()
    is_short, memory = checks.is_short, caution * checks.own_memory(drivers)
    if memory < _CERTAIN or (is_short and len(drivers)):
        return fit(source, 0), True
    level, chance = _LEVEL, float(inflation.total.mean())
    if is_short and has_others:
        level = _EVEN_ODDS
    elif _LEVEL <= memory < DOUBTFUL_LEVEL and (
        checks.is_like_prices or (is_short and factor_pays(design, support, chance))
    ):
        level = DOUBTFUL_LEVEL
    has_factor = not len(drivers) and has_hidden_factor(design, support, chance)
    if len(drivers) or has_factor:
        # A driver that the first count missed can pass for memory.
        separation = fit(None, int(has_factor))
        if (
            memory >= level
            or caution * checks.own_memory(separation.drivers or drivers) >= level
        ):
            return separation, checks.is_like_prices
    # Prices with no memory keep their rows, but are forecast as under a moving mean.
    return (fit(source, 0), True) if memory < level else (None, checks.is_like_prices)


def _adjustment(
    history: History,
    sums: Moments,
    columns: Columns,
    separation: Separation,
    names: list[str],
) -> Adjustment:
    """Put a separation in the units of the data, and let the inputs take their part."""
    plan, inputs, series = history.plan, columns.inputs, columns.series
    d, width = sums.cross.shape
    slopes = columns.natural(separation.nuisance, sums) / sums.step
    first = d * (len(plan.spans) + 1)  # of the inputs
    on_inputs, block = (
        np.zeros((d, width)),
        slice(separation.source * d, (separation.source + 1) * d),
    )
    on_states, _ = overall = regress(sums, inputs)
    on_inputs[:, inputs] = on_states[block]

    nuisance = {}
    for (_, key), part in history.sums.items():
        # Over a long step the effect of the past saturates.
        own = nuisance[key] = slopes * min(plan.longest / 2 / part.step, 1)
        has_enough = (
            part.count > _ROWS_PER_INPUT * len(inputs) and len(history.sums) > 1
        )
        on_states, on_moves = regress(part, inputs) if has_enough else overall
        own[:, inputs] = on_moves - own @ on_states

    level = sums.state[block] + (0 if separation.source else history.level)
    share = np.ones((d, d))
    share[np.ix_(series, series)] = separation.share
    loadings = None
    if separation.drivers:
        loadings = np.zeros((d, len(separation.drivers)))
        loadings[series] = separation.drivers.directions * columns.scale[:, None]
    return Adjustment(
        names,
        separation.shared.shape[1],
        separation.source,
        sums.state,
        level,
        on_inputs[:, first:],
        nuisance,
        share,
        loadings,
    )
