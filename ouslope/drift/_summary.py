"""A fit in words and tables."""

from typing import Any

import numpy as np
from scipy.special import ndtri

from ouslope._fit._margins import mean_errors, noise_ratios
from ouslope._input._timeline import DAYS
from ouslope._process import Process
from ouslope._report import Report, Section
from ouslope._typing import FloatArray
from ouslope._validation import fitted_names

_LEVEL, _FDR = 0.95, 0.1  # the defaults of conf_int and edges
_N_EDGES, _N_NAMES = 10, 5  # that are listed
_MEMORY_LEVEL = 0.01  # as in the check for a moving mean
_ADJUSTED = {
    "path_means": "Each path has a mean of its own.",
    "seasons": "The means follow cycles of {periods}.",
    "moving_mean": (
        "Each series has a slowly moving mean, or a longer memory than one rate gives."
    ),
    "drivers": "{model.n_drivers_} hidden driver(s) move many series.",
    "measurement_noise": "The readings carry white noise; see measurement_variance_.",
    "averages": "Each row is a mean over its step, not the state at an instant.",
    "holes": "Missing cells were inferred from the others, and cost no row.",
    "faults": "{model.n_faults_} faulty reading(s) count as holes.",
}


def summarize(model: Any, process: Process) -> Report:
    """Return the summary of a fitted drift estimator."""
    return Report(
        [
            Section(type(model).__name__, _what_was_read(model, process)),
            Section("Adjustments", _what_was_adjusted(model, process)),
            _series(model, process),
            _edges(model),
            Section("Residuals", [_residuals(model)]),
        ]
    )


def _what_was_read(model: Any, process: Process) -> list[str]:
    clock, names = model._clock, fitted_names(model)
    if clock.spacing is not None:
        time = f"One dt = {clock.dt:.4g} of model time is {clock.spacing} of the index."
    else:
        usually = "typically " * (not model._fit.summary.is_even)
        time = f"The rows are {usually}{process.step:.4g} apart in model time."
    texts = [
        f"Read {model.n_transitions_:,} transitions of {len(names)} series, over a "
        f"model time of {model._fit.summary.duration:,.6g}. {time}"
    ]
    empty = getattr(model, "_empty", [])
    fixed = np.flatnonzero(~process.units.varying).tolist()
    constant = [j for j in fixed if j not in empty]
    kinds = {
        "Left out as empty": empty,
        "Left out as constant": constant,
        "Not tested, as a copy or a combination of earlier columns": (
            model._fit.regression.redundant
        ),
    }
    for kind, columns in kinds.items():
        if columns:
            listed = ", ".join(str(names[j]) for j in columns[:_N_NAMES])
            rest = f" and {len(columns) - _N_NAMES} more" * (len(columns) > _N_NAMES)
            texts.append(f"{kind}: {listed}{rest}.")
    if model.n_jumps_:
        texts.append(f"{model.n_jumps_:,} move(s) count as jumps.")
    return texts


def _what_was_adjusted(model: Any, process: Process) -> list[str]:
    fields = {"model": model, "periods": _periods(process)}
    texts = [
        f"{name}: {_ADJUSTED[name].format(**fields)}" for name in model.adjustments_
    ]
    if process.inputs is not None and (k := process.inputs.shape[1]):
        texts.append(f"exog: {k} known input(s) push the series; see exog_effect_.")
    return texts or ["None: the rows were taken as they are."]


def _periods(process: Process) -> str:
    if process.surroundings is None:
        return ""
    waves = process.surroundings.plan.waves
    cycles = zip(waves.periods * waves.orders, waves.clocks, strict=True)
    texts = [
        f"{period:g} {'day(s)' if clock == DAYS else 'in model time'}"
        for period, clock in sorted(cycles)
    ]
    return " and of ".join(dict.fromkeys(texts))


