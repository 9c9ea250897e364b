"""The kernel classifier, with scikit-learn as the reference."""

import numpy as np
from sklearn import kernel_ridge
from sklearn.datasets import make_blobs

from earmark.learners.examples import standardised
from earmark.learners.kernel import SCORE_SCALE, KernelRidge
from earmark.learners.learner import MAIN
from helpers.learners import make_examples, make_job


def test_kernel_ridge_matches_scikit_learn_on_whitened_inputs():
    values, labels = make_blobs(
        n_samples=120, n_features=6, centers=3, cluster_std=4, shuffle=False, random_state=0
    )
    train_rows = slice(0, None, 2)
    test_rows = slice(1, None, 2)
    learner = KernelRidge(shrinkage=1, ridge=0.1, max_landmarks=100)

    arrays = learner.fit(make_examples(values[train_rows], labels[train_rows]), make_job())
    score = learner.restore(arrays)
    actual = score(values[test_rows])[MAIN] / SCORE_SCALE

    whitened = standardised(values, arrays) @ arrays["whitening"]
    centred_targets = np.eye(3)[labels] - 1 / 3
    reference = kernel_ridge.KernelRidge(alpha=0.1, kernel="rbf", gamma=0.5)
    reference.fit(whitened[train_rows], centred_targets[train_rows])
    np.testing.assert_allclose(actual, reference.predict(whitened[test_rows]), atol=5e-3)
