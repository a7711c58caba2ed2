"""Covariance with cleaned eigenvalues."""

import math

import numpy as np

from ouslope._typing import FloatArray
from ouslope._units import Units
from ouslope._validation import check_flag, check_option
from ouslope.covariance._analytic import clip_bulk, ledoit_peche
from ouslope.covariance._base import BaseCovariance
from ouslope.covariance._folds import N_LEADING, gap_length, held_out_variances
from ouslope.covariance._sample import Sample, effective_share
from ouslope.covariance._sums import Sums
from ouslope.covariance._volatility import even_out

# Below this autocorrelation, innovations tell no more than the rows themselves.
MIN_MEMORY = 0.3
_MAX_SHIFT = 0.4  # of the least eigenvalue, which leaves it most of its cleaning
_ALIKE = 3  # standard errors within which two rates cannot be told apart


class RIECovariance(BaseCovariance):
    """Covariance with cleaned eigenvalues, for paths and for independent rows.

    A rotationally invariant estimator (RIE) keeps the sample's eigenvectors and
    replaces each eigenvalue by an estimate of the true variance in that direction. This
    one measures the autocorrelation of the rows, and so cleans a finely sampled path
    according to its effective sample size. The result is positive definite, with more
    series than rows too.

    Parameters
    ----------
    method : {"cv", "analytic", "clip"}, default="cv"
        How the variances are estimated. ``"cv"`` measures them on held-out blocks of
        rows and assumes nothing about autocorrelation or tails. ``"analytic"`` is
        Ledoit and Péché's formula, extended to one common autocorrelation; it needs one
        eigendecomposition. ``"clip"`` averages the eigenvalues below the
        Marchenko-Pastur edge.
    standardize : bool, default=True
        Clean the correlations and keep the variances, so that the unit of a series does
        not matter. ``False`` cleans the covariance itself, which is a little more
        accurate when all series have about the same variance. With ``"cv"``, if the
        volatility of independent rows clearly varies, as that of returns does, large
        rows weigh less in the eigenvectors; in the eigenvalues they count in full.
    prewhiten : bool, default=True
        On a path, also learn from the innovations ``x[t] - φ x[t-1]``, which are far
        more numerous than its independent stretches. They refine the variances (with
        ``standardize``) and the eigenvectors (with ``"cv"``), each as far as the data
        bear out. Without effect on independent rows.
    assume_centered : bool, default=False
        Take the mean to be zero.

    Attributes
    ----------
    covariance_ : ndarray of shape (n_features, n_features)
        The stationary covariance. A constant column has zeros, and on the diagonal a
        negligible variance that keeps the matrix positive definite.
    precision_ : ndarray of shape (n_features, n_features)
        Its inverse, computed when first read, with zeros for constant columns.
    location_ : ndarray of shape (n_features,)
        The mean.
    sample_eigenvalues_ : ndarray of shape (n_varying,)
        The spectrum before cleaning, largest first, without constant columns: that of
        the standardised rows or, with ``standardize=False``, of the covariance.
    eigenvalues_ : ndarray of shape (n_varying,)
        The spectrum after cleaning, in the same order and units.
    effective_n_samples_ : float
        The number of independent rows that the sample is worth. On pure noise,
        ``sample_eigenvalues_`` over their mean follow the Marchenko-Pastur law with
        ratio ``n_varying / effective_n_samples_`` (on a path, in mean and variance).
    n_transitions_ : int
        The number of pairs of successive rows that have values.
    n_faults_ : int
        The number of cells that held a code for "missing", and counted as holes.
    n_features_in_ : int
        The number of series.
    feature_names_in_ : ndarray of shape (n_features,)
        Their names, if ``X`` had string column names.

    See Also
    --------
    ThresholdedCovariance : For series of which most pairs are uncorrelated.
    RIECrossCovariance : The covariance between two sets of series.

    References
    ----------
    F. Benaych-Georges, "RIE for cross-covariance matrices", 2019, which also states the
    formula of Ledoit and Péché.

    Examples
    --------
    The true eigenvalues are all 1; the sample's reach 2.8.

    >>> import numpy as np
    >>> from ouslope.covariance import RIECovariance
    >>> X = np.random.default_rng(0).standard_normal((400, 200))
    >>> model = RIECovariance().fit(X)
    >>> print(f"{model.sample_eigenvalues_[0]:.1f} {model.eigenvalues_[0]:.1f}")
    2.8 1.1
    """

    def __init__(
        self,
        method: str = "cv",
        *,
        standardize: bool = True,
        prewhiten: bool = True,
        assume_centered: bool = False,
    ) -> None:
        self.method = method
        self.standardize = standardize
        self.prewhiten = prewhiten
        self.assume_centered = assume_centered

    def _estimate(self, sample: Sample, units: Units, whole: Sums | None) -> FloatArray:
        method = check_option(self.method, "method", ("cv", "analytic", "clip"))
        standardize = check_flag(self.standardize, "standardize")
        memory = sample.pooled_memory
        is_path = abs(memory) > MIN_MEMORY
        prewhiten = check_flag(self.prewhiten, "prewhiten") and is_path
        if not sample.n_features:
            self.sample_eigenvalues_ = self.eigenvalues_ = np.zeros(0)
            return np.zeros((0, 0))

        # Work on the columns times ``factors``; ``unit`` is the variance that 1 means.
        unit = 1.0 if standardize else units.scale.max() ** 2
        factors = np.full(sample.n_features, math.sqrt(sample.dof / sample.n_rows))
        seen = np.ones(sample.n_features)  # the sample's variances, in those units
        if not standardize:
            factors = units.scale / units.scale.max()
        elif prewhiten:
            seen = 1 / _variance_corrections(sample.memory, sample.n_rows)
            factors *= np.sqrt(seen)

        cleaned, before, after = _clean(
            sample.scaled(factors),
            whole and whole.scaled(factors),
            method,
            memory,
            prewhiten=prewhiten,
            even=standardize and not is_path,
        )
        self.sample_eigenvalues_ = unit * before[::-1]
        self.eigenvalues_ = unit * after[::-1]
        if standardize:
            # Bring the diagonal back to one. Changing it alone spares the cleaned
            # entries, as far as the least eigenvalue allows.
            shift = np.clip(1 - cleaned.diagonal(), -_MAX_SHIFT * after[0], after[0])
            diagonal = cleaned.diagonal() + shift
            np.fill_diagonal(cleaned, diagonal)
            # Rescaling would spoil the spreads between series that move as one, so it
            # goes only as far as the corrected variance or the sample's.
            goal = np.clip(diagonal, np.minimum(seen, 1), np.maximum(seen, 1))
            factors *= np.sqrt(diagonal / goal)
        cleaned /= np.outer(factors, factors)
        return cleaned


