"""How the evidence responds to a wrong drift, noise or sensor.

Under a wrong model the smoother hides most of the error, so plain EM takes hundreds of
rounds. Dividing by the response takes a few, and the same division gives the standard
errors. In coordinates that make both noises diagonal the modes are nearly independent,
so each pair of them responds on its own, by an integral over the frequencies.
"""

from functools import cached_property
from typing import Any

import numpy as np
from scipy import optimize

from ouslope._linalg import whitener
from ouslope._process import MAX_DECAY
from ouslope._typing import FloatArray

# The frequencies are cubes, to be dense where slow series have their variance.
_NODES = (np.arange(32) + 0.5) / 32
_FREQUENCIES, _WEIGHTS = np.pi * _NODES**3, 3 * _NODES**2 / len(_NODES)
_N_PARTS = 4  # of a step, which give the law of a mean over it to 3%
_SLOWEST = 1e-3  # decay in a step; slower modes respond alike
_MOST_DECAY = 8.0  # in a long step, over which its parts still resolve it
# Of the information on white noise. At coarse steps the Brownian noise can explain all
# but about this much, which is also the error of taking the modes apart.
_DAMPING = 0.01
_RANK = 1e-4  # relative eigenvalues of a smooth kernel that matter
_LEAST_LEFT = 0.4  # of the noise in any direction after a step, so that it stays valid
_REACH = 0.25  # of both noises together; a longer step of the white one is a guess
_LEAST_SHARE = 1e-3

_Pair = tuple[Any, Any]  # transfer functions, as [mode, alias, frequency]


