"""The generalized label tree: equations 1 to 5 of the 2017 report."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from earmark.corpus.blocks import deal_clips
from earmark.glte.bins import Binned
from earmark.glte.forest import IGNORED, Bags, grow_forest

Labels = tuple[int, ...]


@dataclass(frozen=True)
class Node:
    """A split node. Ambiguous labels are on both sides."""

    left: Labels
    right: Labels

    @property
    def labels(self) -> Labels:
        return tuple(sorted({*self.left, *self.right}))

    @property
    def shared(self) -> Labels:
        return tuple(label for label in self.left if label in self.right)

    def sides(self, labels: np.ndarray) -> np.ndarray:
        """0 for a label on the left alone, 1 for one on the right alone, otherwise IGNORED."""
        each = range(labels.max() + 1)
        left, right = [n in self.left for n in each], [n in self.right for n in each]
        return np.where(np.equal(left, right), IGNORED, right)[labels]


def grow_label_tree(
    classes: int, confusion: Callable[[Labels], np.ndarray], *, threshold: float, max_nodes: int
) -> list[Node]:
    """The split nodes, each before its children, with no label set split twice.

    A set of n labels needs n - 1 nodes, and each shared label costs one more. What `max_nodes`
    leaves over is handed down the tree in proportion to the children's sizes.
    """
    nodes: dict[Labels, Node] = {}

    def grow(labels: Labels, allowance: int) -> None:
        if len(labels) < 2 or labels in nodes:
            return
        limit = len(nodes) + allowance
        spare = allowance - (len(labels) - 1)
        node = nodes[labels] = _split(labels, confusion, threshold, spare)
        spare -= len(node.shared)
        left_weight, right_weight = max(len(node.left) - 2, 0), max(len(node.right) - 2, 0)
        left_spare = spare * left_weight // max(left_weight + right_weight, 1)
        grow(node.left, len(node.left) - 1 + left_spare)
        grow(node.right, limit - len(nodes))

    grow(tuple(range(classes)), max(max_nodes, classes - 1))
    return list(nodes.values())


def _split(
    labels: Labels, confusion: Callable[[Labels], np.ndarray], threshold: float, spare: int
) -> Node:
    if len(labels) == 2:
        return Node(labels[:1], labels[1:])
    matrix = confusion(labels)
    affinity = (matrix + matrix.T) / 2  # equation 2
    is_right = spectral_split(affinity)
    is_shared = ambiguous_labels(affinity, is_right, threshold, spare)
    members = np.array(labels)
    left, right = members[~is_right | is_shared], members[is_right | is_shared]
    return Node(tuple(left.tolist()), tuple(right.tolist()))


def two_fold_confusion(
    rows: Binned,
    labels: np.ndarray,
    groups: np.ndarray,
    subset: Labels,
    *,
    trees: int,
    max_rows: int | None,
    min_leaf: int,
    rng: np.random.Generator,
) -> np.ndarray:
    """Equation 1, averaged over two halves that share no group."""
    members = np.flatnonzero(np.isin(labels, subset))
    classes = np.searchsorted(subset, labels[members])
    halves = deal_clips(groups[members], classes, 2, rng)
    sums, appearances = np.zeros((len(subset), len(subset))), np.zeros(len(subset))
    for half in range(2):
        train, test = np.flatnonzero(halves != half), np.flatnonzero(halves == half)
        if not len(train) or not len(test):
            continue
        forest = grow_forest(
            Binned(rows.bins[members[train]]),
            classes[train],
            Bags.of_all(len(train), trees),
            max_rows=max_rows,
            min_leaf=min_leaf,
            rng=rng,
        )
        test = rng.permutation(test)[:max_rows]
        test_rows = Binned(rows.bins[members[test]])
        counts = np.bincount(classes[test], minlength=len(subset))
        for label in range(len(subset)):
            mass = np.bincount(classes[test], forest.probability(test_rows, label), len(subset))
            sums[:, label] += mass / np.maximum(counts, 1)
        appearances += counts > 0
    return sums / np.maximum(appearances, 1)[:, None]


def spectral_split(affinity: np.ndarray) -> np.ndarray:
    """Equation 3, relaxed: flag the right side of the best cut along the Fiedler vector."""
    # The small constant connects labels that are never confused.
    weights = (affinity + 1e-6) * (1 - np.eye(len(affinity)))
    degrees = weights.sum(axis=1)
    scale = degrees**-0.5
    fiedler = scale * np.linalg.eigh(scale[:, None] * weights * scale)[1][:, -2]
    ranks = fiedler.argsort().argsort()
    cuts = ranks >= np.arange(1, len(ranks))[:, None]
    severed = ((cuts @ weights) * ~cuts).sum(axis=1)
    best = cuts[np.argmin(severed / (cuts @ degrees) + severed / (~cuts @ degrees))]
    return best ^ best[0]  # an eigenvector's sign is arbitrary


def ambiguous_labels(
    affinity: np.ndarray, is_right: np.ndarray, threshold: float, spare: int
) -> np.ndarray:
    """Equations 4 and 5: flag the labels that go both ways, at most `spare` of them."""
    ambiguity = (affinity * (is_right[:, None] != is_right)).sum(axis=1)
    # Symmetrising can lift a sum past 1, and a threshold of 1 must give the plain tree.
    shared = np.minimum(ambiguity, 1) > threshold
    if shared.sum() <= spare and not shared[is_right].all() and not shared[~is_right].all():
        return shared
    # Each side keeps its least ambiguous label, and the children keep most of the spare nodes.
    for side in (np.flatnonzero(is_right), np.flatnonzero(~is_right)):
        shared[side[ambiguity[side].argmin()]] = False
    ranked = [label for label in np.argsort(-ambiguity, kind="stable") if shared[label]]
    shared[ranked[-(-spare // 3) :]] = False
    return shared
