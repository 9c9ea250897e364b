"""The generalized label tree: equations 1 to 5 of the 2017 report."""

import numpy as np
import pytest
from sklearn.cluster import spectral_clustering

from earmark.glte.bins import Binned, quantile_edges
from earmark.glte.forest import IGNORED
from earmark.glte.labeltree import (
    Node,
    ambiguous_labels,
    grow_label_tree,
    spectral_split,
    two_fold_confusion,
)


def grow_random_tree(seed, threshold):
    """Return a random class count, and the nodes of a tree on random confusion matrices."""
    rng = np.random.default_rng(seed)
    class_count = int(rng.integers(2, 51))

    def draw_confusion(labels):
        concentration = rng.choice([0.05, 1])
        return rng.dirichlet(np.full(len(labels), concentration), size=len(labels))

    max_nodes = 2 * (class_count - 1)
    nodes = grow_label_tree(class_count, draw_confusion, threshold=threshold, max_nodes=max_nodes)
    return class_count, nodes


@pytest.mark.parametrize("seed", range(5))
def test_spectral_split_matches_scikit_learn(seed):
    rng = np.random.default_rng(seed)
    sides = rng.permutation(np.arange(9) < 2 + seed)
    is_same_side = sides[:, None] == sides
    confusion = rng.uniform(0, 0.03, (9, 9)) + np.where(is_same_side, 0.2, 0)
    affinity = confusion + confusion.T
    clusters = spectral_clustering(affinity, n_clusters=2, random_state=0)

    np.testing.assert_array_equal(spectral_split(affinity), clusters != clusters[0])


@pytest.mark.parametrize(
    ("threshold", "spare_node_count", "expected"),
    [
        pytest.param(0.3, 9, [], id="none-above-threshold"),
        pytest.param(0.2, 9, [1], id="affinities-are-summed"),
        pytest.param(0.12, 9, [1, 2], id="one-from-each-side"),
        pytest.param(0.05, 9, [1, 2], id="each-side-keeps-an-exclusive-label"),
        pytest.param(0.12, 1, [1], id="limited-by-spare-nodes"),
    ],
)
def test_ambiguous_labels_follows_equations_4_and_5(threshold, spare_node_count, expected):
    # The labels' total affinities to the opposite side are 0, 0.25, 0.15 and 0.1.
    affinity = np.array(
        [
            [0.7, 0.3, 0, 0],
            [0.3, 0.45, 0.15, 0.1],
            [0, 0.15, 0.55, 0.3],
            [0, 0.1, 0.3, 0.6],
        ]
    )
    is_right = np.array([False, False, True, True])

    is_ambiguous = ambiguous_labels(affinity, is_right, threshold, spare_node_count)

    assert np.flatnonzero(is_ambiguous).tolist() == expected


def test_node_sides_ignores_labels_on_both_sides_or_on_neither():
    node = Node(left=(0, 1), right=(1, 2))

    assert node.sides(np.arange(4)).tolist() == [0, IGNORED, 1, IGNORED]


@pytest.mark.parametrize("seed", range(25))
def test_grow_label_tree_splits_all_classes_down_to_single_labels(seed):
    class_count, nodes = grow_random_tree(seed, threshold=0.2)

    assert nodes[0].labels == tuple(range(class_count))
    label_sets = {node.labels for node in nodes}
    for node in nodes:
        assert set(node.left) - set(node.right)
        assert set(node.right) - set(node.left)
        assert len(node.left) == 1 or node.left in label_sets
        assert len(node.right) == 1 or node.right in label_sets


@pytest.mark.parametrize("seed", range(25))
def test_grow_label_tree_splits_each_label_set_once_within_max_nodes(seed):
    class_count, nodes = grow_random_tree(seed, threshold=0.2)

    assert len({node.labels for node in nodes}) == len(nodes)
    assert class_count - 1 <= len(nodes) <= 2 * (class_count - 1)


@pytest.mark.parametrize("seed", range(10))
def test_grow_label_tree_shares_no_label_at_threshold_one(seed):
    class_count, nodes = grow_random_tree(seed, threshold=1)

    assert len(nodes) == class_count - 1
    assert not any(node.shared for node in nodes)


def test_two_fold_confusion_is_measured_across_groups():
    rng = np.random.default_rng(0)
    groups = np.repeat(np.arange(120), 10)
    labels = groups % 3
    # Rows of one group are identical. Classes 0 and 1 have one distribution, and 2 is separable.
    values = rng.normal(size=(120, 8))[groups]
    values[labels == 2] += 9
    rows = Binned.of(values, quantile_edges(values))

    confusion = two_fold_confusion(
        rows, labels, groups, subset=(0, 1, 2), trees=20, max_rows=None, min_leaf=1, rng=rng
    )

    np.testing.assert_allclose(confusion, [[0.5, 0.5, 0], [0.5, 0.5, 0], [0, 0, 1]], atol=0.15)
