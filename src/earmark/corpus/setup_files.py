"""The files in which a stored set keeps what the DCASE layout has no column for."""

import csv
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from earmark.corpus.read_options import ReadOptions
from earmark.corpus.recordings import Recording, RecordingSet, Split
from earmark.errors import reading

READ_OPTIONS = "read_options.json"


@dataclass(frozen=True)
class Table:
    """A tab-separated file that exists only if it has rows."""

    filename: str
    columns: tuple[str, ...]

    def write(self, directory: Path, rows: Sequence[Sequence[str]]) -> None:
        if rows:
            write_rows(directory / self.filename, [self.columns, *rows])

    def read(self, directory: Path) -> list[list[str]]:
        """Return its rows, or none if a user's file with another header has its name."""
        header, *rows = read_rows(directory / self.filename) or [[]]
        return rows if tuple(header) == self.columns else []


GROUPS = Table("groups.csv", ("filename", "location"))
PARTS = Table("parts.csv", ("filename", "start", "end", "scene_label"))
DROPPED = Table("dropped.csv", ("filename", "digest"))
IMPORTED_LABELS = Table("imported_labels.csv", ("filename", "scene_label"))
RENAMED_SCENES = Table("renamed_scenes.csv", ("old_name", "new_name"))
WITHHELD = Table(
    "withheld.csv", ("filename", "scene_label", "identifier", "source_label", "train", "test")
)


def write_additions(corpus: RecordingSet, directory: Path) -> None:
    recordings = corpus.with_withheld().recordings
    GROUPS.write(directory, [(r.filename, r.group) for r in recordings if r.group])
    parts = [(r.filename, *map(str, part)) for r in recordings for part in r.parts]
    PARTS.write(directory, parts)
    relabelled = [(r.filename, r.imported_scene) for r in recordings if r.imported_scene]
    IMPORTED_LABELS.write(directory, relabelled)
    DROPPED.write(directory, sorted(corpus.dropped.items()))
    RENAMED_SCENES.write(directory, sorted(corpus.renamed_scenes.items()))
    if corpus.withheld:
        WITHHELD.write(directory, _format_withheld(corpus.withheld))
    if corpus.read_options != ReadOptions():
        directory.mkdir(parents=True, exist_ok=True)
        text = corpus.read_options.model_dump_json(indent=2)
        (directory / READ_OPTIONS).write_text(text + "\n", encoding="utf-8", newline="\n")


def with_additions(corpus: RecordingSet, directory: Path) -> RecordingSet:
    """Return `corpus` with what `write_additions` stored in `directory`."""
    groups = dict(GROUPS.read(directory))
    imported_scenes = dict(IMPORTED_LABELS.read(directory))
    parts = defaultdict(list)
    for filename, start, end, scene in PARTS.read(directory):
        parts[filename].append((float(start), float(end), scene))

    def complete(subset: RecordingSet) -> RecordingSet:
        recordings = tuple(
            replace(
                recording,
                group=groups.get(recording.filename, ""),
                parts=tuple(parts[recording.filename]),
                imported_scene=imported_scenes.get(recording.filename, ""),
            )
            for recording in subset.recordings
        )
        return replace(subset, recordings=recordings)

    withheld = _read_withheld(directory, list(corpus.folds))
    return replace(
        complete(corpus),
        withheld=complete(withheld) if withheld.recordings else None,
        dropped=dict(DROPPED.read(directory)),
        renamed_scenes=dict(RENAMED_SCENES.read(directory)),
        read_options=_read_options(directory / READ_OPTIONS),
    )


def write_rows(path: Path, rows: Iterable[Sequence[str]]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, delimiter="\t", lineterminator="\n").writerows(rows)


def read_rows(path: Path) -> list[list[str]]:
    if not path.is_file():
        return []
    with path.open(encoding="utf-8", errors="replace", newline="") as file:
        return list(csv.reader(file, delimiter="\t"))


def _format_withheld(withheld: RecordingSet) -> list[tuple[str, ...]]:
    rows: list[tuple[str, ...]] = []
    for recording in withheld.recordings:
        filename = recording.filename
        train = " ".join(name for name, split in withheld.folds.items() if filename in split.train)
        test = " ".join(name for name, split in withheld.folds.items() if filename in split.test)
        rows.append(
            (filename, recording.scene, recording.identifier, recording.device, train, test)
        )
    return rows


def _read_withheld(directory: Path, fold_names: Sequence[str]) -> RecordingSet:
    recordings = []
    train_files = defaultdict(set)
    test_files = defaultdict(set)
    for filename, scene, identifier, device, train, test in WITHHELD.read(directory):
        recordings.append(
            Recording(filename, directory.parent / filename, scene, identifier, device)
        )
        for name in train.split():
            train_files[name].add(filename)
        for name in test.split():
            test_files[name].add(filename)
    folds = {
        name: Split(frozenset(train_files[name]), frozenset(test_files[name]))
        for name in fold_names
    }
    return RecordingSet(tuple(recordings), folds)


def _read_options(path: Path) -> ReadOptions:
    if not path.is_file():
        return ReadOptions()
    with reading(path, "Restore it with `dvc checkout --force`."):
        return ReadOptions.model_validate_json(path.read_bytes())
