"""Progress through scikit-learn's callbacks.

An estimator opens ``reporting``; any loop below it can then ``track`` its items,
without every function in between passing a context along.

A callback may ask to stop a loop. Some callers can do with the items so far. The others
would be left with a wrong result, so the fit is abandoned.
"""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from itertools import count
from typing import Any, TypeVar

T = TypeVar("T")
R = TypeVar("R")
_Task = tuple[Any, Any, Iterator[int]]  # the estimator, its context, and stage numbers

_MAY_END_EARLY = {"folds"}
# What each loop does; any other reads the rows.
_LABELS = {"alphas": "trying values of alpha", "folds": "cross-validating"}

_task: ContextVar[_Task | None] = ContextVar("task", default=None)


@contextmanager
def reporting(estimator: Any, name: str, X: Any) -> Iterator[None]:
    """Report a call, decorated by ``with_callbacks``, to the estimator's callbacks."""
    context = estimator._init_callback_context(
        task_name=name, max_subtasks=None, sequential_subtasks=False
    )
    context.call_on_fit_task_begin(estimator=estimator, X=X)
    token = _task.set((estimator, context, count(1)))
    try:
        yield
    finally:
        _task.reset(token)
    fitted: dict[str, Any] | None = {} if name == "fit" else None
    context.call_on_fit_task_end(
        estimator=estimator, reconstruction_attributes=fitted, X=X
    )


def track(name: str, items: Sequence[T]) -> Iterator[T]:
    """Yield the items, each as a subtask of the task ``name``."""
    task = _task.get()
    if task is None or len(items) < 2:
        yield from items
        return
    estimator, parent, stages = task
    label = _LABELS.get(name, f"reading the rows for {name}")
    # scikit-learn's bar ends each name with "#" and the number of the task.
    loop = parent.subcontext(f"{label}, stage", next(stages), max_subtasks=len(items))
    loop.call_on_fit_task_begin(estimator=estimator)
    must_stop = False
    try:
        for item in items:
            if must_stop and name in _MAY_END_EARLY:
                break
            if must_stop:
                raise RuntimeError(
                    f"A callback stopped the fit while it was {label}, before it had a "
                    "result. The estimator is left as it was."
                )
            step = loop.subcontext(task_name="step")
            step.call_on_fit_task_begin(estimator=estimator)
            try:
                yield item
            finally:  # also when the caller leaves the loop early
                must_stop = step.call_on_fit_task_end(estimator=estimator)
    finally:
        loop.call_on_fit_task_end(estimator=estimator)


def track_map(
    name: str, function: Callable[[T], R], items: Sequence[T], n_threads: int
) -> Iterator[R]:
    """Yield ``function`` of each item in order, tracked, and shared among threads."""
    if n_threads == 1:
        yield from map(function, track(name, items))
        return
    pool = ThreadPoolExecutor(n_threads)
    try:
        results = pool.map(function, items)
        yield from (next(results) for _ in track(name, items))
    finally:  # Ctrl-C does not wait for the items under way
        pool.shutdown(wait=False, cancel_futures=True)
