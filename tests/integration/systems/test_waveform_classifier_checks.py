"""scikit-learn's estimator checks on `earmark.ModulationClassifier`.

They extract features from thousands of waveforms, which is too slow for the unit tier.
"""

from sklearn.utils.estimator_checks import parametrize_with_checks

from earmark import ModulationClassifier

VARIABLE_LENGTH_REASON = "waveforms may have any length, so there is no fixed n_features_in_"
INT64_REASON = "the check passes int64 samples, which are not PCM and have no known full scale"
EXPECTED_FAILED_CHECKS = {
    "check_classifier_data_not_an_array": INT64_REASON,
    "check_classifiers_train": "predict accepts waveforms of another length than those in fit",
    "check_estimators_dtypes": INT64_REASON,
    "check_n_features_in": VARIABLE_LENGTH_REASON,
    "check_n_features_in_after_fitting": VARIABLE_LENGTH_REASON,
}


@parametrize_with_checks(
    [ModulationClassifier(sample_rate=4000, copies=0)],
    expected_failed_checks=lambda _: EXPECTED_FAILED_CHECKS,
    xfail_strict=True,
)
def test_classifier_passes_scikit_learn_check(estimator, check):
    check(estimator)
