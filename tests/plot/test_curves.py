import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from ouslope import DriftMonitor, OULasso, RIECovariance
from ouslope.plot import (
    EvidenceDisplay,
    ForecastDisplay,
    RegularizationPathDisplay,
    SpectrumDisplay,
)


def test_path_names_the_true_edges_first(fitted, prices):
    display = RegularizationPathDisplay.from_estimator(fitted, prices, n_named=2)
    assert [line.get_label() for line in display.lines_] == ["oil → gas", "gas → coal"]
    assert len(display.other_lines_.get_segments()) <= 4
    chosen = list(fitted.alphas_).index(fitted.alpha_)
    assert_allclose(display.lines_[0].get_ydata()[chosen], fitted.drift_[1, 0], 1e-3)
    means = fitted.cv_scores_.mean(axis=1)
    assert_allclose(display.cv_line_.get_ydata(), means - means[chosen], atol=1e-12)


def test_path_at_other_alphas_has_no_curve_and_may_reach_zero(fitted, prices):
    display = RegularizationPathDisplay.from_estimator(fitted, prices, alphas=[0, 0.1])
    assert display.cv_ax_ is None
    assert display.ax_.get_xlim() == pytest.approx((max(0.1, fitted.alpha_), 0))


def test_path_of_one_series_is_drawn_without_edges(prices):
    X = prices[["oil"]]
    assert not RegularizationPathDisplay.from_estimator(OULasso().fit(X), X).lines_


def test_path_refuses_other_columns_than_those_fitted(fitted, prices):
    with pytest.raises(ValueError, match="feature names"):
        RegularizationPathDisplay.from_estimator(fitted, prices.iloc[:, ::-1])


def test_fan_continues_the_latest_row(fitted, prices):
    display = ForecastDisplay.from_estimator(
        fitted, prices, 5, features=["coal", 0], levels=0.9
    )
    assert [ax.get_title("left") for ax in display.axes_] == ["coal", "oil"]
    mean, lower, upper = fitted.forecast(prices, 5, level=0.9)
    assert_array_equal(display.lines_[0].get_xdata(), range(6))
    assert_allclose(display.lines_[0].get_ydata(), [prices.iloc[-1, 2], *mean[:, 2]])
    outline = display.axes_[0].collections[0].get_paths()[0].vertices
    assert_allclose(
        np.unique(outline[outline[:, 0] == 5, 1]), [lower[4, 2], upper[4, 2]]
    )


@pytest.mark.parametrize("freq", ["B", "D", "h", "MS"])
@pytest.mark.parametrize("as_text", [False, True])
def test_fan_continues_the_calendar_of_rows_listed_newest_first(prices, freq, as_text):
    dates = pd.date_range("1950-01-02", periods=1010, freq=freq)
    index = dates[:1000].astype(str) if as_text else dates[:1000]
    X = prices[:1000].set_axis(index)[::-1]
    model = OULasso(0.1, dt=0.1).fit(X)
    display = ForecastDisplay.from_estimator(model, X, 10, features="gas", n_history=7)
    assert_array_equal(display.times, dates[993:])
    assert_array_equal(display.history, prices[993:1000])


def test_fan_of_many_series_shows_six_and_says_so():
    display = ForecastDisplay(np.ones((3, 9)), np.ones((2, 9)), {}).plot()
    assert len(display.axes_) == 6
    assert display.figure_.get_suptitle() == "The first 6 of 9 series"


@pytest.mark.parametrize("n_rows", [1200, 300, 150])
def test_noise_curve_matches_a_wishart_spectrum(n_rows):
    X = 3 * np.random.default_rng(0).standard_normal((n_rows, 300))
    sample = np.linalg.eigvalsh(X.T @ X / n_rows)[::-1]
    display = SpectrumDisplay(sample, np.ones(300), ratio=300 / n_rows).plot()
    noise = display.noise_line_.get_ydata()
    assert np.isfinite(noise).sum() == min(n_rows, 300)
    assert_allclose(np.nan_to_num(noise), sample, atol=0.03 * sample[0])


def test_a_factor_stands_above_the_noise_curve_without_shifting_it():
    rng = np.random.default_rng(0)
    X = rng.standard_normal((400, 100)) + rng.standard_normal((400, 1))
    model = RIECovariance().fit(X)
    display = SpectrumDisplay.from_estimator(model)
    assert_array_equal(display.cleaned_line_.get_ydata(), model.eigenvalues_)
    excess = display.sample_line_.get_ydata() / display.noise_line_.get_ydata()
    assert excess[0] > 20
    assert_allclose(excess[1:], 1, atol=0.15)


def test_path_names_edges_whose_labels_start_with_an_underscore(fitted, prices):
    display = RegularizationPathDisplay.from_estimator(
        fitted, prices, n_named=2, feature_names=["_a", "_b", "_c"]
    )
    texts = [text.get_text() for text in display.ax_.get_legend().get_texts()]
    assert texts == ["_a → _b", "_b → _c", f"alpha = {fitted.alpha_:.3g}"]


def test_evidence_marks_the_alarm_only_once_it_is_raised(prices):
    monitor = DriftMonitor(dt=0.1).fit(prices[:3000].to_numpy())
    assert EvidenceDisplay.from_estimator(monitor).alarm_line_ is None
    monitor.partial_fit([prices[3000:].to_numpy() * [-1, 1, 1]])
    display = EvidenceDisplay.from_estimator(monitor, feature_names=prices.columns)
    assert_array_equal(display.line_.get_ydata(), [0, *monitor.log_evidence_])
    assert display.threshold_line_.get_ydata()[0] == pytest.approx(np.log(20))
    assert display.alarm_line_.get_xdata()[0] == monitor.alarm_time_
    assert display.alarm_line_.get_label().endswith("oil → gas")


def test_evidence_names_a_moved_mean(prices):
    X = prices.to_numpy()
    monitor = DriftMonitor().fit(X[:3000]).partial_fit(X[3000:] + [0, 4, 0] * X.std(0))
    display = EvidenceDisplay.from_estimator(monitor, feature_names=prices.columns)
    assert display.edge == (None, "gas")
    assert display.alarm_line_.get_label().endswith(": mean of gas")
