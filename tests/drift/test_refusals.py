import numpy as np
import pandas as pd
import pytest

from ouslope import OUMLE, OULasso, OULassoCV, OUSlope


@pytest.mark.parametrize(
    ("cls", "name", "value"),
    [
        (OUMLE, "dt", 0),
        (OUMLE, "dt", "1D"),
        (OUMLE, "time_unit", "1h"),
        (OUMLE, "discretization", "milstein"),
        (OUMLE, "noise_covariance", "full"),
        (OUMLE, "noise_covariance", np.ones((6, 6))),
        (OUMLE, "noise_covariance", np.triu(np.ones((6, 6)))),
        (OUMLE, "noise_covariance", np.eye(5)),
        (OUMLE, "jump_threshold", -1),
        (OUMLE, "fit_intercept", "no"),
        (OUMLE, "support", np.ones(6, dtype=bool)),
        (OUMLE, "support", np.full((6, 6), 0.5)),
        (OUMLE, "n_jobs", 0),
        (OULasso, "alpha", -1),
        (OULasso, "alpha", np.nan),
        (OULasso, "alpha", "cv"),
        (OULasso, "tol", -1),
        (OULasso, "max_iter", 0),
        (OULasso, "standardize", None),
        (OULasso, "adaptive", "yes"),
        (OULasso, "penalty_factor", -np.ones((6, 6))),
        (OULasso, "penalty_factor", np.ones(6)),
        (OUSlope, "weights", "bh"),
        (OUSlope, "weights", np.arange(30)),
        (OUSlope, "weights", np.ones(36)),
        (OULassoCV, "alphas", 0),
        (OULassoCV, "alphas", [0.1, -1]),
        (OULassoCV, "cv", 1),
        (OULassoCV, "cv", "blocks"),
        (OULassoCV, "cv", []),
    ],
)
def test_a_wrong_parameter_is_named_and_leaves_no_trace(X, cls, name, value):
    model = cls(**{name: value})
    with pytest.raises(ValueError, match=name):
        model.fit(X)
    assert vars(model).keys() == model.get_params().keys()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda X: X[:2], "three|3"),
        (lambda X: np.where(X[9, 2] == X, np.inf, X), "infinity in row 9, column 2"),
        (lambda X: np.where(np.arange(len(X))[:, None] % 50, np.nan, X), "NaN"),
        (lambda X: np.ones_like(X), "constant"),
        (lambda X: X * 1e200, "overflow"),
        (lambda X: np.zeros((20, 100_000)), "transpose"),
    ],
)
def test_refused_data_leave_the_last_fit(reader, X, change, message):
    before = vars(reader.fit(X[:, :3])).copy()
    with pytest.raises(ValueError, match=message):
        reader.fit(change(X))
    assert all(value is before[name] for name, value in vars(reader).items())


def test_the_mle_names_a_redundant_column(X):
    frame = pd.DataFrame(X, columns=list("abcdef")).assign(twin=X[:, 0])
    with pytest.raises(ValueError, match=r"column '(a|twin)' is a duplicate"):
        OUMLE().fit(frame)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda model, X: model.predict(X, horizon=-1), "horizon"),
        (lambda model, X: model.forecast(X, 0), "n_steps"),
        (lambda model, X: model.forecast(X, 1, level=95), "level"),
        (lambda model, X: model.forecast([X, X], 1), "one path"),
        (
            lambda model, X: (
                model.set_params(adjust=None).fit(X).forecast(np.nan * X[:1], 1)
            ),
            "latest row",
        ),
        (lambda model, X: model.conf_int(1), "level"),
        (lambda model, X: model.conf_int(planned_time=5), "anytime=True"),
        (lambda model, X: model.conf_int(anytime=True, planned_time=0), "planned_time"),
        (lambda model, X: model.edges(10), "fdr"),
        (lambda model, X: model.impulse_response([-1]), "horizons"),
        (lambda model, X: model.spillover(0), "horizon"),
    ],
)
def test_a_wrong_argument_is_named(X, call, message):
    with pytest.raises(ValueError, match=message):
        call(OULasso(dt=0.1).fit(X), X)
