"""GLTE as an input: cross-fitted views for training, and an embedder for new clips."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from earmark.errors import reading
from earmark.files import read_arrays, read_json
from earmark.inputs.embedding import GLTE_SETTINGS, LEVELS, Embedder
from earmark.inputs.input import SPLIT_KEYS, Extracts, Input, Stored, mapped
from earmark.inputs.segments import CHANNELS, SEGMENTS
from earmark.model_size import ModelSize
from earmark.settings import Params, Section, Settings

VIEWS, TEST, SUMMARY = "views.npy", "test.npy", "summary.json"
COPIES = "copies"


@dataclass(frozen=True)
class Views:
    """`base` has the label trees. Views that have one add to its views."""

    kind: str
    base: Views | None = None
    variant: str = ""  # COPIES, if the training clips have degraded ones
    needs_audio: ClassVar[bool] = False
    section: ClassVar[Section[Settings]] = GLTE_SETTINGS

    @property
    def name(self) -> str:
        return f"{self.kind}_{self.variant}".rstrip("_")

    @property
    def features(self) -> Input:
        return SEGMENTS.with_copies() if self.variant else SEGMENTS

    @property
    def embedder_file(self) -> str:
        return f"embedder_{self.variant}".rstrip("_") + ".npz"

    @property
    def sources(self) -> Sequence[Input]:
        return [self.base or self.features]

    @property
    def keys(self) -> list[str]:
        return [*SPLIT_KEYS, GLTE_SETTINGS.name]

    @property
    def command(self) -> str:
        return f"{self.kind} {self.variant}".rstrip()

    @property
    def code(self) -> list[Path]:
        return [Path(__file__)]

    def output(self, work: Path) -> Path:
        return work / self.name

    def training(self, work: Path, split: str, clips: np.ndarray) -> Stored:
        views = [view for folder in self._folders(work, split) for view in mapped(folder / VIEWS)]
        return views, np.arange(len(clips))

    def test(self, work: Path, split: str, clips: np.ndarray) -> Stored:
        return [mapped(self._folders(work, split)[0] / TEST)], np.arange(len(clips))

    def fitted_files(self, work: Path, split: str) -> list[Path]:
        return [self._folders(work, split)[0] / self.embedder_file]

    def report(self, work: Path, split: str) -> dict[str, Any]:
        summaries = [read_json(folder / SUMMARY) for folder in self._folders(work, split)]
        return summaries[0] | {"views": [view for each in summaries for view in each["views"]]}

    def restore(self, model: Path) -> Callable[[Extracts], np.ndarray]:
        embedder = self.read_embedder(model)
        return lambda extracts: embedder.embed(extracts[SEGMENTS.name])

    def measure_size(self, model: Path, params: Params) -> ModelSize:
        return ModelSize.from_arrays(read_arrays(model / self.embedder_file).values())

    def stand_in(self, extracts: Extracts, scenes: int) -> np.ndarray:
        shape = *extracts[SEGMENTS.name].shape[:2], len(CHANNELS) * (scenes - 1)
        return np.random.default_rng(0).integers(LEVELS, size=shape, dtype=np.uint8)

    def with_copies(self) -> Views:
        return Views(self.kind, self.base and self.base.with_copies(), COPIES)

    def read_embedder(self, folder: Path) -> Embedder:
        with reading(path := folder / self.embedder_file):
            return Embedder.from_arrays(read_arrays(path))

    def _folders(self, work: Path, split: str) -> list[Path]:
        return [each.output(work) / split for each in (self.base, self) if each]


GLTE_VIEWS = Views("glte")
GLTE_PLUS_VIEWS = Views("glte_plus", GLTE_VIEWS)
