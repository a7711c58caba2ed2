"""Opens format 0: the unversioned pickles of release 0.1.

They name private classes. Each is read as a bag of attributes: an instance of the class
that has that name today, or else of a stand-in.
"""

import sys
from dataclasses import fields, replace
from functools import partial
from types import ModuleType
from typing import Any

import numpy as np
from scipy.special import ndtri

from ouslope._fit import Fit, Regression, Settings
from ouslope._fit._describe import describe
from ouslope._fit._linearize import tame
from ouslope._fit._pilot import forecast_of
from ouslope._gaussian import Gaussian
from ouslope._input import Clock
from ouslope._input._calendar import Calendar
from ouslope._input._stamps import DAY
from ouslope._moments import Chunk, Summary
from ouslope._moments._jumps import FoundJumps, Sums
from ouslope._moments._moments import Keyed
from ouslope._moments._reservoir import Reservoir
from ouslope._moments._residuals import Volatility, white_squares
from ouslope._moments._spikes import Spikes
from ouslope._state import MIGRATIONS, Lazy
from ouslope._typing import FloatArray
from ouslope._units import Units
from ouslope.covariance import RIECrossCovariance, ThresholdedCovariance
from ouslope.covariance._cross import solve_rule
from ouslope.covariance._forecast import Stretch, learn_changes, solve_changes
from ouslope.covariance._regression import LinearRule, PairSums
from ouslope.covariance._sample import Sample
from ouslope.monitor._forecaster import HuberRegression
from ouslope.monitor._views import Views

_PRIVATE_NAMES = {
    "_input._calendar": "Calendar",
    "_input._losses": "Tally",
    "_input._paths": "Tail",
    "_input._stamps": "Stamps",
    "_moments._chunks": "Bins",
    "_moments._jumps": "Jumps",
    "_moments._moments": "Keyed Moments Table",
    "_moments._sample": "Sample",
    "_moments._spikes": "Spike Spikes",
    "_moments._summary": "Summary",
    "_solvers._penalty": "Penalty",
    "covariance._cross": "_Predictor",
    "covariance._forecast": "Forecaster Stretch",
    "covariance._gaussian": "Gaussian",
    "covariance._regression": "Regression",
    "covariance._sample": "Sample Units _take",
    "covariance._sums": "Sums",
    "drift._likelihood": "Likelihood",
    "drift._model": "Model",
    "drift._options": "Options",
    "drift._regression": "Bin Frame Regression",
    "drift._schemes": "Euler Exact",
    "monitor._design": "Design",
    "monitor._evidence": "Evidence",
    "monitor._forecaster": "Forecaster",
}


class _Bag:
    """Stands in for a class, a named tuple or a function that no longer exists."""

    items: tuple[Any, ...]

    def __new__(cls, *items: Any) -> "_Bag":
        bag = super().__new__(cls)
        bag.items = items
        return bag


def install() -> None:
    """Let ``pickle`` find every name in format 0."""
    for path, names in _PRIVATE_NAMES.items():
        module = sys.modules.setdefault(f"ouslope.{path}", ModuleType(path))
        for name in names.split():
            vars(module).setdefault(name, type(name, (_Bag,), {}))
    MIGRATIONS[0] = _migrate


def _migrate(cls: type, state: dict[str, Any]) -> dict[str, Any]:
    state = state | _new_parameters(cls, state)
    calendar = _calendar(state.pop("_calendar", None), state.get("_tail"))
    spacing = state.pop("step_", None)
    if "_summary" in state:
        unit = state["time_unit"] if spacing is not None and not calendar else None
        clock = Clock.of(state["dt"], unit)
        state["_clock"] = Clock(clock.dt, clock.unit, calendar, state.pop("_is_timed"))
        state["_troubles"] = sorted(state.get("_troubles", ()))
        state["_fit"] = _fit(state.pop("_summary"), state.pop("_model", None), state)
        if "drift_" in state:
            state |= {"adjustments_": (), "n_drivers_": 0, "n_faults_": 0}
    elif "_evidence" in state:
        state["_clock"] = Clock(state.pop("_dt"), calendar=calendar)
        state |= _monitor(state.pop("_design"), state)
    elif "_gaussian" in state:
        state["_clock"] = Clock(calendar=calendar)
        state["_gaussian"] = Gaussian(state["_gaussian"].covariance)
        state["_changes"] = _changes(state.pop("_forecaster"))
        if issubclass(cls, ThresholdedCovariance):
            state["n_factors_"] = 0
    elif old := state.pop("_predictor", None):
        state["_clock"], state["_is_flat"] = Clock(calendar=calendar), old.flat
        state["_rule"] = _cross_rule(old)
    return state


def _new_parameters(cls: type, state: dict[str, Any]) -> dict[str, Any]:
    """Return the values of later parameters that describe what release 0.1 did."""
    if issubclass(cls, RIECrossCovariance):
        return {"standardize": False}
    if issubclass(cls, ThresholdedCovariance):
        return {"n_factors": 0}
    return {"adjust": None, "periods": None} if "discretization" in state else {}


def _rebuild(cls: Any, bag: Any, **changes: Any) -> Any:
    """Return today's record with the attributes of ``bag``."""
    values = vars(bag) | changes
    return cls(**{f.name: values[f.name] for f in fields(cls) if f.name in values})


def _calendar(old: Any, tail: Any) -> Calendar | None:
    if old is None:
        return None
    calendar = Calendar(old.seconds, old.months)
    if not old.business:
        calendar = replace(calendar, weekdays=np.arange(7))
    stamps = getattr(tail, "stamps", None)
    if stamps is not None and stamps.kind != "durations":
        seconds = stamps.wall_clock[-1].astype("M8[s]").astype(np.int64)
        calendar = replace(calendar, time_of_day=float(seconds % DAY))
    return calendar


