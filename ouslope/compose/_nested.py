"""Find the drift estimator in a pipeline or a search."""

from typing import Any

from sklearn.pipeline import Pipeline

from ouslope.drift._base import BaseDrift


def unwrap(estimator: Any) -> tuple[list[Any], BaseDrift]:
    """Return the fitted transformers before the drift estimator, and that one."""
    transformers = []
    while not isinstance(estimator, BaseDrift):
        if isinstance(estimator, Pipeline):
            *before, estimator = (step for _, step in estimator.steps)
            transformers += [step for step in before if hasattr(step, "transform")]
        elif hasattr(estimator, "best_estimator_"):
            estimator = estimator.best_estimator_
        else:
            raise ValueError(
                "This needs a drift estimator, such as OULasso, or a pipeline or a "
                f"search that ends in one; got {type(estimator).__name__}."
            )
    return transformers, estimator
