"""The estimator: read the pieces, cut them into blocks, and raise the alarm."""

import math
from collections.abc import Iterator
from itertools import compress
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import Tags

from ouslope._input import Clock, Paths, Screen, blank_codes
from ouslope._reading import learnt_step, read_input
from ouslope._state import versioned
from ouslope._threads import blas_threads
from ouslope._typing import FloatArray, IndexArray
from ouslope._validation import all_or_nothing, check_number, fitted_names
from ouslope.monitor._blame import blame
from ouslope.monitor._design import regression, watched_units
from ouslope.monitor._evidence import Evidence
from ouslope.monitor._forecaster import BLOCK_SIZE, HuberRegression
from ouslope.monitor._views import Views

_MAX_SERIES = 300  # each keeps a d x d matrix, and a block then takes 1 to 2 GB


@versioned
class DriftMonitor(BaseEstimator):
    """Raise an alarm when the drift of a running system changes, and name the edge.

    Fit on a reference stretch, then pass what follows to :meth:`partial_fit`, in pieces
    of any size. After each block of transitions (50, or three for each series if that
    is more) the monitor weighs the evidence that an entry of the drift has changed, or
    a mean has moved. Jumps and changes of volatility do not count as evidence, and
    rows with a code for "missing", such as -999, are skipped.

    Read more in the :ref:`User Guide <monitoring>`.

    Parameters
    ----------
    false_alarm_rate : float, default=0.05
        The probability of ever raising an alarm while the drift stays the same, however
        long the monitor runs. As the reference is estimated, this rests on simulation
        rather than proof.
    dt : float, default=1.0
        Model time between rows. It only sets the unit of the reported times.

    Attributes
    ----------
    alarm_ : bool
        Whether the evidence has ever reached the threshold since ``fit``.
    alarm_time_ : float or None
        Model time from the last row of the reference to the row that raised the alarm.
        Each row counts one ``dt``, with or without a NaN. None before an alarm.
    edge_ : tuple or None
        The ``(source, target)`` with the most evidence at the alarm, as column names or
        numbers: the entry ``[target, source]`` of the drift. It is ``(None, target)``
        if the mean of that series has moved instead. None before an alarm.
    log_evidence_ : ndarray of shape (n_blocks,)
        The log of the evidence after each block. It starts from 0 and carries on after
        an alarm.
    evidence_times_ : ndarray of shape (n_blocks,)
        The model time of each ``log_evidence_``, counted like ``alarm_time_``.
    log_threshold_ : float
        The log evidence that raises the alarm, ``-log(false_alarm_rate)``.
    n_transitions_ : int
        The number of transitions read, those of the reference included.
    n_faults_ : int
        The number of cells so far that held a code for "missing". The first piece that
        has one gets a :class:`~ouslope.exceptions.PathWarning`.
    step_ : pandas.Timedelta or pandas.DateOffset
        The spacing that counts as one ``dt``. Only for a frame with a time index.
    n_features_in_ : int
        The number of series.
    feature_names_in_ : ndarray of shape (n_features,)
        Their names. Only for a frame whose column names are all strings.

    Notes
    -----
    A series that is constant over the reference, or a combination of earlier columns,
    is not watched. Memory grows with the cube of the number of series, of which there
    may be 300.

    Examples
    --------
    >>> from ouslope import DriftMonitor
    >>> from ouslope.simulation import OUSimulator
    >>> before = OUSimulator([[1, 0], [0, 1]], dt=0.1, random_state=0).sample(4000)
    >>> after = OUSimulator([[1, 0], [-1, 1]], dt=0.1, random_state=1).sample(2000)
    >>> monitor = DriftMonitor(dt=0.1).fit(before[:2000])
    >>> monitor.partial_fit(before[2000:]).alarm_
    False
    >>> monitor.partial_fit(after).edge_
    (0, 1)
    """

    n_features_in_: int
    _clock: Clock
    _screen: Screen | None = None  # a monitor stored by 0.1 has none
    step_ = property(learnt_step)

    def __init__(self, *, false_alarm_rate: float = 0.05, dt: float = 1.0) -> None:
        self.false_alarm_rate = false_alarm_rate
        self.dt = dt

    @all_or_nothing
    def fit(self, X: Any, y: None = None) -> Self:
        """Learn the reference, and forget any earlier evidence.

        Parameters
        ----------
        X : array-like of shape (n_times, n_features), or several paths
            A stretch over which the drift did not change. It needs at least
            ``3 * n_features + 2`` transitions; a longer one reveals smaller changes.
        y : None
            Ignored.

        Returns
        -------
        self
            The monitor, with no alarm.
        """
        rate = check_number(self.false_alarm_rate, "false_alarm_rate", above=0, below=1)
        paths = read_input(self, X, Clock.of(self.dt), reset=True)
        self._screen, codes = Screen.of(paths.rows)
        paths, self.n_faults_ = blank_codes(paths, codes, fitted_names(self))
        _check_reference_size(paths.n_transitions, paths.rows.shape[1])
        starts, ends = _gather(paths, np.flatnonzero(paths.transitions > 0))
        self._units = watched_units(starts)
        design = regression(self._units, starts, ends)
        self._views = Views.of(*design)
        self._forecaster = HuberRegression.from_reference(
            *self._views.extend(*design), self._views.weights
        )
        self._evidence = Evidence.start(len(self._views.series), len(starts))
        self._tail = paths.tail
        self._waiting = np.empty((2, 0, starts.shape[1]))
        self._n_elapsed = 0

        self.n_transitions_ = paths.n_transitions
        self.log_threshold_ = -math.log(rate)
        self.log_evidence_, self.evidence_times_ = np.empty(0), np.empty(0)
        self.alarm_ = False
        self.alarm_time_: float | None = None
        self.edge_: tuple[Any, Any] | None = None
        return self

    @all_or_nothing
    def partial_fit(self, X: Any, y: None = None) -> Self:
        """Read what follows the rows seen so far.

        Before any :meth:`fit`, the piece is taken as the reference.

        Parameters
        ----------
        X : array-like of shape (n_times, n_features), or several paths
            The next rows; one is enough. Transitions that do not fill a block wait for
            the next piece. A list or 3-D array starts new paths of the same system.
        y : None
            Ignored.

        Returns
        -------
        self
            The monitor.
        """
        if not hasattr(self, "_tail"):
            return self.fit(X)
        paths = read_input(self, X, reset=False, after=self._tail)
        if self._screen and (codes := self._screen.find_each(paths.rows)):
            names, is_first = fitted_names(self), not self.n_faults_
            paths, n_faults = blank_codes(paths, codes, names, warn=is_first)
            self.n_faults_ += n_faults
        records = []
        for block, n_elapsed in self._cut(paths):
            time = n_elapsed * self._clock.dt
            records.append((self._weigh(block, time), time))
        if records:
            log_evidence, times = np.transpose(records)
            self.log_evidence_ = np.append(self.log_evidence_, log_evidence)
            self.evidence_times_ = np.append(self.evidence_times_, times)
        self.n_transitions_ += paths.n_transitions
        self._tail = paths.tail
        return self

    def _cut(self, paths: Paths) -> Iterator[tuple[FloatArray, int]]:
        """Yield each full block and the steps elapsed at its end; keep the rest."""
        first_rows = np.flatnonzero(paths.transitions > 0)
        # A block costs d⁴, and many series need many rows to show anything.
        size = max(BLOCK_SIZE, 3 * self.n_features_in_)
        n_missing = size - self._waiting.shape[1]
        start = 0
        for stop in range(n_missing, len(first_rows) + 1, size):
            block = _gather(paths, first_rows[start:stop])
            if start == 0:
                block = np.concatenate([self._waiting, block], axis=1)
                self._waiting = self._waiting[:, :0]
            yield block, self._n_elapsed + _steps_to(paths, first_rows[stop - 1] + 1)
            start = stop
        rest = _gather(paths, first_rows[start:])
        self._waiting = np.concatenate([self._waiting, rest], axis=1)
        self._n_elapsed += _steps_to(paths, len(paths.rows) - 1)

    def _weigh(self, block: FloatArray, time: float) -> float:
        """Settle the bets on a block, raise any alarm, and return the log evidence."""
        before = self._forecaster
        design = self._views.extend(*regression(self._units, *block))
        with blas_threads(1):  # the matrices are many, and small
            self._forecaster, scores = before.learn(*design, self._views.weights)
        self._evidence = self._evidence.bet(scores, block.shape[1])
        log_evidence = self._evidence.log_total()
        if not self.alarm_ and log_evidence >= self.log_threshold_:
            names = list(compress(fitted_names(self), self._units.varying))
            states = self._units.apply(block[1])
            source, target = blame(self._evidence, before, self._views.series, states)
            self.alarm_, self.alarm_time_ = True, time
            self.edge_ = None if source is None else names[source], names[target]
        return log_evidence

    def __sklearn_tags__(self) -> Tags:
        tags: Tags = super().__sklearn_tags__()  # type: ignore[no-untyped-call]
        tags.input_tags.allow_nan = True
        tags.input_tags.three_d_array = True
        return tags


def _check_reference_size(n_transitions: int, n_features: int) -> None:
    if n_features > _MAX_SERIES:
        raise ValueError(
            f"X has {n_features} series, and a monitor can watch {_MAX_SERIES}: its "
            "memory grows with their cube. Watch them in groups, and divide "
            "false_alarm_rate by the number of groups. If each row is a series, "
            "transpose X."
        )
    if n_transitions < (needed := 3 * n_features + 2):
        raise ValueError(
            f"The reference is too short: it has {n_transitions} complete transitions, "
            f"and {n_features} series need at least {needed}. Fit on a longer stretch, "
            "or watch fewer series: a transition with a NaN or a code in any does not "
            "count."
        )


def _gather(paths: Paths, first_rows: IndexArray) -> FloatArray:
    """Return the starts and the ends of some transitions, ``(2, n, n_features)``."""
    rows = paths.rows[np.add.outer([0, 1], first_rows)]
    return np.ascontiguousarray(rows, dtype=np.float64)


def _steps_to(paths: Paths, row: int) -> int:
    """Count the steps from the first row; none leads from one path to the next."""
    return int(row + 1 - paths.bounds.searchsorted(row, side="right"))
