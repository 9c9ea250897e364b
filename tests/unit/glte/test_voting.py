"""The bitwise evaluation of trees, which sends 64 rows down a tree in each machine word."""

import numpy as np
import pytest
from numba import njit

from earmark.glte import vote
from earmark.glte.bins import BINS, Binned, bitsets
from earmark.glte.forest import Bags
from earmark.glte.grow import MAX_DEPTH, NODE, SUBTREE
from helpers.forests import grow_unpruned_forest


def predict_subtree(tree, row, index):
    """Return the label that the subtree at `index` gives `row`, and the index after the subtree.

    Nodes are stored in preorder. A child is either a label or SUBTREE.
    """
    node = tree[index]
    next_index = index + 1
    child_labels = []
    for child in (node["left"], node["right"]):
        label = child
        if child == SUBTREE:
            label, next_index = predict_subtree(tree, row, next_index)
        child_labels.append(label)
    left_label, right_label = child_labels
    feature, threshold = divmod(int(node["test"]), BINS)
    if row[feature] > threshold:
        return right_label, next_index
    return left_label, next_index


def predict_tree(tree, row):
    label, _ = predict_subtree(tree, row, index=0)
    return label


@pytest.fixture(scope="module")
def descend_with_bounds_check():
    return njit(boundscheck=True)(vote._descend.py_func)


@pytest.mark.parametrize("seed", range(8))
def test_forest_probability_matches_recursive_tree_traversal(seed):
    rng = np.random.default_rng(seed)
    row_count = rng.choice([1, 63, 65, 2049, 4200])
    feature_count = rng.integers(1, 20)
    class_count = 2 + seed % 3
    train_rows = Binned(rng.integers(BINS, size=(60, feature_count), dtype=np.uint8))
    train_labels = rng.integers(class_count, size=60)
    forest = grow_unpruned_forest(train_rows, train_labels, Bags.of_all(rows=60, trees=7))
    test_rows = Binned(rng.integers(BINS, size=(row_count, feature_count), dtype=np.uint8))
    row_indices = np.append(rng.integers(row_count, size=30), row_count - 1)

    trees = np.split(forest.nodes, forest.starts[1:-1])
    votes = np.array(
        [[predict_tree(tree, row) for tree in trees] for row in test_rows.bins[row_indices]]
    )

    for label in range(class_count):
        actual = forest.probability(test_rows, label)[row_indices]
        np.testing.assert_allclose(actual, np.mean(votes == label, axis=1))


@pytest.mark.parametrize("deep_side", ["left", "right"])
def test_descend_stays_within_its_buffers_at_max_depth(descend_with_bounds_check, deep_side):
    # A degenerate tree, whose node at depth n tests feature n. Only its deepest leaf has label 1.
    tree = np.array([(depth * BINS + 15, 0, 0) for depth in range(MAX_DEPTH)], NODE)
    tree[deep_side] = SUBTREE
    tree[deep_side][-1] = 1
    # Row n reaches a leaf at depth n, so only the last row reaches the deepest leaf.
    takes_shallow_side = np.eye(MAX_DEPTH + 1, MAX_DEPTH, dtype=bool)
    goes_right = takes_shallow_side if deep_side == "left" else ~takes_shallow_side
    rows = Binned(np.where(goes_right, 31, 0).astype(np.uint8))
    all_rows_mask = bitsets(np.ones((1, len(rows)), bool))
    positive_votes = np.zeros(1, np.uint64)

    descend_with_bounds_check(
        nodes=tree,
        index=0,
        passes=rows.passes[0],
        label=1,
        slots=np.resize(all_rows_mask, (vote.SLOTS, 1)),
        waiting=np.empty(vote.SLOTS, np.uint64),
        ayes=positive_votes,
    )

    assert positive_votes[0] == 2**MAX_DEPTH
