"""The simulator, a scikit-learn transformer that can also draw its own innovations."""

import math
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import validate_data

from ouslope._state import versioned
from ouslope._typing import FloatArray, Seed
from ouslope._validation import all_or_nothing, check_count, check_numbers
from ouslope.simulation._jumps import Jumps
from ouslope.simulation._limits import MAX_NUMBERS, check_size
from ouslope.simulation._model import Model, read_model
from ouslope.simulation._paths import EvenSteps, draw_starts, draw_uneven
from ouslope.simulation._random import (
    check_seed,
    hashed_generator,
    make_generator,
    standard_normal,
)

_MAX_REACH = 1e30  # time scales in one step; not far beyond, expm overflows


@versioned
class OUSimulator(OneToOneFeatureMixin, TransformerMixin, BaseEstimator):
    """Exact simulator of a Lévy-driven Ornstein-Uhlenbeck process.

    The process is ``dX = -drift (X - mean) dt + dZ``, where ``Z`` is a Brownian motion
    plus centred jumps. Each step is drawn from its true law, however long it is.

    Read more in the :ref:`User Guide <simulation>`.

    Parameters
    ----------
    drift : float or array-like of shape (n_features, n_features), default=1.0
        Entry ``[i, j]`` is the pull of series ``j`` on series ``i``. A number stands
        for that multiple of the identity.
    noise_covariance : float or array-like of shape (n_features, n_features), \
default=1.0
        Covariance of the Brownian motion per unit time. It may be singular or zero.
    mean : float or array-like of shape (n_features,), default=0.0
        The stationary mean, with or without jumps.
    jumps : CompoundPoisson, VarianceGamma or NormalInverseGaussian, default=None
        The jump part of the noise.
    dt : float, default=1.0
        Model time between rows.
    initial : "stationary", float or array-like of shape (n_features,), \
default="stationary"
        The first row of each path. ``"stationary"`` draws it from the stationary law,
        jumps included, and needs a stable drift.
    random_state : int, Generator, RandomState or None, default=None
        Seeds :meth:`sample`, and takes part in seeding the jumps of :meth:`transform`.

    Attributes
    ----------
    n_features_in_ : int
        Number of series seen in :meth:`fit`.
    feature_names_in_ : ndarray of shape (n_features,)
        Names of the series, if :meth:`fit` saw column names that are all strings.

    See Also
    --------
    ouslope.simulation.invariant_measure : Long-run averages, quantiles and risk.
    ouslope.datasets.make_sparse_drift : A random sparse, stable drift.

    Examples
    --------
    >>> import numpy as np
    >>> from ouslope import OUSimulator
    >>> simulator = OUSimulator([[1.0, -0.8], [0.0, 1.0]], dt=0.5, random_state=0)
    >>> X = simulator.sample(100_000)
    >>> np.cov(X.T).round(1)
    array([[0.7, 0.2],
           [0.2, 0.5]])
    """

    def __init__(
        self,
        drift: ArrayLike = 1.0,
        *,
        noise_covariance: ArrayLike = 1.0,
        mean: ArrayLike = 0.0,
        jumps: Jumps | None = None,
        dt: float = 1.0,
        initial: ArrayLike = "stationary",
        random_state: Seed = None,
    ) -> None:
        self.drift = drift
        self.noise_covariance = noise_covariance
        self.mean = mean
        self.jumps = jumps
        self.dt = dt
        self.initial = initial
        self.random_state = random_state

    @all_or_nothing
    def fit(self, X: ArrayLike, y: Any = None) -> Self:
        """Check the parameters, and note the columns of ``X``.

        Parameters
        ----------
        X : array-like of shape (n_times, n_features)
            Standard normal innovations.
        y : None
            Ignored.

        Returns
        -------
        self : OUSimulator
            The simulator.
        """
        self._read(validate_data(self, X).shape[1])
        return self

    def transform(self, X: ArrayLike) -> FloatArray:
        """Turn standard normal innovations into a path.

        Row 0 draws the Gaussian part of a stationary start, and row ``k`` that of the
        step to row ``k``. The jumps are seeded by a hash of ``X`` and ``random_state``,
        so that the clones in a search all see the same path, even without a seed.

        Parameters
        ----------
        X : array-like of shape (n_times, n_features)
            Standard normal innovations.

        Returns
        -------
        path : ndarray of shape (n_times, n_features)
            The states, ``dt`` apart.
        """
        normals = validate_data(
            self, X, reset=False, dtype=np.float64, order="C", copy=True
        )
        model = self._read(normals.shape[1])
        # Only jumps draw from the generator, so there is no need to hash without them.
        hashed = normals if model.jumps else normals[0]
        rng = hashed_generator(hashed, self.random_state)
        path: FloatArray = _simulate(model, normals[None], float(self.dt), rng)[0]
        return path

    def sample(
        self,
        n_times: int,
        *,
        n_paths: int | None = None,
        times: ArrayLike | None = None,
    ) -> FloatArray:
        """Draw one path or several. This needs no :meth:`fit`.

        The number of series is that of the array parameters. If all are numbers, it is
        that seen in :meth:`fit`, or else 1.

        Parameters
        ----------
        n_times : int
            Number of rows of a path. The result may hold a billion numbers.
        n_paths : int, default=None
            Number of independent paths. ``None`` gives one, without a leading axis.
        times : array-like of shape (n_times,) or (n_paths, n_times), default=None
            The increasing model time of each row, in place of ``dt``.

        Returns
        -------
        paths : ndarray of shape (n_times, n_features) or (n_paths, n_times, n_features)
            The states.
        """
        count = 1 if n_paths is None else check_count(n_paths, "n_paths")
        shape = (count, check_count(n_times, "n_times"))
        model, rng = self._read(), make_generator(self.random_state)
        size = math.prod(shape) * len(model.mean)
        check_size(size, MAX_NUMBERS, "numbers", "Lower n_times or n_paths.")
        if times is None:
            normals = standard_normal((*shape, len(model.mean)), rng)
            paths = _simulate(model, normals, float(self.dt), rng)
        else:
            normals = standard_normal((count, 1, len(model.mean)), rng)
            paths = _simulate(model, normals, _read_gaps(times, shape), rng)
        return paths[0] if n_paths is None else paths

    def _read(self, n_features: int | None = None) -> Model:
        check_seed(self.random_state)
        model = read_model(self, n_features)
        if model.initial is None:
            model.require_stable("To simulate it anyway, pass a first row as initial.")
        return model

    def __sklearn_tags__(self) -> Tags:
        tags: Tags = super().__sklearn_tags__()  # type: ignore[no-untyped-call]
        tags.requires_fit = False
        return tags


