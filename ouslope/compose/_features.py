"""Each path's drift, as a row of features."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, TransformerMixin, clone
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from ouslope._input import stack_paths
from ouslope._reading import _match_columns
from ouslope._state import versioned
from ouslope._typing import FloatArray
from ouslope._validation import all_or_nothing, fitted_names
from ouslope.compose._many_fits import Job, fit_each
from ouslope.compose._nested import unwrap
from ouslope.drift._parameters import check_n_jobs


@versioned
class DriftFeatures(TransformerMixin, BaseEstimator):
    """Turn each path into its own drift, to compare or classify subjects.

    Every path is fitted on its own, so nothing leaks from one to another.

    Parameters
    ----------
    estimator : estimator
        A drift estimator, or a pipeline or a search that ends in one.
    n_jobs : int, default=None
        The number of processes; -1 for one on each core.

    Attributes
    ----------
    n_features_in_ : int
        The number of series.
    feature_names_in_ : ndarray of shape (n_features,)
        Their names, if those are all text.

    Examples
    --------
    >>> from ouslope import DriftFeatures, OULasso, OUSimulator
    >>> simulator = OUSimulator([[1, 0], [-1, 1]], dt=0.5, random_state=0)
    >>> features = DriftFeatures(OULasso(dt=0.5))
    >>> features.fit_transform(simulator.sample(500, n_paths=3)).shape
    (3, 4)
    >>> features.get_feature_names_out()
    array(['x0->x0', 'x1->x0', 'x0->x1', 'x1->x1'], dtype=object)
    """

    def __init__(self, estimator: Any, *, n_jobs: int | None = None) -> None:
        self.estimator = estimator
        self.n_jobs = n_jobs

    def __sklearn_tags__(self) -> Tags:
        tags: Tags = super().__sklearn_tags__()  # type: ignore[no-untyped-call]
        tags.input_tags.allow_nan = True
        tags.input_tags.two_d_array = False
        tags.input_tags.three_d_array = True
        return tags

    @all_or_nothing
    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn the number and the names of the series.

        Parameters
        ----------
        X : array-like of shape (n_paths, n_times, n_features), or list of 2-D \
                array-likes
            The paths, which may differ in length.
        y : None
            Ignored.

        Returns
        -------
        self
            The transformer.
        """
        clone(self.estimator)
        check_n_jobs(self.n_jobs)
        self._check_paths(X, reset=True)
        return self

    def transform(self, X: Any) -> FloatArray:
        """Fit a clone of the estimator to each path.

        Parameters
        ----------
        X : array-like of shape (n_paths, n_times, n_features), or list of 2-D \
                array-likes
            The paths, which may differ in length.

        Returns
        -------
        ndarray of shape (n_paths, n_features * n_features)
            Row ``k`` is ``drift_.ravel()`` of path ``k``.
        """
        check_is_fitted(self)
        self._check_paths(X, reset=False)
        jobs = (Job(f"path {k}", path, {}) for k, path in enumerate(X))
        models = fit_each(self.estimator, jobs, self.n_jobs)
        features = np.array([unwrap(model)[1].drift_.ravel() for model in models])
        if features.shape[1] != self.n_features_in_**2:
            raise ValueError(
                "The pipeline changes the number of series, so its drifts are not "
                "among those of X. Transform all the paths alike beforehand."
            )
        return features

    def get_feature_names_out(
        self, input_features: ArrayLike | None = None
    ) -> NDArray[np.object_]:
        """Return ``"source->target"`` for each entry of the drift.

        Parameters
        ----------
        input_features : array-like of str, default=None
            The names of the series; by default those seen in ``fit``, or else ``x0``,
            ``x1`` and so on.

        Returns
        -------
        ndarray of shape (n_features * n_features,)
            The names of the columns of ``transform``.
        """
        check_is_fitted(self)
        names = list(fitted_names(self))
        if input_features is not None:
            given = np.ravel(input_features).tolist()
            if len(given) != len(names):
                raise ValueError(
                    "input_features should have length equal to the number of series, "
                    f"{len(names)}; got {len(given)}."
                )
            if hasattr(self, "feature_names_in_") and given != names:
                raise ValueError("input_features is not equal to feature_names_in_.")
            names = given
        elif names == list(range(len(names))):
            names = [f"x{name}" for name in names]
        pairs = [f"{source}->{target}" for target in names for source in names]
        return np.array(pairs, dtype=object)

    def _check_paths(self, X: Any, *, reset: bool) -> None:
        self.n_features_in_: int
        if (stack := stack_paths(X)).is_one_table:
            raise ValueError(
                "DriftFeatures takes a 3-D array or a list of paths, but X is one "
                "table. Pass [X] if it is one path, or split it, as by "
                "[path for _, path in X.groupby(...)]."
            )
        _match_columns(self, stack, reset=reset)
