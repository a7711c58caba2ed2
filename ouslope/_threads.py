"""Control of BLAS threads."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import cache
from threading import RLock

import scipy.linalg  # noqa: F401  (loads SciPy's BLAS, so that the controller sees it)
from threadpoolctl import LibController, ThreadpoolController

BLAS_SERIES = 400  # smaller products end before BLAS's own threads have paid off

# A limit holds for the whole process, so calls that overlap must share one account.
_lock = RLock()
_limits: list[int] = []  # that are in force
_found: list[int] = []  # the threads of each library before the first of them


@cache
def _libraries() -> list[LibController]:
    return list(ThreadpoolController().select(user_api="blas").lib_controllers)


def _own_threads() -> list[int]:
    """Return the threads that each library has when no limit of ours is in force."""
    return _found if _limits else [library.num_threads for library in _libraries()]


def _apply_limits() -> None:
    for library, found in zip(_libraries(), _found, strict=True):
        if library.num_threads != (wanted := min(_limits, default=found)):
            library.set_num_threads(wanted)


def available_threads() -> int:
    """Return the threads that BLAS may use, which joblib lowers in its workers."""
    with _lock:
        return min(_own_threads(), default=1)


@contextmanager
def blas_threads(n_threads: int) -> Iterator[None]:
    """Limit BLAS to ``n_threads`` within a ``with`` block; the least limit prevails.

    NumPy and SciPy each load their own BLAS. Code that alternates between them on
    several threads has the two pools spin against each other.
    """
    with _lock:
        _found[:] = _own_threads()
        _limits.append(n_threads)
    try:
        with _lock:
            _apply_limits()
        yield
    finally:
        with _lock:
            _limits.remove(n_threads)
            _apply_limits()


def algebra(n_series: int, n_threads: int) -> AbstractContextManager[object]:
    """Give BLAS the threads, if the matrices are large enough to gain by them."""
    return blas_threads(n_threads if n_series > BLAS_SERIES else 1)