def _simulate(
    model: Model,
    normals: FloatArray,
    steps: float | FloatArray,
    rng: np.random.Generator,
) -> FloatArray:
    """Return the paths, in place of ``normals`` if the steps are even.

    Uneven steps take only their start from ``normals``.
    """
    if (
        longest := float(np.max(steps, initial=0))
    ) > _MAX_REACH * model.flow.time_scale:
        raise ValueError(
            f"A step of {longest:.3g} is out of all proportion to the drift, whose "
            f"time scale is {model.flow.time_scale:.3g}. Give both in the same unit."
        )
    with np.errstate(over="ignore", invalid="ignore"):
        starts = draw_starts(model, normals[:, 0], rng)
        if isinstance(steps, float):
            paths = normals
            EvenSteps(model, steps).run(starts, paths, rng)
        else:
            paths = draw_uneven(model, starts, steps, rng)
        if model.mean.any():
            paths += model.mean
    if not np.isfinite(paths).all():
        raise ValueError(
            "The path overflows, as it must in time if the drift is not stable. "
            "Simulate a shorter time, or check the sign: the pull is -drift @ X."
        )
    if model.initial is not None:
        paths[:, 0] = model.initial  # to the last digit
    return paths


def _read_gaps(times: ArrayLike, shape: tuple[int, int]) -> FloatArray:
    """Return the steps of each path."""
    stamps = check_numbers(times, "times")
    if stamps.shape not in (shape, shape[1:]):
        raise ValueError(
            f"times must hold one number for each row, with shape {shape[1:]} or "
            f"{shape}; got {stamps.shape}."
        )
    if (exact := np.asarray(times)).dtype.kind in "iu":
        # Large integers, such as nanoseconds, lose their last digits as floats.
        exact = exact.astype(np.int64)
        stamps = (exact - exact[..., :1]).astype(np.float64)
    gaps = np.broadcast_to(np.diff(stamps), (shape[0], shape[1] - 1))
    if (gaps <= 0).any():
        row = np.argwhere(gaps <= 0)[0, 1] + 1
        raise ValueError(
            f"times must increase, but row {row} is not after row {row - 1}. Sort them "
            "and drop the repeats."
        )
    return gaps
