"""Control of BLAS threads."""

from contextlib import AbstractContextManager, nullcontext
from functools import cache

import scipy.linalg  # noqa: F401  (loads SciPy's BLAS, so that the controller sees it)
from threadpoolctl import ThreadpoolController

BLAS_SERIES = 400  # smaller products end before BLAS's own threads have paid off


@cache
def _controller() -> ThreadpoolController:
    blas: ThreadpoolController = ThreadpoolController().select(user_api="blas")
    return blas


def available_threads() -> int:
    """Return the threads that BLAS may use, which joblib lowers in its workers."""
    libraries = _controller().lib_controllers
    return min((library.num_threads for library in libraries), default=1)


def blas_threads(n_threads: int) -> AbstractContextManager[object]:
    """Limit BLAS to ``n_threads`` within a ``with`` block.

    NumPy and SciPy each load their own BLAS. Code that alternates between them on
    several threads has the two pools spin against each other.
    """
    limiter: AbstractContextManager[object] = nullcontext()
    if any(blas.num_threads != n_threads for blas in _controller().lib_controllers):
        limiter = _controller().limit(limits=n_threads)
    return limiter


def algebra(n_series: int, n_threads: int) -> AbstractContextManager[object]:
    """Give BLAS the threads, if the matrices are large enough to gain by them."""
    return blas_threads(n_threads if n_series > BLAS_SERIES else 1)
