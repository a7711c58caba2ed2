import numpy as np
import pytest
from matplotlib.colors import to_rgb
from numpy.testing import assert_allclose, assert_array_equal

from ouslope import OULasso
from ouslope.datasets import make_sparse_drift
from ouslope.plot import DriftDisplay, NetworkDisplay


def texts(artists):
    return [artist.get_text() for artist in artists]


def test_heat_map_has_targets_in_rows_under_their_names(fitted):
    display = DriftDisplay.from_estimator(fitted)
    assert_array_equal(display.image_.get_array().filled(0), fitted.drift_)
    assert (display.ax_.get_xlabel(), display.ax_.get_ylabel()) == ("Source", "Target")
    assert texts(display.ax_.get_yticklabels()) == ["oil", "gas", "coal"]
    written = {text.get_position(): text.get_text() for text in display.ax_.texts}
    assert written[0, 1] == f"{fitted.drift_[1, 0]:.2f}"


@pytest.mark.parametrize(
    ("drift", "vmax"), [([[9, 0], [-2, 9]], 2), (3 * np.eye(2), 3), ([[0]], 1)]
)
def test_colours_are_centred_and_scaled_to_the_edges(drift, vmax):
    assert DriftDisplay(drift).plot().image_.get_clim() == (-vmax, vmax)


def test_heat_map_with_fdr_keeps_the_true_support(fitted):
    drift = DriftDisplay.from_estimator(fitted, fdr=0.001).drift
    assert_array_equal(np.sign(drift), [[1, 0, 0], [-1, 1, 0], [0, 1, 1]])


def test_arrows_run_from_source_to_target_coloured_by_sign(fitted):
    display = NetworkDisplay.from_estimator(fitted, fdr=0.001)
    assert set(display.arrows_) == {(0, 1), (1, 2)}
    assert texts(display.labels_) == ["oil", "gas", "coal"]
    display.figure_.draw_without_rendering()
    nodes = np.asarray(display.nodes_.get_offsets())
    for ends, arrow in display.arrows_.items():
        tips = arrow.get_path().vertices[[0, -2]]
        distances = np.linalg.norm(tips[:, None] - nodes, axis=2)
        assert tuple(distances.argmin(axis=1)) == ends
    follows, opposes = display.arrows_[0, 1], display.arrows_[1, 2]
    assert np.argmax(to_rgb(follows.get_edgecolor())) == 2
    assert np.argmax(to_rgb(opposes.get_edgecolor())) == 0
    assert follows.get_linewidth() > opposes.get_linewidth()


@pytest.mark.parametrize("fdr", [0.1, 1.0])
def test_network_draws_the_table_of_edges(prices, fdr):
    model = OULasso(dt=0.1).fit(prices.to_numpy())
    edges = model.edges(fdr)
    display = NetworkDisplay.from_estimator(model, fdr=fdr, feature_names="abc")
    assert set(display.arrows_) == set(
        zip(edges["source"], edges["target"], strict=True)
    )
    assert_allclose(display.drift[edges["target"], edges["source"]], edges["drift"])
    assert texts(display.labels_) == ["a", "b", "c"]


def test_network_tells_of_edges_left_out_and_of_none():
    display = NetworkDisplay([[1, 2, 0], [-3, 1, 0], [1, 0, 1]]).plot(max_edges=2)
    assert set(display.arrows_) == {(1, 0), (0, 1)}
    assert display.ax_.get_title() == "The 2 largest of 3 edges"
    assert NetworkDisplay([[1]]).plot().ax_.get_title() == "No edges"


def test_nodes_stand_at_the_given_positions():
    positions = [[0, 0], [3, 4]]
    display = NetworkDisplay(np.ones((2, 2))).plot(positions=positions)
    assert_array_equal(display.nodes_.get_offsets(), positions)


def test_a_hundred_names_stay_apart_on_the_heat_map():
    drift = make_sparse_drift(100, n_nonzero_per_row=1, random_state=0)
    names = [f"series {k}" for k in range(100)]
    heat_map = DriftDisplay(drift, feature_names=names).plot()
    heat_map.figure_.draw_without_rendering()
    labels = heat_map.ax_.get_yticklabels()
    assert texts(labels) == names
    pitch = heat_map.ax_.bbox.height / 100 * 72 / heat_map.figure_.dpi
    assert 5 <= labels[0].get_fontsize() <= pitch


@pytest.mark.parametrize("n_features", [4, 20, 100])
def test_names_round_the_network_stay_inside_the_axes(n_features):
    names = [f"series {k}" for k in range(n_features)]
    drift = np.eye(n_features, k=1)
    network = NetworkDisplay(drift, feature_names=names).plot(max_edges=5)
    network.figure_.draw_without_rendering()
    for label in network.labels_:
        corners = label.get_window_extent().corners()
        assert network.ax_.bbox.padded(3).count_contains(corners) == 4


def test_dollar_signs_in_names_are_no_formula():
    display = DriftDisplay(np.eye(2), feature_names=["US$_^$", "b"]).plot()
    display.figure_.draw_without_rendering()


@pytest.mark.parametrize(
    "groups", [["fuel", "grid", "fuel"], {"coal": "fuel", "gas": "grid", "oil": "fuel"}]
)
def test_a_group_shares_a_colour_and_an_arc(fitted, groups):
    display = NetworkDisplay.from_estimator(fitted, groups=groups)
    oil, gas, coal = map(tuple, display.nodes_.get_facecolors())
    assert oil == coal != gas
    turns = np.arctan2(*display.nodes_.get_offsets().T) / (2 * np.pi) % 1
    assert_allclose(turns, [0, 3 / 5, 1 / 5], atol=1e-12)
    assert texts(display.ax_.get_legend().get_texts())[-2:] == ["fuel", "grid"]


def test_arrows_between_neighbours_dive_clear_of_the_rim():
    ring = np.eye(54, k=1) + np.eye(54, k=-1) + np.eye(54, k=3)
    display = NetworkDisplay(ring, groups=np.arange(54) // 8).plot()
    display.figure_.draw_without_rendering()
    depths = {}
    for ends, arrow in display.arrows_.items():
        start, control, end = arrow.get_path().vertices[:3]
        depths[ends] = 1 - np.linalg.norm((start + 2 * control + end) / 4)
    assert min(depths.values()) > 0.1
    assert abs(depths[0, 1] - depths[1, 0]) > 0.01
