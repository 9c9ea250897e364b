"""A random forest on binned rows, in which each tree can be kept blind to some groups of rows."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from earmark.glte.bins import Binned, bitsets
from earmark.glte.grow import NODE, grow_trees
from earmark.glte.vote import count_votes

IGNORED = -1


@dataclass(frozen=True)
class Bags:
    """What the trees of a forest may learn from. Each bag grows `trees` trees."""

    groups: np.ndarray  # (rows,) the group of each row
    sees: np.ndarray  # (bags, groups) whether a bag holds a group
    trees: int

    @classmethod
    def of_all(cls, rows: int, trees: int) -> Bags:
        return cls(np.zeros(rows, np.intp), np.ones((1, 1), bool), trees)


@dataclass(frozen=True)
class Forest:
    nodes: np.ndarray
    starts: np.ndarray  # (trees + 1,) where each tree begins in `nodes`

    @classmethod
    def of_trees(cls, trees: Sequence[np.ndarray]) -> Forest:
        nodes = np.frombuffer(bytearray().join(trees), NODE)  # NumPy is slow to join records
        return cls(nodes, np.cumsum([0, *map(len, trees)]))

    @classmethod
    def join(cls, forests: Sequence[Forest]) -> Forest:
        sizes = np.concatenate([[0], *(np.diff(forest.starts) for forest in forests)])
        return cls(np.concatenate([forest.nodes for forest in forests]), np.cumsum(sizes))

    def __len__(self) -> int:
        return len(self.starts) - 1

    def probability(self, rows: Binned, label: int) -> np.ndarray:
        """The share of all trees that vote for `label` in each row."""
        return self.votes(rows, label, bitsets(np.ones((1, len(rows)), bool))) / len(self)

    def votes(self, rows: Binned, label: int, audiences: np.ndarray) -> np.ndarray:
        """The votes for `label`, where each bag's trees vote on the rows in its bitset."""
        bag_of_tree = np.arange(len(self)) // (len(self) // len(audiences))
        votes = count_votes(self.nodes, self.starts, rows.passes, label, audiences, bag_of_tree)
        return votes[: len(rows)]


def grow_forest(
    rows: Binned,
    labels: np.ndarray,
    bags: Bags,
    *,
    max_rows: int | None,
    min_leaf: int,
    rng: np.random.Generator,
) -> Forest:
    """Grow each bag's trees on bootstrap samples that weigh all classes alike.

    Rows labelled IGNORED are left out. A sample is as large as its bag, up to `max_rows`.
    """
    classes = max(int(labels.max()) + 1, 2)
    used = np.flatnonzero(labels != IGNORED)
    used = used[np.lexsort((bags.groups[used], labels[used]))]
    bins, classes_of_rows = rows.bins[used], labels[used].astype(np.uint8)
    # Sorted so, each class's rows from one group form a run.
    runs = np.bincount(
        labels[used] * bags.sees.shape[1] + bags.groups[used],
        minlength=classes * bags.sees.shape[1],
    ).reshape(classes, -1)
    # Random gaps give a sample's draws in order. Each tree takes its own stretch of one series.
    most = min(max_rows or len(used), len(used))
    places = np.cumsum(rng.standard_exponential(2 * (most + classes) + 1))
    seeds = rng.integers(2**32, size=(len(bags.sees), bags.trees))
    sampling = runs, bags.sees, bags.sees @ runs.T, most, places
    return Forest.of_trees(grow_trees(bins, classes_of_rows, *sampling, min_leaf, seeds))
