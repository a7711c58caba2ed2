"""The steps of a fit, in order."""

from functools import partial

from ouslope._fit._describe import describe
from ouslope._fit._filtering import settle_filter
from ouslope._fit._method import Choice, Method
from ouslope._fit._regression import Regression, TooLittleData
from ouslope._fit._result import Fit
from ouslope._fit._settings import Settings
from ouslope._moments import Source, Summary, filter_jumps, sum_rows
from ouslope._state import Lazy


def fit_drift(
    source: Source, settings: Settings, method: Method, past: Summary | None = None
) -> tuple[Fit, Choice | None]:
    """Fit the rows of ``source``, and of the stream whose ``past`` they continue.

    A stream has no process and no choice until its rows suffice.
    """
    is_stream, past = past is not None, past or Summary()
    if past.holds_all_rows:  # read them again, to undo what early pilots got wrong
        source, past = Source(source.paths, source.n_threads, past.recent), Summary()

    # 1. Sum the rows, keeping apart the folds of a cross-validation.
    folds, threshold = method.folds(source.paths), settings.jump_threshold
    summary, piece = sum_rows(
        source, folds.groups, past, probe=threshold is not None, is_stream=is_stream
    )
    try:
        # 2. Put the sums in standard units.
        regression, pilot = Regression.of(summary.filtered.by_bin(), settings), None

        # 3. Take the jumps out of the sums, judging them by a pilot fit.
        if threshold is not None:
            read = partial(filter_jumps, source, folds.groups, past, piece, threshold)
            summary, regression, pilot = settle_filter(read, summary, regression)

        # 4. Weigh the residuals by the noise, choose alpha, and solve.
        choice = method.solve(regression, pilot, summary, folds)
    except TooLittleData:
        if is_stream:
            return Fit(settings, summary, None, None), None
        raise

    # 5. Find the mean and the noise that go with the drift, when they are asked for.
    process = Lazy(partial(describe, summary, regression, choice.solution.drift))
    return Fit(settings, summary, pilot, process, choice.loss), choice
