"""Growing trees and forests, with scikit-learn as the reference."""

import numpy as np
import pytest
from sklearn.datasets import make_classification
from sklearn.ensemble import RandomForestClassifier
from sklearn.tree import DecisionTreeClassifier

from earmark.glte.bins import BINS, Binned, quantile_edges
from earmark.glte.forest import IGNORED, Bags, Forest
from earmark.glte.grow import grow_tree
from helpers.forests import grow_unpruned_forest


def make_weighted_rows(seed):
    """Return bins, labels and draw counts. The labels are a noisy function of column `seed`."""
    rng = np.random.default_rng(seed)
    bins = rng.integers(BINS, size=(800, 8), dtype=np.uint8)
    noisy_column = bins[:, seed] + rng.normal(0, 4, 800)
    labels = np.digitize(noisy_column, [9, 22]).astype(np.uint8)
    draw_counts = rng.integers(1, 4, 800, dtype=np.int32)
    return bins, labels, draw_counts


@pytest.mark.parametrize("seed", range(5))
def test_grow_tree_chooses_the_same_root_split_as_scikit_learn(seed):
    bins, labels, draw_counts = make_weighted_rows(seed)
    reference = DecisionTreeClassifier(max_depth=1).fit(bins, labels, sample_weight=draw_counts)

    tree = grow_tree(bins, labels, draw_counts, classes=3, min_leaf=1, seed=seed)

    feature, threshold = divmod(tree[0]["test"], BINS)
    assert feature == reference.tree_.feature[0]
    assert threshold == int(reference.tree_.threshold[0])


@pytest.mark.parametrize("seed", range(5))
def test_grow_tree_fits_its_training_rows_exactly(seed):
    bins, labels, draw_counts = make_weighted_rows(seed)

    tree = grow_tree(bins, labels, draw_counts, classes=3, min_leaf=1, seed=seed)

    probabilities = Forest.of_trees([tree]).probability(Binned(bins), label=1)
    np.testing.assert_array_equal(probabilities, labels == 1)


@pytest.mark.parametrize("class_count", [2, 5])
def test_grow_forest_predicts_like_a_scikit_learn_random_forest(class_count):
    values, labels = make_classification(
        n_samples=6000,
        n_features=64,
        n_informative=12,
        n_redundant=20,
        n_classes=class_count,
        random_state=0,
    )
    train_values, test_values = np.split(values, 2)
    train_labels, test_labels = np.split(labels, 2)
    reference = RandomForestClassifier(random_state=0).fit(train_values, train_labels)
    edges = quantile_edges(train_values)
    train_rows = Binned.of(train_values, edges)
    test_rows = Binned.of(test_values, edges)

    forest = grow_unpruned_forest(train_rows, train_labels, Bags.of_all(rows=3000, trees=100))

    probabilities = np.column_stack(
        [forest.probability(test_rows, label) for label in range(class_count)]
    )
    accuracy = np.mean(probabilities.argmax(axis=1) == test_labels)
    assert accuracy == pytest.approx(reference.score(test_values, test_labels), abs=0.015)
    assert np.abs(probabilities - reference.predict_proba(test_values)).mean() < 0.05


def test_grow_forest_balances_classes_and_excludes_ignored_rows():
    labels = np.repeat([0, 1, IGNORED], [900, 100, 500])
    identical_rows = Binned(np.zeros((1500, 4), np.uint8))

    forest = grow_unpruned_forest(identical_rows, labels, Bags.of_all(rows=1500, trees=400))

    assert forest.probability(identical_rows, label=1)[0] == pytest.approx(0.5, abs=0.1)
