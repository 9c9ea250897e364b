"""The embedding of equations 6 to 8, as a scikit-learn transformer."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import product
from typing import Any, ClassVar, Self

import numpy as np
from joblib import Parallel, delayed
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import check_consistent_length, check_is_fitted, validate_data

from earmark.corpus.blocks import deal_clips, numbered
from earmark.glte.bins import Binned, quantile_edges
from earmark.glte.crossfit import BlindBags
from earmark.glte.fitted import Fitted
from earmark.glte.forest import IGNORED, Bags, Forest, grow_forest
from earmark.glte.grow import SUBTREE
from earmark.glte.labeltree import Node, grow_label_tree, two_fold_confusion

AUDITED_GROUPS = 64  # fewer are dealt several times, since one deal would be mostly luck


class GLTE(TransformerMixin, BaseEstimator):
    """Embed rows as the probability of the right side at each split node of a label tree.

    The left side's probability is one minus that, so it is not stored. As with scikit-learn's
    `TargetEncoder`, `fit_transform` differs from `fit` and `transform`: it embeds each row with
    trees that never saw its group, so a model trained on it meets inputs like those of new data.

    Parameters
    ----------
    ambiguity_threshold : A label more ambiguous than this goes both ways. 1 gives a plain tree.
    node_budget : The most split nodes, as a multiple of the plain tree's.
    confusion_trees : Trees in each forest that measures confusion.
    blocks, deals, trees_per_block : A view deals the groups into `blocks` blocks, `deals` times,
        and grows `trees_per_block` trees without each block.
    test_trees : Trees of a separate forest for new rows. With 0, the views' trees serve.
    max_rows : The most rows that one tree learns from. None sets no limit.
    min_leaf : The fewest rows in a leaf.
    n_jobs : Threads. The result does not depend on it.
    random_state : A seed, a `RandomState` to draw one from, or None for NumPy's global state.
    """

    __metadata_request__fit: ClassVar = {"groups": True}

    def __init__(
        self,
        *,
        ambiguity_threshold: float = 0.2,
        node_budget: float = 2.0,
        confusion_trees: int = 10,
        blocks: int = 4,
        deals: int = 16,
        trees_per_block: int = 1,
        test_trees: int = 0,
        max_rows: int | None = 4000,
        min_leaf: int = 3,
        n_jobs: int | None = -1,
        random_state: int | Sequence[int] | np.random.RandomState | None = None,
    ) -> None:
        self.ambiguity_threshold = ambiguity_threshold
        self.node_budget = node_budget
        self.confusion_trees = confusion_trees
        self.blocks = blocks
        self.deals = deals
        self.trees_per_block = trees_per_block
        self.test_trees = test_trees
        self.max_rows = max_rows
        self.min_leaf = min_leaf
        self.n_jobs = n_jobs
        self.random_state = random_state

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Learn the label tree and its forests. Without `groups`, each row is its own."""
        self.fit_transform(X, y, groups)
        return self

    def fit_transform(
        self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None
    ) -> np.ndarray:
        """Fit, and embed the training rows by cross-fitting: (rows, nodes)."""
        groups = np.arange(np.asarray(y).size) if groups is None else np.asarray(groups)
        [view] = self.fit_views(X, y, groups, [groups])
        return view

    def fit_views(
        self, X: ArrayLike, y: ArrayLike, groups: np.ndarray, blockings: Sequence[np.ndarray]
    ) -> list[np.ndarray]:
        """Fit, and cross-fit one view for each way of grouping the rows in `blockings`."""
        values, targets = validate_data(self, X, y, dtype=np.float32)
        check_consistent_length(targets, groups, *blockings)
        self.classes_, labels = np.unique(targets, return_inverse=True)
        if not 2 <= len(self.classes_) < SUBTREE:
            raise ValueError(f"GLTE takes 2 to 254 classes, got {len(self.classes_)} class(es).")
        rng = self._create_rng()
        self.edges_ = quantile_edges(values)
        rows = Binned.of(values, self.edges_)
        self.nodes_ = self._label_tree(rows, labels, numbered(groups), rng)

        nothing = np.zeros(len(rows), bool)
        views, forests = zip(
            *(self._cross_fit(rows, labels, blocking, nothing, rng) for blocking in blockings),
            strict=True,
        )
        if self.test_trees:
            everything = Bags.of_all(len(rows), self.test_trees)
            self.forests_ = list(self._node_forests(rows, labels, everything, rng))
        else:
            self.forests_ = [Forest.join(parts) for parts in zip(*forests, strict=True)]
        return list(views)

    def fold_view(
        self,
        X: ArrayLike,
        y: ArrayLike,
        groups: np.ndarray,
        held_out: np.ndarray,
        rng: np.random.Generator,
    ) -> np.ndarray:
        """Embed the training rows as a fold would that tests `held_out`, under this label tree."""
        labels = np.searchsorted(self.classes_, y)
        return self._cross_fit(self._binned(X), labels, groups, held_out, rng)[0]

    def audit(
        self, X: ArrayLike, y: ArrayLike, groups: np.ndarray, rng: np.random.Generator
    ) -> np.ndarray:
        """Embed the training rows in the plainest way that cannot leak, to check the views by.

        Each block of groups gets one tree, which is never handed its labels.
        """
        rows, labels = self._binned(X), np.searchsorted(self.classes_, y)
        view = np.zeros((len(rows), len(self.nodes_)), np.float32)
        grow = partial(grow_forest, max_rows=self.max_rows, min_leaf=self.min_leaf, rng=rng)
        deals = np.clip(AUDITED_GROUPS // len(np.unique(groups)), 1, 8)
        for (column, node), _ in product(enumerate(self.nodes_), range(deals)):
            blocks, sides = deal_clips(groups, labels, self.blocks, rng), node.sides(labels)
            for block in np.unique(blocks):
                held = blocks == block
                tree = grow(rows, np.where(held, IGNORED, sides), Bags.of_all(len(rows), 1))
                view[held, column] += tree.probability(rows, 1)[held] / deals
        return view

    def transform(self, X: ArrayLike) -> np.ndarray:
        """Embed new rows with all trees: (rows, nodes)."""
        check_is_fitted(self)
        return self.fitted().embed(validate_data(self, X, dtype=np.float32, reset=False))

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        return np.array([f"node{index}" for index in range(len(self.nodes_))], object)

    def fitted(self) -> Fitted:
        return Fitted(self.classes_, self.edges_, self.nodes_, self.forests_)

    @classmethod
    def restored(cls, fitted: Fitted, **settings: Any) -> Self:
        glte = cls(**settings)
        glte.classes_, glte.edges_ = fitted.classes, fitted.edges
        glte.nodes_, glte.forests_ = list(fitted.nodes), list(fitted.forests)
        glte.n_features_in_ = len(fitted.edges)
        return glte

    def _create_rng(self) -> np.random.Generator:
        seed = self.random_state
        if seed is None or isinstance(seed, np.random.RandomState):
            # The forests need `Generator.spawn`, which a RandomState's bit generator lacks.
            seed = check_random_state(seed).randint(np.iinfo(np.int32).max)
        return np.random.default_rng(seed)

    def _binned(self, X: ArrayLike) -> Binned:
        check_is_fitted(self)
        return Binned.of(validate_data(self, X, dtype=np.float32, reset=False), self.edges_)

    def _threads(self) -> Parallel:
        return Parallel(self.n_jobs, backend="threading", return_as="generator")

    def _label_tree(
        self, rows: Binned, labels: np.ndarray, groups: np.ndarray, rng: np.random.Generator
    ) -> list[Node]:
        confusion = partial(
            two_fold_confusion,
            *(rows, labels, groups),
            trees=self.confusion_trees,
            max_rows=self.max_rows,
            min_leaf=self.min_leaf,
            rng=rng,
        )
        classes = len(self.classes_)
        max_nodes = int(self.node_budget * (classes - 1))
        return grow_label_tree(
            classes, confusion, threshold=self.ambiguity_threshold, max_nodes=max_nodes
        )

    def _node_forests(
        self, rows: Binned, labels: np.ndarray, bags: Bags, rng: np.random.Generator
    ) -> Iterator[Forest]:
        grow = partial(grow_forest, max_rows=self.max_rows, min_leaf=self.min_leaf)
        return self._threads()(
            delayed(grow)(rows, node.sides(labels), bags, rng=node_rng)
            for node, node_rng in zip(self.nodes_, rng.spawn(len(self.nodes_)), strict=True)
        )

    def _cross_fit(
        self,
        rows: Binned,
        labels: np.ndarray,
        groups: np.ndarray,
        held_out: np.ndarray,
        rng: np.random.Generator,
    ) -> tuple[np.ndarray, list[Forest]]:
        """One view, and its forests if they are to embed new rows too."""
        bags = BlindBags.deal(
            *(numbered(groups), labels, held_out),
            blocks=self.blocks,
            deals=self.deals,
            trees=self.trees_per_block,
            rng=rng,
        )
        view, forests = np.empty((len(rows), len(self.nodes_)), np.float32), []
        for column, forest in enumerate(self._node_forests(rows, labels, bags, rng)):
            view[:, column] = bags.blind_probability(forest, rows, 1)
            if not self.test_trees:
                forests.append(forest)
        return view, forests