def _monitor(design: Any, state: dict[str, Any]) -> dict[str, Any]:
    """Go on watching the series alone, with nothing staked yet on the constant."""
    d = state["n_features_in_"]
    centre, varying = np.zeros(d), np.isin(np.arange(d), design.columns)
    centre[varying] = design.centre
    wealth = np.insert(state["_evidence"].log_wealth, 0, -np.inf, axis=2)
    return {
        "_units": Units(centre, varying, design.spread),
        "_forecaster": _rebuild(HuberRegression, state["_forecaster"]),
        "_evidence": replace(state["_evidence"], log_wealth=wealth),
        "_views": Views.plain(wealth.shape[1]),
    }


def _cross_rule(old: Any) -> Lazy[LinearRule]:
    """Return the rule that was stored, if it had been asked for, or else solve it."""
    x, y = _rebuild(Units, old.x_units), _rebuild(Units, old.y_units)
    if (slopes := vars(old).get("_coefficients")) is not None:
        return Lazy(partial(LinearRule, x, slopes * y.scale, y.location, y.varying))
    early, late = (_rebuild(PairSums, half) for half in old.halves)
    return Lazy(
        partial(solve_rule, early, late, old.basis, old.probes, old.share, x, y)
    )


def _changes(old: Any) -> Lazy[LinearRule]:
    """Return the rule that was stored, if it had been asked for, or else solve it."""
    units, memory = _rebuild(Units, old.units), old.units.memory
    if "_pull" in vars(old):
        slopes = old._pull * units.scale if old._coupling is None else old._coupling
        return Lazy(
            partial(LinearRule, units, slopes, 0 * units.location, units.varying)
        )
    if held := getattr(old, "_sample", None):
        sample = _rebuild(Sample, held, memory=memory).holding(held.read.args[0])
        return learn_changes(sample, units)[0]
    early, late = [
        _rebuild(Stretch, half, joint=half.joint and _rebuild(PairSums, half.joint))
        for half in old._halves
    ]
    pooled = float(memory.mean()) if len(memory) else 0.0
    return Lazy(partial(solve_changes, early, late, units, pooled))


def _fit(old: Any, model: Any, state: dict[str, Any]) -> Fit:
    spikes = Keyed(
        (j, Spikes(part.square, *part.largest.items))
        for j, part in old.jumps.spikes.items()
    )
    sample = _rebuild(Reservoir, old.jumps.sample)
    jumps = _rebuild(FoundJumps, old.jumps, sample=sample, spikes=spikes)
    filtered = vars(old)["filtered"]  # today's class has a property of that name
    sums = Sums.unweighted(filtered, old.raw)
    summary = _rebuild(Summary, old, sums=sums, jumps=jumps, recent=_last_row(state))
    if model is None:  # a stream that is too short; its next piece brings the settings
        none = np.ones((0, 0), dtype=bool)
        settings = Settings("exact", None, False, None, True, none, [], [], np.empty(0))
        return Fit(settings, summary, None, None)

    options = model.likelihood.options
    settings = _rebuild(
        Settings,
        options,
        discretization=type(options.scheme).__name__.lower(),
        names=list(options.names),
        adjust=[],
        periods=np.empty(0),
    )
    regression = Regression.of(filtered.by_bin(), settings)
    pilot = vars(model.likelihood).get("pilot")
    if settings.jump_threshold is not None and len(old.probe.positions):
        volatility = _volatility(old, regression, model.drift, settings.jump_threshold)
        summary = replace(summary, volatility=volatility)
    # Its bands took the parameters for exact.
    process = Lazy(
        lambda: replace(describe(summary, regression, model.drift), doubt=None)
    )
    pilot = None if pilot is None else regression.units.natural_drift(pilot)
    return Fit(settings, summary, pilot, process)


def _volatility(
    old: Any, regression: Regression, drift: FloatArray, threshold: float
) -> Volatility:
    """Sum up the sample of transitions, from which format 0 took White's variances."""
    units, scheme, probe = regression.units, regression.scheme, old.probe
    forecast = forecast_of(regression, drift, old.raw.by_bin())
    starts, moves = probe.values[:, 0] - forecast.centre, np.diff(probe.values, axis=1)
    keys, roots = old.bins.of(probe.steps), np.sqrt(probe.steps)[:, None]
    noise = moves[:, 0] / roots
    for key in np.unique(keys).tolist():
        at = keys == key
        noise[at] += roots[at] * starts[at] @ forecast.pulls[key].T
        noise[at] /= forecast.spreads[key]
    noise -= np.median(noise, axis=0)
    scale = np.median(np.abs(noise), axis=0) / ndtri(0.75)
    noise *= np.abs(noise) <= threshold * scale
    half = scheme.midpoint(tame(regression, drift), regression.step)
    back, unit = np.linalg.inv(half), np.diag(units.scale)
    inverse = np.linalg.pinv(regression.main.gram, hermitian=True) @ back
    inverse *= units.scale / np.sqrt(
        np.diag(inverse.T @ regression.main.gram @ inverse)
    )
    states = units.apply(probe.values[:, 0]) * roots @ inverse
    noise = noise[:, units.varying] / units.scale @ back.T @ unit
    columns = np.eye(len(scale))[units.varying]  # puts back the constant series
    squares = white_squares(noise @ columns, states @ columns, np.inf)
    return Volatility(scale, Lazy(lambda: squares))


def _last_row(state: dict[str, Any]) -> Chunk:
    """Return the last row, as the recent ones; the sample of pairs is dropped."""
    return Chunk(state["_tail"].rows[-1:].astype(float), np.empty(0), 0, True)
