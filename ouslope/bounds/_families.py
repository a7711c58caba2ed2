"""The five sub-ψ families, after Ramdas, "Canonical supermartingale assumption"."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from ouslope._typing import FloatArray
from ouslope._validation import check_number, check_numbers
from ouslope.bounds._arguments import Floats, check_non_negative, unwrap
from ouslope.bounds._special import entropy_remainder, exp_remainder, log_remainder


class SubPsi(ABC):
    """A bound ``ψ`` on the cumulants of a process, per unit of its variance.

    ``S`` is sub-ψ with variance process ``V`` if ``exp(λ S - ψ(λ) V)`` stays below a
    supermartingale for every ``λ`` in ``[0, lam_max)``.
    """

    @property
    def lam_max(self) -> float:
        """The end of the domain of ``ψ``."""
        return math.inf

    def psi(self, lam: ArrayLike) -> Floats:
        """Return ``ψ(lam)``.

        Parameters
        ----------
        lam : array-like
            Non-negative numbers.

        Returns
        -------
        float or ndarray
            Infinite from ``lam_max`` on.
        """
        lam = check_non_negative(lam, "lam")
        inside = lam < self.lam_max
        with np.errstate(over="ignore", divide="ignore"):
            return unwrap(np.where(inside, self._psi(lam * inside), np.inf))

    def conjugate(self, u: ArrayLike) -> Floats:
        """Return the largest ``λ u - ψ(λ)`` over ``λ >= 0``.

        Parameters
        ----------
        u : array-like
            Deviations per unit of variance.

        Returns
        -------
        float or ndarray
            The exponent of the Chernoff bound per unit of variance; 0 where ``u <= 0``.
        """
        with np.errstate(over="ignore"):
            return unwrap(self._conjugate(np.maximum(check_numbers(u, "u"), 0.0)))

    def convert(self, family: type["SubPsi"]) -> tuple["SubPsi", float]:
        """Restate the condition in another family.

        Bernoulli implies Gaussian and Poisson, each of which implies gamma, and gamma
        and exponential imply each other. Any family with ``c = 0`` is Gaussian.

        Parameters
        ----------
        family : type
            One of the five classes.

        Returns
        -------
        psi : SubPsi
            The member of ``family`` that this condition implies.
        variance_factor : float
            What to multiply the variance process by: ``ψ`` is at most that multiple
            of the new one. It is 1 except from Bernoulli to Gaussian.

        Raises
        ------
        ValueError
            If no member of ``family`` has tails as heavy.
        """
        if not (isinstance(family, type) and issubclass(family, SubPsi)):
            raise ValueError(
                f"family must be a class such as SubGamma; got {family!r}."
            )
        if family is type(self):
            return self, 1.0
        if converted := self._convert(family):
            return converted
        raise ValueError(
            f"{self} does not imply {family.__name__}, whose tails are lighter. "
            "Convert to SubGamma or SubExponential, which every family implies."
        )

    @abstractmethod
    def _psi(self, lam: FloatArray) -> FloatArray: ...

    @abstractmethod
    def _conjugate(self, u: FloatArray) -> FloatArray: ...

    @abstractmethod
    def _convert(self, family: type["SubPsi"]) -> tuple["SubPsi", float] | None: ...


def check_family(psi: object) -> SubPsi:
    """Return ``psi`` if it is a member of one of the families."""
    if isinstance(psi, SubPsi):
        return psi
    raise ValueError(
        f"psi must be an instance such as SubGaussian() or SubGamma(1.0); got {psi!r}."
    )


@dataclass(frozen=True)
class SubGaussian(SubPsi):
    """The condition of Hoeffding's inequality: ``ψ(λ) = λ² / 2``.

    Examples
    --------
    >>> from ouslope.bounds import SubGaussian
    >>> SubGaussian().psi([1, 2, 3])
    array([0.5, 2. , 4.5])
    """

    def _psi(self, lam: FloatArray) -> FloatArray:
        return lam * lam / 2

    def _conjugate(self, u: FloatArray) -> FloatArray:
        return self._psi(u)

    def _convert(self, family: type[SubPsi]) -> tuple[SubPsi, float] | None:
        return (family(0.0), 1.0) if issubclass(family, _Scaled) else None


@dataclass(frozen=True)
class _Scaled(SubPsi):
    """A family with a scale ``c``, which is Gaussian at ``c = 0``."""

    c: float

    # ψ'''(0) / c. Matching third derivatives is necessary for one ψ to lie below
    # another, and towards heavier tails it is also sufficient.
    _skew: ClassVar[int]

    def __post_init__(self) -> None:
        object.__setattr__(self, "c", check_number(self.c, "c", at_least=0))

    @property
    def lam_max(self) -> float:
        """The end of the domain of ``ψ``."""
        return 1 / self.c if self.c else math.inf

    def _convert(self, family: type[SubPsi]) -> tuple[SubPsi, float] | None:
        if self.c == 0:
            return None if family is SubBernoulli else SubGaussian().convert(family)
        if issubclass(family, SubGamma | SubExponential):
            return family(self.c * self._skew / family._skew), 1.0
        return None


class SubPoisson(_Scaled):
    """The condition of Bennett's inequality: ``ψ(λ) = (exp(cλ) - cλ - 1) / c²``.

    Parameters
    ----------
    c : float
        The scale, at least 0. Centred increments of at most ``c`` qualify.

    Examples
    --------
    >>> from ouslope.bounds import SubGamma, SubPoisson
    >>> SubPoisson(3).convert(SubGamma)
    (SubGamma(c=1.0), 1.0)
    """

    _skew = 1

    @property
    def lam_max(self) -> float:
        """The end of the domain of ``ψ``."""
        return math.inf

    def _psi(self, lam: FloatArray) -> FloatArray:
        return lam * (lam * exp_remainder(self.c * lam))

    def _conjugate(self, u: FloatArray) -> FloatArray:
        return u * (u * entropy_remainder(self.c * u))


class SubGamma(_Scaled):
    """The condition of Bernstein's inequality: ``ψ(λ) = λ² / (2 (1 - cλ))``.

    Parameters
    ----------
    c : float
        The scale, at least 0. ``ψ`` is finite below ``1 / c``.

    Examples
    --------
    >>> from ouslope.bounds import SubGamma
    >>> SubGamma(1).psi([0.5, 1])
    array([0.25,  inf])
    >>> SubGamma(1).conjugate(4)
    2.0
    """

    _skew = 3

    def _psi(self, lam: FloatArray) -> FloatArray:
        return lam * lam / (2 * (1 - self.c * lam))

    def _conjugate(self, u: FloatArray) -> FloatArray:
        return u * (u / (1 + self.c * u + np.sqrt(1 + 2 * self.c * u)))


class SubExponential(_Scaled):
    """The cumulants of an exponential law: ``ψ(λ) = (-log(1 - cλ) - cλ) / c²``.

    Parameters
    ----------
    c : float
        The scale, at least 0. ``ψ`` is finite below ``1 / c``.

    Examples
    --------
    >>> from ouslope.bounds import SubExponential
    >>> round(SubExponential(1).conjugate(1), 4)  # 1 - log(2)
    0.3069
    """

    _skew = 2

    def _psi(self, lam: FloatArray) -> FloatArray:
        return self._conjugate(-lam)

    def _conjugate(self, u: FloatArray) -> FloatArray:
        return u * (u * log_remainder(self.c * u))

    def _convert(self, family: type[SubPsi]) -> tuple[SubPsi, float] | None:
        if family is SubGamma:  # a smaller scale would outlast this ψ's pole at 1 / c
            return SubGamma(self.c), 1.0
        return super()._convert(family)


@dataclass(frozen=True)
class SubBernoulli(SubPsi):
    """Increments in ``[-g, h]``: ``ψ(λ) = log((g e^(hλ) + h e^(-gλ)) / (g + h)) / gh``.

    As in the other families, ``ψ`` is per unit of variance: each centred increment in
    that range adds ``g * h`` to the variance process.

    Parameters
    ----------
    g, h : float
        How far an increment can fall and rise; both positive.

    Examples
    --------
    >>> from ouslope.bounds import SubBernoulli, SubPoisson
    >>> SubBernoulli(1, 3).convert(SubPoisson)
    (SubPoisson(c=2.0), 1.0)
    """

    g: float
    h: float

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            object.__setattr__(self, name, check_number(value, name, above=0))

    def _psi(self, lam: FloatArray) -> FloatArray:
        g, h = self.g, self.h
        up, down = g / (g + h), h / (g + h)
        rise, fall = h * lam, -g * lam
        excess = up * rise * (rise * exp_remainder(rise))
        excess += down * fall * (fall * exp_remainder(fall))
        without_overflow = np.logaddexp(math.log(up) + rise, math.log(down) + fall)
        return np.where(excess < 1, np.log1p(excess), without_overflow) / (g * h)

    def _conjugate(self, u: FloatArray) -> FloatArray:
        # The Kullback-Leibler divergence of two coins. No increment exceeds h = gh / g.
        g, h = self.g, self.h
        possible = u <= 1 / g
        u = u * possible
        weighted = h * entropy_remainder(h * u) + g * entropy_remainder(-g * u)
        return np.where(possible, u * (u * weighted / (g + h)), np.inf)

    def _convert(self, family: type[SubPsi]) -> tuple[SubPsi, float] | None:
        skew = max(self.h - self.g, 0.0)
        if family is SubGaussian:
            # Kearns and Saul's (h² - g²) / (2 g h log(h / g)), which is 1 at h = g.
            log_ratio = math.log1p(skew / self.g)
            factor = special.exprel(log_ratio) * (1 + math.exp(-log_ratio)) / 2
            return SubGaussian(), float(factor)
        return SubPoisson(skew).convert(family)
