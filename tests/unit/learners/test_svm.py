"""The linear SVM, with scikit-learn as the reference."""

import numpy as np
import pytest
from sklearn.datasets import make_blobs
from sklearn.svm import LinearSVC

from earmark.learners.svm import fit_svm


def compute_scores(svm, values):
    return values @ svm["svm_weights"] + svm["svm_bias"]


@pytest.mark.parametrize("class_count", [2, 4])
def test_fit_svm_accepts_unscaled_and_constant_features(class_count):
    blobs, labels = make_blobs(n_samples=200, n_features=6, centers=class_count, random_state=0)
    unscaled_columns = blobs * [1, 2, 4, 8, 16, 32] + 500
    values = np.column_stack([unscaled_columns, np.zeros(200)])

    svm = fit_svm(values, labels, c=1)

    np.testing.assert_array_equal(compute_scores(svm, values).argmax(axis=1), labels)


@pytest.mark.parametrize("class_sizes", [[90, 20], [60, 15, 40, 25]], ids=["binary", "multiclass"])
def test_fit_svm_matches_class_balanced_linear_svc(class_sizes):
    values, labels = make_blobs(class_sizes, n_features=12, cluster_std=8, random_state=0)
    scaled = (values - values.mean(axis=0)) / np.ptp(values, axis=0)
    sample_weights = np.mean(class_sizes) / np.array(class_sizes)[labels]
    reference = LinearSVC(C=0.5, tol=1e-8).fit(scaled, labels, sample_weight=sample_weights)
    expected = reference.decision_function(scaled)
    if len(class_sizes) == 2:
        expected = np.column_stack([-expected, expected])

    svm = fit_svm(values, labels, c=0.5)

    np.testing.assert_allclose(compute_scores(svm, values), expected, atol=0.05)
