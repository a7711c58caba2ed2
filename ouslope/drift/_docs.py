"""The parts of their docstrings that the drift estimators share."""

from textwrap import indent
from typing import TypeVar

_PARTS = {
    "alpha": """\
alpha : float or {"auto", "theory"}, default="auto"
    The strength of the penalty. ``"auto"`` minimises Stein's estimate of the risk.
    ``"theory"`` is the universal threshold, which keeps the true zeros out with high
    probability and gives a sparser fit. See :ref:`alpha`.""",
    "cv": """\
alphas : int or array-like, default=30
    The values of ``alpha`` to try, or their number; 10,000 at most. Given a number,
    the grid stops once the estimated risk is far above its minimum.
cv : int, splitter or iterable, default=5
    A number of contiguous blocks of transitions, or any scikit-learn splitter. A
    splitter splits the paths if there are several, or else the rows in time order,
    each with the transition that starts at it.""",
    "model": """\
dt : float, default=1.0
    The time between rows, or in one ``step_`` of a time index. It sets the unit of
    model time: with daily rows, ``dt=1 / 252`` gives rates per year.
time_unit : str or timedelta, default=None
    The duration of one unit of model time, such as ``"1h"``, or ``"1MS"`` for a
    calendar month. Every gap of a time index then counts at its length.
discretization : {"exact", "euler"}, default="exact"
    ``"exact"`` is consistent at any ``dt``. ``"euler"`` takes the transition matrix
    to be ``I - drift * dt``.
noise_covariance : {"auto", "diagonal"} or array-like, default="auto"
    The covariance of the Brownian noise per unit of time, if it is known. Otherwise
    it is estimated, in full or on the diagonal. A frame is read by its labels.
jump_threshold : float or None, default=4.0
    Residuals beyond this many robust standard deviations count as jumps, and are
    filtered out when the drift is estimated. None turns the filter off.
fit_intercept : bool, default=True
    Whether to estimate the mean, or to take it as zero.
support : array-like of shape (n_features, n_features), default=None
    A boolean mask of the entries of the drift that may be non-zero, the diagonal
    included. A frame is read by its labels.
n_jobs : int, default=None
    The number of threads for large inputs: -1 for all cores, None for as many as
    BLAS is allowed.
adjust : "auto", None or list of str, default="auto"
    What to allow for beside the drift: ``"path_means"``, ``"seasons"``,
    ``"moving_mean"``, ``"drivers"``, ``"measurement_noise"``, ``"averages"``,
    ``"holes"`` or ``"faults"``. ``"auto"`` tests for each and adjusts for those found
    (none with ``"euler"``), a list makes those named, and None takes the rows as they
    are. See :ref:`checks`.
periods : array-like, default=None
    The periods of known cycles, in model time. With dates, daily, weekly and yearly
    cycles are tested for in any case.""",
    "penalty": """\
standardize : bool, default=True
    Whether to penalise each entry in units of its own noise, so that the units of a
    series do not matter.
penalize_diagonal : bool, default=False
    Whether to penalise the rates of mean reversion too.
relax : bool, default=False
    Whether to refit the selected entries without penalty.""",
    "solver": """\
tol : float, default=1e-6
    The solver stops at this relative duality gap.
max_iter : int, default=1000
    The maximum number of iterations; each is a few dozen steps and a check of the gap.
warm_start : bool, default=False
    Whether to start the solver from the drift of the last fit.""",
    "lasso": """\
adaptive : bool, default=False
    Whether to ease the penalty on the entries that stand out in a first fit. On
    sparse networks this about halves the error.
penalty_factor : array-like of shape (n_features, n_features), default=None
    A multiplier of the penalty on each entry. Zero leaves it free, and infinity
    takes it out of ``support``. A frame is read by its labels.""",
    "slope": """\
weights : "minimax" or array-like, default="minimax"
    The weight of each of the ``p`` penalised entries, from the largest entry to the
    smallest; they must not increase. ``"minimax"`` is ``sqrt(log(2 p / i))``.""",
    "attributes": """\
drift_ : ndarray of shape (n_features, n_features)
    The drift, indexed ``[target, source]``. A positive entry pushes the target down
    when the source is above its mean. Constant and empty series have a zero row and
    column.
mean_ : ndarray of shape (n_features,)
    The long-run mean, jumps included.
intercept_ : ndarray of shape (n_features,)
    ``drift_ @ mean_``.
noise_covariance_ : ndarray of shape (n_features, n_features)
    The covariance of the Brownian noise, per unit of time.
jump_covariance_ : ndarray of shape (n_features, n_features)
    The covariance that the jumps add, per unit of time.
measurement_variance_ : ndarray of shape (n_features,)
    The variance of the white noise on each series' readings; zero unless
    ``adjustments_`` has ``"measurement_noise"``.
stationary_covariance_ : ndarray of shape (n_features, n_features)
    The long-run covariance of the series. An unstable fit has none.
half_lives_ : ndarray of shape (n_features,)
    The half-lives of the whole model's slowest modes, in model time and longest
    first; infinite for a mode that does not decay.
modes_ : ndarray of shape (n_features, n_features)
    Row ``k`` holds the weights of the linear combination of the series that decays
    with ``half_lives_[k]``.
is_stable_ : bool
    Whether every mode decays, constant series aside.
adjustments_ : tuple of str
    The adjustments that were made.
n_drivers_ : int
    The number of hidden drivers and common factors allowed for.
exog_effect_ : ndarray of shape (n_features, n_inputs)
    What a unit of each input adds to each series per unit of time. Defined only after
    a fit with ``exog``.
n_faults_ : int
    The number of cells that were taken for faulty readings or codes.
n_jumps_ : int
    The number of entries that were taken for jumps.
n_transitions_ : int
    The number of transitions used.
alpha_ : float
    The strength of the penalty used; zero if there is none.
dual_gap_ : float
    The relative duality gap at which the solver stopped.
n_iter_ : int
    The number of the solver's iterations.
step_ : Timedelta or DateOffset
    The spacing that counts as one ``dt``. Defined only if ``X`` has a time index.
n_features_in_ : int
    The number of series.
feature_names_in_ : ndarray of shape (n_features,)
    Their names. Defined only if the columns of ``X`` are named by strings.""",
    "cv_attributes": """\
alphas_ : ndarray of shape (n_alphas,)
    The values tried, largest first.
cv_scores_ : ndarray of shape (n_alphas, n_folds)
    The mean log-likelihood of each fold's transitions, after the jump filter.""",
    "examples": """\
Examples
--------
>>> from ouslope import CLASS, OUSimulator
>>> drift = [[1.0, -0.8, 0.0], [0.0, 1.0, 0.0], [0.0, 0.0, 2.0]]
>>> X = OUSimulator(drift, dt=0.1, random_state=0).sample(200_000)
>>> model = CLASS(dt=0.1).fit(X)
>>> bool(abs(model.drift_ - drift).max() < 0.1)
True""",
}

T = TypeVar("T", bound=type)


def with_shared_docs(cls: T) -> T:
    """Fill in the ``{parts}`` of a class's docstring."""
    text = cls.__doc__ or ""
    # From Python 3.13 on, the compiler strips the indentation.
    margin = "    " if "\n    Parameters" in text else ""
    parts = {name: indent(part, margin).lstrip() for name, part in _PARTS.items()}
    cls.__doc__ = text.format(**parts).replace("CLASS", cls.__name__)
    return cls
