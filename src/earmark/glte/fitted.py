"""What a GLTE has learnt: a label tree, and a forest for each of its split nodes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from earmark.glte.bins import Binned
from earmark.glte.forest import Forest
from earmark.glte.labeltree import Node


@dataclass(frozen=True)
class Fitted:
    classes: np.ndarray
    edges: np.ndarray  # of each feature's bins
    nodes: Sequence[Node]
    forests: Sequence[Forest]

    def embed(self, values: np.ndarray) -> np.ndarray:
        """New rows as all trees see them: (rows, nodes)."""
        rows = Binned.of(np.asarray(values, np.float32), self.edges)
        return np.stack([f.probability(rows, 1) for f in self.forests], axis=1, dtype=np.float32)

    def to_arrays(self) -> dict[str, np.ndarray]:
        forest, labels = Forest.join(self.forests), np.arange(len(self.classes))
        sides = [[np.isin(labels, side) for side in (n.left, n.right)] for n in self.nodes]
        return {
            "classes": np.array(self.classes.tolist()),
            "edges": self.edges,
            "sides": np.array(sides),
            "nodes": forest.nodes,
            "starts": forest.starts,
        }

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> Fitted:
        splits = [
            Node(*(tuple(np.flatnonzero(side).tolist()) for side in sides))
            for sides in arrays["sides"]
        ]
        nodes, starts = arrays["nodes"], arrays["starts"]
        trees = (len(starts) - 1) // len(splits)
        spans = (starts[first : first + trees + 1] for first in range(0, len(starts) - 1, trees))
        forests = [Forest(nodes[span[0] : span[-1]], span - span[0]) for span in spans]
        return cls(arrays["classes"], arrays["edges"], splits, forests)
