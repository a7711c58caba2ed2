import numpy as np
import pytest

from ouslope import OULasso, OUSimulator, transitions

X = OUSimulator(np.eye(3), dt=0.3, random_state=0).sample(200)
U = np.random.default_rng(1).standard_normal((200, 2))


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"adjust": ["season"]}, "'seasons'.*got 'season'"),
        ({"adjust": True}, "adjust"),
        ({"adjust": ["seasons"]}, "Pass periods"),
        ({"periods": [1.5]}, "cannot resolve the period 1.5"),
        ({"periods": [500]}, "cannot resolve the period 500"),
        ({"periods": [-7]}, "periods"),
        ({"periods": [np.nan]}, "periods"),
        ({"periods": "week"}, "periods"),
    ],
)
def test_parameters(params, message):
    with pytest.raises(ValueError, match=message):
        OULasso(**params).fit(X)


@pytest.mark.parametrize("name", ["path_means", "moving_mean", "drivers"])
def test_pairs_have_no_history(name):
    with pytest.raises(ValueError, match="whole paths"):
        OULasso(adjust=[name]).fit(transitions(X))


@pytest.mark.parametrize("method", ["fit", "partial_fit", "predict", "score"])
@pytest.mark.parametrize(
    ("exog", "message"),
    [(U[1:], "exog.*199"), (np.where(U > 2, np.nan, U), "exog.*(NaN|hole)")],
)
def test_bad_inputs_lose_nothing(method, exog, message):
    model = OULasso().fit(X, exog=U)
    expected = model.predict(X, exog=U)
    with pytest.raises(ValueError, match=message):
        getattr(model, method)(X, exog=exog)
    np.testing.assert_array_equal(model.predict(X, exog=U), expected)


@pytest.mark.parametrize("method", ["partial_fit", "predict", "score"])
@pytest.mark.parametrize(("fitted", "given"), [(U, None), (None, U), (U, U[:, :1])])
def test_the_inputs_are_those_of_the_fit(method, fitted, given):
    with pytest.raises(ValueError, match="exog"):
        getattr(OULasso().fit(X, exog=fitted), method)(X, exog=given)


@pytest.mark.parametrize("exog", [None, U])
def test_a_forecast_needs_the_later_inputs(exog):
    with pytest.raises(ValueError, match="exog"):
        OULasso().fit(X, exog=U).forecast(X, 5, exog=exog)
