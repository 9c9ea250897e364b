"""Cross-fitting: embed each training row with the trees that never saw its group."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from earmark.corpus.blocks import deal, main_labels
from earmark.glte.bins import Binned, bitsets
from earmark.glte.forest import Bags, Forest


@dataclass(frozen=True)
class BlindBags(Bags):
    """Bags that each leave one block of groups out."""

    @classmethod
    def deal(
        cls,
        groups: np.ndarray,
        labels: np.ndarray,
        held_out: np.ndarray,
        *,
        blocks: int,
        deals: int,
        trees: int,
        rng: np.random.Generator,
    ) -> BlindBags:
        """Deal the groups into blocks, `deals` times. No bag holds a group with a held-out row."""
        group_labels = main_labels(groups, labels)
        dealt = np.setdiff1d(np.arange(len(group_labels)), groups[held_out])
        sees = np.zeros((deals, blocks, len(group_labels)), bool)
        for bags in sees if len(dealt) else ():
            bags[:, dealt] = deal(group_labels[dealt], blocks, rng) != np.arange(blocks)[:, None]
        return cls(groups, sees.reshape(deals * blocks, -1), trees)

    def blind_probability(self, forest: Forest, rows: Binned, label: int) -> np.ndarray:
        """The share of votes for `label` among the trees that are blind to each row."""
        return forest.votes(rows, label, self._unseen_rows) / self._blind_trees

    @cached_property
    def _unseen_rows(self) -> np.ndarray:
        return bitsets(np.take(~self.sees, self.groups, axis=1))

    @cached_property
    def _blind_trees(self) -> np.ndarray:
        return self.trees * (~self.sees).sum(axis=0)[self.groups]
