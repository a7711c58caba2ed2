"""Fill the holes of a sample with draws, so that its sums are those to be expected.

The best guess for each cell would make the series too calm and too alike. So the holes
are drawn from a VAR(1) given every observed cell, before and after them, and the VAR is
fitted to the result in turn: stochastic EM. The cleaners then see ordinary rows.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack
from scipy.sparse.linalg import LinearOperator, cg

from ouslope._linalg import RIDGE, to_correlation
from ouslope._typing import BoolArray, FloatArray, IndexArray
from ouslope.covariance._analytic import ledoit_peche
from ouslope.covariance._sums import column_dots

_MAX_ROUNDS = 8  # from pairwise estimates; later ones move less than their draws do
_SETTLED = 0.02  # the share of the start's error that may be left
_TOL = 1e-2  # on the residual of a solve, beside the noise of a draw
_MAX_STEPS = 50  # of conjugate gradients; each round goes on from the last
_LEAST_VARIANCE = 1e-6  # of an innovation, which keeps exact sums of series solvable
_BISECTIONS = 24  # which resolve a memory of ten million rows
_AMPLE_ROWS = 10  # whole transitions per series, which start better than pairs do
_CHANCE = 3  # standard errors
_LEAST_PAIRS = 4  # fewer rows give a correlation near one by chance
_ROWS_PER_SERIES = 3  # with fewer, neither cross terms nor exact sums can be learnt


def complete(
    rows: FloatArray, linked: BoolArray, *, center: bool
) -> tuple[FloatArray, FloatArray]:
    """Return ``rows`` without NaN, and the share of them that informs on each pair."""
    holes = np.isnan(rows)
    seen = np.maximum(len(rows) - holes.sum(axis=0), 1)
    origin = center * np.nan_to_num(np.fmax.reduce(rows))  # exact for a constant
    x = np.where(holes, 0, rows - origin)
    offset = center * x.sum(axis=0) / seen
    x -= ~holes * offset
    size = np.abs(x).max(axis=0)
    varying, shares = size > 0, np.ones((len(size), len(size)))
    filled = np.where(holes, origin, rows)
    if holes[:, varying].any():
        x = x.compress(varying, axis=1) / size[varying]
        scale = np.sqrt(column_dots(x, x) / seen[varying])
        x, shares[np.ix_(varying, varying)] = _draw_holes(
            x / scale, holes.compress(varying, axis=1), linked, center
        )
        filled[:, varying] = x * (scale * size[varying]) + (origin + offset)[varying]
    return filled, shares


def last_seen(holes: BoolArray) -> IndexArray:
    """Return, for each cell, the latest earlier row with a value there, or -1."""
    latest = np.full(holes.shape, -1)
    latest[1:] = np.where(holes[:-1], -1, np.arange(len(holes) - 1)[:, None])
    return np.maximum.accumulate(latest, axis=0)


def _draw_holes(
    x: FloatArray, holes: BoolArray, linked: BoolArray, center: bool
) -> tuple[FloatArray, FloatArray]:
    """Complete standardised rows, which hold zeros in their ``holes``."""
    n_rows, n_features = x.shape
    model, shares = _first_model(x, holes)
    whole = np.asarray(~holes.any(axis=1))
    joined = linked & whole[1:] & whole[:-1]
    if joined.sum() > _AMPLE_ROWS * n_features:
        # Only a full VAR ties a late starter to the levels of the others, and from a
        # start without such ties it would take hundreds of rounds to find them.
        model = _Model.of([x[whole]], joined[np.flatnonzero(whole)[:-1]], center)
    # A round leaves about the missing share of the error.
    missing = max(1 - float(np.min((~holes).mean(axis=0))) ** 2, _SETTLED)
    n_rounds = min(int(np.ceil(np.log(_SETTLED) / np.log(missing))), _MAX_ROUNDS)
    rng = np.random.default_rng(0)  # a fit is a function of its rows
    mean, is_short = x, n_rows < _ROWS_PER_SERIES * n_features
    for _ in range(n_rounds):
        bridge = _Bridge(model, holes, linked)
        mean, noise = bridge.expect(mean), bridge.scatter(rng)
        # Apart, the two would have twice the rank that cleaning expects of few rows.
        parts = [mean + noise] if is_short else [mean, noise]
        model = _Model.of(parts, linked, center)
    bridge = _Bridge(model, holes, linked)
    mean, noise = bridge.expect(mean), bridge.scatter(rng)
    noise -= center * noise.mean(axis=0)
    if is_short:
        return mean + noise, shares
    level = center * mean.mean(axis=0)
    return _without_chance(mean - level, noise) + level, shares


@dataclass(frozen=True)
class _Model:
    """``x[t] - level = (x[t-1] - level) @ transition`` plus an innovation.

    The whiteners turn an innovation, and a row that follows none, into unit normals.
    """

    level: FloatArray
    transition: FloatArray
    whitener: FloatArray
    first_whitener: FloatArray

    @classmethod
    def of(
        cls,
        parts: list[FloatArray],
        linked: BoolArray,
        center: bool,
    ) -> "_Model":
        """Fit the sum of unrelated ``parts``: some rows, and any noise about them."""
        mean = parts[0]
        level = center * mean.mean(axis=0)
        n_features, parts = len(level), [mean - level, *parts[1:]]
        gram = np.sum([part.T @ part for part in parts], axis=0) / len(mean)
        n_pairs = int(linked.sum())
        pairs = [(part[:-1][linked], part[1:][linked]) for part in parts]
        early, cross, late = (
            np.sum([pair[i].T @ pair[j] for pair in pairs], axis=0) / max(n_pairs, 1)
            for i, j in ((0, 0), (0, 1), (1, 1))
        )
        early += RIDGE * np.eye(n_features)
        limit = 1 - 1 / len(mean)
        transition = np.diag((cross.diagonal() / early.diagonal()).clip(-limit, limit))

        def left(transition: FloatArray) -> FloatArray:
            shared = transition.T @ cross
            spread = transition.T @ early @ transition
            return np.asarray(late - shared - shared.T + spread)

        if n_pairs > _ROWS_PER_SERIES * n_features:
            # The other series count as far as they explain more than chance would.
            full = np.asarray(np.linalg.solve(early, cross), dtype=float)
            rest = left(full).diagonal().clip(_LEAST_VARIANCE)
            gain = (left(transition).diagonal() - rest) / rest * (n_pairs - n_features)
            weights = 1 - n_features / np.maximum(gain, n_features)
            transition += weights * (full - transition)
        whiteners = (
            _whitener(left(transition), n_pairs),
            _whitener(gram, len(mean) - center),
        )
        return cls(level, transition, *whiteners)


def _first_model(x: FloatArray, holes: BoolArray) -> tuple[_Model, FloatArray]:
    """Return a model from the observed pairs, and the shares of ``complete``."""
    (n_rows, n_features), seen = x.shape, ~holes
    latest = last_seen(holes)
    gaps = np.where(latest < 0, n_rows, np.arange(n_rows)[:, None] - latest)
    before = np.take_along_axis(x, latest, axis=0) * (latest >= 0)
    follows = seen & (latest >= 0)
    memory = np.array(
        [
            _memory(x[at, j] - before[at, j], gaps[at, j], n_rows)
            for j, at in enumerate(follows.T)
        ]
    )
    kept = (memory ** np.arange(n_rows + 1)[:, None])[gaps, np.arange(n_features)]
    surprises = seen * (x - kept * before) / np.sqrt(1 - kept**2)
    counts = seen.T @ seen.astype(float)

    def whitener(values: FloatArray, overlap: FloatArray) -> FloatArray:
        squares = (values**2).T @ seen
        norms = np.sqrt(squares * squares.T).clip(RIDGE)
        correlation = (values.T @ values / norms / overlap).clip(-1, 1)
        # Each pair is shrunk by as much as its own rows leave in doubt.
        np.fill_diagonal(correlation, 0)
        doubt = ((1 - (correlation * overlap) ** 2) / overlap) ** 2 / counts.clip(1)
        doubt += counts < _LEAST_PAIRS
        signal = np.average(
            correlation**2 - doubt, weights=(counts * overlap**2) ** 2
        ).clip(RIDGE)
        correlation *= signal / (signal + doubt)
        np.fill_diagonal(correlation, 1)
        return _whitener(correlation, max(n_rows, _ROWS_PER_SERIES * n_features))

    overlap = _overlap(memory, gaps * follows, kept) / counts.clip(1)
    model = _Model(
        np.zeros(n_features),
        np.diag(memory),
        whitener(surprises, overlap.clip(RIDGE)) / np.sqrt(1 - memory**2)[:, None],
        whitener(x, np.ones_like(counts)),
    )
    # A hole in a slow series loses little: the value before it tells most of it.
    known = np.where(seen, 1, kept**2 * (latest >= 0))
    return model, np.maximum(known.T @ known, 1) / n_rows


def _overlap(memory: FloatArray, gaps: IndexArray, kept: FloatArray) -> FloatArray:
    """Return the summed products of surprises, were all innovations the same.

    A surprise gathers the innovations of its own gap, of which ``kept`` tells the
    memory, so two of them share only the later ones. Ages are taken in octaves.
    """
    overlap, young = np.zeros((len(memory), len(memory))), 0
    left, whole = kept**2, 1 - kept**2
    while young < gaps.max():
        old = max(2 * young, 1)
        part = memory ** (2 * young) - np.maximum(memory ** (2 * old), left)
        root = np.sqrt(part.clip(0) / whole) * (gaps > young)
        overlap += root.T @ root
        young = old
    return overlap


def _memory(changes: FloatArray, gaps: IndexArray, n_rows: int) -> float:
    """Return the autocorrelation at one row that explains changes over ``gaps``."""
    if not len(gaps):
        return 0.0
    shared = 1 - np.mean(changes**2) / 2
    # Over long gaps, a chance correlation would pass for a long memory.
    if shared < _CHANCE / np.sqrt(len(gaps)):
        return 0.0
    lengths, counts = np.unique(gaps, return_counts=True)
    low, high = 0.0, 1 - 1 / n_rows
    for _ in range(_BISECTIONS):
        middle = (low + high) / 2
        is_low = counts @ middle**lengths < shared * len(gaps)
        low, high = (middle, high) if is_low else (low, middle)
    return low


def _whitener(covariance: FloatArray, dof: float) -> FloatArray:
    """Return ``W`` such that ``W W'`` inverts the cleaned ``covariance``."""
    scale, correlation = to_correlation(covariance + RIDGE * np.eye(len(covariance)))
    values, vectors = np.linalg.eigh(correlation)
    # Pairwise estimates can be indefinite, by about as much as they are in error.
    values = values.clip(max(-values[0], 0))
    values = ledoit_peche(values, max(int(dof), 1), 1.0).clip(_LEAST_VARIANCE)
    scale = scale.clip(RIDGE**0.5) / np.sqrt(vectors**2 @ values)
    return np.asarray(vectors / np.sqrt(values) / scale[:, None])


