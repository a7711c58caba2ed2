"""The invariant law of a process, from chains with decreasing steps."""

from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ouslope._typing import FloatArray, Seed
from ouslope._validation import check_count, check_number, check_numbers
from ouslope.simulation._euler import Equation, Field
from ouslope.simulation._exact import run_exact, stationary_starts, step_scale
from ouslope.simulation._jumps import Jumps, check_jumps
from ouslope.simulation._limits import MAX_NUMBERS, check_size
from ouslope.simulation._measure import WeightedChains
from ouslope.simulation._mixing import check_chains
from ouslope.simulation._model import read_model
from ouslope.simulation._pace import Pace
from ouslope.simulation._random import make_generator
from ouslope.simulation._schedule import MIN_KEPT, Schedule
from ouslope.simulation._simulator import OUSimulator
from ouslope.simulation._tuned import run_tuned

_SCATTER = 2.0  # of the starts, on either side of x0
_MIN_STEPS = 20  # leaves the states that the checks need
_MAX_STEPS = 10**12  # the clock still tells their lengths to four digits
_MAX_CHAINS = 10**6  # more would not fit the sample


def invariant_measure(
    drift: OUSimulator | Field,
    diffusion: Field | float | None = None,
    *,
    x0: ArrayLike | None = None,
    jumps: Jumps | None = None,
    n_steps: int = 20_000,
    n_chains: int = 64,
    step_exponent: float = 1 / 3,
    random_state: Seed = None,
) -> WeightedChains:
    """Estimate the long-run law of ``dX = drift(X) dt + diffusion(X) dW + dJ``.

    Independent chains take ever shorter steps, and each state is weighted by the step
    that follows it. The first tenth of the steps is left out, and the rest is thinned
    to at most 32 MB.

    Read more in the :ref:`User Guide <long_run>`.

    Parameters
    ----------
    drift : OUSimulator or callable
        A simulator gives the whole equation, and takes exact steps. A callable maps
        states of shape (n_chains, d) to the same shape, and takes Euler steps.
    diffusion : callable or float, default=None
        Maps the states to shape (n_chains, d), the volatility of independent Brownian
        motions, or (n_chains, d, m), the loadings on ``m`` shared ones. A number is a
        constant volatility. ``None`` leaves only the jumps.
    x0 : float or array-like of shape (d,) or (n_chains, d), default=None
        The start of each chain, or one point for all. For callables it sets ``d``, and
        the chains are scattered within 2 of a single point, unless that makes them
        fail. ``None`` is the origin for callables, with ``d = 1`` unless the jumps
        say otherwise, and the stationary law for a simulator.
    jumps : CompoundPoisson, VarianceGamma or NormalInverseGaussian, default=None
        The process ``J``, for callables. It is added as drawn, not centred.
    n_steps : int, default=20_000
        Number of steps of each chain, from 20 to 10 million (for a simulator, 1e12).
    n_chains : int, default=64
        Number of chains, from 2 to a million.
    step_exponent : float, default=1/3
        Step ``k`` lasts ``0.25 * (k + 100) ** -step_exponent``, with an exponent in
        (0, 1]. Where the rates of the drift are not near 1, and for a simulator, a
        scale that suits them replaces 0.25.
    random_state : int, Generator, RandomState or None, default=None
        Seeds the chains. A simulator's own seed is not used.

    Returns
    -------
    WeightedChains
        The law, with its mean, covariance, quantiles, risk measures and expectations.

    Warns
    -----
    ConvergenceWarning
        If the chains do not mix, or the Euler steps are too long for the drift.

    See Also
    --------
    OUSimulator : Paths of an Ornstein-Uhlenbeck process.

    Examples
    --------
    The law of ``dX = 2 (1 - X) dt + 2 dW`` is normal, with mean 1 and variance 1.

    >>> from ouslope.simulation import invariant_measure
    >>> law = invariant_measure(lambda x: 2 * (1 - x), 2.0, random_state=0)
    >>> law.mean().value.round(1), law.covariance().value.round(1)
    (array([1.]), array([[1.]]))
    """
    schedule = Schedule(
        check_count(n_steps, "n_steps", at_least=_MIN_STEPS),
        check_number(step_exponent, "step_exponent", above=0, at_most=1),
    )
    n_chains = check_count(n_chains, "n_chains", at_least=2)
    check_size(schedule.n_steps, _MAX_STEPS, "steps", "Lower n_steps.")
    check_size(n_chains, _MAX_CHAINS, "chains", "Lower n_chains.")
    rng = make_generator(random_state)

    if not isinstance(drift, OUSimulator):
        equation = _read_equation(drift, diffusion, jumps)
        law, bias = _euler_law(equation, x0, n_chains, schedule, rng)
    elif diffusion is None and jumps is None:
        law, bias = _exact_law(drift, x0, n_chains, schedule, rng), None
    else:
        raise ValueError(
            "An OUSimulator has its own noise: set its noise_covariance and jumps, and "
            "leave diffusion and jumps as None here."
        )
    check_chains(law.states, bias)
    return law


