"""The learners of the 2017 report: a pooling network, and then a linear SVM on what it pools."""

from abc import abstractmethod
from itertools import islice
from typing import Annotated, ClassVar

import numpy as np
from pydantic import Field

from earmark.learners.epochs import Batches, Epochs
from earmark.learners.examples import CHUNK_CLIPS, Examples, chunks, standardised, taking_turns
from earmark.learners.learner import (
    MAIN,
    Arrays,
    Job,
    Scorer,
    Scores,
    measure_float_arrays,
    numbered_weights,
)
from earmark.learners.pooling import Pooled, Weights
from earmark.learners.pooling.attention import attend
from earmark.learners.svm import fit_svm
from earmark.model_size import ModelSize
from earmark.settings import Count, Positive, Rate, SystemSettings, Weight

# Turns SVM margins into logits. It is fixed, so a fold's probabilities owe nothing to its test.
MARGIN_SCALE = 3.0
INPUT_DEVIATION = 0.25  # about that of raw probabilities, which the report's L2 weight is set for
DIRECTIONS, FEWEST_DIRECTIONS, DIRECTION_CLIPS = "directions", 32, 300
FEWEST_SEGMENTS = 16  # of a clip in a batch
AMPLE_SVM_ROWS = 4000  # up to which the SVM sees a second view of each clip
MOST_SVM_ROWS = 20_000

Share = Annotated[Positive, Field(le=1)]
Shapes = list[tuple[int, ...]]


class PoolingNetwork(SystemSettings):
    may_use_gpu: ClassVar[bool] = False

    epochs: Count
    batch_size: Count
    learning_rate: Positive
    cosine_decay: bool
    filters: Count
    dropout: Rate
    l2: Weight
    svm_c: Positive
    column_share: Share = 1
    time_share: Share = 1
    epoch_segments: Count | None = None

    @abstractmethod
    def pool(self, weights: Weights, images: np.ndarray) -> Pooled: ...

    @abstractmethod
    def shapes(self, columns: int, classes: int) -> Shapes:
        """Of the pooling's weights, and then of the softmax layer's."""

    def fit(self, examples: Examples, job: Job) -> Arrays:
        from earmark.learners.pooling.descent import Descent

        rng = np.random.default_rng(job.seed)
        reading, steps = self._reading(examples, rng), examples.steps(self.batch_size)
        segments, columns = _read(examples.read(np.arange(1)), reading).shape[1:]
        if self.epoch_segments:
            steps = min(steps, -(-self.epoch_segments // (self.batch_size * segments)))
        stretch = min(max(round(self.time_share * segments), FEWEST_SEGMENTS), segments)

        def batches(rng: np.random.Generator) -> Batches:
            for images, targets in islice(examples.shuffled(self.batch_size, rng), steps):
                start = rng.integers(segments - stretch + 1)
                yield _read(images[:, start : start + stretch], reading), targets

        shapes = self.shapes(columns, examples.classes)
        descent = Descent(self.pool, self.dropout, self.l2, self.learning_rate, self.cosine_decay)
        weights = descent.train(shapes, Epochs(self.epochs, steps, batches, job.seed), job)
        clips, views = _svm_rows(examples, rng)
        pooled = [
            self.pool(weights[:-2], _read(examples.read(clips[rows], views[rows]), reading))[0]
            for rows in chunks(len(clips), CHUNK_CLIPS)
        ]
        svm = fit_svm(np.concatenate(pooled), examples.labels[clips], c=self.svm_c)
        return reading | numbered_weights(weights) | svm

    def measure_size(self, arrays: Arrays) -> ModelSize:
        return measure_float_arrays(arrays)

    def restore(self, arrays: Arrays) -> Scorer:
        *own, matrix, bias = (array for name, array in arrays.items() if name.startswith("weight"))

        def score(images: np.ndarray) -> Scores:
            pooled, _ = self.pool(own, _read(images, arrays))
            svm = MARGIN_SCALE * (pooled @ arrays["svm_weights"] + arrays["svm_bias"])
            return {MAIN: svm, "svm": svm, "softmax": pooled @ matrix + bias}

        return score

    def _reading(self, examples: Examples, rng: np.random.Generator) -> Arrays:
        """The scaler, and the main directions: the six channels say much the same."""
        scaler = examples.scaler()
        scaler["deviation"] /= np.float32(INPUT_DEVIATION)
        columns = examples.shape[-1]
        if (kept := max(round(self.column_share * columns), FEWEST_DIRECTIONS)) >= columns:
            return scaler
        sample = examples.read(taking_turns(examples.labels, rng)[:DIRECTION_CLIPS])
        rows = standardised(sample, scaler).reshape(-1, columns)
        main = np.linalg.eigh(rows.T @ rows).eigenvectors[:, -kept:]
        # Adam steps every weight alike, so each column should have its share of the variance.
        turn = np.linalg.qr(rng.standard_normal((kept, kept), np.float32)).Q
        return scaler | {DIRECTIONS: main @ turn}


class Cnn(PoolingNetwork):
    widths: Annotated[list[Count], Field(min_length=1)]

    def pool(self, weights: Weights, images: np.ndarray) -> Pooled:
        from earmark.learners.pooling.one_max import one_max

        return one_max(weights, images)

    def shapes(self, columns: int, classes: int) -> Shapes:
        kernels: Shapes = [(width, columns, self.filters) for width in self.widths]
        size = len(self.widths) * self.filters
        return [*kernels, (size,), (size, classes), (classes,)]


class AttentiveCnn(PoolingNetwork):
    width: Count
    attention_size: Count

    def pool(self, weights: Weights, images: np.ndarray) -> Pooled:
        return attend(weights, images)

    def shapes(self, columns: int, classes: int) -> Shapes:
        filters, size = self.filters, self.attention_size
        attention: Shapes = [(filters, size), (size,), (size, 1)]
        return [
            (self.width, columns, filters),
            (filters,),
            *attention,
            (filters, classes),
            (classes,),
        ]


def _read(images: np.ndarray, reading: Arrays) -> np.ndarray:
    images = standardised(images, reading)
    return np.tensordot(images, reading[DIRECTIONS], 1) if DIRECTIONS in reading else images


def _svm_rows(examples: Examples, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Their clips and their views."""
    ample = max(len(examples), AMPLE_SVM_ROWS)
    count = min(len(examples) * min(examples.views, 2), ample, MOST_SVM_ROWS)
    clips = np.resize(taking_turns(examples.labels, rng), count)
    return clips, (clips + np.arange(count) // len(examples)) % examples.views
