"""Store small pickles and their answers, as made by the installed ouslope.

Run ``python tests/stored/record.py tests/stored/format_N`` when a release brings a new
format, and commit the result. Never run it again for a format that has been released.
"""

import gzip
import pickle
import sys
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import signal, stats

import ouslope
from ouslope import bounds, simulation

DRIFT = np.array([[1.0, 0.0, 0.0], [-0.8, 1.0, 0.0], [0.0, 0.6, 2.0]])
N_FITTED = 400  # the later rows are for the questions, and for streams to go on with
N_ASKED = 30
N_GROWN = 2600  # a stream of so many rows no longer holds them
N_AHEAD = 3
PERIOD = 7  # rows; a week, where they are days


def make_tables():
    """Return the rows of each kind of input, and the times of the uneven ones."""
    jumps = simulation.CompoundPoisson(0.2, stats.laplace(scale=3))
    noise = 0.5 + 0.5 * np.eye(3)
    calm = ouslope.OUSimulator(DRIFT, noise_covariance=noise, dt=0.2, random_state=0)
    tables = {"calm": calm.sample(600)}
    tables["jumpy"] = calm.set_params(jumps=jumps, mean=[1, 20, -3]).sample(600)
    tables["times"] = np.random.default_rng(0).exponential(0.2, 600).cumsum()
    tables["uneven"] = calm.sample(600, times=tables["times"])
    tables["constant"] = np.insert(tables["jumpy"], 1, 7.0, axis=1)
    tables["unstable"] = tables["calm"] + 1.02 ** np.arange(600)[:, None] * [1, 0, 0]
    tables["coarse"] = calm.set_params(dt=3.0, jumps=None).sample(600)
    tables["wide"] = np.hstack(np.split(calm.set_params(dt=0.2).sample(1800), 3))
    tables["long"] = calm.set_params(dt=0.2, jumps=jumps).sample(2800)
    return tables | moved_tables(tables["long"])


def moved_tables(plain):
    """Return rows that need adjusting, and the inputs that move some of them."""
    rng, n = np.random.default_rng(1), len(plain)
    inputs = rng.normal(size=(n, 2))
    pushed = signal.lfilter([0, 1], [1, -0.8], inputs, axis=0) @ DRIFT[1:]
    season = np.sin(2 * np.pi * np.arange(n) / PERIOD)[:, None] * [2, 0, 1]
    drifting = rng.normal(0, 0.2, (n, 3)).cumsum(axis=0)
    noisy = plain + np.random.default_rng(2).normal(0, 0.5, plain.shape)
    return {
        "inputs": inputs,
        "moved": plain + pushed + season + drifting,
        "moments": 0.2 * np.sort(rng.choice(2 * n, n, replace=False)) / 2,
        "noisy": noisy,
        "holed": np.where(rng.random(plain.shape) < 0.1, np.nan, noisy),
        "panel": plain.reshape(40, -1, 3) + rng.normal(0, 3, (40, 1, 3)),
    }


def read(tables, kind):
    """Return the arguments for all the rows of one kind."""
    calendars = {"days": "B", "months": "MS", "hours": "h"}
    if kind in calendars:
        zone = "Europe/Paris" if kind == "hours" else None
        return {"X": dated(tables["jumpy"], "abc", calendars[kind], zone)}
    if kind == "uneven":
        return {"X": tables[kind], "times": tables["times"]}
    if kind not in {"weekly", "pushed", "framed", "timed"}:
        return {"X": tables[kind]}
    X, exog = tables["moved"], tables["inputs"]
    return {
        "weekly": {"X": dated(X, "abc")},
        "pushed": {"X": X, "exog": exog},
        "framed": {"X": dated(X, "abc"), "exog": dated(exog, "uv")},
        "timed": {"X": X, "exog": exog, "times": tables["moments"]},
    }[kind]


def dated(rows, names, step="D", zone=None):
    index = pd.date_range("1990", periods=len(rows), freq=step, tz=zone)
    return pd.DataFrame(rows, index, list(names))


def cut(data, start, stop):
    """Return the arguments for some of the rows, or of the paths."""
    return {name: values[start:stop] for name, values in data.items()}


