import gzip
import pickle
from pathlib import Path

import pytest
from sklearn.base import clone

STORED = Path(__file__).parents[1] / "stored" / "format_0"


@pytest.mark.parametrize(
    ("name", "parameter", "value"),
    [
        ("ThresholdedCovariance-days", "n_factors", 0),
        ("ThresholdedCovariance-unfitted", "n_factors", 0),
        ("cross-calm", "standardize", False),
        ("cross-unfitted", "standardize", False),
    ],
)
def test_later_parameters_describe_what_was_stored(name, parameter, value):
    path = STORED / f"{name}.pkl.gz"
    model = pickle.loads(gzip.decompress(path.read_bytes()))
    assert clone(model).get_params()[parameter] == value
    assert f"{parameter}={value}" in repr(model)
    assert hasattr(model, "n_factors_") == name.endswith("days")