def _clean(
    sample: Sample,
    whole: Sums | None,
    method: str,
    memory: float,
    *,
    prewhiten: bool,
    even: bool,
) -> tuple[FloatArray, FloatArray, FloatArray]:
    """Return the cleaned covariance, and the ascending spectra before and after."""
    n_features = sample.n_features
    sample, basis = sample.reduced()
    n_hidden = n_features - sample.n_features
    if whole is None or basis is not None:
        whole = sample.sums()
    if method == "cv" and even and (evened := even_out(sample, whole)):
        guide = evened.sums, evened.sums()
        values, vectors = np.linalg.eigvalsh(whole.xy), np.linalg.eigh(guide[1].xy)[1]
    else:
        guide = None
        values, vectors = np.linalg.eigh(whole.xy)
    before = np.pad(np.maximum(values, 0, dtype=float) / sample.dof, (n_hidden, 0))

    share = effective_share(memory**2)
    if method == "analytic":
        after = ledoit_peche(before, sample.dof, share)
    elif method == "clip":
        after = clip_bulk(before, sample.dof * share)
    else:
        slowest = sample.projected(vectors[:, -N_LEADING:]).slowest_memory()
        gap = gap_length(max(slowest, abs(memory)), sample.n_rows)
        after = held_out_variances(sample, whole, gap, n_features, guide)

    # The covariance is ``after[0] I + root root'``, also outside a reduced basis.
    root = np.multiply(vectors, np.sqrt(after[n_hidden:] - after[0]), out=vectors)
    if method == "cv" and prewhiten:
        after, root = _blend_innovations(sample, whole, gap, memory, after, root)
    if basis is not None:
        root = basis @ root
    cleaned = root @ root.T
    cleaned[np.diag_indices(n_features)] += after[0]
    return cleaned, before, after


def _blend_innovations(
    sample: Sample,
    whole: Sums,
    gap: int,
    memory: float,
    variances: FloatArray,
    root: FloatArray,
) -> tuple[FloatArray, FloatArray]:
    """Blend a cleaned covariance with one on the innovations' eigenvectors.

    An estimate ``C`` whose eigenvalues are true variances has ``<C, truth> = <C, C>``.
    So the blend nearest to the truth can be found without knowing it.
    """

    def sums(start: int, stop: int) -> Sums:
        pairs = sample.transitions(start, stop)
        return Sums.of_rows(after - memory * before for before, after in pairs)

    n_features, n_hidden = len(variances), len(variances) - len(root)
    innovations = sums(0, sample.n_rows)
    vectors = np.linalg.eigh(innovations.xy)[1]
    others = held_out_variances(sample, whole, gap, n_features, (sums, innovations))

    identity = np.eye(len(root))
    first = root @ root.T + variances[0] * identity
    second = (vectors * others[n_hidden:]) @ vectors.T
    hidden = others[0] - variances[0]
    distance = np.sum((second - first) ** 2) + n_hidden * hidden**2
    advantage = others.var() - variances.var()
    if distance <= np.finfo(float).eps * np.sum(variances**2):
        return variances, root
    weight = np.clip((1 + n_features * advantage / distance) / 2, 0, 1)

    values, vectors = np.linalg.eigh(first + weight * (second - first))
    values = np.maximum(values, variances[0] + weight * hidden)
    root = vectors * np.sqrt(values - values[0])
    return np.pad(values, (n_hidden, 0), mode="edge"), root


def _variance_corrections(memory: FloatArray, n_rows: int) -> FloatArray:
    """Return factors that take the noise of their rates out of the variances.

    A variance is that of the innovations, which is well known, over ``1 - φ²``, which
    is not. So each logarithm of ``1 - φ²`` is shrunk, by empirical Bayes, towards those
    that it cannot be told from; a series of its own kind keeps its variance. Rates have
    no unit, so the result does not depend on the units.
    """
    rates = np.log1p(-(memory**2))
    noise = 4 * np.expm1(-rates) / n_rows  # 4 φ² / (1 - φ²) / n, by the delta method
    alike = (rates[:, None] - rates) ** 2 <= _ALIKE**2 * (noise[:, None] + noise)
    count = alike.sum(axis=1)

    def mean(values: FloatArray) -> FloatArray:
        return np.asarray(alike @ values / count)

    center = mean(rates)
    spread = (mean(rates**2) - center**2) * count / np.maximum(count - 1, 1)
    noise = 4 * np.expm1(-center) / n_rows + np.finfo(float).tiny
    corrections = np.exp(
        (count > 3) * noise / np.maximum(noise, spread) * (rates - center)
    )
    return np.asarray(corrections * mean(1 / corrections))
