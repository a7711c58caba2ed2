"""A weighted empirical measure, with standard errors from its independent chains."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ouslope._state import versioned
from ouslope._typing import BoolArray, FloatArray
from ouslope._validation import check_number, check_numbers

_MIN_TAIL = 10  # states beyond a quantile


class Estimate(NamedTuple):
    """A Monte Carlo estimate and its standard error, of the same shape."""

    value: FloatArray
    std_error: FloatArray


@versioned
class WeightedChains:
    """The weighted states of independent chains, from :func:`invariant_measure`.

    Standard errors come from the differences between chains. They allow for any
    dependence along a chain, but not for a bias that all chains share.

    Parameters
    ----------
    states : array-like of shape (n_chains, n_kept, n_features)
        The states of two or more chains.
    weights : array-like of shape (n_kept,)
        The positive weight of each state, the same in every chain.

    Attributes
    ----------
    states : ndarray of shape (n_chains, n_kept, n_features)
        The states.
    weights : ndarray of shape (n_kept,)
        The weights, scaled to sum to 1.

    See Also
    --------
    invariant_measure : Run the chains.

    Examples
    --------
    >>> from ouslope.simulation import WeightedChains
    >>> WeightedChains([[[0.0], [4.0]], [[2.0], [6.0]]], [3, 1]).mean()
    Estimate(value=array([2.]), std_error=array([1.]))
    """

    def __init__(self, states: ArrayLike, weights: ArrayLike) -> None:
        self.states = check_numbers(states, "states")
        weights = check_numbers(weights, "weights")
        shape = self.states.shape
        if len(shape) != 3 or shape[0] < 2 or 0 in shape:
            raise ValueError(
                "states must have shape (n_chains, n_kept, n_features), with at least "
                f"2 chains; got {shape}."
            )
        if weights.shape != shape[1:2] or (weights <= 0).any():
            raise ValueError(
                f"weights must be {shape[1]} positive numbers, one for each state of "
                "a chain."
            )
        self.weights: FloatArray = weights / weights.sum()

    def __repr__(self) -> str:
        return "<WeightedChains: {} chains, {} states each, {} series>".format(
            *self.states.shape
        )

    def mean(self) -> Estimate:
        """Estimate the mean.

        Returns
        -------
        Estimate
            Value and standard error, each of shape (n_features,).
        """
        return self._average(self.states)

    def covariance(self) -> Estimate:
        """Estimate the covariance.

        Returns
        -------
        Estimate
            Value and standard error, each of shape (n_features, n_features).
        """
        mean, roots = self.mean().value, np.sqrt(self.weights)[:, None]
        n_chains, _, d = self.states.shape
        # Welford's update, since a matrix for each chain could outgrow the sample.
        value, squares = np.zeros((2, d, d))
        for count, chain in enumerate(self.states, start=1):
            rows = roots * (chain - mean)
            change = rows.T @ rows - value
            value += change / count
            squares += change**2 * (1 - 1 / count)
        return Estimate(value, np.sqrt(squares / (n_chains * (n_chains - 1))))

    def expect(self, f: Callable[[FloatArray], ArrayLike]) -> Estimate:
        """Estimate the expectation of a function.

        Parameters
        ----------
        f : callable
            Maps states of shape (n, n_features) to values of shape (n, ...).

        Returns
        -------
        Estimate
            Value and standard error, each shaped like the value at one state.
        """
        return self._average(self._evaluate(f))

    def map(self, f: Callable[[FloatArray], ArrayLike]) -> "WeightedChains":
        """Return the law of a function of the state, such as a portfolio.

        Parameters
        ----------
        f : callable
            Maps states of shape (n, n_features) to values of shape (n,) or (n, m).

        Returns
        -------
        WeightedChains
            The same chains, with 1 or ``m`` series.
        """
        values = self._evaluate(f)
        return WeightedChains(values.reshape(*values.shape[:2], -1), self.weights)

    def quantile(self, q: ArrayLike) -> Estimate:
        """Estimate quantiles of each series.

        Parameters
        ----------
        q : float or array-like
            Probabilities, strictly between 0 and 1.

        Returns
        -------
        Estimate
            Value and standard error, each of shape ``(*np.shape(q), n_features)``.
        """
        levels = check_numbers(q, "q")
        flat = [self._check_level(level, "q") for level in levels.ravel().tolist()]
        columns = np.moveaxis(self.states, 2, 0)
        both = np.stack([self._quantiles(column, flat) for column in columns], axis=-1)
        return Estimate(*both.reshape(2, *levels.shape, len(columns)))

    def value_at_risk(self, level: float = 0.95) -> Estimate:
        """Estimate the loss ``-X`` that is exceeded a share ``1 - level`` of the time.

        Parameters
        ----------
        level : float, default=0.95
            Strictly between 0 and 1.

        Returns
        -------
        Estimate
            Minus the quantile at ``1 - level`` and its standard error, each of shape
            (n_features,).
        """
        value, std_error = self.quantile(1 - self._check_level(level, "level"))
        return Estimate(-value, std_error)

    def expected_shortfall(self, level: float = 0.95) -> Estimate:
        """Estimate the mean loss ``-X`` over the worst share ``1 - level`` of the time.

        Parameters
        ----------
        level : float, default=0.95
            Strictly between 0 and 1.

        Returns
        -------
        Estimate
            Value and standard error, each of shape (n_features,).
        """
        # The value at risk minimises this sum, so its own error is of second order.
        threshold = self.value_at_risk(level).value
        excess, std_error = self._average(np.maximum(-self.states - threshold, 0))
        return Estimate(threshold + excess / (1 - level), std_error / (1 - level))

    def _average(self, values: FloatArray | BoolArray) -> Estimate:
        means = np.einsum("k,ck...->c...", self.weights, values)
        spread = means.std(axis=0, ddof=1)
        return Estimate(means.mean(axis=0), spread / math.sqrt(len(means)))

    def _evaluate(self, f: Callable[[FloatArray], ArrayLike]) -> FloatArray:
        if not callable(f):
            raise ValueError(f"f must be a function of the states; got {f!r}.")
        rows = self.states.reshape(-1, self.states.shape[2])
        values = check_numbers(f(rows.copy()), "The result of f")
        if values.shape[:1] != rows.shape[:1]:
            raise ValueError(
                f"f must return a value for each row of its argument, of shape "
                f"{rows.shape}; got shape {values.shape}. Series i is x[:, i]."
            )
        return values.reshape(*self.states.shape[:2], *values.shape[1:])

    def _check_level(self, level: float, name: str) -> float:
        level = check_number(level, name, above=0, below=1)
        n_states = math.prod(self.states.shape[:2])
        if min(level, 1 - level) * n_states < _MIN_TAIL:
            raise ValueError(
                f"{name}={level!r} leaves fewer than {_MIN_TAIL} of the {n_states:,} "
                "states in the tail. Choose a less extreme one, or run longer chains: "
                "up to 32 MB of their states are kept."
            )
        return level

    def _quantiles(self, column: FloatArray, levels: list[float]) -> FloatArray:
        """Return the quantiles of one series and, below them, their standard errors."""
        order = column.argsort(axis=None)
        ranked = column.ravel()[order]
        shares = self.weights[order % len(self.weights)].cumsum() / len(column)

        def invert(share: ArrayLike) -> FloatArray:
            ranks = np.searchsorted(shares, np.asarray(share))
            return np.asarray(ranked.take(ranks, mode="clip"))

        values = invert(levels)
        # Woodruff: carry the error of the share below a value back through the ranks.
        errors = np.array([self._average(column <= v).std_error for v in values])
        widths = invert(levels + errors) - invert(levels - errors)
        return np.array([values, widths / 2])