def _exact_law(
    simulator: OUSimulator,
    x0: ArrayLike | None,
    n_chains: int,
    schedule: Schedule,
    rng: np.random.Generator,
) -> WeightedChains:
    model = read_model(simulator)
    model.require_stable("Only a stable drift has an invariant measure.")
    _check_sample(n_chains * len(model.mean))
    if x0 is None:
        starts = stationary_starts(model, n_chains, rng)
    else:
        starts = _read_starts(x0, n_chains, len(model.mean))
    marks = schedule.marks(starts.size)
    gaps = replace(schedule, pace=Pace(step_scale(model))).durations(
        np.append(0, marks)
    )
    return WeightedChains(run_exact(model, starts, gaps[:-1], rng), gaps[1:])


def _euler_law(
    equation: Equation,
    x0: ArrayLike | None,
    n_chains: int,
    schedule: Schedule,
    rng: np.random.Generator,
) -> tuple[WeightedChains, FloatArray]:
    origin = np.zeros((equation.jumps and equation.jumps._n_features) or 1)
    starts = _read_starts(origin if x0 is None else x0, n_chains)
    check_jumps(equation.jumps, starts.shape[1])
    _check_sample(starts.size)
    run = partial(run_tuned, equation, schedule=schedule, rng=rng)

    # Chains from one point can agree in one well of several. But scattered starts may
    # lie outside the domain of the equation, where a given point does not.
    scattered = starts + rng.uniform(-_SCATTER, _SCATTER, starts.shape)
    if x0 is None:
        return run(scattered)
    if np.ndim(x0) < 2:
        with suppress(ValueError):
            return run(scattered)
    return run(starts)


def _check_sample(state_size: int) -> None:
    check_size(MIN_KEPT * state_size, MAX_NUMBERS, "numbers", "Lower n_chains.")


def _read_equation(drift: Any, diffusion: Any, jumps: Any) -> Equation:
    if not callable(drift):
        raise ValueError(
            "drift must be an OUSimulator or a function of the states; got "
            f"{type(drift).__name__}. For a fitted model pass model.to_simulator(), "
            "and for a matrix OUSimulator(matrix)."
        )
    if diffusion is None and jumps is None:
        raise ValueError("The equation has no noise: pass diffusion, jumps or both.")
    if diffusion is None or callable(diffusion):
        return Equation(drift, diffusion, check_jumps(jumps))
    volatility = check_number(
        diffusion, "diffusion", at_least=0, alternatives="a function of the states"
    )
    return Equation(drift, lambda _: volatility, check_jumps(jumps))


def _read_starts(x0: ArrayLike, n_chains: int, d: int | None = None) -> FloatArray:
    starts = check_numbers(x0, "x0")
    d = d or max((1, *starts.shape[-1:]))
    if starts.shape not in ((), (d,), (n_chains, d)):
        raise ValueError(
            f"x0 must be a number, or have shape (d,) or (n_chains, d) = ({n_chains}, "
            f"{d}); got {starts.shape}."
        )
    return np.broadcast_to(starts, (n_chains, d))
