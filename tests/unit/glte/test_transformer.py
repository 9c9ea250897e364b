"""`GLTE` as a scikit-learn transformer."""

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.datasets import make_blobs
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

from earmark.glte import GLTE
from earmark.glte.fitted import Fitted

VALUES, LABELS = make_blobs(n_samples=1200, n_features=10, centers=6, cluster_std=7, random_state=0)
GROUPS = LABELS * 10 + np.arange(1200) % 8

CROSS_FITTING_REASON = "fit_transform cross-fits, so it differs from fit followed by transform"
EXPECTED_FAILED_CHECKS = {
    "check_transformer_data_not_an_array": CROSS_FITTING_REASON,
    "check_transformer_general": CROSS_FITTING_REASON,
}


def compute_embeddings(random_state, n_jobs=1):
    """Return the outputs of `fit_transform` and `transform`, stacked on a new first axis."""
    glte = GLTE(random_state=random_state, n_jobs=n_jobs, deals=2)
    cross_fitted = glte.fit_transform(VALUES, LABELS, GROUPS)
    return np.stack([cross_fitted, glte.transform(VALUES)])


@parametrize_with_checks(
    [GLTE(deals=2, confusion_trees=2, n_jobs=1)],
    expected_failed_checks=lambda _: EXPECTED_FAILED_CHECKS,
    xfail_strict=True,
)
def test_glte_passes_scikit_learn_check(estimator, check):
    check(estimator)


def test_glte_works_in_a_pipeline_with_groups_and_string_labels():
    scenes = np.array(list("abcdef"))[LABELS]
    pipeline = clone(make_pipeline(GLTE(random_state=0), LogisticRegression()))

    pipeline.fit(VALUES[:900], scenes[:900], glte__groups=GROUPS[:900])

    assert pipeline.score(VALUES[900:], scenes[900:]) > 0.75


def test_glte_accepts_lists():
    glte = GLTE(random_state=0, n_jobs=1, deals=2)

    cross_fitted = glte.fit_transform(VALUES.tolist(), LABELS.tolist(), GROUPS.tolist())
    transformed = glte.transform(VALUES.tolist())

    np.testing.assert_array_equal([cross_fitted, transformed], compute_embeddings(random_state=0))


def test_glte_output_does_not_depend_on_n_jobs():
    serial = compute_embeddings(random_state=0, n_jobs=1)
    parallel = compute_embeddings(random_state=0, n_jobs=2)

    np.testing.assert_array_equal(parallel, serial)


@pytest.mark.parametrize("make_random_state", [int, np.random.RandomState])
def test_glte_output_is_determined_by_random_state(make_random_state):
    first = compute_embeddings(make_random_state(0))

    np.testing.assert_array_equal(compute_embeddings(make_random_state(0)), first)
    assert not np.array_equal(compute_embeddings(make_random_state(1)), first)


def test_glte_draws_a_new_seed_for_each_fit_if_random_state_is_none():
    first = compute_embeddings(random_state=None)
    second = compute_embeddings(random_state=None)

    assert np.isfinite(first).all()
    assert not np.array_equal(first, second)


def test_glte_round_trips_through_arrays():
    glte = GLTE(random_state=0, deals=2).fit(VALUES, LABELS, GROUPS)
    arrays = glte.fitted().to_arrays()

    restored = GLTE.restored(Fitted.from_arrays(arrays))

    assert restored.nodes_ == glte.nodes_
    np.testing.assert_array_equal(restored.transform(VALUES), glte.transform(VALUES))
