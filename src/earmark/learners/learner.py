"""What a learner is: it fits on training arrays, keeps what it learnt as arrays, and scores."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol
from zlib import crc32

import numpy as np

from earmark.learners.examples import Examples
from earmark.model_size import ModelSize

# Everything that a learner has learnt. Plain arrays need no pickle.
Arrays = dict[str, np.ndarray]
# (clips, scenes) logits under MAIN, and under other names any whose accuracy is worth recording.
Scores = dict[str, np.ndarray]
MAIN = "main"
NEEDS = "needs"  # among the arrays: the packages that scoring takes, beyond any model's
Scorer = Callable[[np.ndarray], Scores]


def seed_for(seed: int, *names: object) -> int:
    """An independent seed for each named use of the user's seed."""
    words = [crc32(str(name).encode()) for name in names]
    return int(np.random.SeedSequence([seed, *words]).generate_state(1)[0])


def numbered_weights(weights: Iterable[np.ndarray]) -> Arrays:
    return {f"weight{number}": weight for number, weight in enumerate(weights)}


def measure_float_arrays(arrays: Arrays) -> ModelSize:
    """Return the size of a state whose other arrays are metadata, or a copy such as a graph."""
    return ModelSize.from_arrays(array for array in arrays.values() if array.dtype.kind == "f")


@dataclass(frozen=True)
class Job:
    """The circumstances in which one learner is fitted on one split."""

    split_seed: int  # the same for all of a system's members
    seed: int
    checkpoint: Path
    report: Callable[[list[dict[str, float]]], None]  # takes the curve after each epoch
    is_final: bool = False  # what it learns is to be part of a whole model


class Learner(Protocol):
    @property
    def epochs(self) -> int: ...

    @property
    def may_use_gpu(self) -> bool: ...

    def fit(self, examples: Examples, job: Job) -> Arrays: ...

    def restore(self, arrays: Arrays) -> Scorer: ...

    def measure_size(self, arrays: Arrays) -> ModelSize:
        """Return the size of the fitted values among what `fit` returned."""
