"""A scikit-learn classifier as a learner."""

import numpy as np
import pytest
from sklearn.datasets import make_blobs
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.model_selection import GridSearchCV, GroupKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from earmark.errors import CustomCodeError
from earmark.glte import GLTE
from earmark.learners.estimator import Estimator
from earmark.learners.examples import Examples
from earmark.learners.learner import MAIN, Job
from earmark.systems.user_code import Named

JOB = Job(split_seed=0, seed=0, checkpoint=None, report=None)
CUSTOM_MODULE = """
from sklearn.dummy import DummyClassifier
from sklearn.pipeline import make_pipeline


class GroupCounter(DummyClassifier):
    def fit(self, X, y, groups):
        self.group_count_ = len(set(groups))
        return super().fit(X, y)

    def predict_proba(self, X):
        return [[self.group_count_, 1]] * len(X)


def make_classifier():
    return make_pipeline(GroupCounter())
"""


def make_glte_pipeline():
    return make_pipeline(StandardScaler(), GLTE(random_state=1), LogisticRegression())


def make_grouped_search():
    return GridSearchCV(RidgeClassifier(), {"alpha": [1, 99]}, cv=GroupKFold(2))


@pytest.mark.parametrize(
    ("make_classifier", "group_keywords"),
    [
        (RidgeClassifier, []),
        (make_glte_pipeline, ["glte__groups"]),
        (make_grouped_search, ["groups"]),
    ],
)
def test_stored_classifier_predicts_as_scikit_learn_does(make_classifier, group_keywords):
    rows = np.arange(80)
    labels = rows % 2
    locations = rows // 4
    features = np.random.default_rng(0).standard_normal((2, 80, 6)) + labels[:, None]
    train_features, test_features = features.astype(np.float32)
    learner = Estimator(make_classifier)

    state = learner.fit(Examples.of([train_features], rows, labels, locations, 2), JOB)
    logits = learner.restore(state)(test_features)[MAIN]

    fit_options = dict.fromkeys(group_keywords, locations)
    expected = make_classifier().fit(train_features, labels, **fit_options).predict(test_features)
    assert logits.argmax(axis=1).tolist() == expected.tolist()


def test_pipeline_of_custom_classes_receives_the_locations_and_is_stored(tmp_path):
    (tmp_path / "mine.py").write_text(CUSTOM_MODULE)
    features = np.zeros((12, 1))
    rows = np.arange(12)
    learner = Estimator(Named("mine.make_classifier", tmp_path).load())

    state = learner.fit(Examples.of([features], rows, rows % 2, rows // 4, 2), JOB)

    logits = learner.restore(state)(features)[MAIN]
    assert np.exp(logits[0]) == pytest.approx([3, 1], abs=0.01)


def fit_and_predict(make_classifier, features, labels, train_rows):
    learner = Estimator(make_classifier)
    examples = Examples.of([features], train_rows, labels[train_rows], train_rows, 3)
    return learner.restore(learner.fit(examples, JOB))(features)[MAIN].argmax(axis=1)


def test_shared_warm_start_estimator_carries_nothing_between_folds():
    shared_forest = ExtraTreesClassifier(warm_start=True)
    features = np.random.default_rng(0).standard_normal((300, 5))
    labels = np.arange(300) % 3
    fit_and_predict(lambda: shared_forest, features, labels, np.arange(150))

    predicted = fit_and_predict(lambda: shared_forest, features, labels, np.arange(150, 300))

    assert np.mean(predicted[:150] == labels[:150]) == pytest.approx(1 / 3, abs=0.1)


def test_pairwise_margins_of_an_svm_are_not_taken_for_logits():
    features, labels = make_blobs(90, centers=[[0, 0], [9, 0], [0, 9]], random_state=0)
    pipeline = make_pipeline(SVC(decision_function_shape="ovo"))

    predicted = fit_and_predict(lambda: pipeline, features, labels, np.arange(90))

    assert predicted.tolist() == labels.tolist()


def test_pairwise_margins_that_a_search_selects_are_rejected():
    features, labels = make_blobs(90, centers=[[0, 0], [9, 0], [0, 9]], random_state=0)
    search = GridSearchCV(SVC(), {"decision_function_shape": ["ovo"]}, cv=2)

    with pytest.raises(CustomCodeError, match="decision_function_shape"):
        fit_and_predict(lambda: search, features, labels, np.arange(90))
