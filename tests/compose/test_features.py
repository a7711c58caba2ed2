import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.utils import estimator_checks

from ouslope import OUMLE, DriftFeatures, OULasso, PathWarning, RIECovariance


@pytest.mark.parametrize(
    "check",
    [
        "check_estimator_cloneable",
        "check_estimator_repr",
        "check_estimator_tags_renamed",
        "check_valid_tag_types",
        "check_mixin_order",
        "check_no_attributes_set_in_init",
        "check_parameters_default_constructible",
        "check_do_not_raise_errors_in_init_or_set_params",
        "check_get_params_invariance",
        "check_set_params",
    ],
)
def test_estimator_checks_that_need_no_table(check):
    getattr(estimator_checks, check)("DriftFeatures", DriftFeatures(OULasso()))


@pytest.mark.parametrize("n_jobs", [None, 2])
def test_a_row_is_the_drift_of_its_path(subjects, n_jobs):
    features = DriftFeatures(OULasso(), n_jobs=n_jobs).fit(subjects[:1])
    expected = [OULasso().fit(path).drift_.ravel() for path in subjects]
    assert_array_equal(features.transform(subjects), expected)
    assert_array_equal(
        pickle.loads(pickle.dumps(features)).transform(subjects[::-2]), expected[::-2]
    )


def test_the_names_say_who_drives_whom(subjects):
    paths = [
        pd.DataFrame(path[k:], columns=list("abc")) for k, path in enumerate(subjects)
    ]
    features = DriftFeatures(OUMLE()).set_output(transform="pandas")
    table = features.fit_transform(pd.Series(paths, list("wxyz")))
    assert list(table.index) == list("wxyz")
    assert_allclose(table[["a->b", "b->a"]].mean(), [-0.4, 0], atol=0.1)
    features.set_output(transform="polars")
    other = features.fit_transform([pl.from_pandas(path) for path in paths])
    assert other.columns == list(table.columns)
    assert_allclose(other, table)
    with pytest.raises(ValueError, match="same order"):
        features.transform([paths[0][["b", "a", "c"]]])
    with pytest.raises(ValueError, match="not equal to feature_names_in_"):
        features.get_feature_names_out(list("xyz"))
    features.fit(subjects)
    assert features.get_feature_names_out(list("xyz"))[1] == "y->x"
    with pytest.raises(ValueError, match="should have length"):
        features.get_feature_names_out(["x"])


def test_a_pipeline_is_fitted_to_each_path(subjects):
    features = DriftFeatures(make_pipeline(StandardScaler(), OUMLE()))
    scaled = subjects / subjects.std(axis=1, keepdims=True)
    expected = DriftFeatures(OUMLE()).fit_transform(scaled)
    assert_allclose(features.fit_transform(subjects), expected, atol=1e-9)


def test_subjects_with_an_empty_series_warn_once(subjects):
    X = subjects.copy()
    X[1, :, 0] = X[2, :, 2] = np.nan
    with pytest.warns(PathWarning, match="is empty.*path 1") as caught:
        table = DriftFeatures(OULasso()).fit_transform(X)
    assert len(caught) == 1
    assert (table[:, 0] == 0).tolist() == [False, True, False, False]


def test_refusals_name_their_cause(subjects):
    features = DriftFeatures(OULasso())
    with pytest.raises(ValueError, match="X is one table"):
        features.fit(subjects[0])
    with pytest.raises(NotFittedError):
        features.transform(subjects)
    with pytest.raises(ValueError, match="has 2 features"):
        features.fit(subjects).transform(subjects[..., :2])
    with pytest.raises(ValueError, match="needs a drift estimator"):
        DriftFeatures(RIECovariance()).fit_transform(subjects)
    fewer = make_pipeline(FunctionTransformer(lambda X: X[:, :2]), OUMLE())
    with pytest.raises(ValueError, match="changes the number of series"):
        DriftFeatures(fewer).fit_transform(subjects)
