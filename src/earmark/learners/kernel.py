"""A kernel classifier on one vector for each clip."""

from typing import ClassVar

import numpy as np

from earmark.inputs.copies import ENOUGH_COPIES
from earmark.learners.examples import Examples, chunks, standardised, taking_turns
from earmark.learners.learner import MAIN, Arrays, Job, Scorer, Scores, measure_float_arrays
from earmark.model_size import ModelSize
from earmark.settings import Count, Positive, SystemSettings

# Turns regression scores into logits. It is fixed, so a fold's owe nothing to its test clips.
SCORE_SCALE = 15.0
COPY_WEIGHT = 0.15  # of a degraded copy, beside its original
MEAN_SQUARED_DISTANCE = 3.0  # between clips, in the kernel's units
DIRECTIONS = 512
METRIC_ROWS, ROWS_AT_ONCE = 10_000, 2048


class KernelRidge(SystemSettings):
    """Ridge regression on one-hot labels, with a Gaussian kernel.

    Distances are taken along the inputs' main directions, and shrunk along those in which a class
    varies within itself, such as loudness or the colouring of a location.
    """

    epochs: ClassVar[int] = 1
    may_use_gpu: ClassVar[bool] = False

    shrinkage: Positive
    ridge: Positive
    max_landmarks: Count

    def fit(self, examples: Examples, job: Job) -> Arrays:
        import scipy.linalg

        scaler, rng = examples.scaler(), np.random.default_rng(job.seed)
        views, clips = examples.rows(len(examples) + ENOUGH_COPIES)
        labels, classes = examples.labels[clips], examples.classes
        weights = np.where(views, COPY_WEIGHT, 1)

        def read(rows: np.ndarray) -> np.ndarray:
            return standardised(examples.read(clips[rows], views[rows]), scaler)

        sample = np.sort(rng.permutation(len(clips))[:METRIC_ROWS])
        whitening = self._whitening(read(sample), labels[sample], weights[sample], rng)
        originals = read(np.arange(0, len(examples), len(examples) // METRIC_ROWS + 1)) @ whitening
        squared = 2 * np.vecdot(originals, originals).mean() / MEAN_SQUARED_DISTANCE
        whitening /= np.float32(np.sqrt(squared) + 1e-9)
        landmarks = read(taking_turns(labels, rng, views > 0)[: self.max_landmarks]) @ whitening

        sizes = np.bincount(examples.labels, minlength=classes)  # classes weigh alike
        balance = np.sqrt(weights * sizes.mean() / sizes[labels])[:, None]
        normal = self.ridge * _kernel(landmarks, landmarks)
        normal[np.diag_indices_from(normal)] += 1e-5 * self.ridge + 1e-12 * len(clips)
        moments = np.zeros((len(landmarks), classes))
        for rows in chunks(len(clips), ROWS_AT_ONCE):
            weighted = balance[rows] * _kernel(read(rows) @ whitening, landmarks)
            normal += weighted.T @ weighted
            moments += weighted.T @ (balance[rows] * (np.eye(classes)[labels[rows]] - 1 / classes))
        solved = scipy.linalg.cho_solve(
            scipy.linalg.cho_factor(normal.T, overwrite_a=True), moments
        )
        return scaler | {"whitening": whitening, "landmarks": landmarks, "weights": solved}

    def measure_size(self, arrays: Arrays) -> ModelSize:
        return measure_float_arrays(arrays)

    def restore(self, arrays: Arrays) -> Scorer:
        landmarks = arrays["landmarks"].astype(np.float64)
        # In single precision, the product's rounding depends on a clip's index in the batch.
        whitening = arrays["whitening"].astype(np.float64)

        def score(inputs: np.ndarray) -> Scores:
            points = standardised(inputs, arrays) @ whitening
            return {MAIN: SCORE_SCALE * _kernel(points, landmarks) @ arrays["weights"]}

        return score

    def _whitening(
        self, rows: np.ndarray, labels: np.ndarray, weights: np.ndarray, rng: np.random.Generator
    ) -> np.ndarray:
        """The main directions, times an inverse root of the shrunk covariance within classes."""
        roots = np.sqrt(weights / weights.sum()).astype(np.float32)[:, None]
        rows *= roots
        directions = rng.standard_normal((rows.shape[1], DIRECTIONS), np.float32)
        for _ in range(2):  # subspace iteration
            directions = np.linalg.qr(rows.T @ (rows @ directions) + 1e-3 * directions).Q
        members = roots * (labels[:, None] == np.unique(labels))
        members /= np.linalg.norm(members, axis=0)
        residuals = (rows @ directions).astype(np.float64)
        residuals -= members @ (members.T @ residuals)
        covariance = residuals.T @ residuals + self.shrinkage * np.eye(directions.shape[1])
        return directions @ np.linalg.inv(np.linalg.cholesky(covariance)).T.astype(np.float32)


def _kernel(points: np.ndarray, landmarks: np.ndarray) -> np.ndarray:
    # Squared distances come from a difference of large terms, which needs double precision.
    left, right = np.asarray(points, np.float64), np.asarray(landmarks, np.float64)
    exponents = left @ right.T
    exponents -= np.einsum("ij,ij->i", left, left)[:, None] / 2
    exponents -= np.einsum("ij,ij->i", right, right) / 2
    return np.exp(exponents, out=exponents)
