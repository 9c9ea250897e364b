"""Held-out predictions, and their balanced accuracy."""

from dataclasses import dataclass, fields
from pathlib import Path

import numpy as np

from earmark.corpus.blocks import numbered
from earmark.evaluation.spreadsheet import csv_text, read_csv


@dataclass(frozen=True)
class Predictions:
    """One entry for each test clip of each fold. The fields are the columns of predictions.csv."""

    filename: np.ndarray
    fold: np.ndarray
    scene_label: np.ndarray
    predicted: np.ndarray
    probability: np.ndarray
    identifier: np.ndarray
    device: np.ndarray

    @property
    def correct(self) -> np.ndarray:
        return self.predicted == self.scene_label

    def mean(self, values: np.ndarray, among: np.ndarray | slice = slice(None)) -> float:
        """Average each scene's `values` over the folds that test it, and then the scenes."""
        return float(clip_weights(self.scene_label[among], self.fold[among]) @ values[among])

    def subset(self, chosen: np.ndarray) -> Predictions:
        return Predictions(*(getattr(self, field.name)[chosen] for field in fields(self)))

    def concatenate(self, other: Predictions) -> Predictions:
        names = [field.name for field in fields(self)]
        return Predictions(*(np.concatenate([getattr(self, n), getattr(other, n)]) for n in names))

    def mean_by(self, groups: np.ndarray, values: np.ndarray) -> dict[str, float]:
        return {str(g): self.mean(values, groups == g) for g in dict.fromkeys(groups.tolist())}

    def to_csv(self) -> str:
        columns = {field.name: getattr(self, field.name).tolist() for field in fields(self)}
        return csv_text([columns, *zip(*columns.values(), strict=True)])

    @classmethod
    def read(cls, path: Path) -> Predictions:
        columns = {name: np.array(values) for name, values in read_csv(path).items()}
        return cls(**columns | {"probability": columns["probability"].astype(float)})


def clip_weights(scenes: np.ndarray, folds: np.ndarray) -> np.ndarray:
    """Weights that sum to 1, shared equally among the scenes and then among each one's folds."""
    scenes, folds = numbered(scenes), numbered(folds)
    counts = np.zeros((folds.max() + 1, scenes.max() + 1))
    np.add.at(counts, (folds, scenes), 1)
    fold_counts = np.count_nonzero(counts, axis=0)
    return 1 / (len(fold_counts) * fold_counts[scenes] * counts[folds, scenes])
