"""Progress through scikit-learn's callbacks.

An estimator opens ``reporting``; any loop below it can then ``track`` its items,
without every function in between passing a context along.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TypeVar

T = TypeVar("T")

_task: ContextVar[tuple[Any, Any] | None] = ContextVar("task", default=None)


@contextmanager
def reporting(estimator: Any, name: str, X: Any, times: Any) -> Iterator[None]:
    """Report a call, decorated by ``with_callbacks``, to the estimator's callbacks."""
    context = estimator._init_callback_context(task_name=name, max_subtasks=None)
    data = {"X": X, "metadata": None if times is None else {"times": times}}
    context.call_on_fit_task_begin(estimator=estimator, **data)
    token = _task.set((estimator, context))
    try:
        yield
    finally:
        _task.reset(token)
    fitted: dict[str, Any] | None = {} if name == "fit" else None
    context.call_on_fit_task_end(
        estimator=estimator, reconstruction_attributes=fitted, **data
    )


def track(name: str, items: Sequence[T]) -> Iterator[T]:
    """Yield the items, each as a subtask of the task ``name``."""
    task = _task.get()
    if task is None or len(items) < 2:
        yield from items
        return
    estimator, parent = task
    loop = parent.subcontext(task_name=name, max_subtasks=len(items))
    loop.call_on_fit_task_begin(estimator=estimator)
    try:
        for item in items:
            step = loop.subcontext(task_name="step")
            step.call_on_fit_task_begin(estimator=estimator)
            try:
                yield item
            finally:  # also when the caller leaves the loop early
                step.call_on_fit_task_end(estimator=estimator)
    finally:
        loop.call_on_fit_task_end(estimator=estimator)
