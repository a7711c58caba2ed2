"""Learn the sensor and the process in turn, until the evidence calls for no change."""

from dataclasses import replace
from functools import partial

import numpy as np

from ouslope._adjust import stands_out
from ouslope._fit._describe import mean_of
from ouslope._fit._filtering import restate
from ouslope._fit._linearize import tame
from ouslope._fit._mending import hasten
from ouslope._fit._method import Method
from ouslope._fit._pilot import make_loss
from ouslope._fit._regression import Regression
from ouslope._fit._sharpening import Sharpening
from ouslope._fit._sparse import sparse_fit
from ouslope._linalg import own_shares
from ouslope._moments import Moments, Summary, Table
from ouslope._readings import Scoring, Variogram
from ouslope._typing import FloatArray

# Rows that follow the model take two to six rounds, and maximum likelihood twice that.
# Real series that do not may crawl for ever, so a trial is given up early.
_MAX_ROUNDS, _TRIAL_ROUNDS = 40, 10
# The mean square of a round's change, in standard errors. The fit itself takes one more
# step. Maximum likelihood has no shrinkage to dwarf what remains.
_SETTLED, _SETTLED_EXACTLY = 0.25, 1e-3
# The noise that a series shares with the others, over the share of the information on
# its rate that white noise leaves. At 4, up to 31% of the edges were false; at 2, 6%.
_MOST_SHARED = 3.0
_WHITE_WEIGHT = 0.05  # on the change of the white noise, whose errors are tiny
_FAR, _CRAWL = 10.0, 0.7  # a change, and its share of the last, that end a trial
_SWING = 0.4  # share of a step that the next undoes, from which half steps do better
_PRICE = 3.0  # the log-likelihood that an entry must gain to stay in the sparse fit
_SHORTEST = 0.2  # share of a step; if even that does harm, the model is wrong
# Some mode may feel no blur at all, and would overshoot for good at twice its step.
_LEAST_SHARE = 0.6
# The root mean square of the z-scores of noise on averages that have none. It is 1.2
# among loosely coupled series, and this among strongly coupled ones.
_SPREAD = 1.6


def learn_sensor(
    start: Sharpening,
    regression: Regression,
    method: Method,
    *,
    is_trial: bool,
    has_holes: bool,
) -> tuple[Sharpening, bool]:
    """Return the model of the rows, and whether it settled.

    ``start`` has a rough process, and ``regression`` its units. A trial of averages
    allows for noise on them where they show it, and fails where they are too smooth.
    """
    step = regression.duration / regression.count
    read = partial(Variogram.of, start.known, regression.pooled.state, step)
    variogram = start.rows.reduce(read, "readings")
    process, sensor = variogram.guess(start.process, start.sensor, step)
    if (known := start.settings.known_noise) is not None:
        sensor = replace(sensor, noise=known, measured=known)
    model = replace(start, process=sensor.under(process), sensor=sensor)
    model = model.with_holes() if has_holes else model
    model, scoring = _settle(model, regression, method, is_trial=is_trial)
    if scoring and is_trial and not sensor.is_noisy:
        smoothness = -scoring.white_scores / _SPREAD
        if (sign := stands_out(smoothness, np.eye(len(smoothness)))) >= 0:
            return model, sign == 0
        model = replace(model, sensor=replace(model.sensor, is_noisy=True))
        model, scoring = _settle(model, regression, method, is_trial=True)
    return model, scoring is not None and not (is_trial and _is_blurred(scoring))


def _is_blurred(scoring: Scoring) -> bool:
    """Return whether an error in one series' white noise would pass for its edges."""
    shared = 1 - own_shares(scoring.process.noise)
    return bool(shared.mean() > _MOST_SHARED * scoring.worth[0].diagonal().mean())


