import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sklearn.exceptions import NotFittedError

from ouslope import OUMLE, OUDantzig, OULasso, OUSlope

pytestmark = pytest.mark.filterwarnings("ignore::ouslope.PathWarning")


@settings(max_examples=14)
@given(
    cls=st.sampled_from([OUMLE, OULasso, OUSlope, OUDantzig]),
    cuts=st.sets(st.integers(1, 12) | st.integers(1, 2999), max_size=6),
    clock=st.sampled_from(["dt", "dates", "times"]),
)
def test_pieces_give_the_fit_of_the_whole(cls, X, cuts, clock):
    data, times = X.copy(), None
    data[[7, 500]] = np.nan
    if clock == "dates":
        data = pd.DataFrame(data, pd.bdate_range("2000", periods=len(X)))
    elif clock == "times":
        times = np.random.default_rng(0).uniform(0.05, 0.2, len(X)).cumsum()
    model, ends = cls(dt=0.1, jump_threshold=None), [*sorted(cuts), len(X)]
    for piece in map(slice, [0, *ends], ends):
        model.partial_fit(data[piece], times=None if times is None else times[piece])
    whole = cls(dt=0.1, jump_threshold=None).fit(data, times=times)
    assert model.n_transitions_ == whole.n_transitions_
    assert_allclose(model.drift_, whole.drift_, atol=1e-5)


def test_the_filter_works_as_well_on_pieces(jumpy, drift, error):
    model, whole = OULasso(dt=0.1), OULasso(dt=0.1).fit(jumpy)
    for piece in np.split(jumpy, [1, 2, 3, 5, 10, 30, *range(100, 3000, 100)]):
        model.partial_fit(piece)
    assert model.n_jumps_ == pytest.approx(whole.n_jumps_, rel=0.02)
    assert error(model.drift_, drift) < 1.1 * error(whole.drift_, drift)


def test_the_estimator_waits_until_the_rows_suffice(X):
    model = OUMLE(dt=0.1).partial_fit(X[:4])
    with pytest.raises(NotFittedError):
        model.predict(X)
    assert model.partial_fit(X[4:]).n_transitions_ == len(X) - 1


def test_fit_starts_afresh_and_partial_fit_goes_on(X):
    model = OULasso(dt=0.1).partial_fit(X).fit(X[:1000])
    assert model.n_transitions_ == 999
    assert model.partial_fit(X[1000:1001]).n_transitions_ == 1000


@pytest.mark.parametrize("piece", [np.full((5, 6), np.inf), np.ones((5, 7))])
def test_a_refused_piece_changes_nothing(X, piece):
    model = OULasso(dt=0.1).partial_fit(X)
    before = pickle.dumps(model)
    with pytest.raises(ValueError, match=r"infinity|features"):
        model.partial_fit(piece)
    assert pickle.dumps(model) == before


def test_what_is_kept_does_not_grow(jumpy):
    model, sizes = OULasso(dt=0.1), []
    for _ in range(3):
        sizes.append(len(pickle.dumps(model.partial_fit(np.tile(jumpy, (10, 1))))))
    assert sizes[2] < 1.01 * sizes[0]
