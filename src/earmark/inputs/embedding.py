"""A clip's GLTE image: the embeddings of its six channels, side by side, one byte a value."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any, Literal

import numpy as np
from pydantic import Field

from earmark.inputs.segments import CHANNELS
from earmark.settings import Count, Fraction, Natural, Section, Settings

if TYPE_CHECKING:
    from earmark.glte import GLTE
    from earmark.glte.fitted import Fitted

LEVELS = 254


class GlteSettings(Settings):
    """`views` says what each view is blocked by. The rest are the parameters of `GLTE`."""

    views: Annotated[list[Literal["location", "clip"]], Field(min_length=1)]
    ambiguity_threshold: Fraction
    node_budget: Annotated[float, Field(ge=1, le=100)]
    confusion_trees: Count
    blocks: Annotated[int, Field(ge=2)]
    deals: Count
    trees_per_block: Count
    test_trees: Natural
    max_rows: Annotated[int, Field(ge=10)] | None
    min_leaf: Count

    def for_transformer(self) -> dict[str, Any]:
        return self.model_dump(exclude={"views"})


GLTE_SETTINGS = Section(
    "glte",
    GlteSettings,
    """
glte:
  ambiguity_threshold: 0.2  # 1 gives the plain label tree
  node_budget: 2.0  # the most split nodes, as a multiple of the plain tree's
  fast:
    views: [location, location]  # what each view of the training clips is blocked by
    blocks: 4
    deals: 16
    trees_per_block: 1
    test_trees: 0  # with 0, the views' trees embed the test clips too
    confusion_trees: 10
    max_rows: 4000  # segments that one tree learns from
    min_leaf: 3
  paper:
    views: [location, clip]
    blocks: 10
    deals: 1
    trees_per_block: 200
    test_trees: 200
    confusion_trees: 200
    max_rows: null
    min_leaf: 1
""",
)


@dataclass(frozen=True)
class Channel:
    """One channel of some labelled clips."""

    features: np.ndarray  # (versions, clips, segments, values): the originals, then any copies
    labels: np.ndarray
    locations: np.ndarray

    def fit(self, settings: GlteSettings, seed: int, threads: int) -> tuple[GLTE, np.ndarray]:
        """The channel's transformer, and its views: (views, clips, segments, nodes)."""
        from earmark.glte import GLTE

        glte = GLTE(**settings.for_transformer(), n_jobs=threads, random_state=seed)
        blocked_by = {"location": self.locations, "clip": np.arange(len(self.labels))}
        blockings = [self._per_segment(blocked_by[view]) for view in settings.views]
        views = glte.fit_views(*self._segments(), blockings)
        return glte, self._views(views)

    def audit(self, glte: GLTE, seed: int) -> np.ndarray:
        return self._views([glte.audit(*self._segments(), np.random.default_rng(seed))])[0]

    def fold_views(self, glte: GLTE, tested: Sequence[np.ndarray], seed: int) -> np.ndarray:
        """Section 5 of the report: one more view for each fold, given the clips that it tests."""
        rng, segments = np.random.default_rng(seed), self._segments()
        views = (glte.fold_view(*segments, self._per_segment(clips), rng) for clips in tested)
        return self._views(list(views))

    def _views(self, embeddings: Sequence[np.ndarray]) -> np.ndarray:
        """The originals in each embedding, and then each copy in one of them."""
        images = [_image(embedding, self.features) for embedding in embeddings]
        copies = [images[n % len(images)][n] for n in range(1, len(self.features))]
        return np.array([*(image[0] for image in images), *copies])

    def _segments(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        groups = np.unique(self.locations, return_inverse=True)[1]
        return _rows(self.features), self._per_segment(self.labels), self._per_segment(groups)

    def _per_segment(self, values: np.ndarray) -> np.ndarray:
        return np.tile(np.repeat(values, self.features.shape[2]), len(self.features))


@dataclass(frozen=True)
class Embedder:
    channels: Mapping[str, Fitted]

    def embed(self, features: np.ndarray) -> np.ndarray:
        """(clips, segments, 384) features as (clips, segments, nodes) images."""
        images = [
            embed_channel(g, features[..., CHANNELS[name]]) for name, g in self.channels.items()
        ]
        return np.concatenate(images, axis=-1)

    def agreement(self, images: np.ndarray, labels: np.ndarray) -> float:
        """The share of votes for a segment's own side: the mean over classes and nodes.

        Unlike the share of right majorities, it does not grow with the number of trees.
        """
        rightward = images.mean(axis=1) / LEVELS
        classes = np.unique(labels)
        by_class = np.array([rightward[labels == label].mean(axis=0) for label in classes])
        nodes = [node for glte in self.channels.values() for node in glte.nodes]
        sides = np.array([node.sides(classes) for node in nodes]).T
        return float(np.where(sides == 1, by_class, 1 - by_class)[sides >= 0].mean())

    def label_trees(self) -> dict[str, list[list[tuple[int, ...]]]]:
        return {
            name: [[node.left, node.right] for node in glte.nodes]
            for name, glte in self.channels.items()
        }

    def to_arrays(self) -> dict[str, np.ndarray]:
        return {
            f"{name}.{key}": array
            for name, glte in self.channels.items()
            for key, array in glte.to_arrays().items()
        }

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> Embedder:
        return cls({name: restore_channel(arrays, name) for name in CHANNELS})


def embed_channel(glte: Fitted, features: np.ndarray) -> np.ndarray:
    return _image(glte.embed(_rows(features)), features)


def restore_channel(arrays: Mapping[str, np.ndarray], name: str) -> Fitted:
    from earmark.glte.fitted import Fitted

    own = {key.partition(".")[2]: arrays[key] for key in arrays if key.startswith(f"{name}.")}
    return Fitted.from_arrays(own)


def _rows(features: np.ndarray) -> np.ndarray:
    return features.reshape(-1, features.shape[-1])


def _image(embedding: np.ndarray, features: np.ndarray) -> np.ndarray:
    return np.rint(embedding * LEVELS).astype(np.uint8).reshape(*features.shape[:-1], -1)