def _series(model: Any, process: Process) -> Section:
    varying, width = process.units.varying, float(ndtri((1 + _LEVEL) / 2))
    ends = model.drift_, *model.conf_int(_LEVEL)
    rates = np.array([each.diagonal()[varying] for each in ends])
    # The intervals are those of any estimator, and a penalty may shrink beyond them.
    rates[1:] = rates.min(axis=0), rates.max(axis=0)
    modes = np.array(model.half_life(_LEVEL))[:, np.count_nonzero(~varying) :]
    notes = [f"Each estimate has its {_LEVEL:.0%} interval."]
    if len(process.drift) == 1:
        lives = modes
        notes.append("The half-life is that of the whole model, free of bias.")
    else:
        lives = np.full_like(rates, np.inf)
        np.divide(np.log(2), rates[[0, 2, 1]], out=lives, where=rates[[0, 2, 1]] > 0)
        notes.append(
            "Rates are the diagonal of the drift, and half-lives log(2) / rate. The "
            f"slowest mode of the whole model has a half-life of {_cell(modes[:, 0])}."
        )
    if process.memory is not None:
        notes.append("Rates measure reversion to the moving mean.")
    notes.append("Noise is a standard deviation over a unit of time, without jumps.")

    errors = width * mean_errors(model._fit, process)
    means = process.mean[varying] + np.array([np.zeros_like(errors), -errors, errors])
    ratios = np.vstack(
        [np.ones(len(errors)), noise_ratios(model._fit, process, rates, width)]
    )
    noises = np.sqrt(model.noise_covariance_.diagonal()[varying]) * ratios
    names = [str(name) for name in fitted_names(model)]
    table = [["", "rate", "half-life", "mean", "noise"]]
    for k, column in enumerate(np.flatnonzero(varying)):
        if column not in model._fit.regression.redundant:
            cells = (_cell(each[:, k]) for each in (rates, lives, means, noises))
            table.append([names[column], *cells])
    return Section("Series", [" ".join(notes)], table)


def _cell(values: FloatArray) -> str:
    """Show an estimate and its ends, to two digits of the distance between them."""
    gaps = np.abs(values[np.isfinite(values)] - values[0].clip(-1e300, 1e300))
    sizes = np.abs(values[np.isfinite(values) & (values != 0)])
    gap = min(gaps.max(initial=0) or np.inf, sizes.max(initial=0) / 2 or 1)
    decimals = 1 - int(np.floor(np.log10(2 * gap)))
    if -5 < decimals < 7:
        texts = [f"{x:z.{max(decimals, 0)}f}" for x in values]
    else:
        digits = decimals + int(np.log10(sizes.max()) // 1)
        texts = [f"{x:z.{digits}e}" for x in values]
    return "{} [{}, {}]".format(*texts)


def _edges(model: Any) -> Section:
    edges, rate = model.edges(_FDR), f"a false discovery rate of {_FDR:.0%}"
    if not (count := len(edges["source"])):
        return Section("Edges", [f"None passes at {rate}."])
    formats = {
        "source": "",
        "target": "",
        "drift": ".3g",
        "std_error": ".3g",
        "p_value": ".2g",
    }
    table = [list(formats)] + [
        [format(edges[key][k], spec) for key, spec in formats.items()]
        for k in range(min(count, _N_EDGES))
    ]
    shown = f"; these are the {_N_EDGES} most significant" * (count > _N_EDGES)
    text = (
        f"{count:,} edge(s) pass at {rate}{shown}. Where the drift is negative, the "
        "target follows its source."
    )
    return Section("Edges", [text], table)


def _residuals(model: Any) -> str:
    test = model._whiteness.get() if hasattr(model, "_whiteness") else None
    if test is None:
        return "Not checked for memory: too few evenly spaced rows were at hand."
    found = (
        f"memory in the last {test.n_rows:,} rows: the errors of one-step forecasts "
        f"have a mean autocorrelation of {test.autocorrelation:z.2f}, and up to lag "
        f"{test.n_lags} a p-value of {test.p_value:.2g}."
    )
    is_checked = model._fit.settings.adjust is None
    if test.p_value >= _MEMORY_LEVEL:
        caveat = " False edges can absorb cycles and drivers; try adjust='auto'."
        return f"They show no {found}" + caveat * (not is_checked)
    remedy = "Known cycles or inputs may help, as periods or exog."
    return (
        f"They still show {found} The model misses something, so edges may be false. "
        + (remedy if is_checked else "Try adjust='auto', with exact steps.")
    )
