"""Known inputs, as people pass them."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from ouslope import OULasso
from ouslope.plot import ForecastDisplay, RegularizationPathDisplay


@pytest.fixture
def frames(make):
    """Dated rows, and their inputs for ten days more."""
    case, dates = make("exog"), pd.date_range("2020", periods=1010)
    exog = pd.DataFrame(case.inputs["exog"][:1010], dates, ["rate", "oil"])
    return pd.DataFrame(case.X[:1000], dates[:1000]), exog


@pytest.mark.parametrize("x_order", [1, -1])
@pytest.mark.parametrize("exog_order", [1, -1])
def test_dated_rows_are_matched_by_date(frames, x_order, exog_order):
    X, exog = frames
    plain = OULasso().fit(X, exog=exog[:1000].to_numpy())
    model = OULasso().fit(X[::x_order], exog=exog[:1000][::exog_order])
    assert_allclose(
        model.forecast(X[::x_order], 10, exog=exog[::exog_order]),
        plain.forecast(X, 10, exog=exog.to_numpy()),
    )


def test_other_dates_are_refused(frames):
    X, exog = frames
    with pytest.raises(ValueError, match="2020-01-11 where X has 2020-01-01"):
        OULasso().fit(X, exog=exog[10:])


@pytest.mark.parametrize("method", ["partial_fit", "predict", "score"])
def test_other_columns_are_refused(frames, method):
    X, exog = frames
    model = OULasso().fit(X[:500], exog=exog[:500])
    with pytest.raises(ValueError, match="in fit it had \\['rate', 'oil'\\]"):
        getattr(model, method)(X[500:], exog=exog[["oil", "rate"]][500:1000])


def test_a_single_input_needs_no_axis(make):
    case = make("exog")
    X, exog = np.split(case.X, [2500]), np.split(case.inputs["exog"][:, :1], [2500])
    model, flat = OULasso().fit(X, exog=exog), [each[:, 0] for each in exog]
    assert_allclose(OULasso().fit(X, exog=flat).exog_effect_, model.exog_effect_)


def test_paths_with_one_mean_keep_it(make):
    case = make("exog")
    X, exog = case.X.reshape(6, -1, 12), case.inputs["exog"].reshape(6, -1, 2)
    assert OULasso().fit(X, exog=exog).adjustments_ == ()


def test_a_constant_input_has_no_effect(frames):
    X, exog = frames
    model = OULasso().fit(X, exog=exog[:1000].assign(level=0.1))
    assert_allclose(model.exog_effect_[:, 2], 0)


def test_inputs_must_leave_something_to_fit(frames):
    X, exog = frames
    with pytest.raises(ValueError, match="repeats the series at position 3"):
        OULasso().fit(X, exog=X[3])
    with pytest.raises(ValueError, match="too few for 2 columns of exog"):
        OULasso().fit(X.iloc[:5, :1], exog=exog[:5])


@pytest.mark.filterwarnings("ignore::ouslope.PathWarning")
def test_a_stream_of_single_rows(make):
    case, stream = make("exog"), OULasso()
    X, exog = case.X[:40, :3], case.inputs["exog"][:40]
    for k in range(40):
        stream.partial_fit(X[k : k + 1], exog=exog[k : k + 1])
    assert_allclose(stream.exog_effect_, OULasso().fit(X, exog=exog).exog_effect_, 1e-3)


def test_displays_pass_them_on(frames):
    X, exog = frames
    model = OULasso().fit(X, exog=exog[:1000])
    fan = ForecastDisplay.from_estimator(model, X, 10, exog=exog)
    assert_allclose(fan.mean, model.forecast(X, 10, exog=exog)[0])
    path = RegularizationPathDisplay.from_estimator(
        model, X, alphas=[2 * model.alpha_, model.alpha_], exog=exog[:1000]
    )
    assert_allclose(path.drifts[-1], model.drift_, atol=0.01)


def test_with_no_intercept_the_mean_of_the_inputs_acts_too(make):
    case = make("exog")
    X, exog = case.X, case.inputs["exog"]
    model = OULasso(**case.params, fit_intercept=False).fit(X, exog=exog)
    assert_allclose(model.drift_, case.drift, atol=0.2)
    assert_allclose(model.exog_effect_, case.effect, atol=0.2)
    assert_allclose((X[1:] - model.predict(X, exog=exog)[:-1]).mean(0), 0, atol=0.05)
    with pytest.raises(ValueError, match="fit_intercept=True"):
        model.fit(X, exog=np.ones(len(X)))
