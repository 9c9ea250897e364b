"""The development set's clips and splits, as the `index` stage lists them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from earmark.errors import ParamsError, reading, some
from earmark.files import read_json
from earmark.project.layout import FULL, Project
from earmark.project.params import ProjectParams


@dataclass(frozen=True)
class Index:
    corpus_hash: str
    is_synthetic: bool
    has_locations: bool
    has_inferred_locations: bool
    shortcut_accuracy: dict[str, dict[str, float]]  # by fold, then by scene
    shortcuts: list[str]  # the files' properties that give scenes away
    has_silence: bool  # some file is digital silence
    band: float  # the highest frequency of a usual clip
    files: dict[str, int]  # how many clips each is cut into, in the clips' order
    clips: dict[str, list[str]]  # columns: filename, scene, location and device
    splits: dict[str, dict[str, list[int]]]  # the clips on each side
    imported_scenes: list[str]  # each clip's label when it was imported
    deleted_file_count: int  # dropped files that an earlier release did not keep

    @classmethod
    def read(cls, project: Project, params: ProjectParams) -> Index:
        with reading(project.index, "Run `dvc repro`."):
            index = cls(**read_json(project.index))
        if unknown := [fold for fold in params.folds if fold not in index.folds]:
            known = some(index.folds)
            raise ParamsError(f"data.folds has {some(unknown)}, but the corpus has {known}.")
        return index

    @property
    def folds(self) -> list[str]:
        return [name for name in self.splits if name != FULL]

    @cached_property
    def scenes(self) -> list[str]:
        return sorted(set(self.column("scene")[self.train(FULL)].tolist()))

    @cached_property
    def labels(self) -> np.ndarray:
        """Each clip's index in `scenes`. That of a dropped clip has no meaning."""
        return np.searchsorted(self.scenes, self.clips["scene"])

    def column(self, name: str) -> np.ndarray:
        return np.array(self.clips[name])

    def train(self, split: str) -> np.ndarray:
        return np.array(self.splits[split]["train"], np.intp)

    def test(self, split: str) -> np.ndarray:
        return np.array(self.splits[split]["test"], np.intp)

    def dropped(self, split: str) -> np.ndarray:
        """Return the clips that the split would test if they had not been dropped."""
        return np.array(self.splits[split].get("dropped", []), np.intp)

    def scored(self, split: str) -> np.ndarray:
        """Return the clips that the split's model predicts: its test clips, then its dropped."""
        return np.concatenate([self.test(split), self.dropped(split)])
