"""A set of audio files, with what is known about each."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from earmark.corpus.read_options import ReadOptions
from earmark.errors import LimitError

MAX_FILES = 500_000
MAX_CLIPS = 500_000
MAX_SCENES = 200
MAX_FOLDS = 50
DROPPED = ""  # in place of a scene


@dataclass(frozen=True)
class Recording:
    """One audio file. Whatever is unknown is empty."""

    filename: str  # its name in the corpus
    path: Path  # where it is now
    scene: str = ""
    identifier: str = ""
    device: str = ""
    span: tuple[float, float] | None = None  # the seconds that count, of the file named `origin`
    origin: str = ""
    group: str = ""  # the location that it was linked to, or that was inferred
    parts: tuple[tuple[float, float, str], ...] = ()  # stretches that were given another scene
    imported_scene: str = ""  # its label when it was imported, if that has been changed since
    aliases: tuple[str, ...] = ()  # other names of its location, which are not stored
    channel_count: int = 0  # of the file that its span was cut from, which is not stored

    @property
    def location_names(self) -> tuple[str, ...]:
        """Every declared name of its location."""
        return (self.identifier, *self.aliases) if self.identifier else self.aliases

    @property
    def location(self) -> str:
        return self.group or self.identifier or self.origin or self.filename

    def scene_at(self, seconds: float) -> str:
        scenes = [scene for start, stop, scene in self.parts if start <= seconds < stop]
        return scenes[-1] if scenes else self.scene


@dataclass(frozen=True)
class Split:
    """File names on each side. The official folds are not always a partition."""

    train: frozenset[str]
    test: frozenset[str]


@dataclass(frozen=True)
class RecordingSet:
    recordings: tuple[Recording, ...]
    folds: dict[str, Split] = field(default_factory=dict)
    is_synthetic: bool = False
    notes: tuple[str, ...] = ()  # what was passed over in reading it
    rules: tuple[str, ...] = ()  # the columns and directories that it was read by
    unused: Mapping[Path, str] = field(default_factory=dict)  # unlisted audio, and its name there
    location_rule: str = "the listing"
    dropped: Mapping[str, str] = field(default_factory=dict)  # files, each with its audio's digest
    # The dropped files that are still stored, in their folds. They are scored, never trained on.
    withheld: RecordingSet | None = None
    renamed_scenes: Mapping[str, str] = field(default_factory=dict)  # from each former name
    read_options: ReadOptions = field(default_factory=ReadOptions)

    def __post_init__(self) -> None:
        refuse_past(MAX_FILES, len(self.recordings), "files")
        refuse_past(MAX_SCENES, len(self.scenes), "scenes")
        refuse_past(MAX_FOLDS, len(self.folds), "folds")

    @property
    def scenes(self) -> list[str]:
        return sorted({recording.scene for recording in self.recordings} - {""})

    @property
    def has_locations(self) -> bool:
        return all(recording.identifier for recording in self.recordings)

    @property
    def has_inferred_locations(self) -> bool:
        return not self.has_locations and all(r.identifier or r.group for r in self.recordings)

    def without(self, filenames: Collection[str]) -> RecordingSet:
        gone = frozenset(filenames)
        return replace(
            self,
            recordings=tuple(r for r in self.recordings if r.filename not in gone),
            folds={name: Split(s.train - gone, s.test - gone) for name, s in self.folds.items()},
        )

    def withhold_dropped(self) -> RecordingSet:
        """Move the recordings that are listed in `dropped` to `withheld`."""
        corpus = self.with_withheld()
        kept = [r.filename for r in corpus.recordings if r.filename not in corpus.dropped]
        rest = corpus.without(kept)
        withheld = RecordingSet(rest.recordings, rest.folds) if rest.recordings else None
        return replace(corpus.without(corpus.dropped), withheld=withheld)

    def with_withheld(self) -> RecordingSet:
        """Return the set with its withheld recordings back among the others."""
        if not self.withheld:
            return self
        recordings = sorted(self.recordings + self.withheld.recordings, key=lambda r: r.filename)
        folds = {}
        for name, split in self.folds.items():
            other = self.withheld.folds[name]
            folds[name] = Split(split.train | other.train, split.test | other.test)
        return replace(self, recordings=tuple(recordings), folds=folds, withheld=None)


def partition(fold_of_file: dict[str, int]) -> dict[str, Split]:
    """Folds that each test their own files and train on all the others."""
    numbers = sorted(set(fold_of_file.values()))
    refuse_past(MAX_FOLDS, len(numbers), "folds")
    everything = frozenset(fold_of_file)
    tests = {n: frozenset(f for f, fold in fold_of_file.items() if fold == n) for n in numbers}
    return {f"fold{number}": Split(everything - test, test) for number, test in tests.items()}


def locations_per_scene(recordings: Iterable[Recording]) -> Counter[str]:
    return Counter(scene for scene, _ in {(r.scene, r.location) for r in recordings})


def refuse_past(limit: int, count: int, things: str) -> None:
    if count > limit:
        raise LimitError(f"The corpus has {count:,} {things}, and the limit is {limit:,}.")
