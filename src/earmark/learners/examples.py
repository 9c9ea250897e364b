"""A split's training clips, which are all that fitting code is handed."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from earmark.inputs.input import ABSENT

CHUNK_CLIPS = 64


@dataclass(frozen=True)
class Examples:
    """Labelled clips in one or more views. They stay on disk until a batch is read."""

    _fetch: Callable[[int, int], np.ndarray]  # one of these clips in one view, and no other clip
    _clips: np.ndarray
    _is_present: np.ndarray  # (views, clips)
    labels: np.ndarray
    locations: np.ndarray
    classes: int

    @classmethod
    def of(cls, views: Sequence[np.ndarray], rows: np.ndarray, *facts: Any) -> Examples:
        """Of these rows in all views, or in each, with their labels, locations and classes."""
        rows = np.broadcast_to(rows, (len(views), rows.shape[-1]))

        def fetch(view: int, clip: int) -> np.ndarray:
            view = 0 if rows[view, clip] == ABSENT else view
            return views[view][rows[view, clip]]

        return cls(fetch, np.arange(rows.shape[1]), rows != ABSENT, *facts)

    @property
    def views(self) -> int:
        """A clip that one of them lacks is read in the first."""
        return len(self._is_present)

    def __len__(self) -> int:
        return len(self._clips)

    @property
    def shape(self) -> tuple[int, ...]:
        return self._fetch(0, 0).shape

    def read(self, clips: np.ndarray, views: np.ndarray | int = 0) -> np.ndarray:
        pairs = np.broadcast(views, self._clips[clips])
        return np.array([self._fetch(view, clip) for view, clip in pairs], np.float32)

    def rows(self, most: int) -> tuple[np.ndarray, np.ndarray]:
        """Views and clips: each clip's first view, and then others, up to `most` in all."""
        rest = np.random.default_rng(0).permutation(np.flatnonzero(self._is_present)[len(self) :])
        rows = np.r_[np.arange(len(self)), np.sort(rest[: max(most - len(self), 0)])]
        return np.divmod(rows, len(self))

    def subset(self, chosen: np.ndarray) -> Examples:
        return replace(
            self,
            _clips=self._clips[chosen],
            _is_present=self._is_present[:, chosen],
            labels=self.labels[chosen],
            locations=self.locations[chosen],
        )

    def chunks(self) -> Iterator[np.ndarray]:
        """The clips' numbers in order, a few at a time."""
        return chunks(len(self), CHUNK_CLIPS)

    def steps(self, batch_size: int) -> int:
        return -(-len(self) // batch_size)

    def shuffled(
        self, batch_size: int, rng: np.random.Generator
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """One epoch of inputs and one-hot targets, with one view of each clip."""
        targets = np.eye(self.classes, dtype=np.float32)
        for clips in np.array_split(rng.permutation(len(self)), self.steps(batch_size)):
            views = rng.integers(self.views, size=len(clips))
            yield self.read(clips, views), targets[self.labels[clips]]

    def scaler(self) -> dict[str, np.ndarray]:
        """The mean and deviation of each column, for `standardised`."""
        total = squares = np.zeros(self.shape[-1])
        for clips in self.chunks():
            rows = self.read(clips).reshape(-1, self.shape[-1]).astype(np.float64)
            total, squares = total + rows.sum(axis=0), squares + np.square(rows).sum(axis=0)
        count = len(self) * np.prod(self.shape[:-1])
        deviation = np.sqrt(np.maximum(squares / count - (total / count) ** 2, 0))
        # A column that is all but constant here must not blow up on new audio.
        deviation = np.maximum(deviation, 0.05 * deviation.mean() + 1e-6)
        return {"mean": (total / count).astype("f4"), "deviation": deviation.astype("f4")}


def standardised(inputs: np.ndarray, scaler: dict[str, np.ndarray]) -> np.ndarray:
    return (inputs - scaler["mean"]) / scaler["deviation"]


def chunks(count: int, size: int) -> Iterator[np.ndarray]:
    """The numbers below `count`, in even runs of at most `size`."""
    return iter(np.array_split(np.arange(count), -(-count // size)))


def taking_turns(
    labels: np.ndarray, rng: np.random.Generator, is_late: np.ndarray | bool = False
) -> np.ndarray:
    """The rows in a random order in which the classes take turns, each with its late rows last."""
    order = np.lexsort((rng.random(len(labels)) + is_late, labels))
    turns = np.arange(len(labels)) - np.searchsorted(labels[order], labels[order])
    return order[np.argsort(turns, kind="stable")]