def _settle(
    model: Sharpening, regression: Regression, method: Method, *, is_trial: bool
) -> tuple[Sharpening, Scoring | None]:
    """Return the steadiest model met, and its scoring unless it was far from steady."""
    level = _SETTLED_EXACTLY if method.is_plain else _SETTLED
    last = goal = model
    best: tuple[float, Sharpening, Scoring | None] = np.inf, model, None
    share, allowed, change, spells, swing = 1.0, np.inf, np.inf, 0, model.white
    for k in range(_TRIAL_ROUNDS * (1 + method.is_plain) if is_trial else _MAX_ROUNDS):
        evidence = model.rows.reduce(model.examiner, "readings")
        model = replace(model, has_spells=evidence.n_unusual > 0)
        # Shrinkage costs some likelihood, and other spells make another one.
        if not evidence.cost < allowed + abs(evidence.n_unusual - spells):
            if (share := share / 2) < _SHORTEST:
                break
            model = _between(last, goal, share)
            continue
        scoring, last, spells = model.score(evidence), model, evidence.n_unusual
        n_parameters = np.count_nonzero(last.process.drift) + scoring.freedom.sum()
        n_parameters += evidence.n_jumps
        allowed = evidence.cost + _PRICE * n_parameters
        before, (goal, change) = change, _round(last, scoring, regression, method)

        # At coarse steps noise and rate trade off, and full steps swing between them.
        earlier, swing = swing, goal.white - last.white
        if k > 1 and swing @ earlier < -_SWING * (earlier @ earlier):
            share = min(share, 0.5)
        model = _between(last, goal, share)
        if change < best[0]:
            best = change, model, scoring
        is_lost = k > 1 and change > max(_FAR, _CRAWL * before)
        if change < level or (is_trial and is_lost):
            break
    return best[1], best[2] if best[0] < _SETTLED else None


def _round(
    model: Sharpening, scoring: Scoring, units: Regression, method: Method
) -> tuple[Sharpening, float]:
    """Refit the drift and the sensor, and measure the change in standard errors."""
    regression, before = restate(units, _expected(model, scoring)), model.process
    duration, select = regression.duration, regression.units.select
    shortfall = model.shortfall(scoring, is_drawn=False)
    deviations, share = (
        shortfall.deviations(duration),
        select(shortfall.share(duration)),
    )
    pilot = regression.units.natural_drift(before.drift)
    if method.is_plain:
        folds = method.folds(model.rows.paths)
        drift = method.solve(regression, pilot, Summary(), folds).solution.drift
    else:
        drift = sparse_fit(make_loss(regression, pilot), deviations)
    safe = np.maximum(share, _LEAST_SHARE * scoring.seen)
    drift = tame(regression, hasten(drift, before.drift, safe))
    sensor = scoring.advance(drift)

    assert before.doubt is not None
    location = replace(before.units, location=mean_of(regression, drift))
    centre = location.apply(regression.pooled.state[None])[0]
    doubt = replace(before.doubt, gram=regression.gram, centre=centre)
    process = sensor.under(replace(before, units=location, drift=drift, doubt=doubt))

    sizes = np.outer(1 / before.noise.diagonal(), regression.gram.diagonal())
    sizes *= duration * ((drift - before.drift) * share / select(deviations)) ** 2
    white = sensor.white(before) - model.white
    change = (
        sizes.mean(),
        sizes.diagonal().mean(),
        _WHITE_WEIGHT * scoring.white_size(white),
    )
    return replace(model, process=process, sensor=sensor), max(change)


def _expected(model: Sharpening, scoring: Scoring) -> Table[Moments]:
    """Return the expected moments, with what the paths' own means took from them."""
    process, count = model.process, scoring.evidence.count
    if model.n_means == 1:
        return scoring.expected()
    lost = process.units.natural_covariance(model.demeaned(count)) / process.step
    return Table(
        (cell, replace(part, cross=part.cross + part.mass * lost))
        for cell, part in scoring.expected().items()
    )


def _between(first: Sharpening, second: Sharpening, share: float) -> Sharpening:
    """Return the model that far from the ``first`` towards the ``second``."""

    def blend(old: FloatArray, new: FloatArray) -> FloatArray:
        return old + share * (new - old)

    old, new = first.sensor, second.sensor
    noise, variance = blend(old.noise, new.noise), blend(old.variance, new.variance)
    sensor = replace(new, noise=noise, variance=variance)
    drift = blend(first.process.drift, second.process.drift)
    process = sensor.under(replace(second.process, drift=drift))
    return replace(second, process=process, sensor=sensor)