def make_models(tables):
    """Yield a name that ends in the kind of input, and what a user would store."""
    from ouslope import OUMLE, OUDantzig, OULasso, OULassoCV, OUSlope, OUSlopeCV

    def fit(model, kind, method="fit", n=N_FITTED):
        return getattr(model, method)(**cut(read(tables, kind), 0, n))

    for cls in OUMLE, OULasso, OUSlope, OUDantzig, OULassoCV, OUSlopeCV:
        yield f"{cls.__name__}-jumpy", fit(cls(dt=0.2), "jumpy")
        yield f"{cls.__name__}-unfitted", cls(dt=0.2)
    yield "OUBayes-jumpy", fit(ouslope.OUBayes(dt=0.2), "jumpy")
    yield "OUBayes-wide", fit(ouslope.OUBayes(dt=0.2), "wide", "partial_fit")
    for kind in "calm", "days", "months", "uneven", "constant", "unstable", "coarse":
        yield f"OULasso-{kind}", fit(OULasso(dt=0.2), kind)
    for name, kind, options in [
        ("unit", "hours", {"time_unit": "5h"}),
        ("euler", "jumpy", {"discretization": "euler"}),
        ("euler", "uneven", {"discretization": "euler"}),
        ("known", "jumpy", {"noise_covariance": np.eye(3), "support": DRIFT != 0}),
        ("plain", "calm", {"jump_threshold": None, "fit_intercept": False}),
        ("diagonal", "jumpy", {"noise_covariance": "diagonal", "adaptive": True}),
    ]:
        yield f"{name}-{kind}", fit(OULasso(dt=0.2, **options), kind)
    used = fit(OULasso(dt=0.2), "jumpy")
    ask(used, read(tables, "jumpy"))
    yield "used-jumpy", used
    for kind in "jumpy", "days", "uneven":
        yield f"stream-{kind}", fit(OULasso(dt=0.2), kind, "partial_fit")
    yield "stream-long", fit(OULasso(dt=0.2), "long", "partial_fit", N_GROWN)
    yield "waiting-days", fit(OULasso(dt=0.2), "days", "partial_fit", 2)
    yield "waiting-jumpy", fit(OUMLE(dt=0.2), "jumpy", "partial_fit", 4)

    several = ["seasons", "moving_mean", "drivers"]
    cycle = {"periods": [0.2 * PERIOD]}
    for name, kind, model in [
        ("seasons", "moved", OULasso(adjust=["seasons"], **cycle)),
        ("seasons", "weekly", OUMLE(adjust=["seasons"])),
        ("moving", "moved", OUSlope(adjust=["moving_mean"])),
        ("drivers", "moved", OUDantzig(adjust=["drivers"])),
        ("exog", "pushed", OULasso(adjust=None)),
        ("auto", "framed", OULasso()),
        ("several", "timed", OULasso(adjust=several, **cycle)),
        ("severalLassoCV", "framed", OULassoCV(adjust=several)),
        ("severalSlopeCV", "pushed", OUSlopeCV(adjust=several, **cycle)),
    ]:
        yield f"{name}-{kind}", fit(model.set_params(dt=0.2), kind)
    for cls in OULasso, OULassoCV:
        model = cls(dt=0.2, adjust=["path_means"])
        yield f"means{cls.__name__}-panel", fit(model, "panel", n=30)
    for name, n in ("waiting", 2), ("young", N_FITTED), ("grown", N_GROWN):
        model = OULasso(dt=0.2, adjust=several)
        yield f"{name}-framed", fit(model, "framed", "partial_fit", n)
    yield "grown-weekly", fit(OULasso(dt=0.2), "weekly", "partial_fit", N_GROWN)

    yield "sensor-holed", fit(OULasso(dt=0.2, adjust=["measurement_noise"]), "holed")
    yield "averages-calm", fit(OUMLE(dt=0.2, adjust=["averages"]), "calm")
    yield "grown-noisy", fit(OULasso(dt=0.2), "noisy", "partial_fit", N_GROWN)

    for cls in ouslope.RIECovariance, ouslope.ThresholdedCovariance:
        for kind in "days", "constant":
            yield f"{cls.__name__}-{kind}", fit(cls(), kind)
        yield f"{cls.__name__}-unfitted", cls()
        used = fit(cls(), "calm")
        ask(used, read(tables, "calm"))
        yield f"used{cls.__name__}-calm", used
    # So many rows are not held, but summed.
    yield "summed-calm", ouslope.RIECovariance().fit(np.tile(tables["calm"], (80, 1)))
    X = tables["calm"][:N_FITTED]
    yield "cross-calm", ouslope.RIECrossCovariance().fit(X, X[:, :2] + X[::-1, 1:])
    yield "flatcross-calm", ouslope.RIECrossCovariance().fit(X, X[:, 0] + X[::-1, 1])
    yield "cross-unfitted", ouslope.RIECrossCovariance()

    for kind in "jumpy", "days":
        monitor = fit(ouslope.DriftMonitor(dt=0.2), kind, n=270)
        yield (
            f"monitor-{kind}",
            monitor.partial_fit(read(tables, kind)["X"][270:N_FITTED]),
        )
    yield "monitor-unfitted", ouslope.DriftMonitor()

    for name, jumps in {
        "gaussian": None,
        "poisson": simulation.CompoundPoisson(0.5, stats.laplace(scale=2)),
        "resampled": simulation.CompoundPoisson(0.5, DRIFT),
        "gamma": simulation.VarianceGamma(1.0, 0.25, -2.0),
        "inverse": simulation.NormalInverseGaussian(2.0, 0.5, 1.0),
    }.items():
        simulator = ouslope.OUSimulator(DRIFT, jumps=jumps, dt=0.2, random_state=0)
        yield f"{name}-calm", simulator if jumps else simulator.fit(X)
    law = simulation.invariant_measure(simulator, n_steps=1000, random_state=0)
    law = simulation.WeightedChains(law.states[:4, :50], law.weights[:50])
    yield "measure-calm", law
    yield "estimate-calm", law.mean()
    yield "family-calm", bounds.SubGamma(0.5)


