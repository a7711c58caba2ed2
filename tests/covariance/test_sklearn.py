from sklearn.utils.estimator_checks import parametrize_with_checks

from ouslope.covariance import RIECovariance, RIECrossCovariance, ThresholdedCovariance


@parametrize_with_checks(
    [RIECovariance(), RIECrossCovariance(), ThresholdedCovariance()]
)
def test_estimator_checks_pass(estimator, check):
    check(estimator)
