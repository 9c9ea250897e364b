"""A training run's batches, its curve, and the checkpoint that lets it resume after a crash."""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from earmark.errors import TrainingError
from earmark.files import read_arrays, write_arrays
from earmark.learners.learner import Arrays, Job

Batches = Iterator[tuple[np.ndarray, np.ndarray]]

CHECKPOINT_SECONDS = 30.0


@dataclass(frozen=True)
class Epochs:
    count: int
    steps: int  # in each epoch
    draw: Callable[[np.random.Generator], Batches]  # the batches of one epoch
    seed: int

    def chance(self, epoch: int) -> np.random.Generator:
        """Each epoch has its own seed, so a resumed run sees what an undisturbed one does."""
        return np.random.default_rng([self.seed, epoch])


class Journal:
    """`saved` is the state that an earlier attempt had after the epochs of `curve`."""

    def __init__(self, job: Job) -> None:
        self._job, self._saved_at = job, time.monotonic()
        self.curve: list[dict[str, float]] = []
        self.saved = read_arrays(job.checkpoint) if job.checkpoint.exists() else {}
        if self.saved:
            names, rows = self.saved["curve_names"].tolist(), self.saved["curve"].tolist()
            self.curve = [dict(zip(names, row, strict=True)) for row in rows]
            job.report(self.curve)

    def add(self, point: dict[str, float], state: Callable[[], Arrays]) -> None:
        if not np.isfinite(point["loss"]):
            epoch = len(self.curve) + 1
            raise TrainingError(f"Training diverged in epoch {epoch}. Lower the learning_rate.")
        self.curve.append(point)
        if time.monotonic() - self._saved_at >= CHECKPOINT_SECONDS:
            curve = {"curve_names": list(point), "curve": [[*p.values()] for p in self.curve]}
            write_arrays(self._job.checkpoint, {**state(), **curve})
            self._saved_at = time.monotonic()
        self._job.report(self.curve)
