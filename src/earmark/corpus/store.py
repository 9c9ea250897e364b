"""Write a set in the DCASE layout, which `read_source` reads back."""

import os
import shutil
from collections.abc import Sequence
from pathlib import Path

from tqdm import tqdm

from earmark.corpus.dcase_layout import SETUP
from earmark.corpus.recordings import Recording, RecordingSet
from earmark.corpus.setup_files import read_rows, write_additions, write_rows
from earmark.corpus.source_reader import SKIPPED
from earmark.corpus.sources import SYNTHETIC_MARK
from earmark.errors import DiskSpaceError

LISTING = "meta.csv"
COLUMNS = ["filename", "scene_label", "identifier", "source_label"]


def store_set(corpus: RecordingSet, folder: Path, *, ours: Sequence[Path]) -> None:
    """Copy the audio and write the listings.

    Files below the folders in `ours` are linked. A user's originals never are, because DVC makes
    what it caches read-only.
    """
    recordings = corpus.with_withheld().recordings
    paths = (recording.path for recording in recordings)
    theirs = {p for p in paths if p.is_symlink() or not any(map(p.resolve().is_relative_to, ours))}
    folder.mkdir(parents=True)
    need_space(folder, sum(path.stat().st_size for path in theirs))
    for recording in tqdm(recordings, "Copying audio", unit="file", delay=2):
        target = folder / recording.filename
        target.parent.mkdir(parents=True, exist_ok=True)
        (shutil.copyfile if recording.path in theirs else link_or_copy)(recording.path, target)

    rows = [(r.filename, r.scene, r.identifier, r.device) for r in corpus.recordings]
    write_rows(folder / LISTING, [COLUMNS, *rows])
    for name, split in corpus.folds.items():
        for side, filenames in ("train", split.train), ("test", split.test):
            lines = [[filename] for filename in ["filename", *sorted(filenames)]]
            write_rows(folder / SETUP / f"{name}_{side}.csv", lines)
    write_additions(corpus, folder / SETUP)
    if corpus.is_synthetic:
        mark_synthetic(folder)


def stored_files(folder: Path, *, has_folds: bool) -> list[Path]:
    """The files that `store_set` would have written, if the folder has its form of listing."""
    header, *rows = read_rows(folder / LISTING) or [[]]
    if header != COLUMNS:
        return []
    names = [LISTING, SYNTHETIC_MARK, *(row[0] for row in rows if row)]
    lists = [p for side in ("train", "test") for p in folder.glob(f"{SETUP}/fold*_{side}.csv")]
    files = [folder / name for name in names] + (lists if has_folds else [])
    return [file for file in files if file.is_file()]


def count_folds(folder: Path) -> int:
    return len(list(folder.glob(f"{SETUP}/fold*_train.csv")))


def write_skipped(recordings: Sequence[Recording], folder: Path) -> None:
    """Keep the names of an evaluation set's unreadable files, which an entry must list too."""
    if recordings:
        write_rows(folder / SKIPPED, [(r.filename, r.scene) for r in recordings])


def read_skipped(folder: Path) -> dict[str, str]:
    """The scene of each skipped file, where it is known."""
    return {row[0]: row[1] for row in read_rows(folder / SKIPPED)}


def link_or_copy(source: Path | str, target: Path | str) -> None:
    try:
        os.link(source, target)
    except OSError:  # the file system has no hard links
        shutil.copyfile(source, target)


def mark_synthetic(folder: Path) -> None:
    (folder / SYNTHETIC_MARK).write_text("Earmark generated this audio. It was never recorded.\n")


def need_space(folder: Path, size: int) -> None:
    if size > (free := shutil.disk_usage(folder).free):
        raise DiskSpaceError(
            f"This needs {size / 1e9:.1f} GB in {folder}, and {free / 1e9:.1f} GB is free."
        )