class Response:
    """Everything is per typical step, and in standard units."""

    def __init__(
        self,
        decay: FloatArray,
        noise: FloatArray,
        white: FloatArray,
        steps: FloatArray,
        is_averaged: bool,
        is_known: bool,
    ) -> None:
        """``steps`` holds their lengths, and the share of each: as if in long runs.

        A Brownian noise that ``is_known`` is never refitted.
        """
        self._is_free = not is_known
        root = whitener(noise)
        ratios, basis = np.linalg.eigh(root * white @ root.T)
        self.white, self.into = white, basis.T @ root
        self.back = np.linalg.inv(self.into)
        rates = np.einsum("ai,ia->a", self.into @ decay, self.back)
        rates = rates.clip(_SLOWEST, MAX_DECAY)[:, None, None]

        lengths = steps[0].repeat(len(_NODES))
        frequencies = np.tile(_FREQUENCIES, steps.shape[1])
        self._weights = np.kron(steps[1], _WEIGHTS)
        decays = np.minimum(rates * lengths, _MOST_DECAY)
        turns = frequencies + 2 * np.pi * np.arange(_N_PARTS)[:, None]
        half = np.exp(decays / (2 * _N_PARTS)) * np.exp(1j * turns / (2 * _N_PARTS))
        echo = 1 / (_N_PARTS * (half - 1 / half))
        driven, pulled = np.sqrt(lengths) * echo, lengths * echo * (half + 1 / half) / 2
        read = np.ones_like(turns)
        if is_averaged:
            read = -np.expm1(-1j * turns) / np.tan(turns / (2 * _N_PARTS))
            read /= 2j * _N_PARTS
        power = np.abs(driven) ** 2
        self._spectrum = np.sum(power * np.abs(read) ** 2, axis=1, keepdims=True)
        self._spectrum += ratios.clip(0)[:, None, None]
        state = np.sum(power * read.conj(), axis=1, keepdims=True) / self._spectrum
        shock = (np.exp(1j * frequencies) - np.exp(-decays)) * state
        even = shock * np.sqrt(np.expm1(-2 * rates) / np.expm1(-2 * decays))
        dual, ones = 1 / self._spectrum, np.ones_like(self._spectrum)

        # The three scores are products of two filtered series, and each kind of error
        # changes their cross-spectrum by such a product.
        self._scores = [(shock, state), (even, even), (dual, dual)]
        errors = [(-read * pulled, read * power), 2 * (read * driven,), (ones, ones)]
        # [score, error, mode, mode]; both go drift, Brownian noise, white noise.
        self.slopes = np.array(
            [[self._slope(s, e) for e in errors] for s in self._scores]
        )
        self._mirrored = np.array(
            [self._slope(s, errors[0][::-1]).diagonal() for s in self._scores]
        )
        # The response and the variance of the drift's score, were the states seen.
        grams, halves = 1 / (2 * rates.ravel()), np.exp(-decays[:, 0] / 2)
        response = -(halves * lengths * self._weights) @ halves.T * grams
        self._whole = (
            response,
            np.outer(grams * ((1 - halves**4) @ self._weights), grams),
        )
        self._units = self._whole[1] / response**2

    def nuisance(
        self,
        noise: FloatArray,
        white: FloatArray,
        drift: FloatArray,
        *,
        is_noisy: bool,
    ) -> tuple[FloatArray, FloatArray]:
        """Return the changes of both noises that these scores of them call for.

        The drift changes too, by ``drift``.
        """
        into, (_, own, shared) = self.into, self.slopes[1]
        change = np.zeros_like(white)
        if is_noisy:
            score = self.white_score(noise, white, drift)
            information = self.white_information
            root = whitener(information)
            target = root @ (score + information @ self.white)
            change = optimize.nnls(root @ information, target)[0] - self.white
            limits = _REACH * (self.white + np.sum(self.back**2, axis=1))
            change = np.minimum(change, limits)
        left = self._left(noise, drift)[0] - shared * (into * change @ into.T)
        return self._is_free * self.back @ (left / own) @ self.back.T, change

    def _left(self, noise: FloatArray, drift: FloatArray) -> FloatArray:
        """Return the modes' score of the noise, and the change in the white one's."""
        moved = self.slopes[1:, 0] * (self.into @ drift @ self.back)
        left = -(moved + moved.transpose(0, 2, 1))
        left[0] += self.into @ noise @ self.into.T
        return np.asarray(left)

    def white_score(
        self, noise: FloatArray, white: FloatArray, drift: FloatArray
    ) -> FloatArray:
        """Return the score of the white noise, once the other is refitted."""
        left, other = self._left(noise, drift)
        other -= self._is_free * self.slopes[2, 1] / self.slopes[1, 1] * left
        return np.asarray(white + np.einsum("ai,ai->i", self.into, other @ self.into))

    @cached_property
    def white_information(self) -> FloatArray:
        """Return the response of the white noise's score, the other one refitted."""
        (_, own, shared), (_, back, kernel) = self.slopes[1:]
        kernel = kernel * (1 + _DAMPING) - self._is_free * back * shared / own
        scales = np.sqrt(np.abs(kernel.diagonal()))
        values, vectors = np.linalg.eigh(kernel / np.outer(scales, scales))
        total = np.zeros_like(kernel)
        for k in np.flatnonzero(np.abs(values) > _RANK * values.max()):
            total += (
                values[k] * (self.into.T * (scales * vectors[:, k]) @ self.into) ** 2
            )
        return np.asarray(total)

    def on_drift(self, noise: FloatArray, white: FloatArray) -> FloatArray:
        """Return what changes of both noises take from the sum of shock times state."""
        into, (_, own, shared) = self.into, self.slopes[0]
        total = own * (into @ noise @ into.T) + shared * (into * white @ into.T)
        return np.asarray(self.back @ total @ self.back.T)

    def bounded(self, change: FloatArray) -> FloatArray:
        """Return a change of the Brownian noise that leaves it positive definite."""
        values, vectors = np.linalg.eigh(self.into @ change @ self.into.T)
        vectors = self.back @ vectors
        return np.asarray(vectors * np.maximum(values, _LEAST_LEFT - 1) @ vectors.T)

    @cached_property
    def noise_variance(self) -> FloatArray:
        """That of each entry of the Brownian noise, if fitted to one transition."""
        variances = self._covariance(1, 1) / self.slopes[1, 1] ** 2
        return np.asarray(self.back**2 @ variances @ self.back.T**2)

    def worth(self, freedom: FloatArray, is_noisy: bool) -> FloatArray:
        """Return three matrices, each over what exact rows would give.

        They are the response and the variance of the drift's score, and the precision
        of the Brownian noise. ``freedom`` is one for each entry of that noise that is
        fitted, and zero for those that are held.
        """
        slopes, weights = self.slopes, self.back * self.into.T
        ratio = slopes[0, 1] / slopes[1, 1]
        held = np.array([slopes[0, 0], self._covariance(0, 0)])
        lost = ratio * np.array(
            [slopes[1, 0], 2 * self._covariance(0, 1) - ratio * self._covariance(1, 1)]
        )

        def spread(modes: FloatArray) -> FloatArray:
            share, variance = modes / self._whole
            rows, columns = self.back**2, self.into**2
            usual = rows @ self._units @ columns
            variance = rows @ (variance * self._units) @ columns / usual
            return np.array([weights @ share @ weights.T, variance])

        variances = np.sum(self.back**2, axis=1)
        paired = np.outer(variances, variances) / self.noise_variance
        worth = np.array([*(spread(held) - freedom * spread(lost)), paired])
        own = self._own_worth(bool(freedom.trace()), is_noisy) @ weights.T
        np.einsum("kii->ki", worth)[:] = own
        return np.asarray(np.maximum(worth, _LEAST_SHARE))

    def _own_worth(self, is_free: bool, is_noisy: bool) -> FloatArray:
        """Return that of a mode's own rate, with which both its noises are fitted."""
        slopes = np.einsum("seaa->ase", self.slopes).copy()
        slopes[:, :, 0] += self._mirrored.T
        slopes[:, 2, 2] *= 1 + _LEAST_SHARE
        kept = np.flatnonzero([True, is_free, is_noisy])
        inverse = np.linalg.inv(slopes[:, kept][:, :, kept])
        products = np.array([(a * b.conj()).real[:, 0] for a, b in self._scores])[kept]
        influence = np.einsum("aes,sak->eak", inverse, products) * self._spectrum[:, 0]
        variances, first = 2 * influence**2 @ self._weights, inverse[:, 0, 0]
        response, variance = (part.diagonal() for part in self._whole)
        paired = 2 / variances[1] if is_free else np.ones_like(first)
        return np.array(
            [1 / (first * response), variances[0] / first**2 / variance, paired]
        )

    def _covariance(self, first: int, second: int) -> FloatArray:
        a, b = (self._spectrum * part.conj() for part in self._scores[second])
        return self._slope(self._scores[first], (a, b))

    def _slope(self, score: _Pair, error: _Pair) -> FloatArray:
        sides = score[0] * error[0] * self._weights, score[1] * error[1]
        left, right = (
            side.reshape(len(side), -1).astype(complex, copy=False) for side in sides
        )
        return np.asarray(left.view(float) @ right.view(float).T)