class _Bridge:
    """The normal law of the holes given all else, by its sparse precision matrix."""

    def __init__(self, model: _Model, holes: BoolArray, linked: BoolArray) -> None:
        # Only the rows with holes and their neighbours take part.
        holed = np.asarray(holes.any(axis=1))
        near = holed.copy()
        near[1:] |= holed[:-1] & linked
        near[:-1] |= holed[1:] & linked
        self._model, self._shape, self._near = model, holes.shape, np.flatnonzero(near)
        follows = np.append(False, linked & near[:-1])[near]
        self._firsts = np.flatnonzero(~follows)
        # By column, so that the links of each series in time are tridiagonal.
        columns, at = np.nonzero(holes[near].T)
        self._cells = at * holes.shape[1] + columns
        self._places = self._near[at], columns

        self._carried = model.transition @ model.whitener
        own, first, onward = (
            np.vecdot(w, w)[columns]
            for w in (model.whitener, model.first_whitener, self._carried)
        )
        leads = np.append(follows[1:], False)[at]
        diagonal = np.where(follows[at], own, first) + leads * onward
        links = -np.vecdot(self._carried, model.whitener)[columns]
        links *= leads & (np.diff(self._cells, append=0) == holes.shape[1])
        self._factors = lapack.dpttrf(np.append(diagonal, 1), links)[:2]

    def expect(self, guess: FloatArray) -> FloatArray:
        """Return the rows ``guess``, with the conditional means in their holes."""
        errors = self._whiten(guess[self._near] - self._model.level)
        mean = guess.copy()
        mean[self._places] -= self._solve(errors)
        return mean

    def scatter(self, rng: np.random.Generator) -> FloatArray:
        """Draw deviations from those means, with zeros for the observed cells."""
        noise = np.zeros(self._shape)
        errors = rng.standard_normal((len(self._near), self._shape[1]))
        noise[self._places] = self._solve(errors)
        return noise

    def _whiten(self, rows: FloatArray) -> FloatArray:
        errors = rows @ self._model.whitener
        errors[1:] -= rows[:-1] @ self._carried
        errors[self._firsts] = rows[self._firsts] @ self._model.first_whitener
        return errors

    def _pull(self, errors: FloatArray) -> FloatArray:
        """Apply the transpose of ``_whiten``, and keep the holes. Spoils ``errors``."""
        firsts = errors[self._firsts] @ self._model.first_whitener.T
        errors[self._firsts] = 0
        pull = errors @ self._model.whitener.T
        pull[self._firsts] = firsts
        pull[:-1] -= errors[1:] @ self._carried.T
        return np.asarray(pull.take(self._cells))

    def _solve(self, errors: FloatArray) -> FloatArray:
        """Return the values of the holes alone that best account for ``errors``."""
        rows, shape = np.zeros(errors.shape), (len(self._cells),) * 2

        def precision(values: FloatArray) -> FloatArray:
            rows.put(self._cells, values)
            return self._pull(self._whiten(rows))

        def in_time(values: FloatArray) -> FloatArray:
            solved = lapack.dpttrs(*self._factors, np.append(values, 0))[0]
            return np.asarray(solved[:-1])

        system, guide = (
            LinearOperator(shape, f, dtype=float) for f in (precision, in_time)
        )
        pull = self._pull(errors)
        return np.asarray(cg(system, pull, rtol=_TOL, maxiter=_MAX_STEPS, M=guide)[0])


def _without_chance(mean: FloatArray, noise: FloatArray) -> FloatArray:
    """Return ``mean + noise``, moved as little as cancels their chance products."""

    def power(matrix: FloatArray, exponent: float) -> FloatArray:
        values, vectors = np.linalg.eigh(matrix)
        return np.asarray(vectors * values.clip(RIDGE**2) ** exponent @ vectors.T)

    rows = mean + noise
    ridge = _LEAST_VARIANCE * np.eye(rows.shape[1])
    drawn = rows.T @ rows / len(rows) + ridge
    expected = (mean.T @ mean + noise.T @ noise) / len(rows) + ridge
    root, inverse = power(drawn, 0.5), power(drawn, -0.5)
    return np.asarray(rows @ (inverse @ power(root @ expected @ root, 0.5) @ inverse))