def ask(model, data):
    """Return all that the model says, by name."""
    is_panel = data["X"].ndim == 3
    rows = cut(data, -2 if is_panel else -N_ASKED, None)
    X, horizon = rows["X"], {"horizon": 0.3} if "times" in data else {}
    ahead = {}
    if "exog" in data:
        ahead["exog"] = np.asarray(data["exog"])[-N_ASKED - N_AHEAD :]
    questions = {
        "predict": lambda: model.predict(**rows, **horizon),
        "score": lambda: model.score(**rows),
        "forecast": lambda: model.forecast(X[-1] if is_panel else X, N_AHEAD, **ahead),
        "impulse_response": lambda: model.impulse_response([0.2, 1]),
        "spillover": lambda: model.spillover(1.0),
        "conf_int": lambda: model.conf_int(),
        "mahalanobis": lambda: model.mahalanobis(X),
        "sample": lambda: model.sample(5),
        "simulated": lambda: model.to_simulator().set_params(random_state=0).sample(5),
        "mean": lambda: model.mean(),
        "value": lambda: model.value,
        "psi": lambda: model.psi(0.3),
        "step": lambda: str(pd.Timestamp("2000") + model.step_),
    }
    for name in dir(model):
        if name.endswith("_") and not name.startswith("_") and name != "step_":
            questions[name] = lambda name=name: getattr(model, name)
    answers = {}
    for name, question in questions.items():
        try:
            answer = np.asarray(question())
        except (AttributeError, TypeError, ValueError):  # not one for this model
            continue
        answers[name] = answer.astype(str) if answer.dtype == object else answer
    return answers


def go_on(model, data):
    """Give a stream or a monitor the rows, or paths, that follow those it has seen."""
    X = data["X"]
    if not hasattr(model, "n_transitions_"):
        start = 2 if isinstance(X, pd.DataFrame) else 4
    elif X.ndim == 3:
        start = model.n_transitions_ // (X.shape[1] - 1)
    else:
        start = model.n_transitions_ + 1
    return model.partial_fit(**cut(data, start, None))


def answers_now_and_later(model, data):
    """Return what the model says, and then what it says once it has gone on."""
    answers = {key: np.array(x) for key, x in ask(model, data).items()}
    if hasattr(model, "partial_fit"):
        later = ask(go_on(model, data), data)
        answers |= {f"later/{key}": x for key, x in later.items()}
    return answers


def main(folder):
    warnings.simplefilter("ignore", ouslope.PathWarning)
    folder.mkdir()
    tables = make_tables()
    np.savez_compressed(folder / "tables.npz", **tables)
    answers = {}
    for name, model in make_models(tables):
        stored = pickle.dumps(model, protocol=4)
        (folder / f"{name}.pkl.gz").write_bytes(gzip.compress(stored, mtime=0))
        kind, model = name.split("-")[1], pickle.loads(stored)
        if kind == "unfitted":
            continue
        said = answers_now_and_later(model, read(tables, kind))
        answers |= {f"{name}/{key}": x for key, x in said.items()}
    np.savez_compressed(folder / "answers.npz", **answers)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
