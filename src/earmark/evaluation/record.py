"""The complete record of one trained system. MLflow is filled from it, and models carry it."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from earmark.corpus.shortcuts import warning
from earmark.errors import ModelNotFoundError, reading, refuse_newer
from earmark.files import read_json
from earmark.hashing import fingerprint
from earmark.systems.storage import PACKAGED, read_manifest

RECORD = "record.json"
IMPORTED_ACCURACY = "imported_accuracy"


def conditions_key(params: Mapping[str, Any], corpus: str, hashes: Mapping[str, str | None]) -> str:
    """A key made from all that a project decides about a run: its params, corpus and code."""
    return fingerprint([params, corpus, *map(hashes.get, ("corpus", "code", "scoring"))])


def _part(count: int, whole: int, thing: str) -> str:
    return (
        f"{count} of {whole} {thing}s" if count < whole else f"{count} {thing}" + "s" * (count > 1)
    )


class Corpus(BaseModel):
    name: str
    hash: str  # DVC's, of the development set
    folds: list[str]
    clip_seconds: float
    clips: int
    scenes: list[str]
    is_synthetic: bool
    has_locations: bool
    # The first release did not record the rest.
    has_inferred_locations: bool = False
    all_folds: int = 0
    tested_clips: int = 0
    tested_scenes: int = 0
    shortcut_accuracy: float = 0
    shortcuts: list[str] = []  # the files' properties that give scenes away
    # Edits since the import.
    relabelled_clips: int = 0
    dropped_clips: int = 0
    deleted_files: int = 0  # dropped by an earlier release, which did not keep their audio

    @property
    def is_edited(self) -> bool:
        return bool(self.relabelled_clips or self.dropped_clips)

    @property
    def edits(self) -> str:
        return f"{self.relabelled_clips} relabelled, {self.dropped_clips} dropped"

    @property
    def is_trial(self) -> bool:
        """Whether its score leaves out folds or scenes, and so is not the development score."""
        return len(self.folds) < self.all_folds or 0 < self.tested_scenes < len(self.scenes)

    @property
    def tested(self) -> str:
        """What the score rests on."""
        if not self.tested_clips:
            return _part(len(self.folds), self.all_folds, "fold")
        clips = _part(self.tested_clips, self.clips, "clip")
        scenes = _part(self.tested_scenes, len(self.scenes), "scene")
        return f"{clips}, {scenes}, {_part(len(self.folds), self.all_folds, 'fold')}"

    @property
    def flags(self) -> dict[str, bool]:
        return {
            "synthetic": self.is_synthetic,
            "locations_known": self.has_locations,
            "locations_inferred": self.has_inferred_locations,
            "trial": self.is_trial,
        }

    @property
    def test_key(self) -> str:
        """Equal for runs that were tested on the same clips, and so can be ranked together."""
        return fingerprint([self.hash, sorted(self.folds), self.clip_seconds])

    @property
    def caveats(self) -> list[str]:
        caveats = {
            "The audio is synthetic.": self.is_synthetic,
            "This score covers only a part of the corpus.": self.is_trial,
            "Locations were inferred by clustering.": self.has_inferred_locations,
            "Locations are unknown, so each file counts as its own and scores may be optimistic.": (
                not (self.has_locations or self.has_inferred_locations)
            ),
            f"{self.deleted_files} dropped files are gone, so no score covers them.": (
                bool(self.deleted_files)
            ),
            warning(self.shortcuts, self.shortcut_accuracy): bool(self.shortcuts),
        }
        return [caveat for caveat, applies in caveats.items() if applies]


@dataclass(frozen=True)
class Score:
    """An accuracy with what it rests on. Every command, tag and submission formats this."""

    corpus: Corpus
    accuracy: float
    imported_accuracy: float | None  # on the clips and labels as imported, if they were edited

    @property
    def kind(self) -> str:
        return "trial" if self.corpus.is_trial else "development"

    @property
    def edit_summary(self) -> str:
        """The sentence that must accompany the accuracy of an edited corpus, or else nothing."""
        if self.imported_accuracy is None:
            return ""
        return f"As imported: {self.imported_accuracy:.1%} (since then, {self.corpus.edits})."

    @property
    def tags(self) -> dict[str, str]:
        tags = {f"{self.kind}_accuracy": f"{self.accuracy:.4f}", "tested": self.corpus.tested}
        if self.imported_accuracy is not None:
            tags |= {IMPORTED_ACCURACY: f"{self.imported_accuracy:.4f}", "edits": self.corpus.edits}
        return tags

    def __str__(self) -> str:
        name = "trial accuracy" if self.corpus.is_trial else "accuracy"
        sentence = f"{name} {self.accuracy:.1%} on {self.corpus.name} ({self.corpus.tested})."
        return f"{sentence} {self.edit_summary}".rstrip()


class Agreement(BaseModel):
    """The share of a label tree's votes that put a segment on its class's side."""

    views: list[float]
    test: float | None
    audit: float | None = None  # of the training clips, by trees that never saw their location


class Plan(BaseModel):
    """What is known of a run before it trains."""

    recipe: str  # a key made from everything that goes into training
    system: str
    title: str
    summary: str
    params: dict[str, Any]
    corpus: Corpus
    commit: str
    is_dirty: bool
    hashes: dict[str, str]
    outside_data: list[str] = []  # the pretrained models in it

    @property
    def variant(self) -> dict[str, Any]:
        """What runs share if they differ only in their seed."""
        settings = {name: value for name, value in self.params.items() if name != "seed"}
        return settings | {"code": self.hashes["code"][:8]}


class Training(Plan):
    """What training adds."""

    curves: dict[str, dict[str, list[dict[str, float]]]]  # by split, then member
    seconds: dict[str, float]  # by split
    device: str
    model_bytes: int
    model_parameters: int  # up to 0.2.0, only those of networks and of the last layer of kernels
    parameter_bytes: int = 0
    agreement: dict[str, Agreement]  # by split; empty without GLTE

    @property
    def size_metrics(self) -> dict[str, int]:
        """Empty for a record from 0.2.0 or earlier, whose count is incomplete."""
        if not self.parameter_bytes:
            return {}
        return {"parameter_count": self.model_parameters, "parameter_bytes": self.parameter_bytes}

    @property
    def model_key(self) -> str:
        return fingerprint([self.recipe, self.hashes["weights"]])


class Record(Training):
    format: int = 1
    metrics: dict[str, float]
    fold_metrics: dict[str, dict[str, float]]
    scene_accuracy: dict[str, float]
    device_accuracy: dict[str, float]

    @property
    def key(self) -> str:
        """Equal for records that say the same of the same model."""
        if "scoring" not in self.hashes:  # as the first release knew its runs
            return self.model_key
        return fingerprint([self.model_key, self.conditions, self.metrics, self.fold_metrics])

    @property
    def score(self) -> Score:
        return Score(self.corpus, self.metrics["accuracy"], self.metrics.get(IMPORTED_ACCURACY))

    @property
    def conditions(self) -> str:
        return conditions_key(self.params, self.corpus.name, self.hashes)

    @classmethod
    def of_package(cls, package: Path) -> Record:
        if not (package / PACKAGED / RECORD).exists():
            raise ModelNotFoundError(f"{package} is not a registered or exported Earmark model.")
        read_manifest(package / PACKAGED)
        return cls.read(package / PACKAGED / RECORD)

    @classmethod
    def read(cls, path: Path) -> Record:
        with reading(path, "Restore it from a backup, or with `dvc checkout --force`."):
            return cls.parse(path)

    @classmethod
    def parse(cls, path: Path) -> Record:
        content = read_json(path)
        refuse_newer("A run's record", content["format"], cls.model_fields["format"].default)
        return cls.model_validate(content)
